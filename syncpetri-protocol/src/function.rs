//! What is asked of a worker for a test function, and what it answers.

use std::time::Duration;

use crate::frame::{Entry, Journal};
use crate::{Acceptance, Accepted, Package, Report, Verdict, wire};

/// A function with `#[syncpetri::test]`, as the driver needs to know it.
#[derive(Clone, Copy)]
pub struct Test {
    /// Its path, from the crate's name on.
    pub path: &'static str,
    /// The attribute's `preemptions`.
    pub preemptions: Option<usize>,
    /// The attribute's `budget`.
    pub budget: Option<usize>,
    /// The attribute's `hold_up_ms`.
    pub hold_up_ms: Option<usize>,
    /// The attribute's `allow_thread_panics`.
    pub allows_thread_panics: bool,
    /// The attribute's `check_leaks`.
    pub checks_leaks: bool,
    /// If it has `#[should_panic]`, the text that is `expected`, if any.
    pub should_panic: Option<Option<&'static str>>,
    /// Its package.
    pub package: Package,
}

/// One run of a test function.
#[derive(Clone, Debug)]
pub struct Job {
    /// None if it runs once, on real threads.
    pub search: Option<Search>,
    /// What must go wrong in it.
    pub expectation: Expectation,
    /// Whether a panic may end a thread that nobody joins.
    pub allows_thread_panics: bool,
    /// The findings that do not fail it.
    pub acceptances: Vec<Acceptance>,
    /// A schedule to run before the search.
    pub schedule: Option<String>,
    /// The names of the test's crate and of its package's library.
    pub own_crates: Vec<String>,
}

wire!(struct Job { search, expectation, allows_thread_panics, acceptances, schedule, own_crates });

/// How far to search.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The bound on preemptions. With none, it goes up for as long as the budget lasts.
    pub preemptions: Option<usize>,
    /// The most executions.
    pub limit: usize,
    /// The most work in all of those, as the machine estimates it.
    pub work: Duration,
    /// Where it ends before those, if it does.
    pub enough: Option<Enough>,
    /// The longest time.
    pub time: Duration,
    /// Whether a block that nothing points to at the end is a finding.
    pub checks_leaks: bool,
    /// Decides the random schedules.
    pub seed: u64,
}

wire!(struct Search { preemptions, limit, work, enough, time, checks_leaks, seed });

/// A search ends once it has had both of these.
#[derive(Clone, Copy, Debug)]
pub struct Enough {
    /// So many executions.
    pub executions: usize,
    /// So much work.
    pub work: Duration,
}

wire!(struct Enough { executions, work });

/// What `#[should_panic]` asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    /// The test does not have it.
    Nothing,
    /// A panic of the test's own thread.
    AnyPanic,
    /// A certain finding whose headline has this text.
    Text(String),
}

wire!(
    enum Expectation {
        Nothing,
        AnyPanic,
        Text(text),
    }
);

/// How a test function has fared.
#[derive(Debug)]
pub struct Reply {
    /// How many executions have begun.
    pub executions: usize,
    /// What they have covered, or the first finding that was not expected.
    pub result: Result<Pass, Report>,
}

wire!(struct Reply { executions, result });

/// A run with no finding that was not expected.
#[derive(Debug)]
pub struct Pass {
    /// Which schedules have run.
    pub coverage: Coverage,
    /// The summary of the first finding that was expected.
    pub expected: Option<String>,
    /// The findings that were accepted.
    pub accepted: Vec<Accepted>,
    /// A line for each panic that only some executions had.
    pub occasional_panics: Vec<String>,
    /// Whether any execution on the machine has spawned a thread.
    pub has_threads: bool,
    /// The CPU time of the worker, on Linux.
    pub cpu_time: Duration,
}

wire!(struct Pass { coverage, expected, accepted, occasional_panics, has_threads, cpu_time });

/// Which schedules have run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// All that there are.
    All,
    /// All within the bound, or a higher one.
    Bounded {
        /// All with up to so many have run.
        preemptions: usize,
    },
    /// The budget has run out.
    CutShort {
        /// All with fewer preemptions than this have run.
        preemptions: usize,
    },
    /// The test is not deterministic, so some have been missed.
    Diverged,
    /// One has ended the process, and the search with it.
    Died,
    /// Whichever the system chose.
    RealThreads,
}

wire!(enum Coverage { All, Bounded { preemptions }, CutShort { preemptions }, Diverged, Died, RealThreads });

/// The notes on the panics of the running execution. If one cannot unwind, they are all that the driver learns.
pub struct Panics(pub Vec<String>);

wire!(struct Panics(notes));

impl Entry for Panics {
    const JOURNAL: Journal = Journal(0);
}

/// How far a search that takes long has got.
pub struct Progress {
    /// How many executions have passed.
    pub executions: usize,
    /// All schedules with fewer preemptions than this have run.
    pub preemptions: usize,
    /// How much of the budget is spent.
    pub percent: u32,
}

wire!(struct Progress { executions, preemptions, percent });

impl Entry for Progress {
    const JOURNAL: Journal = Journal(1);
}

impl Test {
    /// The name of the crate that it is in.
    pub fn crate_name(&self) -> &'static str {
        self.path.split("::").next().unwrap_or_default()
    }

    /// The name by which the test harness knows it.
    pub fn name(&self) -> &'static str {
        self.path
            .split_once("::")
            .map_or(self.path, |(_, name)| name)
    }
}

impl Pass {
    /// One with nothing to remark.
    pub fn new(coverage: Coverage) -> Self {
        Self {
            coverage,
            expected: None,
            accepted: Vec::new(),
            occasional_panics: Vec::new(),
            has_threads: false,
            cpu_time: Duration::ZERO,
        }
    }
}

impl Expectation {
    /// Whether a finding is what the test asks for. Its `summary` must not have a place in the source yet.
    pub fn is_met_by(&self, verdict: Verdict, summary: &str, is_own_panic: bool) -> bool {
        verdict == Verdict::SemanticFailure
            && match self {
                Self::Nothing => false,
                Self::AnyPanic => is_own_panic,
                Self::Text(text) => format!("{verdict:?}: {summary}").contains(text),
            }
    }
}
