//! Leaves a call waiting, and finds the events that release it. Lost wake-ups are found here.

use crate::context::Context;
use crate::draft::Attempt;
use crate::key::{Key, Topic};
use crate::operations::ActionKind;
use crate::random::Best;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{EventId, VarId};

/// How many operations are tried for one that waits.
const DRAWS: usize = 4;
/// How often a call is repeated to use up what it takes, so that the next one waits.
const REPEATS: usize = 4;
/// How many events may go by before one releases the waiter.
const DETOURS: usize = 3;

/// An event that changes something for a waiter.
pub(crate) struct Change {
    pub(crate) attempt: Attempt,
    /// If the event releases the waiter, a coverage key of the event, the waiter's rule, and which
    /// places are empty.
    pub(crate) release: Option<Key>,
}

impl<'m> Walk<'m> {
    /// The oldest future that has been polled and need not be woken yet.
    pub(crate) fn waiter(&self) -> Result<Option<VarId>, Fault> {
        let marking = &self.draft.replay.markings[0];
        for future in self.futures() {
            if let Some(call) = marking.call(self.draft.scenario.creator(future))
                && call.polled
                && self.draft.model.due_rule(marking, call)?.is_none()
            {
                return Ok(Some(future));
            }
        }
        Ok(None)
    }

    /// Tries to leave one more call waiting.
    pub(crate) fn park(&mut self, cx: &mut Context<'m>) -> Result<(), Fault> {
        let before = self.futures().count();
        for _ in 0..DRAWS {
            let Some(op) = cx.random.pick(&cx.ops.futures) else {
                break;
            };
            self.exhaust(cx, op, REPEATS)?;
            if self.futures().count() > before {
                break;
            }
        }
        Ok(())
    }

    /// Releases the oldest waiter in the rarest way. Tells whether it did.
    pub(crate) fn release(&mut self, cx: &mut Context<'m>) -> Result<bool, Fault> {
        for _ in 0..=DETOURS {
            let Some(waiter) = self.waiter()? else { break };
            let mut best = Best::new();
            for change in self.changes_for(cx, waiter)? {
                let score = match change.release {
                    Some(key) => cx.coverage.novelty(key),
                    // Ending a handle or closing something may bring the release nearer.
                    None if cx.conflicts.changes_lifecycle(change.attempt.op) => 0.0,
                    None => continue,
                };
                best.offer(score + cx.random.jitter() / 2.0, || change);
            }
            let Some(change) = best.take() else { break };
            self.draft.commit(change.attempt)?;
            if let Some(key) = change.release {
                cx.coverage.note(key);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// One event for each kind of action that can change something for `waiter` now.
    pub(crate) fn changes_for(
        &mut self,
        cx: &mut Context<'m>,
        waiter: VarId,
    ) -> Result<Vec<Change>, Fault> {
        let call = self.draft.scenario.creator(waiter);
        let waits_in = self.draft.scenario.op_of(call);
        let matters = |kind: &ActionKind| match kind {
            ActionKind::Call(op) => cx.conflicts.affects(*op, waits_in),
            ActionKind::Poll(Waker::Same) | ActionKind::Cancel => true,
            ActionKind::Create(_) | ActionKind::Poll(Waker::New) | ActionKind::Await => false,
        };
        let kinds = cx.ops.kinds.iter().copied();
        let kinds: Vec<_> = kinds.filter(matters).collect();
        let mut changes = Vec::new();
        for kind in kinds {
            if let Some(action) = self.fill(cx, kind)?
                && !matches!(action, Action::Poll(own, _) | Action::Cancel(own) if own == waiter)
                && let Some(attempt) = self.try_action(action)?
                && self.changes_marking(&attempt)
            {
                let release = self.release_key(&attempt, call)?;
                changes.push(Change { attempt, release });
            }
        }
        Ok(changes)
    }

    /// Whether `waiter` must go on after the attempted event.
    pub(crate) fn releases(&self, attempt: &Attempt, waiter: VarId) -> Result<bool, Fault> {
        let call = self.draft.scenario.creator(waiter);
        Ok(self.release_key(attempt, call)?.is_some())
    }

    fn release_key(&self, attempt: &Attempt, call: EventId) -> Result<Option<Key>, Fault> {
        let marking = &attempt.played.markings[0];
        let Some(call) = marking.call(call) else {
            return Ok(None);
        };
        Ok(self.draft.model.due_rule(marking, call)?.map(|rule| {
            let event = Key::new(Topic::Release).and(Key::of_event(attempt.op, &attempt.action));
            let empty = marking.places().iter().map(|tokens| tokens.count() == 0);
            let key = event.with(call.state.index()).with(rule);
            empty.fold(key, |key, empty| key.with(empty.into()))
        }))
    }
}
