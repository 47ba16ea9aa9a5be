//! Extends a trace by a random walk. Each event is the one of a few random candidates that has the
//! best *Depth*, a score that favours rare markings, rare cases, conflicts, and calls that close or
//! consume.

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
/// The walk stops after this many steps in a row that change nothing, since the marking is probably
/// dead.
const MAX_IDLE_STEPS: u32 = 5;
/// The chance, in percent, that a call is repeated until it has used up what it takes.
const BURST_PERCENT: u32 = 4;

type Visit<'a, 'm> = dyn FnMut(&mut Walk<'m>, &mut Context<'m>) -> Result<(), Fault> + 'a;

/// A candidate, with the keys that coverage counts for it.
struct Candidate {
    attempt: Attempt,
    marking: Key,
    case: Key,
    case_here: Key,
    succession: Option<Key>,
    changes_marking: bool,
}

impl<'m> Walk<'m> {
    /// Goes on until the scenario has `length` events or nothing happens any more.
    pub(crate) fn extend_randomly(
        &mut self,
        cx: &mut Context<'m>,
        length: usize,
    ) -> Result<(), Fault> {
        self.extend_randomly_visiting(cx, length, &mut |_, _| Ok(()))
    }

    /// Like [`Self::extend_randomly`], and calls `visit` in each state on the way.
    pub(crate) fn extend_randomly_visiting(
        &mut self,
        cx: &mut Context<'m>,
        length: usize,
        visit: &mut Visit<'_, 'm>,
    ) -> Result<(), Fault> {
        self.postpone_irreversible(cx, length);
        let mut idle = 0;
        if self.draft.len() == 0 {
            // A probe may follow the constructor, as it may any other event.
            self.perhaps_probe(cx, length)?;
        }
        visit(self, cx)?;
        while self.draft.len() < length && idle < MAX_IDLE_STEPS {
            let changed = self.step(cx, length)?;
            if changed == Some(true) {
                idle = 0;
            } else {
                idle += 1;
                if idle > 1 {
                    self.irreversible_from = 0;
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
            if self.draft.len() < self.irreversible_from && self.is_irreversible(cx, &attempt) {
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
        self.commit_step(cx, step, length)?;
        Ok(Some(changed))
    }

    fn commit_step(
        &mut self,
        cx: &mut Context<'m>,
        step: Candidate,
        length: usize,
    ) -> Result<(), Fault> {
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
            self.postpone_irreversible(cx, length);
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
                    && cx.random.percent(BURST_PERCENT) =>
            {
                self.saturate(cx, op, length - self.draft.len())?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Picks a random length before which no irreversible event is drawn. Left to chance, such
    /// events would all come early.
    fn postpone_irreversible(&mut self, cx: &mut Context<'m>, length: usize) {
        self.irreversible_from = cx.random.smallish(self.draft.len(), length);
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

    fn describe(&self, cx: &Context<'m>, here: Key, attempt: Attempt) -> Candidate {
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
        Candidate {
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
    fn depth_of(&self, cx: &Context<'m>, step: &Candidate) -> f64 {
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

fn crosses_lifecycle(cx: &Context<'_>, step: &Candidate) -> bool {
    step.changes_marking && cx.conflicts.changes_lifecycle(step.attempt.op)
}
