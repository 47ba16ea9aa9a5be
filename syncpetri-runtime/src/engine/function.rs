//! What is asked of an engine for a plain function of `#[syncpetri::test]`, and what it answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// An argument of a worker's, which makes it print each panic. To the test harness it is a filter that matches nothing.
pub(crate) const LOUD: &str = "__syncpetri_loud";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) preemptions: usize,
    /// The most schedules within that bound.
    pub(crate) limit: usize,
    pub(crate) time: Option<Duration>,
    pub(crate) seed: u64,
    /// From this execution on, the engine takes no short cuts.
    pub(crate) exact_from: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) executions: usize,
    pub(crate) outcome: Result<Searched, Failure>,
}

/// Which schedules have passed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Searched {
    All,
    /// All within the bound.
    Bounded,
    /// All with fewer preemptions than this.
    CutShort {
        preemptions: usize,
    },
    Diverged,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) summary: String,
    pub(crate) notes: Vec<String>,
    /// Whether it is the test's fault, and no limit of ours.
    pub(crate) is_certain: bool,
    /// Whether it was found without short cuts, and so has the places in the source.
    pub(crate) is_exact: bool,
}
