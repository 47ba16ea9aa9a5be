//! Runs one schedule, and again whenever once is not enough to tell.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use syncpetri_hooks::heap::{self, Block};

use crate::engine::preempt::evidence::Fault;
use crate::engine::preempt::memory::{Action, Actor};
use crate::engine::preempt::{Ending, Executed, Setup, SharedStacks};

/// Caches and deferred reclamation grow for a while. A leak grows at each of this many repetitions.
const LEAK_REPEATS: usize = 2_000;
/// After this many, it is worth looking at which blocks are left.
const FIRST_LOOK: usize = 8;

/// The most blocks that any execution has left live.
static MOST_BLOCKS: AtomicUsize = AtomicUsize::new(0);
/// An adapter may leak what it constructs to make it `'static`, and all that is in it with that.
static LEAKS_ON_PURPOSE: AtomicBool = AtomicBool::new(false);

/// What is run, and who judges it.
pub(crate) trait Subject {
    type Failure;

    /// Whether the driver has asked for the next execution to take no short cuts.
    fn must_be_exact(&self) -> bool;
    fn execute(&mut self, setup: Setup) -> Executed;
    /// Judges the latest execution.
    fn judge(&mut self, executed: &Executed) -> Option<Self::Failure>;
}

/// An execution that its subject rejects.
pub(crate) struct Failing<F> {
    pub(crate) failure: F,
    pub(crate) executed: Executed,
    pub(crate) is_exact: bool,
}

pub(crate) struct Repeater<S> {
    pub(crate) subject: S,
    shared_stacks: SharedStacks,
}

type Verdict<S> = Result<Executed, Box<Failing<<S as Subject>::Failure>>>;

impl<S: Subject> Repeater<S> {
    pub(crate) fn new(subject: S) -> Self {
        Self {
            subject,
            shared_stacks: SharedStacks::default(),
        }
    }

    pub(crate) fn run(&mut self, setup: &Setup) -> Verdict<S> {
        let mut executed = self.once(setup)?;
        while executed.shared_stacks != self.shared_stacks && setup.checks.races {
            self.shared_stacks = executed.shared_stacks;
            executed = self.once(setup)?;
        }
        // A thread that goes on may free its blocks at any later time, and collectors keep a record
        // of each thread that they have met.
        let has_new_threads = setup.is_exact || setup.renews_thread_locals;
        if !executed.is_abandoned()
            && !executed.leaves_threads
            && !has_new_threads
            && !setup.may_leak
            && !self.subject.must_be_exact()
        {
            self.look_for_leak(setup)?;
        }
        MOST_BLOCKS.fetch_max(heap::live_blocks(), Relaxed);
        Ok(executed)
    }

    /// A failure that is for a report is repeated, to find the places of the steps that led to it.
    fn once(&mut self, setup: &Setup) -> Verdict<S> {
        let first = match self.judged(setup.clone(), |_| {}) {
            Err(failing) if failing.is_exact => failing,
            verdict => return verdict,
        };
        let wanted = first.executed.evidence.missing(first.executed.fault());
        if wanted.is_empty() {
            return Err(first);
        }
        let again = Setup {
            wanted,
            ..setup.clone()
        };
        // The first may have left a lock held, or have done what is done once.
        let is_alike = |again: &Executed| {
            again.trace.is_like(&first.executed.trace)
                && again.fault().map(Fault::kind) == first.executed.fault().map(Fault::kind)
        };
        match self.judged(again, |_| {}) {
            Err(again) if is_alike(&again.executed) => Err(again),
            _ => Err(first),
        }
    }

    fn judged(&mut self, mut setup: Setup, amend: impl FnOnce(&mut Executed)) -> Verdict<S> {
        setup.is_exact |= self.subject.must_be_exact();
        setup.shared_stacks = self.shared_stacks.clone();
        let is_exact = setup.is_exact;
        let mut executed = self.subject.execute(setup);
        amend(&mut executed);
        match self.subject.judge(&executed) {
            None => Ok(executed),
            Some(failure) => Err(Box::new(Failing {
                failure,
                executed,
                is_exact,
            })),
        }
    }

    fn look_for_leak(&mut self, setup: &Setup) -> Result<(), Box<Failing<S::Failure>>> {
        let mut leaked = None;
        for repeat in 0..LEAK_REPEATS {
            let live = heap::live_blocks();
            if live <= MOST_BLOCKS.fetch_max(live, Relaxed) || LEAKS_ON_PURPOSE.load(Relaxed) {
                return Ok(());
            }
            let executed = self.once(setup)?;
            if executed.is_abandoned() || executed.leaves_threads {
                return Ok(());
            }
            if repeat == FIRST_LOOK {
                let blocks = left_by(&executed);
                let maker = |block: &Block| Actor::from_bits(block.made.0).event;
                let is_constructed = blocks.iter().any(|it| maker(it) == Actor::CONSTRUCTING);
                LEAKS_ON_PURPOSE.store(is_constructed, Relaxed);
                leaked = Some(blocks);
            }
        }
        let sizes = Vec::from_iter(leaked.iter().flatten().map(|block| block.size));
        let last = Setup {
            wanted: sizes.iter().copied().map(Action::Allocate).collect(),
            is_exact: true,
            ..setup.clone()
        };
        let blame = |executed: &mut Executed| {
            let mut blocks = left_by(executed).into_iter();
            let block = blocks.find(|block| sizes.contains(&block.size));
            if let (Ending::Finished, Some(block)) = (&executed.ending, block) {
                executed.ending = Ending::Fault(Fault::Leak(block));
            }
        };
        self.judged(last, blame).map(drop)
    }
}

/// The blocks that it has made and that are live, oldest event first.
fn left_by(executed: &Executed) -> Vec<Block> {
    let maker = |block: &Block| Actor::from_bits(block.made.0);
    let mut blocks = Vec::new();
    heap::each_live_block(|block| {
        if maker(&block).execution == executed.number {
            blocks.push(block);
        }
    });
    blocks.sort_by_key(|block| maker(block).event);
    blocks
}
