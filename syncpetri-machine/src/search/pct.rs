//! Random schedules by PCT: the thread with the highest priority runs, and at each of a few random
//! decisions it gets the lowest. A bug that needs `d` such changes among `k` decisions of `n` threads
//! is found with a chance of at least `1 / (n * k^d)`.

use smallvec::SmallVec;

use crate::choice::{Chooser, Decision, OptionList, Question, Trace};
use crate::thread::ThreadId;

/// One in this many loads that may be stale is, so that the few stale reads are spread over the execution.
const STALE_ODDS: u32 = 4;

#[derive(Clone, Debug)]
pub(super) struct Pct {
    /// From the highest priority down.
    order: OptionList,
    /// Positions among the change points, of which so many have passed.
    changes: SmallVec<[usize; 4]>,
    points: ChangePoints,
    passed: usize,
    stale_reads: u32,
    dice: fastrand::Rng,
}

/// The decisions at which priorities may change.
#[derive(Clone, Copy, Debug)]
pub(super) enum ChangePoints {
    All,
    /// A library's own threads add many more decisions, in which those between tasks would drown.
    BetweenTasks,
}

impl ChangePoints {
    fn include(self, question: Question, is_between_tasks: bool) -> bool {
        question != Question::Value && (matches!(self, Self::All) || is_between_tasks)
    }

    /// How many the trace has.
    pub(super) fn count(self, trace: &Trace) -> usize {
        let choices = trace.choices.iter();
        let points =
            choices.filter(|choice| self.include(choice.question, choice.offer.is_between_tasks));
        points.count()
    }
}

impl Pct {
    /// Random priorities, with so many changes among the first `count` points, and at most so many stale reads.
    pub(super) fn new(
        seed: u64,
        changes: usize,
        points: ChangePoints,
        count: usize,
        stale_reads: u32,
    ) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        Self {
            order: OptionList::new(),
            changes: (0..changes).map(|_| dice.usize(..count.max(1))).collect(),
            points,
            passed: 0,
            stale_reads,
            dice,
        }
    }
}

impl Chooser for Pct {
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let options = decision.options;
        if decision.question == Question::Value {
            if self.stale_reads == 0 || self.dice.u32(..STALE_ODDS) != 0 {
                return options[0];
            }
            self.stale_reads -= 1;
            return options[self.dice.usize(1..options.len())];
        }
        for option in options {
            if !self.order.contains(option) {
                self.order
                    .insert(self.dice.usize(..=self.order.len()), *option);
            }
        }
        let highest = |order: &OptionList| order.iter().position(|thread| options.contains(thread));
        if self
            .points
            .include(decision.question, decision.is_between_tasks)
        {
            if let Some(first) =
                highest(&self.order).filter(|_| self.changes.contains(&self.passed))
            {
                self.order[first..].rotate_left(1);
            }
            self.passed += 1;
        }
        highest(&self.order).map_or(options[0], |position| self.order[position])
    }

    fn yielded(&mut self, thread: ThreadId) {
        self.order.retain(|other| usize::from(*other) != thread.0);
        self.order.push(thread.0 as u16);
    }
}
