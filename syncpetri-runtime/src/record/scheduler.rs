//! What one execution needs from the engine that runs it.

use std::num::NonZeroU16;
use std::sync::LazyLock;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::log::Mark;

/// What a thread runs.
pub(crate) type ThreadBody = Box<dyn FnOnce() + Send>;

/// A thread of the engine. The first task of a race runs on the main task's thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Thread(pub(crate) usize);

/// Synchronisation that a real executor would give, for an engine that models memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barrier {
    /// A fence: all that came before any earlier fence becomes visible to this thread.
    Fence,
    /// The release half of a wake-up.
    Wake,
    /// The acquire half of a wake-up.
    Woken,
}

/// What a task begins, so that a report can name it.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Event(Mark),
    Teardown,
}

/// A reading of the clock that the library sees.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    pub(crate) time: Duration,
    /// For each task's thread, how often time has moved on while it waited to be woken and no
    /// thread could run, if the engine can tell.
    pub(crate) sleeps: [u64; MAX_TASKS],
}

/// Runs the threads of one execution. No method may unwind.
pub(crate) trait Scheduler: Send + Sync {
    /// The thread that is running, unless it is the library's.
    fn current(&self) -> Option<Thread>;
    /// Lets another task run here, and synchronises nothing.
    fn switch_point(&self);
    /// Lets other tasks make the progress that this one is spinning for.
    fn yield_now(&self);
    /// Starts a thread.
    fn spawn(&self, thread: Thread, body: ThreadBody);
    /// Blocks until `unpark`, or spuriously.
    fn park(&self);
    /// Resumes a thread that is in `park`.
    fn unpark(&self, thread: Thread);
    /// Orders memory. It is no switch point.
    fn synchronize(&self, barrier: Barrier);
    /// Nothing in the rest of this execution is worth another schedule.
    fn stop_exploring(&self);
    /// Ends the exploration. If the engine can freeze its threads, none is resumed and this never returns.
    fn halt(&self);

    // The rest is for an engine that sees inside the library.

    /// Notes what this thread is about to do.
    fn enter_stage(&self, _: Stage) {}
    /// Whether it would schedule the threads that the library starts.
    fn runs_library_threads(&self) -> bool {
        false
    }
    /// Whether the library has started threads that the engine knows.
    fn has_library_threads(&self) -> bool {
        false
    }
    /// Blocks until those threads have had their chance to wake a future.
    fn settle(&self) {}
    /// The time, which is real unless the engine keeps its own.
    fn now(&self) -> Moment {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        let time = ORIGIN.elapsed();
        Moment {
            time,
            ..Moment::default()
        }
    }
    /// The entry for `thread` in this thread's vector clock, if the engine keeps those.
    fn known_time(&self, _: Thread) -> Option<u32> {
        None
    }
    /// The number of a new backtrace, if the execution runs to be explained.
    fn backtrace(&self) -> Option<NonZeroU16> {
        None
    }
    /// How much of the heap the library holds.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The scheduler of an execution that has one thread, whose caller steps through it.
pub(crate) struct Inline(ThreadId);

impl Inline {
    pub(crate) fn here() -> Box<Self> {
        Box::new(Self(std::thread::current().id()))
    }
}

impl Thread {
    pub(crate) const MAIN: Self = Self(0);

    pub(crate) fn of(task: Task) -> Self {
        Self(task.index().saturating_sub(1))
    }
}

impl Scheduler for Inline {
    fn current(&self) -> Option<Thread> {
        (std::thread::current().id() == self.0).then_some(Thread::MAIN)
    }
    fn switch_point(&self) {}
    fn yield_now(&self) {}
    fn spawn(&self, _: Thread, _: ThreadBody) {}
    fn park(&self) {}
    fn unpark(&self, _: Thread) {}
    fn synchronize(&self, _: Barrier) {}
    fn stop_exploring(&self) {}
    fn halt(&self) {}
}
