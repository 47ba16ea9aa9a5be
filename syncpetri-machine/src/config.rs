//! What goes into the machine, and into each execution.

use std::fmt;
use std::time::Duration;

use crate::choice::RareSet;
use crate::memory::Action;
use crate::stacks::SharedStacks;

/// How to boot the machine.
pub struct Options {
    /// The name that `thread::current()` gives in each task. They also decide at what time the clock
    /// starts, and which bytes are random.
    pub tasks: Vec<String>,
    /// The bytes of each task's stack.
    pub stack: usize,
    /// Code that is compiled with the code under test, to show whether that is instrumented. It
    /// makes a plain access and an atomic one, and then calls `thread::panicking`.
    pub canary: Option<fn()>,
    /// Sets up what each execution is to find, such as a panic hook.
    pub prepare: fn(),
    /// For how long in all, in one execution, timeouts may hold up threads that can run.
    pub hold_up: Duration,
}

impl Options {
    /// Tasks with these names and 8 MiB of stack, which may be held up for 25 ms.
    pub fn new<S: Into<String>>(tasks: impl IntoIterator<Item = S>) -> Self {
        Self {
            tasks: tasks.into_iter().map(S::into).collect(),
            stack: 8 << 20,
            canary: None,
            prepare: || {},
            hold_up: Duration::from_millis(25),
        }
    }
}

/// How to run one execution.
#[derive(Clone, Default)]
pub struct Config {
    /// Whether spawned threads only serve the tasks, as a library's pool does. To run one where a
    /// task could run then counts as a preemption.
    pub prefers_tasks: bool,
    /// Whether a block that nothing points to at the end is a fault.
    pub checks_leaks: bool,
    /// Whether freed blocks are used again at once. That shows ABA faults, and hides uses after free.
    pub reuses_blocks: bool,
    /// Decides the random bytes.
    pub seed: u64,
    /// Raises [`Options::hold_up`] to this, for a program that has longer timeouts to race.
    pub hold_up: Duration,
    /// The events that never happen, and that the chooser is not asked about.
    pub omitted: RareSet,
    /// The [sites](crate::FaultReport::sites) of data races that do not end the execution. A search
    /// takes their accesses to be in no order that matters.
    pub tolerated_races: Vec<Vec<Option<usize>>>,
    /// Whether a crash ends only the execution, and not the process.
    pub survives_crashes: bool,
    /// Whether an execution that is explained keeps its [interleaving](crate::Outcome::interleaving).
    pub tells_interleaving: bool,
    /// The names of the crates under test, as opposed to their dependencies. A search
    /// stalls threads where these make calls. They must be the same for each execution of a machine.
    pub own_crates: Vec<String>,
    /// Whether the trace is to have the calls that those make. That walks the stack at each switch point.
    pub(crate) finds_own_calls: bool,
    /// If given, backtraces are taken of each switch and fault, and of these actions.
    pub(crate) traced: Option<Vec<Action>>,
    /// Where a thread's accesses to its own stack are checked. They are the most, and seldom shared.
    pub(crate) shared_stacks: SharedStacks,
    /// Whether every hook reaches the machine even while there is one thread.
    pub(crate) sees_all: bool,
}

/// Something that the machine cannot check in this build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unchecked {
    /// The build is not instrumented, so only the calls of [`task`](crate::task) are seen, and no state is restored.
    Everything,
    /// std is not instrumented, so there is no check for data races, and no stale read.
    Races,
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Everything => "this build is not instrumented",
            Self::Races => "data races and weak memory go unchecked: this toolchain's std cannot be instrumented, which takes its `rust-lld`",
        })
    }
}
