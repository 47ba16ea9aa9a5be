//! Tests causes that predict failures of other calls too.
//!
//! If a count is off, every call that reads it answers wrongly. If nobody wakes a waiter, every call
//! that owes it a wake-up fails. So another call is made in place of the one at fault, and if it passes
//! where a cause predicts that it fails, that cause is ruled out.

use syncpetri_model::firing::{Activity, Phase, Progress};
use syncpetri_model::{EventId, Marking, Model, OpId, Outcome, StateId, Value};

use super::{Cause, set_of};

/// The causes of a failure that other calls may still contradict.
#[derive(Clone, Debug)]
pub(crate) struct UntestedCauses {
    /// The failing event, which the other calls replace.
    pub(crate) event: EventId,
    /// The marking just before that event.
    pub(crate) marking: Marking,
    hypotheses: Vec<(Cause, Hypothesis)>,
}

#[derive(Clone, Debug)]
pub(super) enum Hypothesis {
    /// The library is in this marking instead.
    Marking(Marking),
    /// This waiter is never woken when it is in this state, and the rule at this position is due.
    Due(EventId, StateId, usize),
}

/// An id that no call of a scenario has.
const SUBSTITUTE_ID: usize = u16::MAX as usize;

impl UntestedCauses {
    pub(super) fn new(
        event: EventId,
        marking: &Marking,
        hypotheses: Vec<(Cause, Hypothesis)>,
    ) -> Self {
        Self {
            event,
            marking: marking.clone(),
            hypotheses,
        }
    }

    pub(crate) fn causes(&self) -> impl Iterator<Item = Cause> {
        self.hypotheses.iter().map(|(cause, _)| cause.clone())
    }

    /// Tests the hypotheses with a call of `op`. If some predict that it fails, `passes` runs it,
    /// and if it passes they are ruled out.
    pub(crate) fn test(
        &mut self,
        model: &Model,
        op: OpId,
        args: &[Value],
        passes: impl FnOnce() -> bool,
    ) {
        let right = ends(model, &self.marking, op, args);
        let answers = set_of(right.iter().map(|(answer, _)| answer));
        let predicts_failure = |hypothesis: &Hypothesis| match hypothesis {
            Hypothesis::Marking(marking) => {
                let predicted = ends(model, marking, op, args);
                !predicted.is_empty()
                    && predicted
                        .iter()
                        .all(|(answer, _)| !answers.contains(answer))
            }
            Hypothesis::Due(waiter, state, rule) => right.iter().all(|(_, after)| {
                let call = after.call(*waiter).filter(|call| call.state == *state);
                call.is_some_and(|call| model.due_rule(after, call).ok() == Some(Some(*rule)))
            }),
        };
        let mut hypotheses = self.hypotheses.iter();
        if !right.is_empty()
            && hypotheses.any(|(_, hypothesis)| predicts_failure(hypothesis))
            && passes()
        {
            self.hypotheses
                .retain(|(_, hypothesis)| !predicts_failure(hypothesis));
        }
    }
}

/// Each way in which the call may end when it runs alone, with the marking then. The outcome is
/// none where the call may wait.
fn ends(
    model: &Model,
    marking: &Marking,
    op: OpId,
    args: &[Value],
) -> Vec<(Option<Outcome>, Marking)> {
    let id = EventId::new(SUBSTITUTE_ID);
    let can_wait = model.net().ops[op].can_wait();
    let mut ends = Vec::new();
    let mut seen = vec![marking.clone()];
    let mut next = 0;
    while let Some(marking) = seen.get(next).cloned() {
        let phase = match marking.call(id) {
            _ if !can_wait => Phase::Invoke,
            None => Phase::Create,
            Some(_) => Phase::Poll,
        };
        let activity = Activity {
            call: id,
            op,
            args,
            phase,
            bindings: &[],
            overlapped: false,
        };
        for found in model.moves(&marking, activity).unwrap_or_default() {
            match found.progress {
                Progress::Returned(outcome) => ends.push((Some(outcome), found.marking)),
                _ if !seen.contains(&found.marking) => seen.push(found.marking),
                _ => {}
            }
        }
        let may_wait = |call| model.may_wait(&marking, call).unwrap_or(true);
        if can_wait && marking.call(id).is_some_and(may_wait) {
            ends.push((None, marking));
        }
        next += 1;
    }
    ends
}
