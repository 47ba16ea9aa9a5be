//! Whatever the library does, it is a `SemanticFailure` of that one test, and the binary lives on.

use crate::child::{self, Output};
use crate::mailbox::Fault::{self, *};

/// Runs the cached scenario, and after it a test that has nothing to do with the fault.
#[track_caller]
fn cached(fault: Fault) -> Output {
    let tests = child::tests("plain::handover").and("plain::suite_is_ready");
    let output = tests.with(&[fault]).fails();
    output.says("1 passed; 1 failed").blames_only_the_library();
    output
}

#[track_caller]
fn explored(fault: Fault) -> Output {
    let output = child::tests("plain::explore_1").with(&[fault]).fails();
    output.blames_only_the_library();
    output
}

/// Each witness needs this event, so the fault would not have been found without it.
#[track_caller]
fn assert_always_has(output: &Output, event: impl Fn(&str) -> bool) {
    let witnesses = output.witnesses();
    let has_it = |witness: &Vec<&str>| witness.iter().any(|text| event(text));
    assert!(!witnesses.is_empty(), "{}", output.text);
    assert!(witnesses.iter().all(has_it), "{witnesses:#?}");
}

#[test]
fn a_lost_wake_up_is_shown_with_a_column_for_each_task() {
    cached(NeverWakes).says(
        "\
SemanticFailure (liveness layer, liveness bug): `3: read(mb)` is pending and has not been woken

    1: try_reserve(mb) -> Reserved(slot)
    2: free(mb) -> 0
    3: let f = read(mb)
    -- race -----------------------------------------
    task 1            | task 2
                      | 5: close(mb)
                      | 6: f.await -> Pending  <--
    4: fill(slot, m1) |

  = after `4: fill(slot, m1)` the net requires it to end with `Got`
  = marking: Open = 0, Free = 0, Letters = [m1], Mailbox = 1, Slot = 0, call 3 in New
",
    );
}

#[test]
fn a_wrong_outcome_is_shown_with_the_guard_that_was_false() {
    cached(IgnoresClose)
        .says("(outcome layer, precondition bug): `7: try_reserve(mb)` gave `Reserved(Slot)`")
        .says("= the net allows `Closed`")
        .says("= `Reserved` needs `Open > 0`, which does not hold");
}

#[test]
fn an_outcome_that_makes_the_body_give_up_is_still_the_librarys() {
    cached(AlwaysFull).says("(outcome layer, state bug): `1: try_reserve(mb)` gave `Full`");
}

#[test]
fn a_panic_half_way() {
    let panicked = "`4: fill(slot, m1)` panicked: the flap is stuck (at ";
    cached(PanicsInFill).says(panicked).says("-> panics  <--");
    cached(PanicsInPoll).says("`6: f.await` panicked: the lid is stuck");
    cached(PanicsWithoutText).says("panicked: a panic without a message");
    explored(PanicsInFill).says("`2: fill(slot, m1)` panicked: the flap is stuck");
}

#[test]
fn a_panic_before_or_after_the_events() {
    for run in [cached, explored] {
        run(PanicsInNew).says("the constructor panicked: no mailbox today");
        run(PanicsInDrop).says("panicked: the post is rotten");
    }
}

#[test]
fn a_double_panic() {
    for run in [cached, explored] {
        run(PanicsTwice)
            .says("fill(slot, m1)` panicked: the flap is stuck")
            .says("it panicked again while unwinding");
    }
}

#[test]
fn a_hang_is_the_librarys_only_on_an_engine_that_is_sure() {
    let test = |name, engine| {
        let test = child::tests(name).env("SYNCPETRI_TIMEOUT", "0.5s");
        test.env("SYNCPETRI_ENGINE", engine)
            .with(&[HangsInFill])
            .fails()
    };
    test("plain::handover", "loom")
        .says("Inconclusive: `4: fill(slot, m1)` has not returned after 500ms")
        .says("declare it a `blocking op`; if it is only slow, raise `SYNCPETRI_TIMEOUT`")
        .never_says("ConcretizationError");
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    test("plain::pasted", "")
        .says("(liveness layer, liveness bug): `5: fill(slot, m1)` never returns")
        .says("-> never returns  <--")
        .blames_only_the_library();
}

#[test]
fn a_future_that_only_wakes_itself() {
    for run in [cached, explored] {
        run(OnlyWakesItself).says("keeps waking itself and stays pending");
    }
}

#[test]
fn a_probe_that_drifts() {
    explored(SlotStaysTaken).says("(invariant layer, state bug): `3: free(mb)` gave");
}

#[test]
fn the_ledger_counts_drops() {
    explored(Leaks).says(
        "(invariant layer, state bug): after teardown, m1 or a clone of it was never dropped",
    );
    explored(DropsTwice).says("m1 or a clone of it was dropped 2 times");
}

#[test]
fn a_future_is_created_before_it_is_polled() {
    let output = explored(ListensAtFirstPoll);
    assert_eq!(
        output.witnesses()[0],
        ["let f = listen(mb)", "ring(mb)", "poll f"]
    );
}

#[test]
fn a_future_is_polled_unwoken() {
    let output = explored(UnwokenPollUnregisters);
    let shortest = &output.witnesses()[0];
    let polls = shortest.iter().filter(|event| **event == "poll f");
    assert_eq!((polls.count(), shortest.len()), (2, 5), "{shortest:?}");
}

#[test]
fn a_future_gets_a_new_waker() {
    assert_always_has(&explored(KeepsOldWaker), |event| {
        event.ends_with("with new_waker")
    });
}

#[test]
fn a_woken_future_is_cancelled() {
    let all_parts = child::tests("plain::explore_");
    let output = all_parts.with(&[CancelSwallowsWake]).fails();
    assert_always_has(&output, |event| event.starts_with("drop f"));
}
