//! Why a case is not enabled: for reports, and for choosing near-legal events.

use super::{Activity, Execution};
use crate::net::{BinaryOp, Expr, Pattern, RuleKind, Stmt};
use crate::{ClassId, Marking, Model};

/// A condition of a case that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmet<'a> {
    /// The statement's position in the case.
    pub position: usize,
    /// Its source text.
    pub text: &'a str,
    /// By how many tokens it fails; 1 if that cannot be measured.
    pub distance: u64,
}

impl Model {
    /// The `when`s and `take`s that fail in the first case of `class`, each judged as if the others
    /// held. None if the call's state has no such case.
    pub fn unmet(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
        class: ClassId,
    ) -> Option<Vec<Unmet<'_>>> {
        let call = self.token_of(marking, activity)?;
        let mut rules = self.net().states[call.state].rules.iter();
        let rule =
            rules.find(|rule| matches!(rule.kind, RuleKind::Case(own, _) if own == class))?;
        let mut execution = Execution::new(self, marking, &call);
        let mut unmet = Vec::new();
        for (position, stmt) in rule.body.iter().enumerate() {
            // Past a failed guard a statement may make no sense, so a fault only ends the list.
            match (execution.run(stmt), stmt) {
                (Ok(true), _) => {}
                (Ok(false), Stmt::When(condition)) => {
                    let distance = execution.gap(&condition.expr).unwrap_or(1);
                    unmet.push(Unmet {
                        position,
                        text: &condition.text,
                        distance,
                    });
                }
                (
                    Ok(false),
                    Stmt::Take {
                        place,
                        weight,
                        pattern,
                        text,
                    },
                ) => {
                    let missing =
                        execution.weight(weight).unwrap_or(1) - marking.places[*place].count();
                    unmet.push(Unmet {
                        position,
                        text,
                        distance: missing.max(1).unsigned_abs(),
                    });
                    if *pattern != Pattern::Any {
                        break;
                    }
                }
                _ => break,
            }
        }
        Some(unmet)
    }
}

impl Execution<'_> {
    /// How far one side of a false comparison must move to make it true.
    fn gap(&mut self, expr: &Expr) -> Option<u64> {
        let Expr::Binary(op, left, right) = expr else {
            return None;
        };
        let apart = self.env.int(left).ok()?.abs_diff(self.env.int(right).ok()?);
        match op {
            BinaryOp::Eq | BinaryOp::Le | BinaryOp::Ge => Some(apart),
            BinaryOp::Lt | BinaryOp::Gt => Some(apart.saturating_add(1)),
            _ => None,
        }
    }
}
