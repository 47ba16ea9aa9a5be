//! Takes preemptions out of a failing schedule, as delta debugging does (Jalbert and Sen, FSE 2010).
//!
//! To drop one deviation would renumber all later decisions. So here a schedule is a *script*: a list
//! of threads, each with the operation of its own that it runs up to. When an entry is dropped, its
//! thread's next entry makes up for it.

use crate::choice::{Chooser, Decision, Question, Rare, Trace};

#[derive(Clone, Debug, Default)]
pub(super) struct Script {
    /// Each thread with the operation at which it stops.
    turns: Vec<(u16, u32)>,
    next: usize,
    /// Each rare event, with its thread, that thread's operation, and the option.
    events: Vec<(Rare, u16, u32, u16)>,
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
        let turns = trace
            .turns
            .iter()
            .map(|turn| (turn.thread, turn.last_operation));
        Self {
            turns: turns.collect(),
            next: 0,
            events: events.collect(),
        }
    }

    /// Simpler scripts, those that take out most first.
    pub(super) fn simplifications(&self) -> impl Iterator<Item = Self> {
        let without_events = (0..self.events.len())
            .map(|position| self.changed(|script| _ = script.events.remove(position)));
        let count = self.turns.len();
        let lengths = std::iter::successors(Some(count), |length| {
            Some(length.div_ceil(2)).filter(|_| *length > 1)
        });
        let ranges = lengths.flat_map(move |length| {
            let starts = (0..count).step_by(length.max(1)).rev();
            starts.map(move |start| start..count.min(start + length))
        });
        let postponed = ranges.map(|range| self.changed(|script| _ = script.turns.drain(range)));
        let advanced = (0..count).filter_map(|position| {
            let mut later = self.turns[position + 1..].iter();
            let (_, until) = later.find(|(thread, _)| *thread == self.turns[position].0)?;
            Some(self.changed(|script| script.turns[position].1 = *until))
        });
        let run_whole =
            (0..count).map(|position| self.changed(|script| script.turns[position].1 = u32::MAX));
        without_events
            .chain(postponed)
            .chain(advanced)
            .chain(run_whole)
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut script = self.clone();
        change(&mut script);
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
        let is_left = |(thread, until): &&(u16, u32)| operation(*thread) < *until;
        while self
            .turns
            .get(self.next)
            .is_some_and(|turn| !is_left(&turn))
        {
            self.next += 1;
        }
        // A thread that cannot run yet may be waiting for one whose entry has been dropped.
        let mut left = self.turns[self.next..].iter().filter(is_left);
        left.find(|(thread, _)| options.contains(thread))
            .map_or(options[0], |(thread, _)| *thread)
    }
}
