//! Extends a trace. Each event is the deepest of a few random candidates.

use crate::context::Context;
use crate::draft::Attempt;
use crate::key::{Key, Topic};
use crate::random::Best;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Source;
use syncpetri_model::scenario::{Action, Waker};

/// How many valid candidates compete for each event.
const CANDIDATES: usize = 2;
/// How many actions are drawn to find them.
const DRAWS: usize = 16;
/// After this many events in a row that change nothing, the state is taken for dead.
const PATIENCE: u32 = 5;
/// The chance, in percent, that a call is repeated until it has used up what it takes.
const BURSTS: u32 = 4;

type Visit<'a, 'm> = dyn FnMut(&mut Walk<'m>, &mut Context<'m>) -> Result<(), Fault> + 'a;

/// A candidate, with the keys that coverage counts for it.
struct Step {
    attempt: Attempt,
    marking: Key,
    case: Key,
    case_here: Key,
    succession: Option<Key>,
    changes_marking: bool,
}

impl<'m> Walk<'m> {
    /// Goes on until the scenario has `length` events or nothing happens any more.
    pub(crate) fn wander(&mut self, cx: &mut Context<'m>, length: usize) -> Result<(), Fault> {
        self.wander_visiting(cx, length, &mut |_, _| Ok(()))
    }

    /// Like [`Self::wander`], and calls `visit` in each state on the way.
    pub(crate) fn wander_visiting(
        &mut self,
        cx: &mut Context<'m>,
        length: usize,
        visit: &mut Visit<'_, 'm>,
    ) -> Result<(), Fault> {
        self.postpone_turning_point(cx, length);
        let mut idle = 0;
        if self.draft.len() == 0 {
            // The constructor is an event like any other.
            self.perhaps_probe(cx, length)?;
        }
        visit(self, cx)?;
        while self.draft.len() < length && idle < PATIENCE {
            let changed = self.step(cx, length)?;
            if changed == Some(true) {
                idle = 0;
            } else {
                idle += 1;
                if idle > 1 {
                    self.turning_point = 0;
                    self.swarm.extend(cx.random.pick(&cx.ops.kinds));
                }
            }
            if changed.is_some() {
                self.perhaps_probe(cx, length)?;
                visit(self, cx)?;
            }
        }
        Ok(())
    }

    fn perhaps_probe(&mut self, cx: &mut Context<'m>, length: usize) -> Result<(), Fault> {
        if self.draft.len() < length && cx.random.percent(cx.settings.probe_percent) {
            let last = self.previous.map(|(op, _)| op);
            self.probe(cx, 1, last.as_slice())?;
        }
        Ok(())
    }

    /// Adds the best of a few candidates, and tells whether it changed the marking.
    fn step(&mut self, cx: &mut Context<'m>, length: usize) -> Result<Option<bool>, Fault> {
        let here = Key::of_markings(&self.draft.replay.markings);
        let mut wanted = CANDIDATES;
        let mut best = Best::new();
        for _ in 0..DRAWS {
            let Some(kind) = cx.random.pick(&self.swarm) else {
                break;
            };
            let Some(attempt) = self.try_any(cx, kind)? else {
                continue;
            };
            if self.draft.len() < self.turning_point && self.is_irreversible(cx, &attempt) {
                continue;
            }
            let step = self.describe(cx, here, attempt);
            let depth = self.depth_of(cx, &step);
            best.offer(depth + cx.random.jitter(), || (step, depth));
            wanted -= 1;
            if wanted == 0 {
                break;
            }
        }
        let Some((step, depth)) = best.take() else {
            return Ok(None);
        };
        let changed = step.changes_marking;
        self.depth += depth;
        self.take(cx, step, length)?;
        Ok(Some(changed))
    }

    fn take(&mut self, cx: &mut Context<'m>, step: Step, length: usize) -> Result<(), Fault> {
        for key in [step.marking, step.case, step.case_here]
            .into_iter()
            .chain(step.succession)
        {
            cx.coverage.note(key);
        }
        self.visited.push(step.marking);
        self.previous = Some((step.attempt.op, step.case));
        self.lifecycle_changes += u32::from(crosses_lifecycle(cx, &step));
        if self.is_irreversible(cx, &step.attempt) {
            self.postpone_turning_point(cx, length);
        }
        let id = self.draft.commit(step.attempt)?;
        if self.draft.len() >= length {
            return Ok(());
        }
        match self.draft.scenario.events[id].action {
            // Most futures are polled at once, or few would ever wait.
            Action::Create(_, _, future) if cx.random.percent(70) => {
                self.perform(Action::Poll(future, Waker::Same))?;
            }
            // One event at a time seldom fills a large buffer.
            Action::Call(op, _)
                if step.changes_marking
                    && !cx.conflicts.changes_lifecycle(op)
                    && cx.random.percent(BURSTS) =>
            {
                self.saturate(cx, op, length - self.draft.len())?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Spreads irreversible events over the trace. Left to chance they would all come early.
    fn postpone_turning_point(&mut self, cx: &mut Context<'m>, length: usize) {
        self.turning_point = cx.random.smallish(self.draft.len(), length);
    }

    /// Whether it closes something, or ends the last handle of a kind that the constructor made.
    pub(crate) fn is_irreversible(&self, cx: &Context<'m>, attempt: &Attempt) -> bool {
        let ends_kind = || {
            let before = self.marking();
            let after = &attempt.played.markings[0];
            let mut kinds = cx
                .model
                .initial()
                .handles()
                .iter()
                .map(|handle| Source::Handle(handle.kind));
            kinds.any(|kind| before.count(kind) > 0 && after.count(kind) == 0)
        };
        cx.conflicts.changes_lifecycle(attempt.op)
            && (ends_kind() || cx.conflicts.closes(attempt.op) && self.changes_marking(attempt))
    }

    fn describe(&self, cx: &Context<'m>, here: Key, attempt: Attempt) -> Step {
        let event = Key::new(Topic::Case).and(Key::of_event(attempt.op, &attempt.action));
        let case = attempt.facts().outcomes.first().map_or(event, |outcome| {
            event
                .with(outcome.class.index())
                .with_rough(&outcome.values)
        });
        let rival = self
            .previous
            .filter(|(op, _)| cx.conflicts.between(*op, attempt.op));
        let changes_marking = self.changes_marking(&attempt);
        Step {
            marking: if changes_marking {
                Key::of_markings(&attempt.played.markings)
            } else {
                here
            },
            case,
            case_here: case.and(here),
            succession: rival
                .map(|(_, earlier)| Key::new(Topic::Succession).and(earlier).and(case)),
            changes_marking,
            attempt,
        }
    }

    /// What the step adds to the Depth of the trace.
    fn depth_of(&self, cx: &Context<'m>, step: &Step) -> f64 {
        let rare: f64 = [step.marking, step.case, step.case_here]
            .map(|key| cx.coverage.novelty(key))
            .iter()
            .sum();
        let unvisited = f64::from(!self.visited.contains(&step.marking));
        let novelty = (rare + unvisited) / 4.0;

        let mut waiters = self.draft.replay.markings[0]
            .calls()
            .iter()
            .filter(|call| call.polled);
        let meets_waiter = step.changes_marking
            && waiters.any(|call| {
                cx.conflicts
                    .affects(step.attempt.op, cx.model.net().states[call.state].op)
            });
        let conflicts = step.succession.map_or(0.0, |key| cx.coverage.novelty(key)) / 2.0
            + f64::from(meets_waiter) / 8.0;

        let lifecycle =
            f64::from(crosses_lifecycle(cx, step)) / f64::from(4 + self.lifecycle_changes);

        novelty + conflicts + lifecycle
    }
}

fn crosses_lifecycle(cx: &Context<'_>, step: &Step) -> bool {
    step.changes_marking && cx.conflicts.changes_lifecycle(step.attempt.op)
}
