//! What one execution showed.

use std::num::NonZeroU16;
use std::time::Duration;

use crate::choice::Trace;
use crate::config::Unchecked;
use crate::ending::Ending;
use crate::evidence::{Evidence, FaultReport};
use crate::fault::Fault;
use crate::stacks::SharedStacks;
use crate::thread::{Label, ThreadName};

/// What one execution showed.
pub struct Outcome {
    /// Why it is over.
    pub ending: Ending,
    /// The spawned threads that a panic has ended, and that nobody has joined.
    pub unjoined_panics: Vec<UnjoinedPanic>,
    /// All that this build could not check.
    pub unchecked: &'static [Unchecked],
    /// Whether spawned threads were still there when it ended.
    pub leaves_threads: bool,
    /// If leaks were checked, how many blocks were left that statics or threads still point to.
    pub retained_blocks: usize,
    /// Where a lone task did something that no earlier execution has done.
    pub novelties: Vec<Novelty>,
    /// A hash of its decisions, atomic operations, allocations and time. A deterministic program
    /// has the same one whenever it gets the same choices.
    pub digest: u64,
    pub(crate) counts: HookCounts,
    pub(crate) trace: Trace,
    pub(crate) evidence: Evidence,
    /// Those of its configuration, and all that it has shown to be shared.
    pub(crate) shared_stacks: SharedStacks,
}

/// A panic that has ended a thread.
#[derive(Clone, Debug)]
pub struct UnjoinedPanic {
    /// The thread.
    pub thread: ThreadName,
    /// The panic's message.
    pub message: String,
}

/// Code that ran for the first time, or a block of a new size. A tool can steer toward these.
#[derive(Clone, Copy, Debug)]
pub struct Novelty {
    /// The label that the task had.
    pub label: Label,
    /// Whether it is new to this process, and not just since [`Machine::forget_coverage`](crate::Machine::forget_coverage).
    pub is_first: bool,
}

/// How often each kind of hook has reached the machine.
#[derive(Clone, Default)]
pub(crate) struct HookCounts {
    pub(crate) atomics: u64,
    /// The addresses of those that were on statics, if the execution sees all.
    pub(crate) statics: Vec<usize>,
    /// Loads that only repeated the one before.
    pub(crate) rereads: u64,
    pub(crate) accesses: u64,
    /// At least one for each of those that writes.
    pub(crate) writes: u64,
    /// Accesses and atomic operations of a lone thread, which the hooks have only counted.
    pub(crate) unseen: u64,
    pub(crate) blocks: u64,
    pub(crate) waits: u64,
    pub(crate) system_calls: u64,
    pub(crate) draws: u64,
    pub(crate) threads: u64,
    pub(crate) turns: u64,
}

impl Outcome {
    /// How many atomic operations the machine has scheduled. A lone thread's are not counted.
    pub fn operations(&self) -> u64 {
        self.counts.atomics + self.counts.rereads
    }

    /// About how long it takes, going only by what it does. So this is the same on every machine.
    ///
    /// The times are those of an unoptimised build on a server of 2026. Code that touches only its
    /// own locals makes no hook, and counts for nothing.
    pub fn work(&self) -> Duration {
        let counts = &self.counts;
        let nanoseconds = [
            (1, 8_000),
            (counts.threads, 4_000),
            (counts.system_calls, 4_000),
            (counts.atomics, 200),
            (counts.turns, 200),
            (counts.blocks, 150),
            (counts.accesses, 50),
            (counts.rereads + counts.unseen, 15),
        ];
        Duration::from_nanos(nanoseconds.iter().map(|(count, each)| count * each).sum())
    }

    /// How many threads it has spawned.
    pub fn threads(&self) -> u64 {
        self.counts.threads
    }

    /// Whether the code under test gave the machine a chance to preempt it.
    pub fn could_preempt(&self) -> bool {
        self.trace.could_preempt
    }

    /// Whether an atomic operation has done what a sequentially consistent, strong one could not.
    pub fn has_weak_behaviour(&self) -> bool {
        self.evidence.has_weak_behaviour()
    }

    /// The first address that it has tried to reach and had not opened. If it has been explained, the place follows.
    pub fn refusal(&self) -> Option<String> {
        self.evidence.refusal()
    }

    /// The misuse of memory that has ended it, if any.
    pub fn fault(&self) -> Option<&Fault> {
        match &self.ending {
            Ending::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// That fault in full. It has places in the source if the execution has been [explained](crate::search::Failing::explain).
    pub fn fault_report(&self) -> Option<FaultReport> {
        self.fault().map(|fault| self.evidence.describe(fault))
    }

    /// The places in the source of a [backtrace](crate::task::backtrace), innermost first. They
    /// are those in the code under test, up to where a dependency was called from the user's code.
    pub fn callers(&self, backtrace: NonZeroU16) -> Vec<String> {
        self.evidence.callers(backtrace)
    }

    /// If it has been explained, the thread and the backtrace of each preemption, unless it tells its interleaving.
    pub fn preempted_threads(&self) -> Vec<(ThreadName, NonZeroU16)> {
        self.evidence.preemptions()
    }

    /// If it has been explained, the name that this thread has given itself, up to its 15th byte.
    pub fn name_of(&self, thread: ThreadName) -> Option<&str> {
        self.evidence.name_of(thread)
    }

    /// What its threads did in turn, as lines of text. See [`Config::tells_interleaving`](crate::Config::tells_interleaving).
    pub fn interleaving(&self, name: impl Fn(ThreadName) -> String) -> Option<String> {
        self.evidence
            .interleaving
            .as_ref()?
            .tell(matches!(self.ending, Ending::Halted), name)
    }

    /// If it hangs, a line for each thread that waits and for each async task. That takes its interleaving.
    pub fn waits(&self, name: impl Fn(ThreadName) -> String) -> Vec<String> {
        let hangs = matches!(
            self.ending,
            Ending::Deadlock(_) | Ending::Stalled(_) | Ending::Livelock
        );
        let interleaving = self.evidence.interleaving.as_ref().filter(|_| hangs);
        interleaving.map_or_else(Vec::new, |interleaving| interleaving.waits(name))
    }

    /// A line for each rare event, and if it has been explained, for each switch. `name` names a thread.
    pub fn schedule_notes(&self, name: impl Fn(ThreadName) -> String) -> Vec<String> {
        self.evidence.notes(name)
    }
}
