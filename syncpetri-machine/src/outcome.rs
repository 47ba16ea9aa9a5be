//! What one execution showed.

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
    pub(crate) accesses: u64,
    pub(crate) blocks: u64,
    pub(crate) waits: u64,
}

impl Outcome {
    /// How many atomic operations the machine has scheduled. A lone thread's are not counted.
    pub fn operations(&self) -> u64 {
        self.counts.atomics
    }

    /// Whether the code under test gave the machine a chance to preempt it.
    pub fn could_preempt(&self) -> bool {
        self.trace.could_preempt
    }

    /// Whether a load has read a store that was not the latest.
    pub fn has_stale_reads(&self) -> bool {
        self.evidence.has_stale_reads()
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

    /// A line for each stale read, and if it has been explained, for each switch. `name` names a thread.
    pub fn schedule_notes(&self, name: impl Fn(ThreadName) -> String) -> Vec<String> {
        self.evidence.notes(name)
    }
}
