//! What is chosen at each decision, and the search through all such choices.
//!
//! By default a thread goes on until it waits or ends, then the first that can run takes over, and
//! each load reads the latest value. A schedule is the list of its deviations from that. To switch
//! away from a thread that is inside a call and could go on is a *preemption*, and most races need
//! only one or two (Musuvathi and Qadeer, PLDI 2007). A stale read counts as one too.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::reduction::Needed;
use crate::engine::preempt::machine::is_task;
use crate::record::Thread;

/// Threads, or positions among the values that a load may read. The default comes first.
pub(crate) type Options = SmallVec<[u16; 8]>;

type Deviations = SmallVec<[Deviation; 6]>;

/// In a random execution, one in this many loads that may be stale is.
const STALE_ODDS: u32 = 4;
/// Room for these fits in a block that the allocator keeps at hand.
const USUAL_DECISIONS: usize = 40;

/// The decisions, by number, that do not take the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    deviations: Deviations,
    /// The digest that the last of these decisions had when the schedule was made.
    digest: u64,
    pub(super) preemptions: usize,
    /// The thread that was preempted last.
    preempted: Option<Thread>,
}

/// A search queues schedules by the hundred thousand, so this is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    pub(crate) question: Question,
    pub(crate) offer: Offer,
    pub(crate) chosen: u16,
    /// Sums up the decisions that were offered so far.
    pub(crate) digest: u64,
}

/// Options that a trace holds. Most decisions have those of the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    position: u16,
    default: u16,
    pub(crate) digest: u32,
}

/// The decisions of one execution.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) decisions: Vec<Decision>,
    offers: Vec<Options>,
    pub(crate) needed: Needed,
    /// Whether the library gave the engine a chance to switch inside a call.
    pub(crate) could_preempt: bool,
}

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
        /// Positions among the decisions of this sort, of which so many have passed.
        changes: SmallVec<[usize; 4]>,
        among: Among,
        passed: usize,
        stale_reads: u32,
        dice: fastrand::Rng,
    },
}

/// The decisions at which a random schedule may change priorities.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Among {
    All,
    /// Those between two tasks. A library's own threads add many more, in which these would drown.
    Tasks,
}

/// Visits the schedules within a bound that differ, each once: fewest preemptions first, then depth first.
pub(super) struct Search {
    by_preemptions: Vec<Vec<Schedule>>,
    one_thread: bool,
    /// The preemptions that have been queued, since many executions may ask for one.
    queued: FxHashSet<(Deviations, u16)>,
    /// Whether the bound has left a schedule out.
    pub(super) pruned: bool,
}

impl Picker {
    /// Random priorities, with so many changes among the first `decisions`, and at most so many stale reads.
    pub(super) fn random(
        seed: u64,
        changes: usize,
        among: Among,
        decisions: usize,
        stale_reads: u32,
    ) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        Self::Priorities {
            order: Options::new(),
            changes: (0..changes)
                .map(|_| dice.usize(..decisions.max(1)))
                .collect(),
            among,
            passed: 0,
            stale_reads,
            dice,
        }
    }

    #[inline]
    pub(crate) fn pick(&mut self, number: usize, question: Question, options: &[u16]) -> u16 {
        let wanted = match self {
            Self::Follow(schedule) => {
                let mut deviations = schedule.deviations.iter();
                let deviation = deviations.find(|it| usize::from(it.decision) == number);
                deviation.map(|it| it.choice)
            }
            _ => self.draw(question, options),
        };
        wanted
            .filter(|choice| options.contains(choice))
            .unwrap_or(options[0])
    }

    #[inline(never)]
    fn draw(&mut self, question: Question, options: &[u16]) -> Option<u16> {
        match self {
            Self::Default | Self::Follow(_) => None,
            Self::Priorities {
                stale_reads, dice, ..
            } if question == Question::Value => (*stale_reads > 0 && dice.u32(..STALE_ODDS) == 0)
                .then(|| {
                    *stale_reads -= 1;
                    options[dice.usize(1..options.len())]
                }),
            Self::Priorities {
                order,
                changes,
                among,
                passed,
                dice,
                ..
            } => {
                for option in options {
                    if !order.contains(option) {
                        order.insert(dice.usize(..=order.len()), *option);
                    }
                }
                if among.has(question, options) {
                    let first = order.iter().position(|it| options.contains(it));
                    if let Some(first) = first.filter(|_| changes.contains(passed)) {
                        order[first..].rotate_left(1);
                    }
                    *passed += 1;
                }
                order.iter().copied().find(|it| options.contains(it))
            }
        }
    }

    /// Makes `thread` the last choice.
    pub(crate) fn demote(&mut self, thread: Thread) {
        if let Self::Priorities { order, .. } = self {
            order.retain(|other| usize::from(*other) != thread.0);
            order.push(thread.0 as u16);
        }
    }
}

impl Among {
    fn has(self, question: Question, options: &[u16]) -> bool {
        let mut tasks = options.iter().filter(|it| is_task(Thread((**it).into())));
        match self {
            _ if question == Question::Value => false,
            Self::All => true,
            Self::Tasks => tasks.nth(1).is_some(),
        }
    }
}

impl Decision {
    /// The thread that any choice but the default preempts.
    fn preempts(&self) -> Option<Thread> {
        (self.question == Question::Preempt).then_some(Thread(self.offer.default.into()))
    }
}

impl Trace {
    /// Later decisions are not offered.
    pub(crate) const MAX_DECISIONS: usize = 10_000;

    pub(crate) fn with_room() -> Self {
        Self {
            decisions: Vec::with_capacity(USUAL_DECISIONS),
            offers: Vec::with_capacity(USUAL_DECISIONS / 4),
            ..Self::default()
        }
    }

    /// Keeps the options of the next decision, and perhaps of more.
    pub(crate) fn offer(&mut self, options: Options) -> Offer {
        let offer = Offer {
            position: self.offers.len() as u16,
            default: options[0],
            digest: FxBuildHasher.hash_one(&options) as u32,
        };
        self.offers.push(options);
        offer
    }

    #[inline]
    pub(crate) fn options(&self, offer: Offer) -> &[u16] {
        &self.offers[usize::from(offer.position)]
    }

    /// How many decisions of this sort it has.
    pub(super) fn count(&self, among: Among) -> usize {
        let has = |it: &&Decision| among.has(it.question, self.options(it.offer));
        self.decisions.iter().filter(has).count()
    }

    /// How many preemptions a choice other than the default counts for.
    fn cost(&self, number: usize, choice: u16) -> usize {
        let decision = &self.decisions[number];
        match decision.question {
            Question::Next { free } => {
                usize::from(!self.options(decision.offer)[..free.into()].contains(&choice))
            }
            Question::Preempt | Question::Value => 1,
        }
    }

    /// The schedule that repeats this execution.
    pub(super) fn schedule(&self) -> Schedule {
        self.prefixes().pop().unwrap_or_default()
    }

    /// The default schedule, and then the one up to each deviation of this execution.
    fn prefixes(&self) -> Vec<Schedule> {
        let mut prefixes = vec![Schedule::default()];
        for (number, decision) in self.decisions.iter().enumerate() {
            if decision.chosen != decision.offer.default {
                let before = &prefixes[prefixes.len() - 1];
                prefixes.push(before.with(self, number, decision.chosen));
            }
        }
        prefixes
    }

    /// Whether the same decisions were offered.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.decisions.last().map(|it| it.digest) == other.decisions.last().map(|it| it.digest)
    }

    /// Whether the library did what it did when `schedule` was made.
    pub(super) fn follows(&self, schedule: &Schedule) -> bool {
        schedule.deviations.last().is_none_or(|last| {
            let decision = self.decisions.get(usize::from(last.decision));
            decision.is_some_and(|decision| decision.digest == schedule.digest)
        })
    }
}

impl Schedule {
    fn with(&self, trace: &Trace, number: usize, choice: u16) -> Self {
        let decision = &trace.decisions[number];
        let mut deviations = SmallVec::from_slice(&self.deviations);
        deviations.push(Deviation {
            decision: number as u16,
            choice,
        });
        Self {
            deviations,
            digest: decision.digest,
            preemptions: self.preemptions + trace.cost(number, choice),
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
            queued: FxHashSet::default(),
            pruned: false,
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
        for (number, decision) in trace.decisions.iter().enumerate().skip(fixed) {
            if decision.question != Question::Preempt {
                self.queue(schedule, trace, number, room);
            }
        }
        if trace.needed.is_empty() {
            return;
        }
        let prefixes = trace.prefixes();
        let deviations = &prefixes[prefixes.len() - 1].deviations;
        for number in &trace.needed {
            let decision = &trace.decisions[usize::from(*number)];
            let before = &prefixes[deviations.partition_point(|it| it.decision < *number)];
            let is_other = before.preempted.is_some() && before.preempted != decision.preempts();
            if before.preemptions + 1 >= self.by_preemptions.len() || self.one_thread && is_other {
                self.pruned = true;
            } else if self.queued.insert((before.deviations.clone(), *number)) {
                self.queue(before, trace, usize::from(*number), room);
            }
        }
    }

    fn queue(&mut self, before: &Schedule, trace: &Trace, number: usize, room: usize) {
        for choice in &trace.options(trace.decisions[number].offer)[1..] {
            let preemptions = before.preemptions + trace.cost(number, *choice);
            match self.by_preemptions.get_mut(preemptions) {
                Some(queue) if queue.len() > room => {}
                Some(queue) => queue.push(before.with(trace, number, *choice)),
                None => self.pruned = true,
            }
        }
    }
}
