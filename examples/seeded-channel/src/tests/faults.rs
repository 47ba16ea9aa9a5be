//! Each fault is found by exploration alone, and is reported by the expected layer.
//!
//! A test runs the suite in a child process with its fault switched on, and reads the report.

use std::process::Command;
use std::sync::LazyLock;

use crate::{Fault, Faults};

const VARIABLE: &str = "SEEDED_FAULT";

macro_rules! faults {
    ($($test:ident: $fault:ident => $layer:literal, $family:literal;)*) => {
        const ALL: &[Fault] = &[$(Fault::$fault),*];
        $(
            #[test]
            fn $test() {
                assert_reported(Fault::$fault, $layer, $family);
            }
        )*
    };
}

faults! {
    ignores_close: IgnoresClose => "outcome", "precondition";
    full_hides_closed: FullHidesClosed => "outcome", "precondition";
    ends_before_permits: EndsBeforePermits => "outcome", "precondition";
    reserve_ignores_close: ReserveIgnoresClose => "outcome", "precondition";
    full_says_closed: FullSaysClosed => "outcome", "precondition";
    drop_does_not_close: DropDoesNotClose => "outcome", "precondition";
    ends_before_drained: EndsBeforeDrained => "outcome", "state";
    outlives_close: OutlivesClose => "outcome", "precondition";
    discards_after_close: DiscardsAfterClose => "outcome", "state";
    permit_keeps_slot: PermitKeepsSlot => "invariant", "state";
    leaks_unreceived: LeaksUnreceived => "invariant", "state";
    never_wraps: NeverWraps => "outcome", "state";
    keeps_slot_after_close: KeepsSlotAfterClose => "invariant", "state";
    clone_not_counted: CloneNotCounted => "outcome", "precondition";
    commit_frees_slot: CommitFreesSlot => "invariant", "state";
    overwrites_oldest: OverwritesOldest => "outcome", "state";
    relaxed_publish: RelaxedPublish => "outcome", "race";
    check_then_take: CheckThenTake => "outcome", "race";
    relaxed_receive: RelaxedReceive => "outcome", "race";
    publishes_early: PublishesEarly => "outcome", "race";
    torn_free_count: TornFreeCount => "invariant", "race";
    check_open_then_take: CheckOpenThenTake => "outcome", "race";
    no_second_look: NoSecondLook => "outcome", "race";
    permit_ends_early: PermitEndsEarly => "outcome", "race";
    send_does_not_wake: SendDoesNotWake => "liveness", "liveness";
    disconnect_does_not_wake: DisconnectDoesNotWake => "liveness", "liveness";
    keeps_old_waker: KeepsOldWaker => "liveness", "liveness";
    registers_late: RegistersLate => "liveness", "liveness";
    torn_sender_count: TornSenderCount => "liveness", "liveness";
    close_deadlocks: CloseDeadlocks => "liveness", "liveness";
    spins_on_permit: SpinsOnPermit => "liveness", "liveness";
    wakes_one_sender: WakesOneSender => "liveness", "liveness";
    close_does_not_wake: CloseDoesNotWake => "liveness", "liveness";
    last_permit_does_not_wake: LastPermitDoesNotWake => "liveness", "liveness";
    sender_registers_late: SenderRegistersLate => "liveness", "liveness";
}

/// The faults that the environment switches on.
pub(super) fn chosen() -> Faults {
    static CHOSEN: LazyLock<Faults> = LazyLock::new(|| {
        let named = |name: &str| {
            let fault = ALL.iter().find(|fault| format!("{fault:?}") == name);
            *fault.unwrap_or_else(|| panic!("{VARIABLE} must list some of {ALL:?}"))
        };
        let list = std::env::var(VARIABLE).unwrap_or_default();
        list.split_terminator(',').map(named).collect()
    });
    *CHOSEN
}

#[test]
fn a_written_scenario_sees_the_discarded_message() {
    let report = run("permit_survives_close", Fault::DiscardsAfterClose, "0");
    let expected =
        "SemanticFailure (outcome layer, race bug): `4: recv(rx).await` gave `Disconnected`";
    assert!(report.contains(expected), "{report}");
}

fn assert_reported(fault: Fault, layer: &str, family: &str) {
    let expected = format!("SemanticFailure ({layer} layer, {family} bug)");
    let mut reports = String::new();
    // A fault may have several symptoms, and the first need not be this one.
    for fail_fast in ["1", "0"] {
        for part in 1..=8 {
            reports += &run(&format!("explore_{part}"), fault, fail_fast);
            if reports.contains(&expected) {
                return;
            }
        }
    }
    panic!("{fault:?} was not reported as {expected:?}:\n{reports}");
}

/// What one test of the suite prints. It must blame nothing but the channel.
fn run(test: &str, fault: Fault, fail_fast: &str) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &format!("tests::channel::{test}")]);
    child.env(VARIABLE, format!("{fault:?}"));
    let output = child
        .env("SYNCPETRI_FAIL_FAST", fail_fast)
        .env_remove("SYNCPETRI_BUDGET")
        .output()
        .unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 101)),
        "the test binary died: {output:?}"
    );
    let report = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        !report.contains("ConcretizationError") && !report.contains("Inconclusive"),
        "{report}"
    );
    report
}
