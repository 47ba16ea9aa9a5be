//! Visits the schedules within a bound, depth first, and leaves out those that are equivalent.
//!
//! The usual partial-order reductions lose schedules under a bound, since to swap two independent
//! steps can add a preemption (Coons and others, OOPSLA 2013). So ours swaps only whole *turns*. A
//! turn costs one preemption if it ends in one, wherever it stands, so no swap changes the cost.
//!
//! - Which thread gets a turn is decided by source sets and sleep sets (Abdulla and others, POPL 2014).
//!   Another thread is tried at a decision only if the turn that was run there [races](super::races) with a later one.
//! - A turn first runs whole. It is cut short only right before a step that races with a later step
//!   of another thread, since a preemption anywhere else could move later at no cost. The thread then
//!   sleeps until that step has a conflict.
//! - Each rare event is tried wherever it is offered.
//!
//! One of std's locks races with the lock before it and not with the unlock, and a thread that has
//! yielded waits for the others. So a schedule in which a thread waits for such a lock, or yields,
//! may need a bound that is higher by one for each.

use std::sync::Arc;

use smallvec::SmallVec;

use super::races::{RaceFinder, Reversal};
use super::schedule::{Footprints, Schedule, SleepSet};
use crate::choice::{Choice, Question, Trace};

/// Which schedules a search visits.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// The most preemptions in one, with what its rare events [count for](crate::Rare::cost).
    pub preemptions: usize,
    /// Whether the preemptions must all be of one thread.
    pub one_thread: bool,
}

pub(super) struct Tree {
    pub(super) bound: Bound,
    /// Whether turns that do not conflict run in every order, for a program that is judged by more than its steps.
    tries_all_orders: bool,
    /// The decisions of the present schedule that have, or may get, other options to try. In order.
    branches: Vec<Branch>,
    races: RaceFinder,
    pub(super) is_done: bool,
    /// Whether the bound has left a schedule out.
    pub(super) has_pruned: bool,
}

struct Branch {
    number: u32,
    /// As it was first made.
    choice: Choice,
    /// What the decisions before it cost, and the thread that they have preempted last.
    cost_before: usize,
    preempted: Option<u16>,
    /// The option that is being tried, its cost, and what its turn has touched so far.
    current: (u16, usize),
    footprints: Footprints,
    to_try: SmallVec<[(u16, usize); 2]>,
    /// With the footprints of each that may sleep.
    tried: SmallVec<[(u16, Option<Arc<Footprints>>); 2]>,
}

impl Bound {
    /// So many, of any threads.
    pub fn preemptions(preemptions: usize) -> Self {
        Self {
            preemptions,
            one_thread: false,
        }
    }
}

impl Branch {
    fn knows(&self, option: u16) -> bool {
        self.current.0 == option
            || self.to_try.iter().any(|(other, _)| *other == option)
            || self.tried.iter().any(|(other, _)| *other == option)
    }

    fn preempts(&self) -> bool {
        self.choice.question == Question::Preempt && self.current.1 > 0
    }
}

impl Tree {
    pub(super) fn new(bound: Bound, tries_all_orders: bool) -> Self {
        Self {
            bound,
            tries_all_orders,
            branches: Vec::new(),
            races: RaceFinder::default(),
            is_done: false,
            has_pruned: false,
        }
    }

    /// The one to run next.
    pub(super) fn schedule(&self) -> Schedule {
        let mut schedule = Schedule::default();
        for branch in &self.branches {
            schedule.fix(branch.number, branch.current.0, branch.choice.offer.default);
            for (thread, footprints) in &branch.tried {
                if let Some(footprints) = footprints {
                    schedule.sleepers.add(
                        *thread,
                        (branch.number, branch.choice.steps),
                        footprints,
                    );
                }
            }
        }
        schedule
    }

    /// Takes in the execution of that schedule, which has these sleepers, and moves on. False if
    /// the program has not done what it did before.
    pub(super) fn advance(&mut self, trace: &Trace, mut sleepers: SleepSet) -> bool {
        let is_followed = self.branches.last().is_none_or(|last| {
            let choice = trace.choices.get(last.number as usize);
            choice.is_some_and(|choice| choice.digest == last.choice.digest)
        });
        let mut may_sleep = false;
        if is_followed {
            self.tries_all_orders |= !trace.is_reducible;
            may_sleep = self.branch_out(trace, &mut sleepers);
        }
        while let Some(branch) = self.branches.last_mut() {
            if let Some(next) = branch.to_try.pop() {
                let footprints = std::mem::take(&mut branch.footprints);
                let is_thread = !matches!(branch.choice.question, Question::Rare(_));
                let sleeps = may_sleep && is_thread && !self.tries_all_orders;
                branch
                    .tried
                    .push((branch.current.0, sleeps.then(|| Arc::new(footprints))));
                branch.current = next;
                return is_followed;
            }
            self.branches.pop();
            may_sleep = true;
        }
        self.is_done = true;
        is_followed
    }

    /// Notes the options that this execution shows to be worth trying. False if its new turn only stuttered.
    fn branch_out(&mut self, trace: &Trace, sleepers: &mut SleepSet) -> bool {
        let last = self
            .branches
            .last()
            .map(|last| (last.number, last.choice.steps));
        let (first_new, first_step) = last.map_or((0, 0), |(number, steps)| (number + 1, steps));
        let earlier_turns = trace
            .turns
            .partition_point(|turn| turn.decisions < first_new);
        if let Some(((number, _), turn)) = last.zip(trace.turns.get(earlier_turns))
            && turn.decision == Some(number)
            && turn.is_stutter
        {
            self.try_any_thread(trace, number, sleepers, None);
            return false;
        }
        // From a turn of a thread that sleeps, the execution is equivalent to an earlier one.
        let is_asleep = |turn: &usize| {
            let turn = trace.turns[*turn];
            let decisions = turn.decision.unwrap_or(turn.decisions);
            sleepers.has(turn.thread, trace, (decisions, turn.first_step))
        };
        let blocked = (earlier_turns..trace.turns.len()).find(is_asleep);
        let turns = blocked.unwrap_or(trace.turns.len());
        let decisions = blocked.map_or(trace.choices.len(), |turn| {
            trace.turns[turn].decisions as usize
        });
        for number in first_new..decisions as u32 {
            self.add_options(trace, number, sleepers);
        }
        if let Some(decision) = blocked.and_then(|turn| trace.turns[turn].decision) {
            self.try_any_thread(trace, decision, sleepers, None);
        }
        if trace.is_reducible {
            self.races.find(trace, turns, first_step as usize);
            let mut found = std::mem::take(&mut self.races.found);
            found
                .drain(..)
                .for_each(|reversal| self.reverse(trace, reversal, sleepers));
            self.races.found = found;
        }
        // The turn in which the new decision lies may have gone another way since.
        for turn in earlier_turns.saturating_sub(1)..turns {
            if let Some(Ok(position)) = trace.turns[turn]
                .decision
                .map(|number| self.position(number))
            {
                self.branches[position]
                    .footprints
                    .add(&trace.steps[trace.steps_of(turn)]);
            }
        }
        true
    }

    /// Adds those options of a new decision that are tried whatever the races are.
    fn add_options(&mut self, trace: &Trace, number: u32, sleepers: &mut SleepSet) {
        let choice = &trace.choices[number as usize];
        let options = trace.options(choice.offer);
        let tried = match choice.question {
            Question::Preempt if trace.is_reducible => return,
            Question::Rare(_) if choice.is_futile => return,
            Question::Next { due, .. } if !self.tries_all_orders => {
                // Its turn's footprints must be kept from the start.
                self.branch(trace, number);
                due.into()
            }
            _ => options.len(),
        };
        for option in options[..tried].iter().rev() {
            self.try_option(trace, number, *option, sleepers);
        }
    }

    fn reverse(&mut self, trace: &Trace, reversal: Reversal, sleepers: &mut SleepSet) {
        match reversal {
            Reversal::Preempt { decision, .. } if self.tries_all_orders => {
                for option in trace
                    .options(trace.choices[decision as usize].offer)
                    .iter()
                    .rev()
                {
                    self.try_option(trace, decision, *option, sleepers);
                }
            }
            Reversal::Preempt { decision, thread } => {
                let branch = self
                    .position(decision)
                    .ok()
                    .map(|position| &self.branches[position]);
                if branch.is_none_or(|branch| branch.to_try.is_empty()) {
                    self.try_any_thread(trace, decision, sleepers, Some(thread));
                } else if trace
                    .options(trace.choices[decision as usize].offer)
                    .contains(&thread)
                {
                    // Another thread is already to be tried here. But running that one first may change
                    // what the preempted step does, so that this race never shows again.
                    self.try_option(trace, decision, thread, sleepers);
                }
            }
            Reversal::Reorder { .. } if self.tries_all_orders => {}
            Reversal::Reorder { decision, threads } => {
                let choice = &trace.choices[decision as usize];
                let position = self.branch(trace, decision);
                let branch = &self.branches[position];
                let mut is_covered = |thread: &u16| {
                    branch.knows(*thread) || sleepers.has(*thread, trace, (decision, choice.steps))
                };
                if threads.iter().any(&mut is_covered) {
                    return;
                }
                // The options are in the order of their cost.
                let options = trace.options(choice.offer);
                match options.iter().find(|option| threads.contains(option)) {
                    Some(option) => _ = self.try_option(trace, decision, *option, sleepers),
                    None => {
                        for option in options {
                            self.try_option(trace, decision, *option, sleepers);
                        }
                    }
                }
            }
        }
    }

    /// Adds one thread that is awake and has not been tried, if there is one. Races will add the others that matter.
    fn try_any_thread(
        &mut self,
        trace: &Trace,
        number: u32,
        sleepers: &mut SleepSet,
        best: Option<u16>,
    ) {
        let options = trace.options(trace.choices[number as usize].offer);
        let best = best.iter().filter(|best| options.contains(best));
        best.chain(options)
            .any(|option| self.try_option(trace, number, *option, sleepers));
    }

    /// True if the option is new and awake. It is then tried later, if the bound allows.
    fn try_option(
        &mut self,
        trace: &Trace,
        number: u32,
        option: u16,
        sleepers: &mut SleepSet,
    ) -> bool {
        let choice = &trace.choices[number as usize];
        let is_thread = !matches!(choice.question, Question::Rare(_));
        let found = self.position(number);
        let is_known = found.map_or(option == choice.chosen, |position| {
            self.branches[position].knows(option)
        });
        if is_known || is_thread && sleepers.has(option, trace, (number, choice.steps)) {
            return false;
        }
        let mut options = trace.options(choice.offer).iter();
        let cost = choice.cost(options.position(|other| *other == option).unwrap_or(0));
        let (Ok(position) | Err(position)) = found;
        let (cost_before, preempted) = self.spent_before(position);
        let is_other = choice.question == Question::Preempt
            && preempted.is_some_and(|thread| thread != choice.thread);
        if cost_before + cost > self.bound.preemptions || self.bound.one_thread && is_other {
            self.has_pruned = true;
        } else {
            let position = self.branch(trace, number);
            self.branches[position].to_try.push((option, cost));
        }
        true
    }

    fn position(&self, number: u32) -> Result<usize, usize> {
        self.branches
            .binary_search_by_key(&number, |branch| branch.number)
    }

    /// The cost of the branches before this position, and the thread that they have preempted last.
    fn spent_before(&self, position: usize) -> (usize, Option<u16>) {
        self.branches[..position]
            .last()
            .map_or((0, None), |before| {
                let preempted = before.preempts().then_some(before.choice.thread);
                (
                    before.cost_before + before.current.1,
                    preempted.or(before.preempted),
                )
            })
    }

    /// The position of the branch for this decision, which is made if there is none.
    fn branch(&mut self, trace: &Trace, number: u32) -> usize {
        self.position(number).unwrap_or_else(|position| {
            let choice = trace.choices[number as usize];
            let (cost_before, preempted) = self.spent_before(position);
            let mut footprints = Footprints::default();
            if choice.question == Question::Preempt {
                let steps = &trace.steps[choice.steps as usize..];
                let length = steps
                    .iter()
                    .take_while(|step| step.preemption == Some(number))
                    .count();
                footprints.add(&steps[..length]);
            }
            let branch = Branch {
                number,
                choice,
                cost_before,
                preempted,
                current: (choice.chosen, 0),
                footprints,
                to_try: SmallVec::new(),
                tried: SmallVec::new(),
            };
            self.branches.insert(position, branch);
            position
        })
    }
}
