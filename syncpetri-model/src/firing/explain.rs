//! Why a case is not enabled: for reports, and for choosing near-legal events.

use std::borrow::Cow;

use super::{Activity, Execution, Fault};
use crate::marking::Call;
use crate::net::{Pattern, Rule, RuleKind, Stmt};
use crate::{ClassId, Marking, Model};

/// A condition of a case that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmet<'a> {
    /// The statement's position in the case.
    pub position: usize,
    /// Its source text.
    pub text: &'a str,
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
        Some(self.unmet_in(marking, &call, rule))
    }

    /// What stands between the call and its successful class: [`Self::unmet`] of class 0. If that
    /// case is some steps away, it follows them, and judges the first one that is not enabled.
    pub fn broken_preconditions(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
    ) -> Result<Vec<Unmet<'_>>, Fault> {
        let mut marking = Cow::Borrowed(marking);
        for _ in &self.net().states {
            if let Some(unmet) = self.unmet(&marking, activity, ClassId::new(0)) {
                return Ok(unmet);
            }
            let Some(call) = self.token_of(&marking, activity) else {
                break;
            };
            let mut rules = self.net().states[call.state].rules.iter();
            let Some(step) = rules.find(|rule| rule.kind == RuleKind::Step && !rule.optional)
            else {
                break;
            };
            let mut after = None;
            Execution::new(self, &marking, &call).each(&step.body, &mut |execution| {
                after = Some(execution.keep_call());
                Ok(())
            })?;
            match after {
                Some(after) => marking = Cow::Owned(self.settle(after)?.swap_remove(0)),
                None => return Ok(self.unmet_in(&marking, &call, step)),
            }
        }
        Ok(Vec::new())
    }

    fn unmet_in<'a>(&self, marking: &Marking, call: &Call, rule: &'a Rule) -> Vec<Unmet<'a>> {
        let mut execution = Execution::new(self, marking, call);
        let mut unmet = Vec::new();
        for (position, stmt) in rule.body.iter().enumerate() {
            // Past a failed guard a statement may make no sense, so a fault only ends the list.
            match (execution.run(stmt), stmt) {
                (Ok(true), _) => {}
                (Ok(false), Stmt::When(condition)) => {
                    let text = &condition.text;
                    unmet.push(Unmet { position, text });
                }
                (Ok(false), Stmt::Take { pattern, text, .. }) => {
                    unmet.push(Unmet { position, text });
                    if *pattern != Pattern::Any {
                        break;
                    }
                }
                _ => break,
            }
        }
        unmet
    }
}
