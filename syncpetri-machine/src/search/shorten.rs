//! Takes preemptions out of a failing schedule, as delta debugging does (Jalbert and Sen, FSE 2010).
//!
//! To drop one deviation would renumber all later decisions. So here a schedule is a *script*: a list
//! of threads, each with the operation of its own that it runs up to. When an entry is dropped, its
//! thread's next entry makes up for it. A script preempts only where its schedule did, so that a
//! simpler one never has more preemptions, however far the operations shift.

use std::ops::Range;

use crate::choice::{Chooser, Decision, Question, Rare, Trace};

#[derive(Clone, Debug, Default)]
pub(super) struct Script {
    turns: Vec<Entry>,
    next: usize,
    /// Each rare event, with its thread, that thread's operation, and the option.
    events: Vec<(Rare, u16, u32, u16)>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    thread: u16,
    /// The operation at which it stops.
    until: u32,
    /// Whether it got its turn by a choice that counts as a preemption.
    preempts: bool,
    /// Whether it is to lose its turn there although it could go on.
    is_preempted: bool,
}

/// A change that may take a preemption or a rare event out of a script.
pub(super) enum Edit {
    DropEvent(usize),
    /// The entries at these positions go.
    Postpone(Range<usize>),
    /// The entry at this position runs on, up to this operation.
    RunUntil(usize, u32),
}

impl Script {
    pub(super) fn of(trace: &Trace) -> Self {
        let events = trace
            .choices
            .iter()
            .filter_map(|choice| match choice.question {
                Question::Rare(rare) if choice.chosen != 0 => {
                    Some((rare, choice.thread, choice.operation, choice.chosen))
                }
                _ => None,
            });
        let opening = |position: usize| {
            let decision = trace.turns.get(position)?.decision?;
            trace.choices.get(decision as usize)
        };
        let turns = trace
            .turns
            .iter()
            .enumerate()
            .map(|(position, turn)| Entry {
                thread: turn.thread,
                until: turn.last_operation,
                preempts: opening(position).is_some_and(|choice| trace.cost_of(choice) > 0),
                is_preempted: opening(position + 1)
                    .is_some_and(|choice| choice.question == Question::Preempt),
            });
        Self {
            turns: turns.collect(),
            next: 0,
            events: events.collect(),
        }
    }

    /// The ways to make it simpler, those that take out most first. Unless the list `is_broad`, it
    /// has only those that touch a preemption or a rare event.
    pub(super) fn edits(&self, is_broad: bool) -> impl Iterator<Item = Edit> {
        let count = self.turns.len();
        let lengths = std::iter::successors(Some(count), |length| {
            Some(length.div_ceil(2)).filter(|_| *length > 1)
        });
        let ranges = lengths.flat_map(move |length| {
            let starts = (0..count).step_by(length.max(1)).rev();
            starts.map(move |start| start..count.min(start + length))
        });
        let is_wanted = move |turn: &Entry| is_broad || turn.preempts || turn.is_preempted;
        let ranges = ranges.filter(move |range| self.turns[range.clone()].iter().any(is_wanted));
        let positions = (0..count).filter(move |position| is_wanted(&self.turns[*position]));
        let advances = positions.clone().filter_map(|position| {
            let mut later = self.turns[position + 1..].iter();
            let next = later.find(|turn| turn.thread == self.turns[position].thread)?;
            Some(Edit::RunUntil(position, next.until))
        });
        (0..self.events.len())
            .map(Edit::DropEvent)
            .chain(ranges.map(Edit::Postpone))
            .chain(advances)
            .chain(positions.map(|position| Edit::RunUntil(position, u32::MAX)))
    }

    pub(super) fn edited(&self, edit: Edit) -> Self {
        let mut script = self.clone();
        match edit {
            Edit::DropEvent(position) => _ = script.events.remove(position),
            Edit::Postpone(range) => _ = script.turns.drain(range),
            Edit::RunUntil(position, until) => script.turns[position].until = until,
        }
        script
    }
}

impl Chooser for Script {
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let Decision { options, trace, .. } = decision;
        let operation = |thread: u16| {
            trace
                .positions
                .get(usize::from(thread))
                .map_or(0, |position| position.operation)
        };
        if let Question::Rare(asked) = decision.question {
            let running = trace.turns.last().map_or(0, |turn| turn.thread);
            let mut events = self.events.iter();
            let event = events.find(|(rare, thread, at, _)| {
                (*rare, *thread, *at) == (asked, running, operation(running))
            });
            return event.map_or(0, |(.., option)| *option);
        }
        let is_left = |turn: &&Entry| operation(turn.thread) < turn.until;
        if decision.question == Question::Preempt {
            let running = options[0];
            let own = self.turns[self.next..]
                .iter_mut()
                .filter(|turn| turn.thread == running);
            let reached = own.take_while(|turn| turn.until <= operation(running));
            if !reached.fold(false, |is_due, turn| {
                is_due | std::mem::take(&mut turn.is_preempted)
            }) {
                return running;
            }
        }
        while self
            .turns
            .get(self.next)
            .is_some_and(|turn| !is_left(&turn))
        {
            self.next += 1;
        }
        // A thread that cannot run yet may be waiting for one whose entry has been dropped.
        let mut left = self.turns[self.next..].iter().filter(is_left);
        let allowed = |turn: &Entry| match decision.question {
            Question::Next { free, .. } if !turn.preempts => &options[..usize::from(free.max(1))],
            _ => options,
        };
        left.find(|turn| allowed(turn).contains(&turn.thread))
            .map_or(options[0], |turn| turn.thread)
    }
}
