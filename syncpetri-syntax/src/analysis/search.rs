//! The breadth-first search itself.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::key::{Key, key};
use super::path::{Edge, Path};
use super::{Finding, Problem};
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Source;
use syncpetri_model::{Marking, Model, StateId};

/// The longest trace. It keeps ids small, and each event cheap.
const MAX_EVENTS: usize = 64;
/// The most tokens that waiters may have been handed. Every share of them is a move.
const MAX_HANDED_OVER: i64 = 16;
/// How much of a key costs as much as firing a rule.
const KEY_PER_UNIT: usize = 32;

pub(super) struct Search<'a> {
    pub(super) model: &'a Model,
    open: VecDeque<Node>,
    seen: FxHashSet<Key>,
    pub(super) budget: usize,
    /// False once any bound has hidden something.
    pub(super) saw_everything: bool,
    pub(super) fired: FxHashSet<(StateId, usize)>,
    pub(super) findings: Vec<Finding>,
}

/// A marking with no call running. Its path is built only if it is expanded.
struct Node {
    marking: Marking,
    before: Rc<Path>,
    /// None at the start, and after a `may auto` rule.
    edge: Option<Edge>,
}

pub(super) fn run(model: &Model, budget: usize) -> Search<'_> {
    let mut search = Search {
        model,
        open: VecDeque::new(),
        seen: FxHashSet::default(),
        budget,
        saw_everything: true,
        fired: FxHashSet::default(),
        findings: Vec::new(),
    };
    search.reach(model.initial().clone(), &Rc::new(Path::new(model)), None);
    while let Some(node) = search.open.pop_front() {
        if !search.spend(1) {
            break;
        }
        let path = match &node.edge {
            Some(edge) => node.before.extended(model, edge).map(Rc::new),
            None => Some(node.before),
        };
        match path.filter(|path| path.scenario.events.len() < MAX_EVENTS) {
            Some(path) if !hands_over_many(model, &node.marking) => {
                search.expand(&node.marking, &path)
            }
            _ => search.saw_everything = false,
        }
    }
    search
}

impl Search<'_> {
    pub(super) fn spend(&mut self, cost: usize) -> bool {
        let affordable = self.budget >= cost;
        self.budget = self.budget.saturating_sub(cost);
        self.saw_everything &= affordable;
        affordable
    }

    /// Checks a marking in which no call is running, and queues it if it is new.
    pub(super) fn reach(&mut self, marking: Marking, before: &Rc<Path>, edge: Option<Edge>) {
        let net = self.model.net();
        let key = key(&marking);
        if !self.spend(key.len() / KEY_PER_UNIT) || !self.seen.insert(key) {
            return;
        }
        let mut kinds = net.handles.iter_enumerated();
        if kinds.any(|(kind, it)| marking.count(Source::Handle(kind)) > it.max.into()) {
            self.saw_everything = false;
            return;
        }
        let problem = match self.model.broken_invariant(&marking) {
            Err(fault) => Problem::Fault(None, fault),
            Ok(Some(broken)) => {
                let position = net.invariants.iter().position(|it| it.name == broken.name);
                Problem::BrokenInvariant(position.unwrap_or_default())
            }
            Ok(None) => {
                let before = Rc::clone(before);
                return match edge {
                    Some(_) => self.open.push_back(Node {
                        marking,
                        before,
                        edge,
                    }),
                    None => self.open.push_front(Node {
                        marking,
                        before,
                        edge,
                    }),
                };
            }
        };
        self.report(problem, &marking, before, edge.as_ref());
    }

    pub(super) fn report(
        &mut self,
        problem: Problem,
        marking: &Marking,
        path: &Path,
        edge: Option<&Edge>,
    ) {
        if matches!(problem, Problem::Fault(_, Fault::Crowded(_))) {
            self.saw_everything = false;
            return;
        }
        let repeats = |earlier: &Finding| match (&earlier.problem, &problem) {
            (Problem::Fault(one, _), Problem::Fault(other, _)) => one == other,
            (one, other) => one == other,
        };
        if self.findings.iter().any(repeats) {
            return;
        }
        let path = match edge {
            Some(edge) => path.extended(self.model, edge),
            None => Some(path.clone()),
        };
        self.saw_everything = false;
        self.findings.extend(path.map(|path| Finding {
            problem,
            trace: path.scenario,
            marking: marking.clone(),
        }));
    }
}

fn hands_over_many(model: &Model, marking: &Marking) -> bool {
    let net = model.net();
    let ops = (marking.calls().iter()).map(|call| &net.ops[net.states[call.state].op]);
    let mut claims = ops.flat_map(|op| &op.hand_overs);
    claims.any(|claim| claim.weighted && marking.places()[claim.place].count() > MAX_HANDED_OVER)
}
