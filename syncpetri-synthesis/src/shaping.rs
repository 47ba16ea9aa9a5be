//! Schedule shaping: harness variants that force a race's conflicts one way or the other.
//!
//! Each variant comes from one linear order of the race. That order is built greedily: the next
//! event is the one that covers the most conflict orders not yet covered. So even if a race has
//! more schedules than its budget, each conflict runs in both orders.

use std::collections::BTreeSet;

use crate::conflict::Conflicts;
use syncpetri_model::EventId;
use syncpetri_model::scenario::Scenario;

/// Two events, the one that goes first on the left.
pub type Order = (EventId, EventId);

/// Extra order edges. The second event of each waits until the first has ended or is left pending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// The edges. The default, with none, is the unshaped variant.
    pub edges: Vec<Order>,
}

/// Variants that together force each conflict pair both ways.
///
/// An order that could leave a blocking call waiting for a task that is held back is not forced.
pub fn shape(scenario: &Scenario, conflicts: &Conflicts) -> Vec<Variant> {
    let pairs = conflicts.pairs(scenario);
    let can_force = |(first, _): &Order| conflicts.can_lead(scenario, *first);
    let orders = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let mut uncovered: BTreeSet<Order> = orders.filter(can_force).collect();
    let forcing = |walk: &[EventId]| {
        let position = |event| walk.iter().position(|other| *other == event);
        let edges = pairs.iter().map(|&(a, b)| {
            if position(a) < position(b) {
                (a, b)
            } else {
                (b, a)
            }
        });
        Variant {
            edges: edges.filter(can_force).collect(),
        }
    };
    let mut variants = Vec::new();
    while let Some(&goal) = uncovered.first() {
        let variant = forcing(&covering_walk(scenario, &uncovered, goal));
        uncovered.retain(|order| !variant.edges.contains(order));
        variants.push(variant);
    }
    variants
}

/// A linear order of the race. It keeps `goal`, so that each variant covers something new.
fn covering_walk(scenario: &Scenario, uncovered: &BTreeSet<Order>, goal: Order) -> Vec<EventId> {
    let mut walk = Vec::new();
    loop {
        let is_left = |event: &EventId| !walk.contains(event);
        let settled_by = |event: &EventId| {
            let is_settled = |(first, then): &&Order| first == event && is_left(then);
            uncovered.iter().filter(is_settled).count()
        };
        let ready = scenario
            .tasks()
            .filter_map(|task| scenario.events_of(task).find(is_left))
            .filter(|event| *event != goal.1 || !is_left(&goal.0));
        match ready.max_by_key(settled_by) {
            Some(best) => walk.push(best),
            None => return walk,
        }
    }
}
