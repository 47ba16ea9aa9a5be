//! Schedules, and the frontier of those that a bounded search has yet to run.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::choice::{Choice, Chooser, Decision, Question, Trace};
use crate::thread::ThreadId;

type Deviations = SmallVec<[Deviation; 6]>;

/// The decisions, by number, that do not take the default.
#[derive(Clone, Debug, Default)]
pub(super) struct Schedule {
    deviations: Deviations,
    /// The digest that the last of these decisions had when the schedule was made.
    digest: u64,
    pub(super) preemptions: usize,
    /// The thread that was preempted last.
    preempted: Option<ThreadId>,
}

/// A search queues schedules by the hundred thousand, so this is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Deviation {
    decision: u16,
    choice: u16,
}

/// Which schedules a search visits.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// The most preemptions and stale reads in one.
    pub preemptions: usize,
    /// Whether the preemptions must all be of one thread.
    pub one_thread: bool,
}

/// Visits the schedules within a bound that differ, each once: fewest preemptions first, then depth first.
pub(super) struct Frontier {
    by_preemptions: Vec<Vec<Schedule>>,
    one_thread: bool,
    /// The preemptions that have been queued, since many executions may ask for one.
    queued: FxHashSet<(Deviations, u16)>,
    /// Whether the bound has left a schedule out.
    pub(super) has_pruned: bool,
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

/// The thread that any option but the default preempts.
fn preempted_by(choice: &Choice) -> Option<ThreadId> {
    (choice.question == Question::Preempt).then_some(ThreadId(choice.offer.default.into()))
}

/// How many preemptions an option other than the default counts for.
fn cost(trace: &Trace, number: usize, option: u16) -> usize {
    let choice = &trace.choices[number];
    match choice.question {
        Question::Next { free } => {
            usize::from(!trace.options(choice.offer)[..free.into()].contains(&option))
        }
        Question::Preempt | Question::Value => 1,
    }
}

/// The default schedule, and then the one up to each deviation of this execution.
fn prefixes(trace: &Trace) -> Vec<Schedule> {
    let mut prefixes = vec![Schedule::default()];
    for (number, choice) in trace.choices.iter().enumerate() {
        if choice.chosen != choice.offer.default {
            let before = &prefixes[prefixes.len() - 1];
            prefixes.push(before.with(trace, number, choice.chosen));
        }
    }
    prefixes
}

impl Chooser for Schedule {
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let mut deviations = self.deviations.iter();
        let deviation =
            deviations.find(|deviation| usize::from(deviation.decision) == decision.number);
        deviation.map_or(decision.options[0], |deviation| deviation.choice)
    }
}

impl Schedule {
    /// The one that repeats this execution.
    pub(super) fn of(trace: &Trace) -> Self {
        prefixes(trace).pop().unwrap_or_default()
    }

    /// Whether the program did what it did when this was made.
    pub(super) fn is_followed_by(&self, trace: &Trace) -> bool {
        self.deviations.last().is_none_or(|last| {
            let choice = trace.choices.get(usize::from(last.decision));
            choice.is_some_and(|choice| choice.digest == self.digest)
        })
    }

    fn with(&self, trace: &Trace, number: usize, choice: u16) -> Self {
        let decision = &trace.choices[number];
        let mut deviations = SmallVec::from_slice(&self.deviations);
        deviations.push(Deviation {
            decision: number as u16,
            choice,
        });
        Self {
            deviations,
            digest: decision.digest,
            preemptions: self.preemptions + cost(trace, number, choice),
            preempted: preempted_by(decision).or(self.preempted),
        }
    }
}

impl Frontier {
    pub(super) fn new(bound: Bound) -> Self {
        let mut by_preemptions = vec![Vec::new(); bound.preemptions + 1];
        by_preemptions[0].push(Schedule::default());
        Self {
            by_preemptions,
            one_thread: bound.one_thread,
            queued: FxHashSet::default(),
            has_pruned: false,
        }
    }

    pub(super) fn next(&mut self) -> Option<Schedule> {
        self.by_preemptions.iter_mut().find_map(Vec::pop)
    }

    /// Queues the other choices that came after the last deviation of `schedule`, and the preemptions that `trace` needs.
    ///
    /// Only `room` more will run, so no queue needs to be longer.
    pub(super) fn branch(&mut self, schedule: &Schedule, trace: &Trace, room: usize) {
        let last = schedule.deviations.last();
        let fixed = last.map_or(0, |last| usize::from(last.decision) + 1);
        for (number, decision) in trace.choices.iter().enumerate().skip(fixed) {
            if decision.question != Question::Preempt {
                self.queue(schedule, trace, number, room);
            }
        }
        if trace.backtracks.is_empty() {
            return;
        }
        let prefixes = prefixes(trace);
        let deviations = &prefixes[prefixes.len() - 1].deviations;
        for number in &trace.backtracks {
            let decision = &trace.choices[usize::from(*number)];
            let before =
                &prefixes[deviations.partition_point(|deviation| deviation.decision < *number)];
            let is_other = before.preempted.is_some() && before.preempted != preempted_by(decision);
            if before.preemptions + 1 >= self.by_preemptions.len() || self.one_thread && is_other {
                self.has_pruned = true;
            } else if self.queued.insert((before.deviations.clone(), *number)) {
                self.queue(before, trace, usize::from(*number), room);
            }
        }
    }

    fn queue(&mut self, before: &Schedule, trace: &Trace, number: usize, room: usize) {
        for choice in &trace.options(trace.choices[number].offer)[1..] {
            let preemptions = before.preemptions + cost(trace, number, *choice);
            match self.by_preemptions.get_mut(preemptions) {
                Some(queue) if queue.len() > room => {}
                Some(queue) => queue.push(before.with(trace, number, *choice)),
                None => self.has_pruned = true,
            }
        }
    }
}
