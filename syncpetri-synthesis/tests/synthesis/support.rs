//! Drawing scenarios, and looking into them.

#[path = "../../../syncpetri-model/tests/model/support.rs"]
mod models;

use std::collections::BTreeSet;

use syncpetri_model::scenario::{Printer, Scenario, Task};
use syncpetri_model::{EventId, Model};
use syncpetri_synthesis::{Settings, Synthesizer};

pub use self::models::*;

pub fn all_models() -> [Model; 5] {
    [channel(2), semaphore(2), broadcast(2), notify(), pool()]
}

/// The events of a scenario on one line, with `|` before each task and after the last.
pub fn outline(model: &Model, scenario: &Scenario) -> String {
    let printer = Printer {
        net: model.net(),
        scenario,
    };
    let line = |id: EventId| {
        let before = id
            .index()
            .checked_sub(1)
            .map_or(Task::MAIN, |i| scenario.events[i].task);
        let new_task = before != scenario.events[id].task;
        format!("{}{};", if new_task { "| " } else { "" }, printer.event(id))
    };
    scenario
        .events
        .indices()
        .map(line)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn draw(model: &Model, settings: Settings, count: usize) -> Vec<Scenario> {
    let mut synthesizer = Synthesizer::new(model, settings);
    (0..count)
        .map(|_| synthesizer.next_mixed().unwrap().unwrap())
        .collect()
}

/// The classes that no event of these scenarios can have.
pub fn missed_cases(model: &Model, scenarios: &[Scenario]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    for scenario in scenarios {
        for (id, facts) in replayed(model, scenario).facts.iter_enumerated() {
            seen.extend(
                facts
                    .outcomes
                    .iter()
                    .map(|outcome| (scenario.op_of(id), outcome.class)),
            );
        }
    }
    let mut missed = Vec::new();
    for (id, op) in model.net().ops.iter_enumerated() {
        let classes = op
            .classes
            .iter_enumerated()
            .filter(|(class, _)| !seen.contains(&(id, *class)));
        missed.extend(classes.map(|(_, class)| format!("{} {}", op.name, class.name)));
    }
    missed
}

/// `count` scenarios as a suite draws them: from eight sources, each with a seed of its own.
pub fn suite(
    model: &Model,
    preset: fn(u64) -> Settings,
    count: usize,
) -> impl Iterator<Item = Scenario> {
    (0..8).flat_map(move |seed| {
        let mut synthesizer = Synthesizer::new(model, preset(seed));
        std::iter::from_fn(move || synthesizer.next_mixed().unwrap()).take(count / 8)
    })
}
