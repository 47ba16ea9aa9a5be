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
const MAX_STEPS: usize = 3;
/// How many actions are drawn for each step.
const DRAWS: usize = 16;
/// A cycle that can run this many more rounds after its first is assumed to be repeatable for ever.
pub(crate) const TEST_ROUNDS: usize = 4;
/// The share of cycles, in percent, that try to leave a future in each round.
const CROWD_PERCENT: u32 = 30;

/// What a step of a cycle is for.
#[derive(Clone, Copy)]
enum StepGoal<'a> {
    ChangeMarking,
    /// Make a handle for a future to use.
    MakeHandle,
    AddFuture,
    /// Get as near to this marking as possible.
    ReturnTo(&'a Marking),
}

/// Events to repeat, as they were in the first round.
pub(crate) struct Cycle {
    pub(crate) actions: Vec<Action>,
    pub(crate) ops: Vec<OpId>,
    /// The variables from here on were made in the cycle, and are made anew in each round.
    first_var: usize,
    /// Whether each round leaves another future.
    pub(crate) adds_futures: bool,
    /// Whether those futures have been polled, and so wait.
    pub(crate) adds_waiters: bool,
    /// Whether each round leaves the counts further from where they were.
    pub(crate) changes_counts: bool,
    /// Whether colored tokens come and go, and leave the counts as they were.
    pub(crate) passes_tokens: bool,
    /// Whether each round leaves another colored token.
    pub(crate) adds_tokens: bool,
    /// A coverage key for the cycle's effect: whether it moves colored tokens, and whether it adds
    /// futures, handles or tokens.
    pub(crate) effect: Key,
    /// A coverage key for the cycle's events, in any order.
    pub(crate) events: Key,
}

impl<'m> Walk<'m> {
    /// Adds an event, and perhaps some that undo it. Then repeats them, and returns them as a cycle
    /// if they keep changing the marking.
    pub(crate) fn find_cycle(
        &mut self,
        cx: &mut Context<'m>,
        focus: Focus,
    ) -> Result<Option<Cycle>, Fault> {
        let first = self.draft.len();
        let first_var = self.draft.scenario.vars.len();
        let start = self.marking().clone();
        let crowded = !cx.ops.futures.is_empty() && cx.random.percent(CROWD_PERCENT);
        if crowded {
            self.allow_crowd();
        }
        let steps = cx.random.between(1, if crowded { 2 } else { MAX_STEPS });
        let mut carries = false;
        for step in 1..=steps {
            let goal = match (crowded, step == steps) {
                (true, true) => StepGoal::AddFuture,
                (true, false) => StepGoal::MakeHandle,
                (false, true) if step > 1 => StepGoal::ReturnTo(&start),
                (false, _) => StepGoal::ChangeMarking,
            };
            if !self.cycle_step(cx, goal, focus)? {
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
            adds_futures: after.calls().len() > start.calls().len(),
            adds_waiters: added_future_kind(&start, after) == 2,
            changes_counts: distance(&start, after) > 0,
            passes_tokens: carries && distance(&start, after) == 0,
            adds_tokens: stored(after) > stored(&start),
            effect: Key::new(Topic::Cycle)
                .with(added_future_kind(&start, after))
                .with(carries.into())
                .with((after.handles().len() > start.handles().len()).into())
                .with((stored(after) > stored(&start)).into()),
            events: keys.fold(Key::new(Topic::Cycle), Key::and_unordered),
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
        goal: StepGoal<'_>,
        focus: Focus,
    ) -> Result<bool, Fault> {
        let mut best = Best::new();
        for _ in 0..DRAWS {
            let kind = match goal {
                StepGoal::AddFuture => cx.random.pick(&cx.ops.futures).map(ActionKind::Create),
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
                let shortfall = match goal {
                    StepGoal::ChangeMarking | StepGoal::AddFuture => 0,
                    StepGoal::MakeHandle => {
                        (after.handles().len() <= before.handles().len()).into()
                    }
                    StepGoal::ReturnTo(home) => distance(home, after),
                };
                best.offer(-(shortfall as f64), || attempt);
                if shortfall == 0 {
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

    /// Adds each of the cycle's calls that would change nothing now, such as a push to a full
    /// queue.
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

    /// Repeats the first call of a two-call cycle up to `most` times, so that the cycle then runs
    /// with tokens in its buffer. Returns by how many calls the first is ahead of the second.
    pub(crate) fn build_backlog(&mut self, cycle: &Cycle, most: usize) -> Result<usize, Fault> {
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

    /// The variable to use for `var` in this round: this round's copy if the cycle made `var`, and
    /// otherwise `var` itself. If that one is gone, the oldest of its kind.
    fn successor(&self, var: VarId, first_var: usize, shift: usize) -> VarId {
        let vars = &self.draft.scenario.vars;
        let alike = |other: &VarId| vars[var].kind.is_like(vars[*other].kind);
        let counterpart = if var.index() < first_var {
            var
        } else {
            var + shift
        };
        let alive = || self.draft.replay.ownership.alive().filter(alike);
        alive()
            .find(|other| *other == counterpart)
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

/// 0 if no future was added, 1 if an unpolled one was, and 2 if a polled one was.
fn added_future_kind(before: &Marking, after: &Marking) -> usize {
    let newest = after.calls().last();
    let newest = newest.filter(|_| after.calls().len() > before.calls().len());
    newest.map_or(0, |call| 1 + usize::from(call.polled))
}
