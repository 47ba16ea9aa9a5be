//! The `preempt` engine: switches threads inside the calls of an unmodified library, and checks its memory.
//!
//! The twin's build turns every access to memory into a call of `syncpetri-hooks`, which also takes
//! over the heap, threads, futexes, the clock and randomness. Threads are fibers, of which one runs
//! at a time, so a deadlock is known exactly: no fiber can run.
//!
//! | part | job |
//! |---|---|
//! | [`machine`] | who can run, who waits for what, virtual time, livelocks |
//! | [`memory`] | happens-before, data races and stale reads |
//! | [`strategy`] | what is chosen at each decision, and the search through the choices |
//! | [`execution`] | applies each hook to those three |
//! | [`evidence`] | the places in the source that a report shows |
//! | [`platform`] | fibers, and all else that is tied to x86-64 Linux |

mod canary;
mod evidence;
mod execution;
mod function;
mod machine;
mod memory;
mod platform;
mod scenario;
mod strategy;

use syncpetri_synthesis::Discovery;

pub(crate) use self::canary::check;
use self::evidence::{Evidence, Fault};
use self::execution::{Seen, SharedStacks};
pub(crate) use self::function::explore as explore_function;
use self::memory::Action;
pub(crate) use self::platform::mark_reached_in;
pub(crate) use self::scenario::{Preempt, step_on_machine};
use self::strategy::{Picker, Trace};
use crate::record::Thread;
use crate::record::log::Crash;
pub(crate) use syncpetri_hooks::threads::uncontrolled as uncontrolled_threads;

/// The checks that this build allows.
#[derive(Clone, Copy, Default)]
struct Checks {
    races: bool,
    stale_reads: bool,
}

/// How to run one execution.
#[derive(Clone)]
struct Setup {
    picker: Picker,
    checks: Checks,
    /// Whether tasks get the thread-locals of new threads, and switches are traced to their source.
    /// Otherwise thread-locals are left over from earlier executions.
    is_exact: bool,
    /// Whether the thread-locals of tasks are dropped at their end, and start as new. It is slower.
    renews_thread_locals: bool,
    /// The actions to take backtraces of.
    wanted: Vec<Action>,
    /// Where a thread's accesses to its own stack are checked. They are the most, and seldom shared.
    shared_stacks: SharedStacks,
    /// Whether freed blocks are used again at once. That shows ABA faults, and hides uses after free.
    reuses_blocks: bool,
    /// Whether the threads that are started are what is tested, and not a library's helpers.
    threads_are_tasks: bool,
    /// Whether every hook reaches the engine even while there is one thread.
    sees_all: bool,
    may_leak: bool,
}

/// Why no thread runs any more.
#[derive(Debug)]
enum Ending {
    Finished,
    /// The runtime has asked for it.
    Halted,
    /// These tasks are blocked in the library, and any others are parked. It is not certain if
    /// threads of the library's still have timers.
    Stuck {
        tasks: Vec<Thread>,
        for_certain: bool,
    },
    Spinning,
    Fault(Fault),
    Crashed(Crash),
}

/// What one execution showed.
struct Executed {
    ending: Ending,
    trace: Trace,
    evidence: Evidence,
    /// Those of its setup, and all that it has shown to be shared.
    shared_stacks: SharedStacks,
    /// Whether threads of the library's go on after it.
    leaves_threads: bool,
    /// A thread that has panicked and ended, and that nobody has joined.
    unheard_panic: Option<Thread>,
    seen: Seen,
    discoveries: Vec<Discovery>,
    number: u16,
}

impl Setup {
    fn new(checks: Checks) -> Self {
        Self {
            picker: Picker::Default,
            checks,
            is_exact: false,
            renews_thread_locals: false,
            wanted: Vec::new(),
            shared_stacks: SharedStacks::default(),
            reuses_blocks: false,
            threads_are_tasks: false,
            sees_all: false,
            may_leak: false,
        }
    }
}

impl Executed {
    fn fault(&self) -> Option<&Fault> {
        match &self.ending {
            Ending::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// Whether it has left the library in the middle of a call.
    fn is_abandoned(&self) -> bool {
        !matches!(self.ending, Ending::Finished)
    }
}
