//! Long traces: a short cycle of calls, repeated past the sizes at which libraries change gear.

use super::Context;
use super::dice::Best;
use super::key::{Key, Topic};
use super::menu::Gesture;
use super::walk::Walk;
use crate::firing::Fault;
use crate::scenario::{Action, VarKind};
use crate::{Marking, Value, VarId};

/// The most steps in a cycle.
const CYCLE_STEPS: usize = 3;
/// A cycle that lasts this many rounds is taken to last.
const TEST_ROUNDS: usize = 4;
/// How many lasting cycles compete.
const CANDIDATES: usize = 4;
/// How many cycles are drawn to find them.
const DRAWS: usize = 48;

/// Events to repeat, as they were in the first round.
struct Cycle {
    actions: Vec<Action>,
    /// The variables from here on were made in the cycle, and are made anew in each round.
    first_var: usize,
    /// Whether each round leaves another future.
    piles_up: bool,
    /// Which places it changes, and whether calls pile up.
    effect: Key,
    /// Which events it has.
    events: Key,
}

pub(super) fn long<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let mut best = Best::new();
    let mut wanted = CANDIDATES;
    for _ in 0..DRAWS {
        let mut walk = Walk::new(cx);
        let prefix = cx.dice.smallish(0, walk.max_events / 3);
        walk.wander(cx, prefix, |_, _| Ok(()))?;
        (walk.max_events, walk.max_futures) = (cx.settings.limits.long_events, usize::MAX);
        let Some(cycle) = walk.find_cycle(cx)? else {
            continue;
        };
        let rarity = cx.cycles.novelty(cycle.effect) + cx.cycles.novelty(cycle.events) / 4.0;
        best.offer(rarity, || (walk, cycle));
        wanted -= 1;
        if wanted == 0 {
            break;
        }
    }
    let Some((mut walk, cycle)) = best.take() else {
        return Ok(None);
    };
    cx.cycles.note(cycle.effect);
    cx.cycles.note(cycle.events);

    // Blocks, batches and rings come in powers of two, so stop just short of one or just past it.
    let ordinary = cx.settings.limits.events;
    let end = walk.max_events - ordinary;
    // Each event costs as much as there are calls pending, so a crowd stays smaller.
    let largest = if cycle.piles_up { 64 } else { 128 };
    let power = (end / (cycle.actions.len() + 1)).clamp(1, largest).ilog2() as usize;
    let rounds = (1 << cx.dice.between(power.saturating_sub(2), power)) + cx.dice.between(0, 4);
    let spare = (end / rounds).saturating_sub(cycle.actions.len() + 1);
    let mut probes = cx.menu.probes.clone();
    cx.dice.shuffle(&mut probes);
    probes.truncate(spare.clamp(1, 4));
    let probe_after = cx.dice.between(0, cycle.actions.len() - 1);
    for _ in TEST_ROUNDS + 2..rounds {
        let lasted = walk.repeat(&cycle, |walk, position| {
            for probe in probes.iter().filter(|_| position == probe_after) {
                walk.perform_any(cx, Gesture::Call(*probe))?;
            }
            Ok(())
        })?;
        if !lasted || walk.draft.len() >= end {
            break;
        }
    }

    walk.swarm.extend(cx.swarm());
    let length = walk.draft.len() + cx.dice.between(1, ordinary / 3);
    walk.wander(cx, length, |_, _| Ok(()))?;
    walk.observe(cx, &[])?;
    Ok(Some(walk))
}

impl<'m> Walk<'m> {
    /// Takes a few steps, and repeats them to see whether they last.
    fn find_cycle(&mut self, cx: &mut Context<'m>) -> Result<Option<Cycle>, Fault> {
        let (first, first_var) = (self.draft.len(), self.draft.scenario.vars.len());
        let calls_before = self.draft.replay.markings[0].calls().len();
        let mut changed = vec![false; cx.model.net().places.len()];
        self.turning_point = usize::MAX;
        for _ in 0..cx.dice.between(1, CYCLE_STEPS) {
            let before = self.draft.replay.markings[0].places().clone();
            if self.step(cx, self.max_events)? != Some(true) {
                return Ok(None);
            }
            let places = before.iter().zip(self.draft.replay.markings[0].places());
            changed
                .iter_mut()
                .zip(places)
                .for_each(|(changed, (old, new))| *changed |= old != new);
        }
        let (scenario, after) = (&self.draft.scenario, &self.draft.replay.markings[0]);
        let events = scenario.events.iter_enumerated().skip(first);
        let keys = events
            .clone()
            .map(|(id, event)| Key::of_event(scenario.op_of(id), &event.action));
        let growth = Key::new(Topic::Cycle).with(pile_up(calls_before, after));
        let cycle = Cycle {
            actions: events.map(|(_, event)| event.action.clone()).collect(),
            first_var,
            piles_up: after.calls().len() > calls_before,
            effect: changed
                .into_iter()
                .fold(growth, |key, changed| key.with(changed.into())),
            events: keys.fold(Key::new(Topic::Cycle), Key::plus),
        };
        for _ in 0..TEST_ROUNDS {
            if !self.repeat(&cycle, |_, _| Ok(()))? {
                return Ok(None);
            }
        }
        Ok(Some(cycle))
    }

    /// One more round. False if an event was refused, or if none changed the marking.
    fn repeat(
        &mut self,
        cycle: &Cycle,
        mut after_each: impl FnMut(&mut Self, usize) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        let shift = self.draft.scenario.vars.len() - cycle.first_var;
        let mut changed = false;
        for (position, action) in cycle.actions.iter().enumerate() {
            let mut action = action.clone();
            let renew = |var: &mut VarId| *var = self.successor(*var, cycle.first_var, shift);
            match &mut action {
                Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => renew(var),
                Action::Call(_, args) | Action::Create(_, args, _) => {
                    for arg in args {
                        if let Value::Handle(var) = arg {
                            renew(var);
                        }
                    }
                }
            }
            let Some(changes) = self.perform(action)? else {
                return Ok(false);
            };
            changed |= changes;
            after_each(self, position)?;
        }
        Ok(changed)
    }

    /// What plays the part of `var` in this round: its twin, itself, or else the oldest of its kind.
    fn successor(&self, var: VarId, first_var: usize, shift: usize) -> VarId {
        let vars = &self.draft.scenario.vars;
        let alike = |other: &VarId| match (vars[var].kind, vars[*other].kind) {
            (VarKind::Future(_), VarKind::Future(_)) => true,
            (kind, other) => kind == other,
        };
        let twin = if var.index() < first_var {
            var
        } else {
            var + shift
        };
        let alive = || self.draft.replay.ownership.alive().filter(alike);
        alive()
            .find(|other| *other == twin)
            .or_else(|| alive().next())
            .unwrap_or(var)
    }
}

/// 0 if no calls pile up, 1 if futures do, and 2 if they have been polled too.
fn pile_up(calls_before: usize, after: &Marking) -> usize {
    let newest = after
        .calls()
        .last()
        .filter(|_| after.calls().len() > calls_before);
    newest.map_or(0, |call| 1 + usize::from(call.polled))
}
