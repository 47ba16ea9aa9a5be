//! Blocking calls: no scenario can leave one waiting, and many make one wait.

use std::collections::BTreeSet;

use syncpetri_model::Model;
use syncpetri_model::firing::{Phase, Progress};
use syncpetri_model::replay::{Refusal, replay};
use syncpetri_model::scenario::{Family, Scenario, Task};
use syncpetri_synthesis::conflict::Conflicts;
use syncpetri_synthesis::shaping::shape;
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer, select};

use crate::support::*;

fn queue(capacity: i64) -> Model {
    model(
        include_str!("../../../syncpetri-model/tests/model/nets/queue.net"),
        &[capacity],
    )
}

fn refusal(body: &str) -> Option<(usize, Refusal)> {
    let model = &queue(1);
    let error = replay(model, &scenario(model, body)).err()?;
    Some((error.event.number(), error.reason))
}

fn blocks(number: usize, op: &str) -> Option<(usize, Refusal)> {
    Some((number, Refusal::BlocksForEver(op.into())))
}

/// The blocking operation that waits for ever if its task runs alone after the prefix.
fn waiter(model: &Model, scenario: &Scenario) -> Option<String> {
    let first = scenario.race().start;
    let mut alone = scenario.clone();
    alone.events.truncate(first + 1);
    alone.events[first].task = Task::MAIN;
    match replay(model, &alone).err()?.reason {
        Refusal::BlocksForEver(op) => Some(op),
        _ => None,
    }
}

#[test]
fn a_call_that_some_order_leaves_waiting_is_refused() {
    assert_eq!(refusal("blocking_recv(rx);"), blocks(1, "blocking_recv"));
    assert_eq!(
        refusal("blocking_send(tx, m1); blocking_send(tx, m2);"),
        blocks(2, "blocking_send")
    );
    let stolen = "par { { blocking_recv(rx); } { blocking_send(tx, m1); } { try_recv(rx); } }";
    assert_eq!(refusal(stolen), blocks(1, "blocking_recv"));
    let to_an_idle_future =
        "let f = recv(rx); poll f; par { { blocking_recv(rx); } { blocking_send(tx, m1); } }";
    assert_eq!(refusal(to_an_idle_future), blocks(3, "blocking_recv"));
    let panics = "blocking_send(tx, m1);
        par { { blocking_send(tx, m2); } { assert_empty(rx); try_recv(rx); } }";
    assert_eq!(
        refusal(panics),
        Some((3, Refusal::Strands("blocking_send".into())))
    );
}

#[test]
fn calls_that_every_order_releases_are_accepted() {
    for body in [
        "blocking_send(tx, m1) => Sent; blocking_recv(rx) => Got(m1);",
        "par { { blocking_recv(rx) => Got(m1); } { blocking_send(tx, m1); } }",
        "par { { blocking_recv(rx) => Disconnected; } { blocking_recv(rx); } { drop tx; } }",
        "par { { blocking_recv(rx) => Got(m1) | Got(m2); } { recv(rx).await; }
               { blocking_send(tx, m1); blocking_send(tx, m2); } }",
    ] {
        assert_eq!(refusal(body), None, "{body}");
    }
}

#[test]
fn a_twin_queues_with_its_async_operation() {
    let behind = |release| {
        format!(
            "blocking_send(tx, m1); let f = send(tx, m2); poll f => Pending;
             par {{ {{ blocking_send(tx, m3); }} {{ try_recv(rx); {release} }} }}"
        )
    };
    assert_eq!(refusal(&behind("")), blocks(4, "blocking_send"));
    assert_eq!(refusal(&behind("drop f;")), None);
    let counted = "blocking_send(tx, m1);
        par { { blocking_send(tx, m2); } { senders_waiting(tx) => 0 | 1; try_recv(rx); } }";
    assert_eq!(refusal(counted), None);
}

#[test]
fn a_blocked_call_becomes_a_waiter_within_its_one_poll() {
    let model = &queue(1);
    let scenario = scenario(model, "blocking_recv(rx);");
    let activity = |phase| scenario.activity_in(0.into(), phase);
    let created = model.moves(model.initial(), activity(Phase::Create));
    let created = &created.unwrap()[0].marking;
    let moves = model.moves(created, activity(Phase::Poll)).unwrap();
    assert_eq!(moves.len(), 1);
    assert_eq!(moves[0].progress, Progress::Continues);
    assert_eq!(moves[0].marking, model.left_pending(created, 0.into()));
}

#[test]
fn many_races_release_a_call_that_waits() {
    let model = &queue(2);
    let mut synthesizer = Synthesizer::new(model, Settings::inside_calls(1));
    let mut waiters = Vec::new();
    for _ in 0..300 {
        let race = synthesizer.next(Family::Concurrent).unwrap().unwrap();
        waiters.extend(waiter(model, &race));
    }
    assert!(waiters.len() >= 60, "{}", waiters.len());
    assert_eq!(BTreeSet::from_iter(waiters).len(), 2);
}

#[test]
fn a_call_that_may_miss_a_waiter_races_with_it_too() {
    let source = "net meeting {
        handle Host = 1;
        handle Guest = 1;
        blocking op wait(&Host) {
            step { goto Waiting; }
            state Waiting { Alone { when Guest == 0; } }
            state Met { Greeted {} }
        }
        op knock(&Guest) {
            Answered { when Waiting > 0; for w in Waiting { w.goto Met; } }
            Ignored { otherwise; }
        }
    }";
    let model = &model(source, &[]);
    let drawn = draw(model, Settings::at_atomics(0), 20);
    assert_eq!(missed_cases(model, &drawn), [""; 0]);
}

#[test]
fn drawn_and_shrunk_scenarios_replay_from_their_text() {
    let model = &queue(1);
    let check = |scenario: &Scenario| {
        replayed(model, &parse(model.net(), &text(model, scenario)));
    };
    let drawn = draw(model, Settings::between_calls(2), 200);
    drawn.iter().for_each(check);
    let waits =
        |scenario: &Scenario| !scenario.race().is_empty() && waiter(model, scenario).is_some();
    let races: Vec<_> = drawn
        .iter()
        .filter(|scenario| waits(scenario))
        .take(5)
        .collect();
    assert_eq!(races.len(), 5);
    for race in races {
        let shrunk = shrink(model, race, |candidate| {
            check(candidate);
            waits(candidate)
        });
        assert!(shrunk.events.len() <= 4, "{}", text(model, &shrunk));
    }
}

#[test]
fn the_cache_gets_no_blocking_call() {
    let model = &queue(1);
    let selected = select(model, &Settings::short(0), 12).unwrap();
    assert_eq!(selected.len(), 12);
    let blocks = |scenario: &Scenario| scenario.blocking_op(model.net()).is_some();
    assert!(!selected.iter().any(blocks));
}

#[test]
fn no_task_is_held_back_for_a_call_that_may_block() {
    let model = &queue(1);
    let conflicts = Conflicts::new(model.net());
    let edges = |body| {
        let variants = shape(&scenario(model, body), &conflicts);
        let edges = variants.into_iter().flat_map(|variant| variant.edges);
        BTreeSet::from_iter(edges.map(|(first, then)| (first.number(), then.number())))
    };
    let blocking = "par { { blocking_recv(rx); try_recv(rx); } { send(tx, m1).await; } }";
    assert_eq!(edges(blocking), [(3, 1), (3, 2)].into());
    let awaited = "par { { recv(rx).await; try_recv(rx); } { send(tx, m1).await; } }";
    assert_eq!(edges(awaited), [(1, 3), (2, 3), (3, 1), (3, 2)].into());
}

#[test]
fn twins_conflict_through_their_queue() {
    let source = "net gate {
        handle Gate = 1;
        async op wait(&Gate) { step { goto Queue; } state Queue: fifo {} state Free { Done {} } }
        blocking op blocking_wait = wait;
        op open(&Gate) { for w in first Queue { w.goto Free; } }
    }";
    let model = model(source, &[]);
    let op = |name| model.net().op_named(name).unwrap();
    let conflicts = Conflicts::new(model.net());
    assert!(conflicts.between(op("wait"), op("blocking_wait")));
    assert!(conflicts.between(op("open"), op("blocking_wait")));
}
