//! Partial-order reduction: finds the preemptions that can change an execution.
//!
//! A thread's *stretch* lasts until it loses its turn or the search has a free choice. Its *window* is
//! what the others do before it goes on. If the last step of a stretch conflicts with nothing in the
//! window, a preemption before that step gives the same execution as one after it, for the same cost.
//! So the search tries only the preemption before the latest step that does conflict. The execution
//! that this gives shows the next, and so on backward. This is DPOR (Flanagan and Godefroid, POPL 2005),
//! kept to one stretch so that it loses nothing within a bound (Coons et al., OOPSLA 2013).
//!
//! Plain accesses are no steps here: two that conflict are ordered by atomic ones, or are a data race.
//! Of equivalent executions, the one that is kept is preempted latest, so a check of linearizability is strictest on it.

use std::ops::Range;

use crate::choice::Backtracks;
use crate::thread::ThreadId;

/// What a step reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Footprint {
    start: usize,
    end: usize,
    writes: bool,
}

#[derive(Default)]
pub(crate) struct Reduction {
    /// The latest of each thread that has a step left to conflict with.
    suspended: Vec<Stretch>,
    running: Stretch,
    /// Where the running thread could last have been preempted.
    decision: Option<u16>,
    has_stepped: bool,
    spare: Vec<Vec<(Footprint, u16)>>,
    backtracks: Backtracks,
}

#[derive(Default)]
struct Stretch {
    thread: usize,
    /// Those after `conflict`, each with the decision before it.
    steps: Vec<(Footprint, u16)>,
    conflict: Option<u16>,
    /// The [`Footprint::filter`]s of all its steps, and of those that write. Most steps miss them.
    touched: u64,
    written: u64,
}

impl Footprint {
    pub(crate) const EVERYTHING: Self = Self::new(0..usize::MAX, true);
    /// A wake-up of a future, and a look at whether there has been one.
    pub(crate) const WAKE: Self = Self::new(0..1, true);
    pub(crate) const AWAIT: Self = Self::new(0..1, false);
    /// A `SeqCst` fence or a call of the system, and an operation that those order.
    pub(crate) const SYSTEM: Self = Self::new(1..2, true);
    pub(crate) const SEQ_CST: Self = Self::new(1..2, false);

    pub(crate) const fn new(range: Range<usize>, writes: bool) -> Self {
        Self {
            start: range.start,
            end: range.end,
            writes,
        }
    }

    /// Footprints that overlap have a bit in common.
    #[inline]
    fn filter(self) -> u64 {
        let word = self.start / 8;
        if self.end > (word + 1) * 8 {
            u64::MAX
        } else {
            1 << (word % 64)
        }
    }

    fn conflicts(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end && (self.writes || other.writes)
    }
}

impl Reduction {
    /// The running thread goes on at this decision, where it could have been preempted.
    pub(crate) fn pass(&mut self, decision: usize) {
        self.decision = Some(decision as u16);
    }

    /// Whether it has made a step since it was chosen. Until then, to preempt it only repeats a choice.
    pub(crate) fn has_stepped(&self) -> bool {
        self.has_stepped
    }

    /// The search tries this preemption, whatever follows.
    pub(crate) fn require(&mut self, decision: usize) {
        self.backtracks.push(decision as u16);
    }

    /// `thread` runs next, by a decision at which the search tries each other thread too.
    pub(crate) fn choose(&mut self, thread: ThreadId) {
        if thread.0 == self.running.thread {
            self.running.steps.clear();
        } else {
            self.switch(thread);
        }
        self.decision = None;
        self.has_stepped = false;
    }

    /// The running thread's slice is over, and `thread` is next with no decision.
    pub(crate) fn yield_to(&mut self, thread: ThreadId) {
        // Only a preemption can put another in that place.
        self.running.steps.clear();
        self.record(Footprint::EVERYTHING);
        if thread.0 != self.running.thread {
            self.switch(thread);
            self.decision = None;
        }
    }

    /// The running thread makes a step.
    #[inline]
    pub(crate) fn step(&mut self, footprint: Footprint) {
        for stretch in &mut self.suspended {
            let rivals = if footprint.writes {
                stretch.touched
            } else {
                stretch.written
            };
            if rivals & footprint.filter() == 0 {
                continue;
            }
            let mut steps = stretch.steps.iter();
            if let Some(position) = steps.rposition(|(earlier, _)| earlier.conflicts(footprint)) {
                stretch.conflict = Some(stretch.steps[position].1);
                stretch.steps.drain(..=position);
            }
        }
        self.record(footprint);
    }

    /// Ends the execution, and is ready for one that starts on the main thread.
    pub(crate) fn finish(&mut self) -> Backtracks {
        self.choose(ThreadId::MAIN);
        self.close(|_| true);
        std::mem::take(&mut self.backtracks)
    }

    #[inline]
    fn record(&mut self, footprint: Footprint) {
        self.has_stepped = true;
        if let Some(decision) = self.decision
            && self.running.steps.last() != Some(&(footprint, decision))
        {
            self.running.steps.push((footprint, decision));
            self.running.touched |= footprint.filter();
            self.running.written |= u64::from(footprint.writes) * footprint.filter();
        }
    }

    fn switch(&mut self, thread: ThreadId) {
        let next = Stretch {
            thread: thread.0,
            steps: self.spare.pop().unwrap_or_default(),
            ..Stretch::default()
        };
        let last = std::mem::replace(&mut self.running, next);
        self.suspended.push(last);
        self.close(|stretch| stretch.thread == thread.0 || stretch.steps.is_empty());
    }

    fn close(&mut self, is_over: impl Fn(&Stretch) -> bool) {
        for mut stretch in self.suspended.extract_if(.., |stretch| is_over(stretch)) {
            self.backtracks.extend(stretch.conflict);
            stretch.steps.clear();
            self.spare.push(stretch.steps);
        }
    }
}
