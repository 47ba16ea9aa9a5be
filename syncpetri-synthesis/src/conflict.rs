//! Which operations interfere with each other.
//!
//! Two operations conflict when one writes a place that the other touches, or when one closes or
//! consumes part of the resource. Conflict only sets priorities. It never prunes a schedule, since
//! a bug is exactly a dependence that the net does not have.

use syncpetri_model::IndexVec;

use syncpetri_model::net::{Footprint, Net, Op, Passing, Source};
use syncpetri_model::scenario::{Action, Scenario};
use syncpetri_model::{EventId, OpId};

/// The conflict relation of a net.
#[derive(Clone, Debug)]
pub struct Conflicts {
    lifecycle: IndexVec<OpId, bool>,
    closes: IndexVec<OpId, bool>,
    awaits: IndexVec<OpId, bool>,
    blocks: IndexVec<OpId, bool>,
    /// Whether the first operation writes what the second touches.
    affects: IndexVec<OpId, IndexVec<OpId, bool>>,
}

impl Conflicts {
    /// Derives the relation from what each rule reads and writes.
    pub fn new(net: &Net) -> Self {
        let footprints: IndexVec<OpId, _> =
            net.ops.indices().map(|op| Footprint::of(net, op)).collect();
        let never_refilled = |source: &Source| match source {
            Source::Place(place) => !footprints.iter().any(|other| other.fills.contains(place)),
            Source::Handle(_) | Source::State(_) => false,
        };
        let closes = |footprint: &Footprint| footprint.writes.iter().any(never_refilled);
        let lifecycle = net.ops.iter().zip(&footprints).map(|(op, footprint)| {
            let consumes = op
                .handle_params()
                .any(|(_, _, passing)| passing == Passing::Moved);
            consumes || closes(footprint)
        });
        let affected = |a: &Footprint| footprints.iter().map(|b| a.disturbs(b)).collect();
        Self {
            lifecycle: lifecycle.collect(),
            closes: footprints.iter().map(closes).collect(),
            awaits: net.ops.iter().map(Op::can_wait).collect(),
            blocks: net.ops.iter().map(Op::is_blocking).collect(),
            affects: footprints.iter().map(affected).collect(),
        }
    }

    /// Whether `op` empties a place for good.
    pub(crate) fn closes(&self, op: OpId) -> bool {
        self.closes[op]
    }

    /// Whether `a` writes a place that `b` touches.
    pub(crate) fn affects(&self, a: OpId, b: OpId) -> bool {
        self.affects[a][b]
    }

    /// Whether `op` consumes a handle, or empties a place for good.
    pub fn changes_lifecycle(&self, op: OpId) -> bool {
        self.lifecycle[op]
    }

    /// Whether the order of two calls may matter.
    pub fn between(&self, a: OpId, b: OpId) -> bool {
        self.lifecycle[a] || self.lifecycle[b] || self.affects(a, b) || self.affects(b, a)
    }

    /// Whether another task of the race can safely be held back until `event` has run.
    ///
    /// The runtime gives up an order that cannot be kept once it sees all tasks wait, but it cannot
    /// see a blocking call wait. So a race with one holds tasks back only for what never waits.
    pub(crate) fn can_lead(&self, scenario: &Scenario, event: EventId) -> bool {
        let blocks = |event: EventId| self.blocks[scenario.op_of(event)];
        let may_wait = |event: EventId| match scenario.events[event].action {
            Action::Call(op, _) => self.awaits[op],
            Action::Await(_) => true,
            Action::Create(..) | Action::Poll(..) | Action::Cancel(_) => false,
        };
        let own = scenario.events_of(scenario.events[event].task);
        let mut earlier = own.take_while(|other| *other != event);
        !scenario.race().map(EventId::new).any(blocks) || !blocks(event) && !earlier.any(may_wait)
    }

    /// The conflicting events in different tasks of the race, the lower number first.
    pub fn pairs(&self, scenario: &Scenario) -> Vec<(EventId, EventId)> {
        let race = scenario.race();
        let pairs = race
            .clone()
            .flat_map(|a| (a + 1..race.end).map(move |b| (a.into(), b.into())));
        let conflicting = |&(a, b): &(EventId, EventId)| {
            scenario.events[a].task != scenario.events[b].task
                && self.between(scenario.op_of(a), scenario.op_of(b))
        };
        pairs.filter(conflicting).collect()
    }
}
