//! A failing execution as plain code could repeat it: what the library was asked, when, and what it said.

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::Task;
use syncpetri_model::{EventId, Outcome};

/// An execution, up to its failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    /// In the order in which they ended. Those that never did come last.
    pub stays: Vec<Stay>,
    /// What is wrong with it.
    pub flaw: Flaw,
}

/// A call, or the creation, one poll or the cancellation of a future.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stay {
    /// The event that it is part of.
    pub event: EventId,
    /// Who makes it.
    pub task: Task,
    /// How many stays had ended when it began.
    pub after: usize,
    /// How it ended, if it did.
    pub answer: Option<Answer>,
}

/// How a stay ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    /// Something has been created or dropped.
    Done,
    /// The future is pending.
    Pending,
    /// The call has ended.
    Returned(Outcome),
}

/// What is wrong with a history.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Flaw {
    /// The net does not allow these answers.
    Answers,
    /// The future that this event made has not been woken.
    Unwoken(EventId),
    /// The library panics, or never returns.
    Crash,
    /// A message is not dropped exactly once.
    Messages,
}
