//! Why an execution is over.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use syncpetri_sys::backend::Crash;

use crate::fault::Fault;
use crate::thread::ThreadId;

/// Why no thread runs any more.
#[derive(Debug)]
pub enum Ending {
    /// Every task has ended.
    Finished,
    /// A task has called [`halt`](crate::task::halt).
    Halted,
    /// These tasks are blocked, any others are parked, and nothing can end that. With no tasks, it
    /// is spawned threads that wait for each other's locks.
    Deadlock(Vec<ThreadId>),
    /// These tasks have been blocked for very long, while spawned threads keep running on timers.
    Stalled(Vec<ThreadId>),
    /// The same states keep coming back.
    Livelock,
    /// Memory has been misused.
    Fault(Fault),
    /// A task has panicked with this message, and has not caught it.
    Panicked(String),
    /// A thread would have ended the process. See [`Config::survives_crashes`](crate::Config::survives_crashes).
    Crashed(Crash),
    /// The machine cannot go on, for this reason. That says nothing about the code under test.
    Unsupported(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished => f.write_str("every task has ended"),
            Self::Halted => f.write_str("a task has halted the execution"),
            Self::Deadlock(tasks) if tasks.is_empty() => {
                f.write_str("a deadlock: threads that nobody joins wait for each other's locks")
            }
            Self::Deadlock(_) => f.write_str("a deadlock: every thread is blocked"),
            Self::Stalled(_) => f.write_str("a thread waits on, while timers keep firing"),
            Self::Livelock => f.write_str("a livelock: the threads go round and round"),
            Self::Fault(fault) => fault.kind().fmt(f),
            Self::Panicked(message) => write!(f, "a panic: {message}"),
            Self::Crashed(crash) if crash.is_overflow => {
                f.write_str("a thread has overflowed its stack")
            }
            Self::Crashed(crash) => write!(
                f,
                "the test ended the process ({})",
                ExitStatus::from_raw(crash.signal)
            ),
            Self::Unsupported(why) => write!(f, "the machine cannot run this: {why}"),
        }
    }
}
