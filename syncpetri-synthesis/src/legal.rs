//! Legal traces: each event is the deepest of a few random candidates.

use crate::Context;
use crate::dice::Best;
use crate::draft::Trial;
use crate::key::{Key, Topic};
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Source;
use syncpetri_model::scenario::{Action, Waker};

/// How many valid candidates compete for each event.
const CANDIDATES: usize = 2;
/// How many gestures are drawn to find them.
const DRAWS: usize = 16;
/// After this many events in a row that change nothing, the state is taken for dead.
const PATIENCE: u32 = 5;
/// The share of traces, in percent, that end by leaving calls waiting and releasing them.
const WAKING: u32 = 40;

/// A candidate, with the keys that coverage counts for it.
struct Step {
    trial: Trial,
    marking: Key,
    case: Key,
    case_here: Key,
    succession: Option<Key>,
    changes_marking: bool,
}

pub(crate) fn legal<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let mut walk = Walk::new(cx);
    let most = walk.max_events - walk.max_events / 4;
    if cx.settings.guided && !cx.menu.futures.is_empty() && cx.dice.percent(WAKING) {
        let length = cx.dice.smallish(0, most * 2 / 3);
        walk.wander(cx, length, |_, _| Ok(()))?;
        for _ in 0..cx.dice.smallish(1, 3) {
            walk.park(cx)?;
        }
        while walk.release(cx)? && cx.dice.percent(70) {}
    } else {
        let length = cx.dice.between(most.min(3), most);
        walk.wander(cx, length, |_, _| Ok(()))?;
    }
    walk.observe(cx, &[])?;
    // A panic ends the scenario, so it can only come last.
    let panicking = cx
        .menu
        .calls
        .iter()
        .filter(|op| cx.model.net().ops[**op].panic_class().is_some());
    let last = cx.dice.pick(&panicking.copied().collect::<Vec<_>>());
    if let Some(op) = last
        && let Some(action) = walk.fill(cx, Gesture::Call(op))?
        && let Some(trial) = walk.try_even_panic(action)?
    {
        walk.draft.commit(trial)?;
    }
    Ok(Some(walk))
}

impl<'m> Walk<'m> {
    /// Goes on until the scenario has `length` events or nothing happens any more. Calls `visit`
    /// in each state on the way.
    pub(crate) fn wander(
        &mut self,
        cx: &mut Context<'m>,
        length: usize,
        mut visit: impl FnMut(&mut Self, &mut Context<'m>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.postpone_turning_point(cx, length);
        let mut idle = 0;
        visit(self, cx)?;
        while self.draft.len() < length && idle < PATIENCE {
            let changed = self.step(cx, length)?;
            if changed == Some(true) || (changed.is_some() && !cx.settings.guided) {
                idle = 0;
            } else {
                idle += 1;
                if idle > 1 && cx.settings.guided {
                    self.turning_point = 0;
                    self.swarm.extend(cx.dice.pick(&cx.menu.gestures));
                }
            }
            if changed.is_some() {
                if cx.settings.guided
                    && self.draft.len() < length
                    && cx.dice.percent(cx.settings.probe_percent)
                {
                    let last = self.previous.map(|(op, _)| op);
                    self.probe(cx, 1, last.as_slice())?;
                }
                visit(self, cx)?;
            }
        }
        Ok(())
    }

    /// Adds the best of a few candidates, and tells whether it changed the marking.
    pub(crate) fn step(
        &mut self,
        cx: &mut Context<'m>,
        length: usize,
    ) -> Result<Option<bool>, Fault> {
        let here = Key::of_markings(&self.draft.replay.markings);
        let mut wanted = if cx.settings.guided { CANDIDATES } else { 1 };
        let mut best = Best::new();
        for _ in 0..DRAWS {
            let Some(gesture) = cx.dice.pick(&self.swarm) else {
                break;
            };
            let Some(action) = self.fill(cx, gesture)? else {
                continue;
            };
            let Some(trial) = self.try_action(action)? else {
                continue;
            };
            if self.draft.len() < self.turning_point && self.is_irreversible(cx, &trial) {
                continue;
            }
            let step = self.describe(cx, here, trial);
            let depth = self.depth_of(cx, &step);
            best.offer(depth + cx.dice.jitter(), || (step, depth));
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
        self.previous = Some((step.trial.op, step.case));
        self.lifecycle_changes += u32::from(crosses_lifecycle(cx, &step));
        if self.is_irreversible(cx, &step.trial) {
            self.postpone_turning_point(cx, length);
        }
        let id = self.draft.commit(step.trial)?;
        // Most futures are polled at once, or few would ever wait.
        if let Action::Create(_, _, future) = self.draft.scenario.events[id].action
            && cx.settings.guided
            && self.draft.len() < length
            && cx.dice.percent(70)
        {
            self.perform(Action::Poll(future, Waker::Same))?;
        }
        Ok(())
    }

    /// Spreads irreversible events over the trace. Left to chance they would all come early.
    fn postpone_turning_point(&mut self, cx: &mut Context<'m>, length: usize) {
        if cx.settings.guided {
            self.turning_point = cx.dice.smallish(self.draft.len(), length);
        }
    }

    /// Whether it closes something, or ends the last handle of a kind that the constructor made.
    pub(crate) fn is_irreversible(&self, cx: &Context<'m>, trial: &Trial) -> bool {
        let ends_kind = || {
            let (before, after) = (&self.draft.replay.markings[0], &trial.played.markings[0]);
            let mut kinds = cx
                .model
                .initial()
                .handles()
                .iter()
                .map(|handle| Source::Handle(handle.kind));
            kinds.any(|kind| before.count(kind) > 0 && after.count(kind) == 0)
        };
        cx.conflicts.changes_lifecycle(trial.op)
            && (ends_kind() || cx.conflicts.closes(trial.op) && self.changes_marking(trial))
    }

    fn describe(&self, cx: &Context<'m>, here: Key, trial: Trial) -> Step {
        let event = Key::new(Topic::Case).and(Key::of_event(trial.op, &trial.action));
        let case = trial.facts().outcomes.first().map_or(event, |outcome| {
            event
                .with(outcome.class.index())
                .with_rough(&outcome.values)
        });
        let rival = self
            .previous
            .filter(|(op, _)| cx.conflicts.between(*op, trial.op));
        Step {
            marking: Key::of_markings(&trial.played.markings),
            case,
            case_here: case.and(here),
            succession: rival
                .map(|(_, earlier)| Key::new(Topic::Succession).and(earlier).and(case)),
            changes_marking: self.changes_marking(&trial),
            trial,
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
                    .affects(step.trial.op, cx.model.net().states[call.state].op)
            });
        let conflicts = step.succession.map_or(0.0, |key| cx.coverage.novelty(key)) / 2.0
            + f64::from(meets_waiter) / 8.0;

        let lifecycle =
            f64::from(crosses_lifecycle(cx, step)) / f64::from(4 + self.lifecycle_changes);

        let weights = &cx.settings.weights;
        weights.novelty * novelty + weights.conflicts * conflicts + weights.lifecycle * lifecycle
    }
}

fn crosses_lifecycle(cx: &Context<'_>, step: &Step) -> bool {
    step.changes_marking && cx.conflicts.changes_lifecycle(step.trial.op)
}
