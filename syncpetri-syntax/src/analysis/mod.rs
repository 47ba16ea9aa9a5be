//! Looks for mistakes in a net by firing it: breadth first, one event at a time, within a budget.
//!
//! A finding is a compile error, so it must be certain. Each comes with a trace that the borrow
//! checker accepts, except that a case never fires, which is claimed only if the search saw all
//! that any scenario of any instance could do, or if [`never_enabled`] proves it.

mod choices;
mod dead;
mod events;
mod interval;
mod key;
mod path;
mod search;

pub use self::dead::never_enabled;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Domain, Net, ParamKind, RuleKind, Stmt};
use syncpetri_model::scenario::Scenario;
use syncpetri_model::{Marking, Model, OpId, StateId};

/// A budget for one `petri_net!`. It costs about a tenth of a second without optimisation.
pub const BUDGET: usize = 4_000;

/// What exploring an instance showed.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// At most one for each invariant, and one of each kind for each operation.
    pub findings: Vec<Finding>,
    /// The cases that can never fire, each as a state and the position of a rule in it.
    pub dead_cases: Vec<(StateId, usize)>,
    /// How much of the budget it used.
    pub spent: usize,
}

/// A mistake, with the shortest way to it that the search knows.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What is wrong.
    pub problem: Problem,
    /// The events that lead there. If a call is at fault, it is the last.
    pub trace: Scenario,
    /// The marking that breaks the invariant, or that the call meets.
    pub marking: Marking,
}

/// A mistake in a net.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The invariant at this position does not hold.
    BrokenInvariant(usize),
    /// A call that cannot wait has no case enabled.
    NoOutcome(OpId),
    /// Something cannot be evaluated: during this operation, or else between calls.
    Fault(Option<OpId>, Fault),
}

/// Explores `model`. `budget` counts, roughly, the rules fired.
pub fn analyse(model: &Model, budget: usize) -> Analysis {
    let search = search::run(model, budget);
    let net = model.net();
    let mut dead_cases = Vec::new();
    if search.saw_everything && sequences_show_all(net) {
        for (id, state) in net.states.iter_enumerated() {
            let is_dead = |position: &usize| {
                matches!(state.rules[*position].kind, RuleKind::Case(..))
                    && !search.fired.contains(&(id, *position))
            };
            let dead = (0..state.rules.len()).filter(is_dead);
            dead_cases.extend(dead.map(|position| (id, position)));
        }
    }
    // Where no call of an operation is possible, as in a net that is there to be extended, the
    // cases are not at fault.
    dead_cases.retain(|(state, _)| search.fired.iter().any(|(other, _)| other == state));
    Analysis {
        findings: search.findings,
        dead_cases,
        spent: budget - search.budget,
    }
}

/// Whether a complete search, which runs one event at a time, reaches every marking that the net has.
///
/// Other instances, arguments outside a range, and races with hand-overs, blocking calls,
/// `contended` cases or calls of several steps reach more.
/// Loans, `for` and `auto` tell apart states that the search takes to be one.
fn sequences_show_all(net: &Net) -> bool {
    let mut params = net.ops.iter().flat_map(|op| &op.params);
    let mut rules = net.states.iter().flat_map(|state| &state.rules);
    net.params().next().is_none()
        && net
            .ops
            .iter()
            .all(|op| op.hand_overs.is_empty() && !op.is_blocking())
        && net.handles.iter().all(|handle| handle.borrows.is_empty())
        && !params.any(|param| matches!(&param.kind, ParamKind::Value(it) if has_range(it)))
        && rules.all(|rule| {
            let mut is_plain =
                !matches!(rule.kind, RuleKind::Step | RuleKind::Auto) && !rule.contended;
            for stmt in &rule.body {
                stmt.walk(&mut |it| is_plain &= !matches!(it, Stmt::For(..) | Stmt::Goto { .. }));
            }
            is_plain
        })
}

fn has_range(domain: &Domain) -> bool {
    match domain {
        Domain::Range(..) => true,
        Domain::Tuple(parts) => parts.iter().any(has_range),
        Domain::Bool | Domain::Fresh(_) | Domain::Enum(_) => false,
    }
}
