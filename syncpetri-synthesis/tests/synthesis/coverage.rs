//! What synthesis reaches within a modest budget.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use syncpetri_model::net::Source;
use syncpetri_model::scenario::{Action, Scenario, Task, Waker};
use syncpetri_model::{EventId, Model};
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::conflict::Conflicts;

use crate::support::*;

/// The first 3,000 scenarios of one of [`all_models`], which are drawn once for all tests.
fn explore(model: &Model) -> &'static [Scenario] {
    static DRAWN: [OnceLock<Vec<Scenario>>; 5] = [const { OnceLock::new() }; 5];
    static NAMES: LazyLock<[String; 5]> = LazyLock::new(|| all_models().map(|model| model.name()));
    let position = NAMES.iter().position(|name| *name == model.name()).unwrap();
    DRAWN[position].get_or_init(|| draw(model, Settings::between_calls(3), 3000))
}

#[test]
fn every_case_is_covered() {
    for model in all_models() {
        assert_eq!(missed_cases(&model, &explore(&model)[..500]), [""; 0]);
    }
}

#[test]
fn a_future_in_each_state_is_polled_with_each_waker_awaited_and_cancelled() {
    let model = notify();
    let mut seen = BTreeSet::new();
    for scenario in &explore(&model)[..500] {
        for (id, markings) in markings_before(&model, scenario) {
            let what = match scenario.events[id].action {
                Action::Poll(_, Waker::Same) => "poll",
                Action::Poll(_, Waker::New) => "new waker",
                Action::Await(_) => "await",
                Action::Cancel(_) => "cancel",
                Action::Call(..) | Action::Create(..) => continue,
            };
            let calls = markings
                .iter()
                .filter_map(|marking| marking.call(scenario.call_of(id).0));
            seen.extend(calls.map(|call| (model.net().states[call.state].name.as_str(), what)));
        }
    }
    for state in ["New", "Queue", "Chosen", "Released"] {
        for what in ["poll", "new waker", "await", "cancel"] {
            assert!(seen.contains(&(state, what)), "{what} in {state}");
        }
    }
}

#[test]
fn every_conflict_between_calls_on_a_shared_handle_is_raced() {
    let model = semaphore(1);
    let (net, conflicts) = (model.net(), Conflicts::new(model.net()));
    let mut raced = BTreeSet::new();
    for scenario in draw(&model, Settings::inside_calls(3), 1000) {
        let pairs = conflicts
            .pairs(&scenario)
            .into_iter()
            .map(|(a, b)| (scenario.op_of(a), scenario.op_of(b)));
        raced.extend(pairs.flat_map(|(a, b)| [(a, b), (b, a)]));
    }
    let names = [
        "try_acquire_many",
        "acquire_many",
        "close",
        "add_permits",
        "forget_permits",
    ];
    for (a, b) in names.iter().flat_map(|a| names.map(|b| (a, b))) {
        assert!(
            raced.contains(&(net.op_named(a).unwrap(), net.op_named(b).unwrap())),
            "{a} and {b}"
        );
    }
}

#[test]
fn some_racing_awaits_need_another_task() {
    let model = notify();
    let needs_another = |scenario: &Scenario| {
        let start = scenario.race().start;
        let mut alone = scenario.clone();
        alone.events.truncate(start + 1);
        alone
            .events
            .iter_mut()
            .for_each(|event| event.task = Task::MAIN);
        replayed(&model, &alone).facts.pop().unwrap().may_stop
    };
    let scenarios = draw(&model, Settings::inside_calls(3), 500);
    assert!(
        scenarios
            .iter()
            .filter(|scenario| needs_another(scenario))
            .count()
            >= 10
    );
}

#[test]
fn traces_go_on_after_the_last_handle_of_a_kind_has_gone() {
    let model = broadcast(2);
    for kind in model.net().handles.indices() {
        let goes_on = |scenario: &&Scenario| {
            let before = markings_before(&model, scenario);
            let gone: Vec<_> = before
                .iter()
                .map(|(_, all)| &all[0])
                .filter(|m| m.count(Source::Handle(kind)) == 0)
                .collect();
            gone.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
        };
        let count = explore(&model).iter().filter(goes_on).count();
        assert!(count >= 30, "{count}");
    }
}

#[test]
fn a_few_long_traces_pass_many_messages_and_gather_many_waiters() {
    let model = channel(2);
    let long: Vec<_> = explore(&model)
        .iter()
        .filter(|scenario| scenario.events.len() > 40)
        .collect();
    assert!((10..60).contains(&long.len()));
    let receives = |scenario: &Scenario| {
        let facts = replayed(&model, scenario).facts;
        let got = |id: &EventId| {
            facts[*id]
                .outcomes
                .iter()
                .any(|o| model.net().ops[scenario.op_of(*id)].classes[o.class].name == "Got")
        };
        scenario.events.indices().filter(got).count()
    };
    assert!(long.iter().any(|scenario| receives(scenario) > 256));

    for model in [notify(), semaphore(2), broadcast(2)] {
        let waiters = |scenario: &Scenario| {
            let before = markings_before(&model, scenario);
            before
                .iter()
                .map(|(_, all)| all[0].calls().iter().filter(|call| call.polled).count())
                .max()
        };
        assert!(
            explore(&model)
                .iter()
                .any(|scenario| scenario.events.len() > 128 && waiters(scenario) > Some(64))
        );
    }
}

#[test]
fn long_traces_read_each_affected_probe_in_every_phase_of_a_flow() {
    let model = channel(2);
    let net = model.net();
    let buffer = net.places.position(|place| place.name == "Buf").unwrap();
    let reads_drained_block = |scenario: &&Scenario| {
        let mut held = 0;
        let mut received = 0;
        scenario.events.len() > 64
            && markings_before(&model, scenario).iter().any(|(id, all)| {
                let now = all[0].places()[buffer].count();
                received += (held - now).max(0);
                held = now;
                (held, received) == (0, 32) && net.ops[scenario.op_of(*id)].name == "len"
            })
    };
    assert!(explore(&model).iter().filter(reads_drained_block).count() >= 3);
}

#[test]
fn two_releases_of_one_waiter_race_with_it() {
    let model = semaphore(0);
    let competes = |scenario: &&Scenario| {
        let name = |id: usize| model.net().ops[scenario.op_of(id.into())].name.as_str();
        let racing: Vec<_> = scenario.race().map(name).collect();
        racing == ["acquire_many", "add_permits", "close"]
    };
    let scenarios = draw(&model, Settings::inside_calls(3), 1000);
    assert!(scenarios.iter().filter(competes).count() >= 5);
}

/// How many of 1,000 races have a task of `one` event, and another with `many` at least `times` times.
fn overlaps(model: &Model, one: &str, many: &str, times: usize) -> usize {
    let fits = |scenario: &&Scenario| {
        let name = |id| model.net().ops[scenario.op_of(id)].name.as_str();
        let names = |task| scenario.events_of(task).map(name).collect::<Vec<_>>();
        let tasks: Vec<_> = scenario.tasks().map(names).collect();
        let count = |task: &Vec<&str>| task.iter().filter(|name| **name == many).count();
        tasks.contains(&vec![one]) && tasks.iter().any(|task| count(task) >= times)
    };
    let scenarios = draw(model, Settings::at_atomics(3), 1000);
    scenarios.iter().filter(fits).count()
}

#[test]
fn a_call_is_watched_by_probes_and_lapped_by_other_calls() {
    assert!(overlaps(&channel(2), "drop", "len", 1) >= 15);
    assert!(overlaps(&broadcast(2), "drop", "send", 2) >= 10);
}

#[test]
fn waits_and_releases_come_in_pairs_and_a_close_is_followed_by_a_question() {
    let model = channel(2);
    let scenarios = draw(&model, Settings::at_atomics(3), 1000);
    let count = |fits: fn(&[Vec<&str>]) -> bool| {
        let tasks = |scenario: &Scenario| {
            let name = |id| model.net().ops[scenario.op_of(id)].name.as_str();
            scenario
                .tasks()
                .map(|task| scenario.events_of(task).map(name).collect::<Vec<_>>())
                .collect::<Vec<_>>()
        };
        scenarios
            .iter()
            .filter(|scenario| fits(&tasks(scenario)))
            .count()
    };
    let twice = count(
        |tasks| matches!(tasks, [a, b] if *b == ["recv", "recv"] && a.len() == 2 && a[0] == a[1]),
    );
    let asked =
        count(|tasks| matches!(tasks, [a, b] if a.len() == 1 && b.len() == 2 && b[0] == "close"));
    assert!(twice >= 5 && asked >= 5, "{twice}, {asked}");
}
