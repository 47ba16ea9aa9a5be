//! What an operation can do to the places, by which `send` and `try_send` are known to be alike.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::net::{Net, RuleKind, Stmt, Target};
use syncpetri_model::{Drift, OpId};

/// The operations that make the same changes through the same kind of handle, known by the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Family(OpId);

impl Family {
    /// An operation that changes nothing is like no other.
    pub(super) fn of(net: &Net, op: OpId) -> Self {
        let receiver = |op: OpId| net.ops[op].handle_params().next().map(|(_, kind, _)| kind);
        let own = footprint(net, op);
        let is_alike = |other: &OpId| {
            !own.is_empty() && receiver(*other) == receiver(op) && footprint(net, *other) == own
        };
        Self(net.ops.indices().find(is_alike).unwrap_or(op))
    }
}

/// The changes that its rules may make, unless it is cancelled.
pub(super) fn footprint(net: &Net, op: OpId) -> BTreeSet<Drift> {
    let hand_overs = net.ops[op].hand_overs.iter();
    let mut changes = BTreeSet::from_iter(hand_overs.map(|it| Drift::Fewer(it.place)));
    let states = net.states.iter().filter(|state| state.op == op);
    let rules = states.flat_map(|state| &state.rules);
    for stmt in rules
        .filter(|rule| rule.kind != RuleKind::Cancel)
        .flat_map(|rule| &rule.body)
    {
        stmt.walk(&mut |stmt| {
            changes.extend(match stmt {
                Stmt::Take { place, .. } => Some(Drift::Fewer(*place)),
                Stmt::Put { place, .. } => Some(Drift::More(*place)),
                Stmt::Assign(Target::Count(place), _) => Some(Drift::Other(*place)),
                _ => None,
            });
        });
    }
    changes
}
