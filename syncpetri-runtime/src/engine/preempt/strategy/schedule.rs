//! What is chosen at each decision, and the search through all such choices.
//!
//! By default a thread goes on until it waits or ends, then the first that can run takes over, and
//! each load reads the latest value. A schedule is the list of its deviations from that. To switch
//! away from a thread that is inside a call and could go on is a *preemption*, and most races need
//! only one or two (Musuvathi and Qadeer, PLDI 2007). A stale read counts as one too.

use smallvec::SmallVec;

use crate::record::Thread;

/// Threads, or positions among the values that a load may read. The default comes first.
pub(crate) type Options = SmallVec<[u16; 8]>;

/// In a random execution, one in this many loads that may be stale is.
const STALE_ODDS: u32 = 4;

/// The decisions, by number, that do not take the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    deviations: SmallVec<[Deviation; 6]>,
    /// The digest that the last of these decisions had when the schedule was made.
    digest: u64,
    pub(super) preemptions: usize,
    /// The thread that was preempted last.
    preempted: Option<Thread>,
}

/// A search queues schedules by the hundred thousand, so this is small.
#[derive(Clone, Copy, Debug)]
struct Deviation {
    decision: u16,
    choice: u16,
}

/// Which schedules a search visits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub(crate) preemptions: usize,
    /// Whether they must all be of one thread, so that the others' calls run whole.
    pub(crate) one_thread: bool,
}

/// What a decision is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Question {
    /// Whether a thread that is inside a call goes on.
    Preempt,
    /// Who runs next. To choose any option after so many counts as a preemption.
    Next { free: u16 },
    /// What a load reads.
    Value,
}

/// One point of an execution at which there were several options.
#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub(crate) question: Question,
    pub(crate) options: Options,
    pub(crate) chosen: u16,
    /// Sums up the decisions that were offered so far.
    pub(crate) digest: u64,
}

/// The decisions of one execution.
#[derive(Debug, Default)]
pub(crate) struct Trace(pub(crate) Vec<Decision>);

/// Makes the decisions of one execution.
#[derive(Clone, Debug)]
pub(crate) enum Picker {
    /// Takes every default, and records no decision.
    Default,
    Follow(Schedule),
    /// PCT (Burckhardt et al., ASPLOS 2010): the thread with the highest priority runs, and at each
    /// of a few decisions it gets the lowest.
    Priorities {
        order: Options,
        changes: SmallVec<[usize; 4]>,
        stale_reads: u32,
        dice: fastrand::Rng,
    },
}

/// Visits each schedule within a bound once: fewest preemptions first, then depth first.
pub(super) struct Search {
    by_preemptions: Vec<Vec<Schedule>>,
    one_thread: bool,
    /// Whether the bound has left a schedule out.
    pub(super) pruned: bool,
}

impl Picker {
    /// Random priorities, with so many changes among the first `decisions`, and at most so many stale reads.
    pub(super) fn random(seed: u64, changes: usize, decisions: usize, stale_reads: u32) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        Self::Priorities {
            order: Options::new(),
            changes: (0..changes).map(|_| dice.usize(..decisions)).collect(),
            stale_reads,
            dice,
        }
    }

    pub(crate) fn pick(&mut self, number: usize, question: Question, options: &[u16]) -> u16 {
        let wanted = match self {
            Self::Default => None,
            Self::Follow(schedule) => {
                let mut deviations = schedule.deviations.iter();
                let deviation = deviations.find(|it| usize::from(it.decision) == number);
                deviation.map(|it| it.choice)
            }
            Self::Priorities {
                stale_reads, dice, ..
            } if question == Question::Value => (*stale_reads > 0 && dice.u32(..STALE_ODDS) == 0)
                .then(|| {
                    *stale_reads -= 1;
                    options[dice.usize(1..options.len())]
                }),
            Self::Priorities { changes, .. } if changes.contains(&number) => {
                changes.retain(|at| *at != number);
                let first = self.pick(number, question, options);
                self.demote(Thread(first.into()));
                Some(self.pick(number, question, options))
            }
            Self::Priorities { order, dice, .. } => {
                for option in options {
                    if !order.contains(option) {
                        order.insert(dice.usize(..=order.len()), *option);
                    }
                }
                order.iter().copied().find(|it| options.contains(it))
            }
        };
        wanted
            .filter(|choice| options.contains(choice))
            .unwrap_or(options[0])
    }

    /// Makes `thread` the last choice.
    pub(crate) fn demote(&mut self, thread: Thread) {
        if let Self::Priorities { order, .. } = self {
            order.retain(|other| usize::from(*other) != thread.0);
            order.push(thread.0 as u16);
        }
    }
}

impl Decision {
    /// The thread that any choice but the default preempts.
    fn preempts(&self) -> Option<Thread> {
        (self.question == Question::Preempt).then_some(Thread(self.options[0].into()))
    }

    /// How many preemptions a choice other than the default counts for.
    fn cost(&self, choice: u16) -> usize {
        match self.question {
            Question::Next { free } => usize::from(!self.options[..free.into()].contains(&choice)),
            Question::Preempt | Question::Value => 1,
        }
    }
}

impl Trace {
    /// Later decisions are not offered.
    pub(crate) const MAX_DECISIONS: usize = 10_000;

    pub(super) fn decisions(&self) -> usize {
        self.0.len()
    }

    /// Whether the library gave the engine a chance to switch inside a call.
    pub(crate) fn could_preempt(&self) -> bool {
        self.0.iter().any(|it| it.question == Question::Preempt)
    }

    /// The schedule that repeats this execution.
    pub(super) fn schedule(&self) -> Schedule {
        let deviations = self.0.iter().enumerate();
        deviations
            .filter(|(_, decision)| decision.chosen != decision.options[0])
            .fold(Schedule::default(), |schedule, (number, decision)| {
                schedule.with(number, decision, decision.chosen)
            })
    }

    /// Whether the same decisions were offered.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.0.last().map(|it| it.digest) == other.0.last().map(|it| it.digest)
    }

    /// Whether the library did what it did when `schedule` was made.
    pub(super) fn follows(&self, schedule: &Schedule) -> bool {
        schedule.deviations.last().is_none_or(|last| {
            let decision = self.0.get(usize::from(last.decision));
            decision.is_some_and(|decision| decision.digest == schedule.digest)
        })
    }
}

impl Schedule {
    fn with(&self, number: usize, decision: &Decision, choice: u16) -> Self {
        let mut deviations = SmallVec::from_slice(&self.deviations);
        deviations.push(Deviation {
            decision: number as u16,
            choice,
        });
        Self {
            deviations,
            digest: decision.digest,
            preemptions: self.preemptions + decision.cost(choice),
            preempted: decision.preempts().or(self.preempted),
        }
    }
}

impl Search {
    pub(super) fn new(bound: Bound) -> Self {
        let mut by_preemptions = vec![Vec::new(); bound.preemptions + 1];
        by_preemptions[0].push(Schedule::default());
        Self {
            by_preemptions,
            one_thread: bound.one_thread,
            pruned: false,
        }
    }

    pub(super) fn next(&mut self) -> Option<Schedule> {
        self.by_preemptions.iter_mut().find_map(Vec::pop)
    }

    /// Queues the schedules that deviate once more, later than `schedule` last did.
    ///
    /// Only `room` more will run, so no queue needs to be longer.
    pub(super) fn branch(&mut self, schedule: &Schedule, trace: &Trace, room: usize) {
        let last = schedule.deviations.last();
        let fixed = last.map_or(0, |last| usize::from(last.decision) + 1);
        for (number, decision) in trace.0.iter().enumerate().skip(fixed) {
            let victims = schedule.preempted.zip(decision.preempts());
            if self.one_thread && victims.is_some_and(|(last, next)| last != next) {
                self.pruned = true;
                continue;
            }
            for choice in &decision.options[1..] {
                let preemptions = schedule.preemptions + decision.cost(*choice);
                match self.by_preemptions.get_mut(preemptions) {
                    Some(queue) if queue.len() > room => {}
                    Some(queue) => queue.push(schedule.with(number, decision, *choice)),
                    None => self.pruned = true,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Two threads of three steps each, of which only the first begins a call.
    fn execute(mut picker: Picker) -> (Vec<u16>, Trace) {
        let (mut order, mut trace, mut current) = (Vec::new(), Trace::default(), 0);
        while order.len() < 6 {
            let steps = |thread| order.iter().filter(|done| **done == thread).count();
            let options: Options = [current, 1 - current]
                .into_iter()
                .filter(|thread| steps(*thread) < 3)
                .collect();
            let question = match steps(current) {
                0 => Question::Next { free: 2 },
                _ => Question::Preempt,
            };
            let chosen = picker.pick(trace.decisions(), question, &options);
            if options.len() > 1 {
                trace.0.push(Decision {
                    options,
                    question,
                    chosen,
                    digest: 0,
                });
            }
            current = chosen;
            order.push(current);
        }
        (order, trace)
    }

    fn orders(preemptions: usize, one_thread: bool) -> Vec<Vec<u16>> {
        let bound = Bound {
            preemptions,
            one_thread,
        };
        let (mut search, mut orders) = (Search::new(bound), Vec::new());
        while let Some(schedule) = search.next() {
            let (order, trace) = execute(Picker::Follow(schedule.clone()));
            search.branch(&schedule, &trace, 100);
            orders.push(order);
        }
        orders
    }

    #[test]
    fn each_interleaving_within_the_bound_runs_once() {
        for (bound, count) in [(0, 2), (1, 6), (2, 14), (4, 20)] {
            let orders = orders(bound, false);
            assert_eq!(orders.len(), count);
            assert_eq!(BTreeSet::from_iter(orders).len(), count);
        }
    }

    #[test]
    fn a_search_of_one_thread_leaves_the_others_call_whole() {
        let is_whole = |order: &[u16], thread| order.windows(3).any(|run| run == [thread; 3]);
        let mut expected = orders(2, false);
        expected.retain(|order| is_whole(order, 0) || is_whole(order, 1));
        assert_eq!(
            BTreeSet::from_iter(orders(2, true)),
            BTreeSet::from_iter(expected)
        );
    }

    #[test]
    fn a_random_execution_replays_from_its_schedule() {
        let mut seen = BTreeSet::new();
        for seed in 0..100 {
            let (order, trace) = execute(Picker::random(seed, 3, 5, 0));
            assert_eq!(execute(Picker::Follow(trace.schedule())).0, order);
            seen.insert(order);
        }
        assert!(seen.len() > 14, "{}", seen.len());
    }
}
