//! No green that has checked nothing or been bought, and one finding for one bug.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use crate::cases::{CASES, fails, passes, replay, test, witnesses};
use crate::support::{Fixture, Run};

#[test]
fn probes_see_the_new_object() {
    let ended = fails(&mut test("initial_state::"));
    let mut witnesses = witnesses(&ended);
    witnesses.sort_unstable();
    let expected = [
        "for queue<0> { 1: len(q); }",
        "for queue<1> { 1: len(q); }",
        "{ 1: is_set(flag); }",
    ];
    assert_eq!(witnesses, expected);
}

#[test]
fn a_suite_that_has_not_run_its_library_fails_and_says_why() {
    fails(&mut test("empty_greens:: always_busy::"))
        .says("`no_steps` has not checked its library: no operation ran: the adapter has no step for any of push, ")
        .says("`1: len(q)` gave `99`")
        .says("`1: lock(mx)` panicked: not implemented")
        .says("`nothing_enabled` has not checked its library: no operation ran: the net and the adapter give no way to call go")
        .says("give no way to call use_x")
        .says("these instances never ran: sized<9>, sized<10>")
        .says("`try_lock` never gave `Got`, although the net allowed it");
    fails(test("all_blocking::").env("SYNCPETRI_ENGINE", "steps"))
        .says("no operation ran: lock need the `preempt` or the `threads` engine");
}

#[test]
fn an_acceptance_covers_its_bug_and_no_other() {
    let ended = fails(&mut test("accept_hides::"));
    let [witness] = witnesses(&ended)[..] else {
        panic!("{}", ended.text);
    };
    assert!(witness.ends_with("{ 1: close(q); 2: push(q); }"));
    passes(test("accept_hides::").env("NO_BUG2", "1"));
}

#[test]
fn calls_that_notice_one_broken_state_are_one_bug_and_two_faulty_calls_are_two() {
    let ignoring = |calls| {
        let mut command = test("closing::");
        command.env("IGNORING_CLOSE", calls);
        command
    };
    passes(&mut ignoring("push"));
    passes(&mut ignoring("push,pop,is_closed"));
    let ended = fails(&mut ignoring("push,pop"));
    assert_eq!(witnesses(&ended), ["{ 1: close(q); 2: pop(q); }"]);
}

#[test]
fn a_handle_that_is_not_sync_is_raced_by_its_one_user() {
    for suite in ["::synced::", "::unsynced::"] {
        fails(&mut test(suite)).says("(outcome layer, race bug)");
    }
}

#[test]
fn a_message_that_is_freed_late_is_no_leak_and_one_that_never_is_still_is() {
    passes(&mut test("epoch::"));
    let ended = fails(test("skiplist::explore_1").env("FORGETS", "1"));
    assert!(
        witnesses(&ended).contains(&"for queue<0> { 1: push(q, m1); 2: push(q, m2); }"),
        "{}",
        ended.text
    );
    ended.says("m2 or a clone of it was never dropped");
}

#[test]
fn a_replay_command_has_its_features_and_fails_if_it_names_no_suite() {
    // With this feature the binary is another file, so a replay disturbs no other test.
    let mut cargo = CASES.cargo("test -F extra,gate/open --test cases replay_feature::");
    let ended = fails(&mut cargo).omits("crossbeam-skiplist/");
    fails(&mut replay(&ended)).says("replay_witness ... FAILED");
    let mut misnamed = Fixture::inline("misnamed").cargo("test gone::replay_");
    misnamed.env("SYNCPETRI_REPLAY", "no_such_suite: scenario w { get(h); }");
    misnamed
        .run()
        .exits(101)
        .says("there is no suite `no_such_suite`");
}

#[test]
fn a_filter_that_matches_nothing_and_a_misspelt_variable_fail() {
    let mut filtered = CASES.syncpetri("test --test cases no_such_test");
    filtered
        .run()
        .exits(1)
        .says("no test matches `no_such_test`");
    fails(test("global_singleton::").env("SYNCPETRI_BUDGT", "10x"))
        .says("SYNCPETRI_BUDGT is not a setting; did you mean SYNCPETRI_BUDGET?");
}

#[test]
fn a_library_gets_the_runtime_that_it_asks_for_and_is_not_blamed_without_one() {
    fails(&mut test("::without_runtime::"))
        .says("Inconclusive")
        .says("add `runtime = tokio`")
        .omits("SemanticFailure");
    passes(&mut test("::with_runtime::"));
    fails(test("::with_runtime::explore_").env("FORGETS", "1"))
        .says("has not been woken")
        .omits("Inconclusive");
}
