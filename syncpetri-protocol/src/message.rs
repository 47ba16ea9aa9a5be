//! The messages that every worker and driver exchange, whatever the workload.
//!
//! A worker is a process that does one job. It is started with a pipe from the driver as its
//! standard input, a pipe to the driver as its standard error, and a file as its standard output.
//! Before any code under test runs, it moves both pipes to descriptors of their own. So a test can
//! print and read what it likes, and disturbs no message.
//!
//! The driver sends the [`Limits`], then the job, and then an empty frame whenever a worker that
//! waits for it may go on.

use std::time::Duration;

use crate::wire;

/// The argument that makes a test binary a worker. To the test harness it is a filter that matches nothing.
pub const WORKER_ARGUMENT: &str = "__syncpetri_worker";

/// How far an execution may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The longest time without progress.
    pub timeout: Duration,
    /// In bytes.
    pub memory: usize,
    /// For how long in all a timeout may hold up threads that can run.
    pub hold_up: Duration,
}

wire!(struct Limits { timeout, memory, hold_up });

/// What a worker says, besides the replies of its workload.
pub enum Message {
    /// It checks less than usual here, as this says.
    Note(String),
    /// The job cannot be done, for this reason.
    Error(String),
    /// It ends by its own will.
    End,
}

wire!(
    enum Message {
        Note(text),
        Error(why),
        End,
    }
);

impl Limits {
    /// The limits on time and memory, each divided by its number.
    pub fn divided(self, time: u32, memory: usize) -> Self {
        Self {
            timeout: self.timeout / time,
            memory: self.memory / memory,
            ..self
        }
    }
}
