//! Findings are short, kept apart, the same in each run, and can be pasted back.

use crate::child;
use crate::mailbox::Fault::*;

#[test]
fn a_witness_is_shrunk_to_what_the_bug_needs() {
    let output = child::tests("plain::explore_1")
        .with(&[IgnoresClose])
        .fails();
    let shortest = &output.witnesses()[0];
    assert_eq!(*shortest, ["close(mb)", "try_reserve(mb)"]);
}

#[test]
fn one_bug_does_not_hide_another() {
    // The first two have one symptom, and the third fails many scenarios early.
    let faults = [KeepsOldWaker, CancelSwallowsWake, IgnoresClose, Leaks];
    let output = child::tests("plain::explore_").with(&faults).fails();
    let witnesses = output.witnesses();
    let found = |needs: &str, but_not: &str| {
        let texts = witnesses.iter().map(|events| events.join("; "));
        texts
            .into_iter()
            .any(|text| text.contains(needs) && !text.contains(but_not))
    };
    assert!(found("new_waker", "drop f"), "{witnesses:#?}");
    assert!(found("drop f", "new_waker"), "{witnesses:#?}");
    output.says("precondition bug").says("was never dropped");
}

#[test]
fn a_pasted_scenario_is_printed_as_it_was_written() {
    let output = child::tests("plain::pasted").with(&[KeepsOldWaker]).fails();
    let start = output.text.find("scenario pasted").unwrap();
    let (printed, _) = output.text[start..].split_once("\n}").unwrap();
    let printed: Vec<_> = printed.split_whitespace().collect();
    let source: Vec<_> = include_str!("suites.rs").split_whitespace().collect();
    assert!(source.windows(printed.len()).any(|words| words == printed));
    output
        .says("is pending and has not been woken")
        .says("replay: cargo test -p syncpetri --test runtime suites::plain::pasted -- --exact");
}

#[test]
fn each_run_prints_the_same() {
    for engine in ["steps", "loom"] {
        let run = || {
            let test = child::tests("plain::explore_2").env("SYNCPETRI_ENGINE", engine);
            test.with(&[UnwokenPollUnregisters, SlotStaysTaken]).fails()
        };
        assert_eq!(run().stable(), run().stable());
    }
}

#[test]
fn a_green_run_says_what_it_checked_and_what_it_left_out() {
    child::tests("plain::explore_1")
        .passes()
        .says("executions (steps, switching between calls)")
        .says("observed 9 of 9 cases")
        .says("left out, as the adapter has no function for them: try_read");
}
