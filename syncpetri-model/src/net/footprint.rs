//! What the rules of an operation read and write.

use std::collections::BTreeSet;

use super::{Expr, Net, Passing, Rule, RuleKind, Source, Stmt, Target, Yield};
use crate::{OpId, PlaceId, Value};

/// The places, handles and states that some rules touch.
#[derive(Default)]
pub struct Footprint {
    /// What they look at.
    pub reads: BTreeSet<Source>,
    /// What they may change.
    pub writes: BTreeSet<Source>,
    /// The places to which they may add tokens.
    pub fills: BTreeSet<PlaceId>,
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
    /// The footprint of all the rules of `op`.
    pub fn of(net: &Net, op: OpId) -> Self {
        let mut footprint = Self::default();
        footprint.read(
            net.ops[op]
                .requires
                .as_ref()
                .map(|condition| &condition.expr),
        );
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

    /// Whether this writes what `other` touches.
    pub fn disturbs(&self, other: &Self) -> bool {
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
                ..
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
            Stmt::Round(..) => {}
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
