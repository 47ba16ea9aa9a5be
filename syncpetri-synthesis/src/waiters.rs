//! Leaves a call waiting, and finds the events that release it. Lost wake-ups are found here.

use smallvec::SmallVec;

use crate::Context;
use crate::dice::Best;
use crate::draft::Trial;
use crate::key::{Key, Topic};
use crate::menu::Gesture;
use crate::overlaps::Tasks;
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
struct Nudge {
    trial: Trial,
    /// If it releases the waiter: the event, the waiter's rule, and which places are empty.
    release: Option<Key>,
}

impl<'m> Walk<'m> {
    /// The oldest future that has been polled and need not be woken yet.
    fn waiter(&self) -> Result<Option<VarId>, Fault> {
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
            let Some(op) = cx.dice.pick(&cx.menu.futures) else {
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
            for nudge in self.nudges(cx, waiter)? {
                let score = match nudge.release {
                    Some(key) => cx.coverage.novelty(key),
                    // What ends a handle brings the end of the wait nearer.
                    None if cx.conflicts.changes_lifecycle(nudge.trial.op) => 0.0,
                    None => continue,
                };
                best.offer(score + cx.dice.jitter() / 2.0, || nudge);
            }
            let Some(nudge) = best.take() else { break };
            self.draft.commit(nudge.trial)?;
            if let Some(key) = nudge.release {
                cx.coverage.note(key);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The tasks of a race of up to `most` events between a waiter and what releases it, if there is one.
    pub(crate) fn wake_race(&mut self, cx: &mut Context<'m>, most: usize) -> Result<Tasks, Fault> {
        if self.waiter()?.is_none() || cx.dice.percent(25) {
            self.park(cx)?;
        }
        let Some(waiter) = self.waiter()?.filter(|_| self.room() >= most) else {
            return Ok(Vec::new());
        };
        let mut nudges = self.nudges(cx, waiter)?;
        cx.dice.shuffle(&mut nudges);
        // Two releases that compete are the hardest for a library.
        nudges.sort_by_key(|nudge| nudge.release.is_none());
        nudges.truncate(cx.dice.between(1, (most - 1).min(2)));
        cx.dice.shuffle(&mut nudges);
        let own = [
            Action::Poll(waiter, Waker::Same),
            Action::Poll(waiter, Waker::New),
            Action::Await(waiter),
            Action::Cancel(waiter),
        ];
        let others: Vec<_> = nudges.into_iter().map(|nudge| nudge.trial.action).collect();
        let apart = cx.settings.limits.tasks > others.len() && cx.dice.percent(25);
        let mut tasks = vec![vec![own[cx.dice.between(0, own.len() - 1)].clone()]];
        tasks.extend(others.chunks(if apart { 1 } else { 2 }).map(<[_]>::to_vec));
        Ok(if tasks.len() < 2 { Vec::new() } else { tasks })
    }

    /// One event for each gesture that can change something for `waiter` now.
    fn nudges(&mut self, cx: &mut Context<'m>, waiter: VarId) -> Result<Vec<Nudge>, Fault> {
        let call = self.draft.scenario.creator(waiter);
        let waits_in = self.draft.scenario.op_of(call);
        let matters = |gesture: &Gesture| match gesture {
            Gesture::Call(op) => cx.conflicts.affects(*op, waits_in),
            Gesture::Poll(Waker::Same) | Gesture::Cancel => true,
            Gesture::Create(_) | Gesture::Poll(Waker::New) | Gesture::Await => false,
        };
        let gestures = cx.menu.gestures.iter().copied();
        let gestures: SmallVec<[Gesture; 32]> = gestures.filter(matters).collect();
        let mut nudges = Vec::new();
        for gesture in gestures {
            if let Some(action) = self.fill(cx, gesture)?
                && !matches!(action, Action::Poll(own, _) | Action::Cancel(own) if own == waiter)
                && let Some(trial) = self.try_action(action)?
                && self.changes_marking(&trial)
            {
                let release = self.release_key(&trial, call)?;
                nudges.push(Nudge { trial, release });
            }
        }
        Ok(nudges)
    }

    fn release_key(&self, trial: &Trial, call: EventId) -> Result<Option<Key>, Fault> {
        let marking = &trial.played.markings[0];
        let Some(call) = marking.call(call) else {
            return Ok(None);
        };
        Ok(self.draft.model.due_rule(marking, call)?.map(|rule| {
            let event = Key::new(Topic::Release).and(Key::of_event(trial.op, &trial.action));
            let empty = marking.places().iter().map(|tokens| tokens.count() == 0);
            let key = event.with(call.state.index()).with(rule);
            empty.fold(key, |key, empty| key.with(empty.into()))
        }))
    }
}
