//! A cached scenario that strays is a `ConcretizationError`, and says nothing about the library.

use crate::child::{self, is_chosen};
use crate::suites::plain;

const VARIABLE: &str = "HANDOVER_SLIP";

macro_rules! slips {
    ($($test:ident: $slip:ident => $summary:literal;)*) => {
        /// A way in which `cache/handover.rs` strays from its scenario.
        #[derive(Clone, Copy, Debug)]
        pub enum Slip {
            $($slip),*
        }
        $(
            #[test]
            fn $test() {
                assert_reported(Slip::$slip, $summary);
            }
        )*
    };
}

slips! {
    dropped_event: DropsEvent => "`2: free(mb)` is never recorded";
    call_without_markers: DropsMarker => "`4: fill(slot, m1)` is never recorded";
    repeated_event: Repeats => "`2: free(mb)` is recorded twice";
    invented_event: Invents => "the scenario has no event 9";
    reordered_events: Reorders => "`1: try_reserve(mb)` is recorded after an event that must follow it";
    reordered_task: ReordersInTask => "`5: close(mb)` is recorded after an event that must follow it";
    race_in_sequence: RunsRaceInSequence => "`4: fill(slot, m1)` runs outside the race, but belongs in task 1";
    race_in_one_task: RunsRaceInOneTask => "`5: close(mb)`";
    other_message: SendsOtherMessage => "`4: fill(slot, m1)` must make m1 in its closure, but makes m2";
    other_operation: ReportsOtherOperation => "`5: close(mb)` reports `Done` of `ring`";
    other_runtime_call: CancelsInsteadOfAwaiting => "`6: f.await` is recorded by `cancel`";
    call_that_is_never_made: OnlyClaimsToClose => "`7: try_reserve(mb)` gave `Reserved";
    assertion: Asserts => "the concretization panics outside any call: a body of its own mind";
    early_return: StopsEarly => "`8: free(mb)` is never recorded";
    lost_survivor: LosesSurvivor => "`finish` is given 0 variables, but 1 must still be alive";
}

impl Slip {
    pub fn is_made(self) -> bool {
        is_chosen(VARIABLE, self)
    }
}

#[track_caller]
fn assert_reported(slip: Slip, summary: &str) {
    let test = child::tests("plain::handover");
    test.env(VARIABLE, &format!("{slip:?}"))
        .fails()
        .says(&format!(
            "ConcretizationError (structural layer): {summary}"
        ))
        .says("handover.rs, or delete it")
        .never_says("SemanticFailure");
}

#[test]
fn a_faithful_body_runs_every_event_in_both_orders() {
    let report = plain::SUITE.run("handover");
    assert!(
        report.finding().is_none() && report.is_complete(),
        "{report}"
    );
    assert_eq!(report.markers_per_execution(), 16..=16);
    assert!(report.saw_order(4, 5) && report.saw_order(5, 4));
    assert_eq!(report.fidelity(), 1.0);
}

#[test]
fn fidelity_is_the_share_of_events_that_pass() {
    let test = child::tests("plain::handover");
    let output = test.env(VARIABLE, "DropsEvent").fails();
    output.says("fidelity 87%");
}
