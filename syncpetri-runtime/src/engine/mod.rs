//! Engines run a scenario's tasks in many schedules. They know tasks and schedules, never nets.

#[cfg(all(unix, target_pointer_width = "64"))]
mod hook_exit;
pub(crate) mod loom;
pub(crate) mod panics;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")),
    path = "preempt/unsupported.rs"
)]
pub(crate) mod preempt;
pub(crate) mod steps;
pub(crate) mod threads;
mod watchdog;

use syncpetri_model::scenario::Task;

pub(crate) use self::watchdog::{retire_worker, supervise};

/// What a thread runs.
pub(crate) type ThreadBody = Box<dyn FnOnce() + Send>;

/// A thread of the engine. The first task of a race runs on the main task's thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Thread(pub(crate) usize);

impl Thread {
    pub(crate) const MAIN: Self = Self(0);

    pub(crate) fn of(task: Task) -> Self {
        Self(task.index().saturating_sub(1))
    }
}

/// What an execution needs from its engine. No method may unwind.
///
/// The defaults suit an engine that has one thread and never switches inside a call.
pub(crate) trait Scheduler: Send + Sync {
    /// Lets another task run here, and synchronises nothing.
    fn switch_point(&self) {}
    /// Lets other tasks make the progress that this one is spinning for.
    fn yield_now(&self) {}
    /// Starts a thread.
    fn spawn(&self, _thread: Thread, _body: ThreadBody) {}
    /// Blocks until `unpark`, or spuriously.
    fn park(&self) {}
    /// Resumes a thread that is in `park`.
    fn unpark(&self, _thread: Thread) {}
    /// Makes all that came before earlier fences visible. It is no switch point.
    fn fence(&self) {}
    /// The release half of a wake-up.
    fn release_wake(&self) {}
    /// The acquire half of a wake-up.
    fn acquire_wake(&self) {}
    /// Nothing in the rest of this execution is worth another schedule.
    fn stop_exploring(&self) {}
    /// Ends the exploration. If the engine can freeze its threads, none is resumed and this never returns.
    fn halt(&self) {}
}

/// The scheduler of executions that the caller steps through by itself.
pub(crate) struct Inline;

impl Scheduler for Inline {}
