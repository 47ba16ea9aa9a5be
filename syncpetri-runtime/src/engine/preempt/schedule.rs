//! Which thread runs at each decision, and the search through all such choices.
//!
//! By default a thread goes on until it waits or ends, and then the first that can run takes over.
//! A schedule is the list of its deviations from that. To switch away from a thread that is inside
//! a call and could go on is a *preemption*, and most races need only one or two.

use smallvec::SmallVec;
use syncpetri_model::scenario::MAX_TASKS;

use crate::record::Thread;

pub(super) type Threads = SmallVec<[Thread; MAX_TASKS]>;

/// The decisions, by number, that do not take the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    deviations: SmallVec<[Deviation; 6]>,
    /// The digest that the last of these decisions had when the schedule was made.
    digest: u64,
    pub(crate) preemptions: usize,
    /// The thread that was preempted last.
    preempted: Option<Thread>,
}

/// A search queues schedules by the hundred thousand, so this is small.
#[derive(Clone, Copy, Debug)]
struct Deviation {
    decision: u32,
    thread: u8,
}

/// Which schedules a search visits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub(crate) preemptions: usize,
    /// Whether they must all be of one thread, so that the others' calls run whole.
    pub(crate) one_thread: bool,
}

/// One point of an execution at which several threads could run.
#[derive(Clone, Debug)]
pub(super) struct Decision {
    /// The default comes first.
    pub(super) options: Threads,
    /// Whether any other option is a preemption.
    pub(super) inside_call: bool,
    pub(super) chosen: Thread,
    /// Sums up the decisions that were offered so far.
    pub(super) digest: u64,
}

/// The decisions of one execution.
#[derive(Debug, Default)]
pub(crate) struct Trace(pub(super) Vec<Decision>);

/// Makes the decisions of one execution.
#[derive(Clone, Debug)]
pub(crate) enum Picker {
    Follow(Schedule),
    /// PCT (Burckhardt et al., ASPLOS 2010): the first of these that can run does, and at each of
    /// a few decisions it goes to the back.
    Priorities(Threads, SmallVec<[usize; 4]>),
}

/// Visits each schedule within a bound once: fewest preemptions first, then depth first.
pub(crate) struct Search {
    by_preemptions: Vec<Vec<Schedule>>,
    one_thread: bool,
}

impl Picker {
    /// Random priorities, with so many changes among the first `decisions`.
    pub(crate) fn random(seed: u64, changes: usize, decisions: usize) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut order: Threads = (0..MAX_TASKS).map(Thread).collect();
        dice.shuffle(&mut order);
        let changes = (0..changes).map(|_| dice.usize(..decisions.max(1)));
        Self::Priorities(order, changes.collect())
    }

    pub(super) fn pick(&mut self, number: usize, options: &[Thread]) -> Thread {
        let wanted = match self {
            Self::Follow(schedule) => {
                let mut deviations = schedule.deviations.iter();
                let deviation = deviations.find(|it| it.decision as usize == number);
                deviation.map(|it| Thread(it.thread.into()))
            }
            Self::Priorities(_, changes) if changes.contains(&number) => {
                changes.retain(|at| *at != number);
                let first = self.pick(number, options);
                self.demote(first);
                Some(self.pick(number, options))
            }
            Self::Priorities(order, _) => order.iter().copied().find(|it| options.contains(it)),
        };
        wanted
            .filter(|thread| options.contains(thread))
            .unwrap_or(options[0])
    }

    /// Makes `thread` the last choice.
    pub(super) fn demote(&mut self, thread: Thread) {
        if let Self::Priorities(order, _) = self {
            order.retain(|other| *other != thread);
            order.push(thread);
        }
    }
}

impl Decision {
    /// The thread that any choice but the default preempts.
    fn preempts(&self) -> Option<Thread> {
        self.inside_call.then_some(self.options[0])
    }
}

impl Trace {
    pub(crate) fn decisions(&self) -> usize {
        self.0.len()
    }

    /// Whether the library gave the engine a chance to switch inside a call.
    pub(crate) fn could_preempt(&self) -> bool {
        self.0.iter().any(|decision| decision.inside_call)
    }

    /// The schedule that repeats this execution.
    pub(crate) fn schedule(&self) -> Schedule {
        let deviations = self.0.iter().enumerate();
        deviations
            .filter(|(_, decision)| decision.chosen != decision.options[0])
            .fold(Schedule::default(), |schedule, (number, decision)| {
                schedule.with(number, decision, decision.chosen)
            })
    }

    /// Whether the library did what it did when `schedule` was made.
    pub(crate) fn follows(&self, schedule: &Schedule) -> bool {
        schedule.deviations.last().is_none_or(|last| {
            let decision = self.0.get(last.decision as usize);
            decision.is_some_and(|decision| decision.digest == schedule.digest)
        })
    }
}

impl Schedule {
    fn with(&self, number: usize, decision: &Decision, thread: Thread) -> Self {
        let mut deviations = SmallVec::from_slice(&self.deviations);
        deviations.push(Deviation {
            decision: number as u32,
            thread: thread.0 as u8,
        });
        Self {
            deviations,
            digest: decision.digest,
            preemptions: self.preemptions + usize::from(decision.inside_call),
            preempted: decision.preempts().or(self.preempted),
        }
    }
}

impl Search {
    pub(crate) fn new(bound: Bound) -> Self {
        let mut by_preemptions = vec![Vec::new(); bound.preemptions + 1];
        by_preemptions[0].push(Schedule::default());
        Self {
            by_preemptions,
            one_thread: bound.one_thread,
        }
    }

    pub(crate) fn next(&mut self) -> Option<Schedule> {
        self.by_preemptions.iter_mut().find_map(Vec::pop)
    }

    /// Queues the schedules that deviate once more, later than `schedule` last did.
    pub(crate) fn branch(&mut self, schedule: &Schedule, trace: &Trace) {
        let last = schedule.deviations.last();
        let fixed = last.map_or(0, |last| last.decision as usize + 1);
        for (number, decision) in trace.0.iter().enumerate().skip(fixed) {
            let victims = schedule.preempted.zip(decision.preempts());
            if self.one_thread && victims.is_some_and(|(last, next)| last != next) {
                continue;
            }
            let preemptions = schedule.preemptions + usize::from(decision.inside_call);
            if let Some(queue) = self.by_preemptions.get_mut(preemptions) {
                let others = decision.options[1..].iter();
                queue.extend(others.map(|thread| schedule.with(number, decision, *thread)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Two threads of three steps each, of which only the first begins a call.
    fn execute(mut picker: Picker) -> (Vec<usize>, Trace) {
        let (mut order, mut trace, mut current) = (Vec::new(), Trace::default(), 0);
        while order.len() < 6 {
            let steps = |thread| order.iter().filter(|done| **done == thread).count();
            let options: Threads = [current, 1 - current]
                .into_iter()
                .filter(|thread| steps(*thread) < 3)
                .map(Thread)
                .collect();
            let chosen = picker.pick(trace.decisions(), &options);
            if options.len() > 1 {
                let inside_call = steps(current) > 0;
                trace.0.push(Decision {
                    options,
                    inside_call,
                    chosen,
                    digest: 0,
                });
            }
            current = chosen.0;
            order.push(current);
        }
        (order, trace)
    }

    fn orders(preemptions: usize, one_thread: bool) -> Vec<Vec<usize>> {
        let bound = Bound {
            preemptions,
            one_thread,
        };
        let (mut search, mut orders) = (Search::new(bound), Vec::new());
        while let Some(schedule) = search.next() {
            let (order, trace) = execute(Picker::Follow(schedule.clone()));
            search.branch(&schedule, &trace);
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
        let is_whole = |order: &[usize], thread| order.windows(3).any(|run| run == [thread; 3]);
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
            let (order, trace) = execute(Picker::random(seed, 3, 5));
            assert_eq!(execute(Picker::Follow(trace.schedule())).0, order);
            seen.insert(order);
        }
        assert!(seen.len() > 14, "{}", seen.len());
    }
}
