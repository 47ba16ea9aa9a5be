//! Which operations interfere with each other.
//!
//! Two operations conflict when one writes a place that the other touches, or when one closes or
//! consumes part of the resource. Conflict only sets priorities. It never prunes a schedule, since
//! a bug is exactly a dependence that the net does not have.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use crate::net::{Expr, Net, Op, Passing, Rule, RuleKind, Source, Stmt, Target, Yield};
use crate::scenario::{Action, Scenario};
use crate::{EventId, OpId, PlaceId, Value};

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

#[derive(Clone, Debug, Default)]
struct Footprint {
    reads: BTreeSet<Source>,
    writes: BTreeSet<Source>,
    /// The places to which it may add tokens.
    fills: BTreeSet<PlaceId>,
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

/// Whether a future of `op` counts for anything before its first poll.
pub fn creation_matters(net: &Net, op: OpId) -> bool {
    let start = net.ops[op].start;
    let acts_unpolled = |rule: &Rule| matches!(rule.kind, RuleKind::Create | RuleKind::Auto);
    let mut all = Footprint::default();
    net.states
        .iter()
        .flat_map(|state| &state.rules)
        .for_each(|rule| all.add_rule(rule));
    let is_watched =
        all.reads.contains(&Source::State(start)) || all.writes.contains(&Source::State(start));
    net.ops[op].has_future() && (is_watched || net.states[start].rules.iter().any(acts_unpolled))
}

impl Footprint {
    fn of(net: &Net, op: OpId) -> Self {
        let mut footprint = Self::default();
        for (_, kind, passing) in net.ops[op].handle_params() {
            if passing == Passing::Moved {
                footprint.writes.insert(Source::Handle(kind));
            }
        }
        for (id, state) in net
            .states
            .iter_enumerated()
            .filter(|(_, state)| state.op == op)
        {
            if net.ops[op].can_wait() {
                footprint.writes.insert(Source::State(id));
            }
            if net.ops[op].is_blocking() && id != net.ops[op].start {
                // It queues with the calls of its async twin.
                let states = net.states.iter_enumerated();
                let namesakes = states.filter(|(_, other)| other.name == state.name);
                (footprint.writes).extend(namesakes.map(|(id, _)| Source::State(id)));
            }
            state.rules.iter().for_each(|rule| footprint.add_rule(rule));
        }
        footprint
    }

    fn disturbs(&self, other: &Self) -> bool {
        !self.writes.is_disjoint(&other.reads) || !self.writes.is_disjoint(&other.writes)
    }

    fn add_rule(&mut self, rule: &Rule) {
        for stmt in &rule.body {
            stmt.walk(&mut |stmt| self.add_stmt(stmt));
        }
        if let RuleKind::Case(_, results) = &rule.kind {
            for result in results {
                match result {
                    Yield::Value(value) => self.read([value]),
                    Yield::Handle(kind, fields) => {
                        self.writes.insert(Source::Handle(*kind));
                        self.read(fields);
                    }
                }
            }
        }
    }

    fn add_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::When(condition) => self.read([&condition.expr]),
            Stmt::Let(_, value) | Stmt::If(value, ..) => self.read([value]),
            Stmt::Take { place, weight, .. } => {
                self.writes.insert(Source::Place(*place));
                self.read(weight);
            }
            Stmt::Put {
                place,
                weight,
                token,
            } => {
                self.writes.insert(Source::Place(*place));
                self.fills.insert(*place);
                self.read(weight.iter().chain(token));
            }
            Stmt::Assign(target, value) => {
                if let Target::Count(place) = target {
                    self.writes.insert(Source::Place(*place));
                    if *value != Expr::Lit(Value::Int(0)) {
                        self.fills.insert(*place);
                    }
                }
                self.read([value]);
            }
            Stmt::For(_, _, arms) => self.writes.extend(arms.iter().map(|(source, _)| *source)),
            Stmt::Goto { state, fields, .. } => {
                self.writes.insert(Source::State(*state));
                self.read(fields);
            }
        }
    }

    fn read<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        self.reads.extend(exprs.into_iter().flat_map(Expr::sources));
    }
}
