//! Groups operations by the changes that they can make to the places, so that `send` and `try_send`
//! count as alike.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::net::{Expr, Net, RuleKind, Stmt, Target};
use syncpetri_model::{Drift, IndexVec, OpId, Value};

use super::set_of;

/// The operations that make the same changes through the same kind of handle. The first of them
/// stands for the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct OpFamily(OpId);

/// The family and the footprint of each operation of a net.
pub(crate) struct Families {
    families: IndexVec<OpId, OpFamily>,
    footprints: IndexVec<OpId, BTreeSet<Drift>>,
}

impl Families {
    pub(crate) fn new(net: &Net) -> Self {
        let footprints: IndexVec<OpId, _> =
            net.ops.indices().map(|op| footprint(net, op)).collect();
        let receiver = |op: OpId| net.ops[op].handle_params().next().map(|(_, kind, _)| kind);
        let family = |op: OpId| {
            let own: &BTreeSet<Drift> = &footprints[op];
            // An operation that changes nothing is like no other.
            let is_alike = |other: &OpId| {
                !own.is_empty() && receiver(*other) == receiver(op) && footprints[*other] == *own
            };
            OpFamily(net.ops.indices().find(is_alike).unwrap_or(op))
        };
        Self {
            families: net.ops.indices().map(family).collect(),
            footprints,
        }
    }

    /// For an inferred net, which does not know what a call changes. No two operations are alike.
    pub(crate) fn unknown(net: &Net) -> Self {
        Self {
            families: net.ops.indices().map(OpFamily).collect(),
            footprints: net.ops.iter().map(|_| BTreeSet::new()).collect(),
        }
    }

    pub(super) fn of(&self, op: OpId) -> OpFamily {
        self.families[op]
    }

    /// The changes that the rules of `op` may make, apart from its rules for cancellation.
    pub(super) fn footprint(&self, op: OpId) -> &BTreeSet<Drift> {
        &self.footprints[op]
    }
}

fn footprint(net: &Net, op: OpId) -> BTreeSet<Drift> {
    let hand_overs = net.ops[op].hand_overs.iter();
    let mut changes = set_of(hand_overs.map(|hand_over| Drift::Fewer(hand_over.place)));
    let states = net.states.iter().filter(|state| state.op == op);
    let rules = states.flat_map(|state| &state.rules);
    for stmt in rules
        .filter(|rule| rule.kind != RuleKind::Cancel)
        .flat_map(|rule| &rule.body)
    {
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Take { place, .. }
            | Stmt::Assign(Target::Count(place), Expr::Lit(Value::Int(0))) => {
                changes.insert(Drift::Fewer(*place));
            }
            Stmt::Put { place, .. } => {
                changes.insert(Drift::More(*place));
            }
            Stmt::Assign(Target::Count(place), _) => {
                changes.extend([Drift::More(*place), Drift::Fewer(*place)]);
            }
            _ => {}
        });
    }
    changes
}
