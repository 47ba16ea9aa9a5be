//! Shrinking reaches known minima. A property of the net's own answers stands in for a failure.

use syncpetri_model::Model;
use syncpetri_model::scenario::{Action, Printer, Scenario, Waker};
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::shrink::{MAX_CANDIDATES, shrink, without_ops};

use crate::support::*;

/// For each event, its operation and all that it may answer, such as `try_send Sent Full(m1)`.
fn answers(model: &Model, scenario: &Scenario) -> Vec<String> {
    let printer = Printer {
        net: model.net(),
        scenario,
    };
    let facts = replayed(model, scenario).facts;
    let line = |id| {
        let op = scenario.op_of(id);
        let outcomes = facts[id]
            .outcomes
            .iter()
            .map(|outcome| format!(" {}", printer.outcome(op, outcome)));
        model.net().ops[op].name.clone() + &outcomes.collect::<String>()
    };
    scenario.events.indices().map(line).collect()
}

fn count(model: &Model, scenario: &Scenario, start: &str) -> usize {
    answers(model, scenario)
        .iter()
        .filter(|answer| answer.starts_with(start))
        .count()
}

/// The outline of the shrunk scenario in which some event still answers in this way.
#[track_caller]
fn shrunk(model: &Model, body: &str, answer: &str) -> String {
    let (start, fails) = (scenario(model, body), |s: &Scenario| {
        count(model, s, answer) > 0
    });
    assert!(fails(&start));
    outline(model, &shrink(model, &start, fails))
}

#[test]
fn clones_probes_and_the_tail_go_and_messages_are_renumbered() {
    let body = "let a = clone_sender(tx); drop tx; try_send(a, m1); len(rx); try_recv(rx);
        let b = clone_sender(a); try_send(b, m2); capacity(a); try_send(a, m3); close(rx); drop b;";
    assert_eq!(
        shrunk(&channel(1), body, "try_send Full"),
        "try_send(tx, m1); try_send(tx, m2);"
    );
}

#[test]
fn a_future_and_its_polls_become_one_awaited_call() {
    let body = "let f = recv(rx); poll f; poll f with new_waker; try_send(tx, m1); f.await;";
    assert_eq!(
        shrunk(&channel(1), body, "recv Got"),
        "try_send(tx, m1); recv(rx).await;"
    );
}

#[test]
fn numbers_go_down_as_far_as_the_failure_allows() {
    let body = "add_permits(sem, 3); let Got(p) = try_acquire_many(sem, 3); split(p, 0) => Part(q); split(q, 3);";
    assert_eq!(
        shrunk(&semaphore(0), body, "split TooFew"),
        "let Got(permit) = try_acquire_many(sem, 0); split(permit, 1);"
    );
}

#[test]
fn a_race_becomes_a_sequence_if_one_order_fails() {
    let body = "par { { try_recv(rx); } { try_send(tx, m1); } { capacity(tx); } }";
    assert_eq!(
        shrunk(&channel(1), body, "try_recv Got"),
        "try_send(tx, m1); try_recv(rx);"
    );
}

#[test]
fn only_the_events_that_must_race_stay_in_the_race() {
    let body = "par { { try_send(tx, m1); try_recv(rx); len(rx); } { let Reserved(p) = try_reserve(tx); drop p?; } }";
    let witness = shrunk(&channel(1), body, "try_reserve Reserved(Permit) Full");
    assert_eq!(
        witness,
        "| try_send(tx, m1); | let Reserved(permit) = try_reserve(tx);"
    );
    let body =
        "par { { add_permits(sem, 1); close(sem); } { let Got(p) = try_acquire_many(sem, 1); } }";
    let model = semaphore(0);
    let needs_all = |s: &Scenario| {
        count(&model, s, "try_acquire_many Got(Permit) Closed") > 0 && s.events.len() == 3
    };
    assert_eq!(
        shrink(&model, &scenario(&model, body), needs_all).race(),
        1..3
    );
}

#[test]
fn a_new_waker_stays_only_if_it_matters() {
    let model = notify();
    let start = scenario(
        &model,
        "let f = notified(notify); poll f with new_waker; poll f with new_waker;",
    );
    let fails = |s: &Scenario| {
        s.events.len() == 3 && matches!(s.events[2].action, Action::Poll(_, Waker::New))
    };
    assert_eq!(
        outline(&model, &shrink(&model, &start, fails)),
        "let f = notified(notify); poll f; poll f with new_waker;"
    );
}

#[test]
fn a_long_trace_keeps_just_the_rounds_that_it_needs() {
    let model = channel(2);
    let round = |m| format!("try_send(tx, m{m}); capacity(tx); try_recv(rx); len(rx);");
    let start = scenario(&model, &(1..=150).map(round).collect::<String>());
    let mut calls = 0;
    let witness = shrink(&model, &start, |s| {
        calls += 1;
        let answers = answers(&model, s);
        let received = answers
            .iter()
            .filter(|answer| answer.starts_with("try_recv Got"))
            .count();
        received >= 32 && answers.last().is_some_and(|last| last.starts_with("len"))
    });
    assert_eq!(witness.events.len(), 65);
    assert!(calls < MAX_CANDIDATES / 2, "{calls}");
}

#[test]
fn every_candidate_replays_and_prints_and_the_result_still_fails() {
    for model in all_models() {
        for start in draw(&model, Settings::between_calls(5), 30) {
            let last = answers(&model, &start).pop().unwrap();
            let fails = |s: &Scenario| {
                answers(&model, s).contains(&last) && s.tasks().len() == start.tasks().len()
            };
            let witness = shrink(&model, &start, fails);
            assert!(fails(&witness) && witness.events.len() <= start.events.len());
            assert_eq!(witness, parse(model.net(), &text(&model, &witness)));
        }
    }
}

#[test]
fn a_scenario_that_cannot_shrink_comes_back_as_it_was() {
    let model = channel(1);
    let start = scenario(
        &model,
        "let mine = clone_sender(tx); try_send(mine, m1) => Sent;",
    );
    assert_eq!(shrink(&model, &start, |_| false), start);
}

#[test]
fn a_missing_operation_takes_its_dependants_with_it() {
    let model = channel(1);
    let start = scenario(
        &model,
        "let Reserved(p) = try_reserve(tx); commit(p, m1); try_send(tx, m2);",
    );
    let rest = without_ops(&model, &start, |op| {
        model.net().ops[op].name == "try_reserve"
    })
    .unwrap();
    assert_eq!(outline(&model, &rest), "try_send(tx, m1);");
}
