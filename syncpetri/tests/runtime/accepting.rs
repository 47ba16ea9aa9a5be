//! `accept!` lets one known finding pass, for as long as it is there.

use crate::child;
use crate::mailbox::Fault::{self, *};
use crate::suites::{chosen, suite};

const MENDED: &str = "MAILBOX_MENDED";

fn known_or_chosen(fault: Fault) -> bool {
    matches!(fault, KeepsOldWaker) && std::env::var_os(MENDED).is_none() || chosen(fault)
}

suite! {
    mod known(budget = 1600) with super::known_or_chosen;

    syncpetri::accept! {
        "a reader never moves to another task";
        scenario old_waker for post<1> {
            let Reserved(slot) = try_reserve(mb);
            let f = read(mb);
            poll f;
            poll f with new_waker;
            fill(slot, m1);
        }
    }
}

#[test]
fn an_accepted_finding_is_printed_with_its_reason() {
    child::tests("known::explore_1")
        .passes()
        .says("accepted: ")
        .says("has not been woken (a reader never moves to another task)");
}

#[test]
fn another_bug_with_the_same_symptom_still_fails() {
    let output = child::tests("known::explore_")
        .with(&[CancelSwallowsWake])
        .fails();
    let cancels = |events: &Vec<&str>| events.iter().any(|event| event.starts_with("drop f"));
    assert!(output.witnesses().iter().any(cancels), "{}", output.text);
}

#[test]
fn a_stale_acceptance_is_reported() {
    child::tests("known::old_waker")
        .env(MENDED, "1")
        .fails()
        .says("`old_waker` no longer fails, so remove its `accept!`")
        .says("a reader never moves to another task");
}

#[test]
fn a_new_bug_that_breaks_the_accepted_scenario_is_not_accepted_with_it() {
    child::tests("known::old_waker")
        .with(&[AlwaysFull])
        .fails()
        .says("`old_waker` fails before its end, so its `accept!` does not cover this");
    let output = child::tests("known::explore_").with(&[AlwaysFull]).fails();
    output.says("gave `Full`");
}
