//! What holds for every synthesised scenario, and how the settings change them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use syncpetri_model::net::{ParamKind, Source};
use syncpetri_model::scenario::{Action, Family, Scenario, Task};
use syncpetri_model::{ClassId, Model, Value};
use syncpetri_synthesis::{Settings, Synthesizer};

use crate::support::*;

fn presets(seed: u64) -> [Settings; 4] {
    [
        Settings::between_calls(seed),
        Settings::inside_calls(seed),
        Settings::at_atomics(seed),
        Settings::short(seed),
    ]
}

/// The scenarios are drawn once for all tests.
fn each_scenario(check: impl Fn(&Model, &Settings, &Scenario)) {
    static DRAWN: LazyLock<Vec<(Model, Settings, Vec<Scenario>)>> = LazyLock::new(|| {
        let mut drawn = Vec::new();
        for (model, seed) in all_models().iter().zip(1..) {
            for settings in presets(seed) {
                drawn.push((model.clone(), settings.clone(), draw(model, settings, 150)));
            }
        }
        drawn
    });
    for (model, settings, scenarios) in &*DRAWN {
        for scenario in scenarios {
            check(model, settings, scenario);
        }
    }
}

#[test]
fn every_scenario_replays_with_exact_marks_and_cannot_stall() {
    each_scenario(|model, _, scenario| {
        for (id, facts) in replayed(model, scenario).facts.iter_enumerated() {
            let (event, op) = (&scenario.events[id], &model.net().ops[scenario.op_of(id)]);
            let possible = |class| facts.outcomes.iter().any(|outcome| outcome.class == class);
            let final_panic =
                id == scenario.events.last_idx() && op.panic_class().is_some_and(possible);
            let exact = event.bindings.iter().all(|binding| possible(binding.class))
                && event.optional.iter().all(|var| facts.absent.contains(var));
            assert!(
                exact && (!facts.may_stop || final_panic),
                "event {}: {}",
                id.number(),
                text(model, scenario)
            );
        }
    });
}

#[test]
fn every_scenario_survives_printing_and_parsing() {
    each_scenario(|model, _, scenario| {
        let text = text(model, scenario);
        assert!(parse(model.net(), &text) == *scenario, "{text}");
    });
}

#[test]
fn every_scenario_keeps_to_the_limits() {
    each_scenario(|model, settings, scenario| {
        let limits = settings.limits;
        let net = model.net();
        let race = scenario.race();
        assert!((1..=limits.events.max(limits.long_events)).contains(&scenario.events.len()));
        assert!(race.len() <= limits.long_race_events && scenario.tasks().len() <= limits.tasks);
        assert_eq!(
            scenario.family == Family::Concurrent,
            scenario.tasks().len() >= 2
        );
        assert!(
            settings.probes_in_races
                || race
                    .into_iter()
                    .all(|id| !net.ops[scenario.op_of(id.into())].is_probe())
        );
        let before = markings_before(model, scenario);
        let markings = before.iter().flat_map(|(_, markings)| markings);
        let is_crowd = markings
            .clone()
            .any(|m| m.calls().len() > limits.futures + 1);
        for marking in markings.filter(|_| !is_crowd) {
            let mut kinds = net.handles.iter_enumerated();
            assert!(
                kinds
                    .all(|(kind, handle)| marking.count(Source::Handle(kind)) <= handle.max.into()),
                "{}",
                text(model, scenario)
            );
        }
    });
}

#[test]
fn arguments_are_in_range_and_messages_are_numbered_in_order() {
    each_scenario(|model, _, scenario| {
        let mut messages = 0;
        for event in &scenario.events {
            let (Action::Call(op, args) | Action::Create(op, args, _)) = &event.action else {
                continue;
            };
            for (param, arg) in model.net().ops[*op].params.iter().zip(args) {
                let ParamKind::Value(domain) = &param.kind else {
                    continue;
                };
                let nth = |n| {
                    model
                        .sample(domain, &mut |size| n % size, &mut || messages + 1)
                        .unwrap()
                };
                assert!(
                    (0..4).any(|n| nth(n).as_ref() == Some(arg)),
                    "{}",
                    text(model, scenario)
                );
                messages += u32::from(!matches!(arg, Value::Int(_)));
            }
        }
    });
}

#[test]
fn a_near_legal_scenario_breaks_exactly_one_precondition() {
    each_scenario(|model, _, scenario| {
        if scenario.family != Family::NearLegal {
            return;
        }
        let facts = replayed(model, scenario).facts;
        let breaks_one = markings_before(model, scenario)
            .into_iter()
            .any(|(id, markings)| {
                let outcomes = &facts[id].outcomes;
                !outcomes.is_empty()
                    && outcomes
                        .iter()
                        .all(|outcome| outcome.class != ClassId::new(0))
                    && markings.iter().all(|marking| {
                        let activity = scenario.activity(model.net(), id, marking);
                        model.broken_preconditions(marking, activity).unwrap().len() == 1
                    })
            });
        assert!(breaks_one, "{}", text(model, scenario));
    });
}

#[test]
fn the_seed_alone_decides_the_scenarios() {
    let model = semaphore(1);
    let drawn = |seed| draw(&model, Settings::between_calls(seed), 200);
    assert!(drawn(7) == drawn(7));
    assert!(drawn(7) != drawn(8));
}

#[test]
fn only_available_operations_and_drops_are_used() {
    let model = channel(1);
    let available =
        BTreeSet::from(["try_send", "recv", "len"].map(|name| model.net().op_named(name).unwrap()));
    let scenarios = draw(
        &model,
        Settings {
            available: Some(available),
            ..Settings::between_calls(1)
        },
        300,
    );
    let ops = scenarios
        .iter()
        .flat_map(|s| s.events.indices().map(|id| s.op_of(id)));
    let used: BTreeSet<_> = ops.map(|op| model.net().ops[op].name.as_str()).collect();
    assert_eq!(used, BTreeSet::from(["drop", "len", "recv", "try_send"]));
}

#[test]
fn probes_race_on_request() {
    let model = channel(1);
    let scenarios = draw(
        &model,
        Settings {
            probes_in_races: true,
            ..Settings::inside_calls(1)
        },
        50,
    );
    let has_racing_probe = |s: &Scenario| {
        s.events
            .iter_enumerated()
            .any(|(id, event)| event.task != Task::MAIN && model.net().ops[s.op_of(id)].is_probe())
    };
    assert!(scenarios.iter().any(has_racing_probe));
}

#[test]
fn scenarios_that_differ_only_in_names_or_task_order_come_once() {
    let model = model("net n { handle H = 2; }", &[]);
    let mut synthesizer = Synthesizer::new(&model, Settings::short(1));
    let all: Vec<_> = std::iter::from_fn(|| synthesizer.next_mixed().unwrap()).collect();
    let mut shapes: Vec<_> = all
        .iter()
        .map(|s| (s.events.len(), s.tasks().len()))
        .collect();
    shapes.sort();
    // A tour drops one. Any other trace goes on while it can, so it drops both.
    assert_eq!(shapes, [(1, 0), (2, 0), (2, 2)]);
}

#[test]
fn a_family_that_the_net_lacks_is_empty() {
    let model = notify();
    let mut synthesizer = Synthesizer::new(&model, Settings::short(1));
    assert_eq!(synthesizer.next(Family::NearLegal), Ok(None));
    assert_eq!(synthesizer.next(Family::Written), Ok(None));
}

#[test]
fn a_broken_invariant_is_reported() {
    let model = model(
        "net n { handle H = 1; place P; op leak(&H) { put P; } invariant few: P < 2; }",
        &[],
    );
    let mut synthesizer = Synthesizer::new(&model, Settings::short(1));
    let fault = (0..50).find_map(|_| synthesizer.next_mixed().err());
    assert!(fault.unwrap().to_string().contains("invariant `few`"));
}

#[test]
fn a_mistake_in_the_net_is_reported_with_the_calls_that_show_it() {
    let model = model(
        "net n { handle H = 1; place P; place Q; op add(&H) { put P; Q = 1 - P; } }",
        &[],
    );
    let mut synthesizer = Synthesizer::new(&model, Settings::short(1));
    let fault = (0..50).find_map(|_| synthesizer.next_mixed().err());
    assert_eq!(
        fault.unwrap().to_string(),
        "a number of tokens would be -1, after `add(h); add(h)`"
    );
}

#[test]
fn calls_that_would_crowd_a_place_are_left_out() {
    for (place, fill, take) in [
        ("P", "P = 4000000000;", "when P % 2 == 0; take P * 2;"),
        ("P: bag<bool>", "put P(true) * 40;", "take P(_); take P(_);"),
    ] {
        let source = format!(
            "net crowded {{
                place {place};
                handle H = 1;
                op fill(&H) {{ {fill} }}
                op try_get(&H) {{ Got {{ {take} }} Empty {{ otherwise; }} }}
                async op get = try_get waits Empty;
            }}"
        );
        assert_eq!(draw(&model(&source, &[]), Settings::short(0), 20).len(), 20);
    }
}

#[test]
fn a_call_can_be_undone_through_the_handle_that_it_makes() {
    let source = "net n {
        handle H = 1;
        place P;
        op renew(H) -> H { P = 1; }
        op clear(&H) { P = 0; }
    }";
    let model = model(source, &[]);
    for scenario in suite(&model, Settings::at_atomics, 2_000) {
        replayed(&model, &scenario);
    }
}
