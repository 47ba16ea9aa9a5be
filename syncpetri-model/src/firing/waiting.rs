//! When a polled call may stay pending.

use super::{Execution, Fault, Phase};
use crate::marking::Call;
use crate::net::{HandOver, Rule, RuleKind};
use crate::{EventId, Marking, Model};

/// Works out from the enabled rules of a poll whether one of them is due.
#[derive(Default)]
pub(super) struct Due {
    first_required: Option<usize>,
    excused: bool,
    giving_up: Option<usize>,
}

impl Due {
    pub(super) fn note(&mut self, position: usize, rule: &Rule) {
        if matches!(rule.kind, RuleKind::Pending) {
            // A call that gives up under contention must be woken when that is over.
            self.excused |= !rule.contended;
        } else if rule.takes_precedence() {
            self.first_required.get_or_insert(position);
        } else if !rule.optional {
            self.giving_up.get_or_insert(position);
        }
    }

    /// What the call must do, if need be at its time limit.
    pub(super) fn rule(&self) -> Option<usize> {
        self.at_once().or(self.giving_up)
    }

    pub(super) fn at_once(&self) -> Option<usize> {
        self.first_required.filter(|_| !self.excused)
    }
}

impl Model {
    /// The marking after a poll of `call` returns `Pending`.
    pub fn left_pending(&self, marking: &Marking, call: EventId) -> Marking {
        let mut marking = marking.clone();
        if let Some(position) = marking
            .calls
            .iter()
            .position(|other| other.id == call && !other.polled)
        {
            marking.calls[position].polled = true;
        }
        marking
    }

    /// The position of a required rule with which `call` could go on now, unless a `Pending` rule excuses it.
    pub fn due_rule(&self, marking: &Marking, call: &Call) -> Result<Option<usize>, Fault> {
        self.due_rule_given(marking, call, None)
    }

    fn due_rule_given(
        &self,
        marking: &Marking,
        call: &Call,
        woken: Option<&dyn Fn(EventId) -> bool>,
    ) -> Result<Option<usize>, Fault> {
        let mut due = Due::default();
        let in_poll = |rule: &Rule| Phase::Poll.includes(&rule.kind);
        let mut execution = Execution::new(self, marking, call);
        execution.env.woken = woken;
        self.each_enabled(&mut execution, &in_poll, &mut |position, rule, _| {
            due.note(position, rule);
            Ok(())
        })?;
        Ok(due.rule())
    }

    /// Whether a correct library could leave `call` pending and unwoken.
    pub fn may_wait(&self, marking: &Marking, call: &Call) -> Result<bool, Fault> {
        Ok(self.rivals(marking, call).next().is_some() || self.due_rule(marking, call)?.is_none())
    }

    /// A polled call that must go on but has not been woken, with the rule that is due.
    pub fn stuck_call<'m>(
        &self,
        marking: &'m Marking,
        woken: impl Fn(EventId) -> bool,
    ) -> Result<Option<(&'m Call, usize)>, Fault> {
        let neglected = |call: &Call| {
            if woken(call.id) {
                Ok(None)
            } else {
                self.due_rule_given(marking, call, Some(&woken))
            }
        };
        'calls: for call in marking.calls.iter().filter(|call| call.polled) {
            let Some(rule) = neglected(call)? else {
                continue;
            };
            for rival in self.rivals(marking, call) {
                if neglected(rival)?.is_none() {
                    continue 'calls;
                }
            }
            return Ok(Some((call, rule)));
        }
        Ok(None)
    }

    pub(super) fn hand_overs(&self, call: &Call) -> &[HandOver] {
        &self.net().ops[self.net().states[call.state].op].hand_overs
    }

    /// The other waiters that may have been given tokens that `call` takes or reads.
    pub(super) fn rivals<'m>(
        &'m self,
        marking: &'m Marking,
        call: &'m Call,
    ) -> impl Iterator<Item = &'m Call> {
        let wanted = |claim: &HandOver| {
            self.hand_overs(call)
                .iter()
                .any(|own| own.place == claim.place)
        };
        let claims_nothing = self.hand_overs(call).is_empty();
        let calls = if claims_nothing { &[] } else { marking.calls() };
        let others = calls
            .iter()
            .filter(|other| other.polled && other.id != call.id);
        others.filter(move |other| self.hand_overs(other).iter().any(wanted))
    }
}
