//! Finds a few events that can be repeated for ever.

use super::Focus;
use crate::context::Context;
use crate::key::{Key, Topic};
use crate::operations::ActionKind;
use crate::random::Best;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::marking::Tokens;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{Marking, OpId, Value, VarId};

/// The most steps in a cycle.
const STEPS: usize = 3;
/// How many actions are drawn for each step.
const DRAWS: usize = 16;
/// A cycle that lasts this many rounds after its first is taken to last.
pub(crate) const TEST_ROUNDS: usize = 4;
/// The share of cycles, in percent, that try to leave a future in each round.
const CROWDS: u32 = 30;

/// What a step of a cycle is for.
#[derive(Clone, Copy)]
enum Aim<'a> {
    Change,
    /// A handle for a future to use.
    Make,
    Wait,
    /// To come as near to this marking as it can.
    Return(&'a Marking),
}

/// Events to repeat, as they were in the first round.
pub(crate) struct Cycle {
    pub(crate) actions: Vec<Action>,
    pub(crate) ops: Vec<OpId>,
    /// The variables from here on were made in the cycle, and are made anew in each round.
    first_var: usize,
    /// Whether each round leaves another future.
    pub(crate) piles_up: bool,
    /// Whether those futures have been polled, and so wait.
    pub(crate) parks: bool,
    /// Whether each round leaves the counts further from where they were.
    pub(crate) drifts: bool,
    /// Whether colored tokens come and go, and leave the counts as they were.
    pub(crate) flows: bool,
    /// Whether each round leaves another colored token.
    pub(crate) stores: bool,
    /// Whether it moves colored tokens, and what it leaves more of.
    pub(crate) effect: Key,
    /// Which events it has.
    pub(crate) events: Key,
}

impl<'m> Walk<'m> {
    /// Takes a step, perhaps some that undo it, and repeats them to see whether they last.
    pub(crate) fn find_cycle(
        &mut self,
        cx: &mut Context<'m>,
        focus: Focus,
    ) -> Result<Option<Cycle>, Fault> {
        let first = self.draft.len();
        let first_var = self.draft.scenario.vars.len();
        let start = self.marking().clone();
        let crowded = !cx.ops.futures.is_empty() && cx.random.percent(CROWDS);
        if crowded {
            self.allow_crowd();
        }
        let steps = cx.random.between(1, if crowded { 2 } else { STEPS });
        let mut carries = false;
        for step in 1..=steps {
            let aim = match (crowded, step == steps) {
                (true, true) => Aim::Wait,
                (true, false) => Aim::Make,
                (false, true) if step > 1 => Aim::Return(&start),
                (false, _) => Aim::Change,
            };
            if !self.cycle_step(cx, aim, focus)? {
                return Ok(None);
            }
            let now = self.marking();
            carries |= colored(now).ne(colored(&start));
            if carries && distance(&start, now) == 0 {
                break;
            }
        }
        let scenario = &self.draft.scenario;
        let after = self.marking();
        let events = scenario.events.iter_enumerated().skip(first);
        let keys = events
            .clone()
            .map(|(id, event)| Key::of_event(scenario.op_of(id), &event.action));
        let stored = |marking| colored(marking).map(Vec::len).sum::<usize>();
        let cycle = Cycle {
            ops: events.clone().map(|(id, _)| scenario.op_of(id)).collect(),
            actions: events.map(|(_, event)| event.action.clone()).collect(),
            first_var,
            piles_up: after.calls().len() > start.calls().len(),
            parks: pile_up(&start, after) == 2,
            drifts: distance(&start, after) > 0,
            flows: carries && distance(&start, after) == 0,
            stores: stored(after) > stored(&start),
            effect: Key::new(Topic::Cycle)
                .with(pile_up(&start, after))
                .with(carries.into())
                .with((after.handles().len() > start.handles().len()).into())
                .with((stored(after) > stored(&start)).into()),
            events: keys.fold(Key::new(Topic::Cycle), Key::plus),
        };
        for _ in 0..TEST_ROUNDS {
            if !self.repeat(&cycle, &mut |_| Ok(()))? {
                return Ok(None);
            }
        }
        let pending = |marking: &Marking| marking.calls().len();
        let gathers = pending(&self.draft.replay.markings[0]) > pending(&start) + TEST_ROUNDS;
        Ok((gathers || !crowded).then_some(cycle))
    }

    /// Adds an event that changes the marking.
    fn cycle_step(
        &mut self,
        cx: &mut Context<'m>,
        aim: Aim<'_>,
        focus: Focus,
    ) -> Result<bool, Fault> {
        let mut best = Best::new();
        for _ in 0..DRAWS {
            let kind = match aim {
                Aim::Wait => cx.random.pick(&cx.ops.futures).map(ActionKind::Create),
                _ if focus == Focus::Blocking && cx.random.percent(50) => {
                    cx.random.pick(&cx.ops.blocking).map(ActionKind::Call)
                }
                _ => cx.random.pick(&cx.ops.kinds),
            };
            if let Some(kind) = kind
                && let Some(attempt) = self.try_any(cx, kind)?
                && self.changes_marking(&attempt)
                && !self.is_irreversible(cx, &attempt)
            {
                let before = self.marking();
                let after = &attempt.played.markings[0];
                let miss = match aim {
                    Aim::Change | Aim::Wait => 0,
                    Aim::Make => (after.handles().len() <= before.handles().len()).into(),
                    Aim::Return(home) => distance(home, after),
                };
                best.offer(-(miss as f64), || attempt);
                if miss == 0 {
                    break;
                }
            }
        }
        let Some(attempt) = best.take() else {
            return Ok(false);
        };
        let id = self.draft.commit(attempt)?;
        if let Action::Create(_, _, future) = self.draft.scenario.events[id].action
            && cx.random.percent(80)
        {
            self.perform(Action::Poll(future, Waker::Same))?;
        }
        Ok(true)
    }

    /// One more round. False if an event was refused, or if none changed the marking.
    pub(crate) fn repeat(
        &mut self,
        cycle: &Cycle,
        after_each: &mut dyn FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        let shift = self.draft.scenario.vars.len() - cycle.first_var;
        let mut changed = false;
        for action in &cycle.actions {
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
            after_each(self)?;
        }
        Ok(changed)
    }

    /// Adds each of the cycle's calls that would change nothing now, as a push to a full queue.
    pub(crate) fn add_refusals(
        &mut self,
        cx: &mut Context<'m>,
        cycle: &Cycle,
    ) -> Result<(), Fault> {
        for &op in &cycle.ops {
            if let Some(attempt) = self.try_any(cx, ActionKind::Call(op))?
                && !self.changes_marking(&attempt)
            {
                self.draft.commit(attempt)?;
            }
        }
        Ok(())
    }

    /// Does more of the cycle's first call than the rest undoes, so that the cycle runs with its
    /// buffer full. Gives how many calls it is ahead.
    pub(crate) fn run_ahead(&mut self, cycle: &Cycle, most: usize) -> Result<usize, Fault> {
        let [first @ Action::Call(..), undo @ Action::Call(..)] = &cycle.actions[..] else {
            return Ok(0);
        };
        let mut ahead = 0;
        while ahead < most && self.perform(first.clone())? == Some(true) {
            ahead += 1;
        }
        if ahead > 0 && self.perform(undo.clone())? == Some(true) {
            ahead -= 1;
        }
        Ok(ahead)
    }

    /// What plays the part of `var` in this round: its twin, itself, or else the oldest of its kind.
    fn successor(&self, var: VarId, first_var: usize, shift: usize) -> VarId {
        let vars = &self.draft.scenario.vars;
        let alike = |other: &VarId| vars[var].kind.is_like(vars[*other].kind);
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

fn colored(marking: &Marking) -> impl Iterator<Item = &Vec<Value>> {
    marking.places().iter().filter_map(|tokens| match tokens {
        Tokens::Colored(tokens) => Some(tokens),
        Tokens::Count(_) => None,
    })
}

/// By how many tokens two markings differ, whatever their colors.
pub(crate) fn distance(a: &Marking, b: &Marking) -> u64 {
    let places = a.places().iter().zip(b.places());
    let places: u64 = places.map(|(a, b)| a.count().abs_diff(b.count())).sum();
    let held = |marking: &Marking| (marking.handles().len() + marking.calls().len()) as u64;
    places + held(a).abs_diff(held(b))
}

/// 0 if no calls pile up, 1 if futures do, and 2 if they have been polled too.
fn pile_up(before: &Marking, after: &Marking) -> usize {
    let newest = after.calls().last();
    let newest = newest.filter(|_| after.calls().len() > before.calls().len());
    newest.map_or(0, |call| 1 + usize::from(call.polled))
}
