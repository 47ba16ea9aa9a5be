//! Passes that make a race smaller, or do away with it.

use super::Shrinker;
use syncpetri_model::scenario::{Event, Scenario, Task};

/// The most orders of one race that are tried in sequence.
const MAX_ORDERS: usize = 180;

impl Shrinker<'_> {
    /// Runs the race's events in sequence, in each order.
    pub(super) fn sequence_race(&mut self) {
        self.offer_each(|_, best| {
            let mut orders = Vec::new();
            if !best.race().is_empty() {
                interleave(&mut task_events(best), &mut Vec::new(), &mut orders);
            }
            orders
                .iter()
                .map(|order| with_race(best, order, &[], &[]))
                .collect()
        });
    }

    /// Moves a task's first event before the race or its last one after it, or joins two tasks.
    pub(super) fn narrow_race(&mut self) {
        self.offer_each(|_, best| {
            let task_events = task_events(best);
            let mut edits = Vec::new();
            for (position, own_events) in task_events.iter().enumerate() {
                let with_own_events = |events| {
                    let mut task_events = task_events.clone();
                    task_events[position] = events;
                    task_events
                };
                let last = own_events.len() - 1;
                edits.push(with_race(
                    best,
                    &own_events[..1],
                    &with_own_events(&own_events[1..]),
                    &[],
                ));
                edits.push(with_race(
                    best,
                    &[],
                    &with_own_events(&own_events[..last]),
                    &own_events[last..],
                ));
                for (other, follower) in task_events
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != position)
                {
                    let joined = [*own_events, *follower].concat();
                    let mut task_events = task_events.clone();
                    (task_events[position], task_events[other]) = (&joined, &[]);
                    edits.push(with_race(best, &[], &task_events, &[]));
                }
            }
            edits
        });
    }
}

fn task_events(scenario: &Scenario) -> Vec<&[Event]> {
    scenario.events.raw[scenario.race()]
        .chunk_by(|a, b| a.task == b.task)
        .collect()
}

/// The scenario's events, with these in place of its race.
fn with_race(
    scenario: &Scenario,
    before: &[Event],
    task_events: &[&[Event]],
    after: &[Event],
) -> Vec<Event> {
    let race = scenario.race();
    let prefix = [
        (Task::MAIN, &scenario.events.raw[..race.start]),
        (Task::MAIN, before),
    ];
    let tasks = (1..).map(Task).zip(task_events.iter().copied());
    let suffix = [
        (Task::MAIN, after),
        (Task::MAIN, &scenario.events.raw[race.end..]),
    ];
    let stretches = prefix.into_iter().chain(tasks).chain(suffix);
    stretches
        .flat_map(|(task, events)| {
            events.iter().map(move |event| Event {
                task,
                ..event.clone()
            })
        })
        .collect()
}

fn interleave(task_events: &mut [&[Event]], order: &mut Vec<Event>, orders: &mut Vec<Vec<Event>>) {
    if task_events.iter().all(|own_events| own_events.is_empty()) {
        orders.push(order.clone());
    }
    for position in 0..task_events.len() {
        let own_events = task_events[position];
        if let (Some((first, rest)), true) = (own_events.split_first(), orders.len() < MAX_ORDERS) {
            task_events[position] = rest;
            order.push(first.clone());
            interleave(task_events, order, orders);
            order.pop();
            task_events[position] = own_events;
        }
    }
}
