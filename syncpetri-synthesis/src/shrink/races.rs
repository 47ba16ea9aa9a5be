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
                interleave(&mut lanes(best), &mut Vec::new(), &mut orders);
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
            let lanes = lanes(best);
            let mut edits = Vec::new();
            for (position, lane) in lanes.iter().enumerate() {
                let with_lane = |events| {
                    let mut lanes = lanes.clone();
                    lanes[position] = events;
                    lanes
                };
                let last = lane.len() - 1;
                edits.push(with_race(best, &lane[..1], &with_lane(&lane[1..]), &[]));
                edits.push(with_race(
                    best,
                    &[],
                    &with_lane(&lane[..last]),
                    &lane[last..],
                ));
                for (other, follower) in lanes
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != position)
                {
                    let joined = [*lane, *follower].concat();
                    let mut lanes = lanes.clone();
                    (lanes[position], lanes[other]) = (&joined, &[]);
                    edits.push(with_race(best, &[], &lanes, &[]));
                }
            }
            edits
        });
    }
}

fn lanes(scenario: &Scenario) -> Vec<&[Event]> {
    scenario.events.raw[scenario.race()]
        .chunk_by(|a, b| a.task == b.task)
        .collect()
}

/// The scenario's events, with these in place of its race.
fn with_race(
    scenario: &Scenario,
    before: &[Event],
    lanes: &[&[Event]],
    after: &[Event],
) -> Vec<Event> {
    let race = scenario.race();
    let prefix = [
        (Task::MAIN, &scenario.events.raw[..race.start]),
        (Task::MAIN, before),
    ];
    let tasks = (1..).map(Task).zip(lanes.iter().copied());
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

fn interleave(lanes: &mut [&[Event]], order: &mut Vec<Event>, orders: &mut Vec<Vec<Event>>) {
    if lanes.iter().all(|lane| lane.is_empty()) {
        orders.push(order.clone());
    }
    for position in 0..lanes.len() {
        let lane = lanes[position];
        if let (Some((first, rest)), true) = (lane.split_first(), orders.len() < MAX_ORDERS) {
            lanes[position] = rest;
            order.push(first.clone());
            interleave(lanes, order, orders);
            order.pop();
            lanes[position] = lane;
        }
    }
}
