//! What an execution leaves behind: its markers, its log, its wakers and its messages.
//!
//! Engines plug in through [`Scheduler`], so nothing here knows one.

pub(crate) mod async_runtime;
pub(crate) mod fault;
pub(crate) mod injection;
mod lock;
pub(crate) mod log;
pub(crate) mod map_outcome;
pub(crate) mod message;
pub(crate) mod observe;
pub(crate) mod panics;
pub(crate) mod promises;
pub(crate) mod reentry;
pub(crate) mod run;
mod scheduler;
pub(crate) mod session;
pub(crate) mod trace;

pub(crate) use self::lock::{Locked, lock};
pub(crate) use self::scheduler::{Barrier, Inline, Moment, Scheduler, Stage, Thread, ThreadBody};
