//! Runs the suites of the other modules in a child process with a fault switched on, and reads what they print.

use std::process::Command;

use crate::faulty::{Fault, VARIABLE};

struct Output(String);

/// Explores `suite` with `fault`, which must fail it.
#[track_caller]
fn failure(suite: &str, fault: Fault) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(format!("::{suite}::explore_"));
    for name in ["SYNCPETRI_BUDGET", "SYNCPETRI_ENGINE", "SYNCPETRI_SEED"] {
        command.env_remove(name);
    }
    let output = command
        .env(VARIABLE, format!("{fault:?}"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!output.status.success(), "it should fail:\n{text}");
    Output(text)
}

impl Output {
    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.0.contains(words), "no `{words}` in:\n{}", self.0);
        self
    }

    #[track_caller]
    fn never_says(&self, words: &str) -> &Self {
        assert!(!self.0.contains(words), "`{words}` in:\n{}", self.0);
        self
    }
}

#[test]
fn a_check_then_act_is_found_and_shrunk() {
    failure("alone", Fault::CheckThenInsert)
        .says("SemanticFailure (outcome layer, race bug)")
        .says("the library gives these answers in no order of the calls")
        .says("witness: 2 events")
        .never_says("marking")
        .never_says("Inconclusive");
}

#[test]
fn a_reference_shows_a_sequential_bug() {
    failure("referred", Fault::KeepsTwo)
        .says("SemanticFailure (outcome layer, state bug)")
        .says("after the same calls, the reference gives")
        .says("witness: 3 events");
}

#[test]
fn a_message_that_is_dropped_against_a_promise_is_lost() {
    failure("channel", Fault::DiscardsWhenFull)
        .says("(invariant layer, state bug): the message m2 was dropped")
        .says("witness: 2 events");
}

#[test]
fn a_mark_excuses_no_other_call() {
    failure("marked", Fault::CheckThenRemove)
        .says("remove(set, ")
        .says("in no order of the calls");
}

#[test]
fn an_acceptance_excuses_no_other_bug() {
    failure("accepted", Fault::CheckThenRemove)
        .says("witness: 3 events")
        .says("remove(set, ");
}

#[test]
fn a_call_that_hangs_alone_is_certain_only_by_a_reference() {
    failure("alone", Fault::Relocks)
        .says("Inconclusive: `1: contains(set, 0)` never returns")
        .never_says("SemanticFailure");
    failure("referred", Fault::Relocks).says("SemanticFailure (liveness layer");
}

#[test]
fn a_future_that_is_ready_and_was_not_woken_is_a_lost_wake_up() {
    failure("polled", Fault::CheckThenWait)
        .says("SemanticFailure (liveness layer")
        .says("is ready, but was never woken");
}

#[test]
fn so_is_a_call_that_blocks_where_every_order_returns() {
    failure("blocked", Fault::CheckThenWait)
        .says("SemanticFailure (liveness layer")
        .says("it returns in every order")
        .says("witness: 2 events");
}

#[test]
fn a_reference_shows_a_future_that_should_be_pending() {
    failure("polled_by_reference", Fault::StaysOpen)
        .says("after the same calls, the reference gives `Pending`")
        .never_says("Inconclusive");
}

#[test]
fn a_reference_shows_a_call_that_should_block() {
    failure("blocked_by_reference", Fault::StaysOpen)
        .says("after the same calls, the reference does not return")
        .never_says("Inconclusive");
}

#[test]
fn a_waker_may_call_the_library() {
    failure("polled", Fault::WakesUnderLock)
        .says("SemanticFailure (liveness layer")
        .says("never returns");
}
