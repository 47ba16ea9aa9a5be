//! The tests of one `#[scenarios]` module, on top of `syncpetri-driver`.
//!
//! They hand jobs to workers, and group and print what those find. They run no code of the library,
//! and are not compiled into the twin.

mod acceptance;
mod allowance;
mod bugs;
mod engines;
mod exploration_test;
mod explore;
mod gaps;
mod groups;
mod harness;
mod limits;
mod ready;
mod replay;
mod runner;
mod scenario_test;
mod summary;

use std::sync::{Mutex, OnceLock};

use syncpetri_suite::EXPLORATION_PARTS;

use self::bugs::Examined;
use self::explore::Part;
use crate::engine::loom::Library;
use crate::report::{Granularity, Report};
use crate::worker::{Compiled, Loaded};

/// What the tests of a suite share.
pub(crate) struct Driver {
    loaded: Loaded,
    library: OnceLock<Library>,
    parts: [OnceLock<Part>; EXPLORATION_PARTS],
    examined: Mutex<Vec<Examined>>,
}

impl Driver {
    pub(crate) fn new(compiled: &'static Compiled) -> Self {
        Self {
            loaded: Loaded::new(compiled),
            library: OnceLock::new(),
            parts: Default::default(),
            examined: Mutex::default(),
        }
    }

    /// See [`Suite::run`](crate::Suite::run).
    pub(crate) fn run(&self, scenario: &str) -> Report {
        let entry = self.entry(scenario);
        let mut passed = Vec::new();
        for case in self.cases(entry) {
            for (_, report) in self.reports(entry, &case) {
                if report.finding().is_some() {
                    return report;
                }
                passed.push(report);
            }
        }
        let is_stepped = |report: &Report| report.granularity == Granularity::Steps;
        let first = passed.into_iter().min_by_key(is_stepped);
        first.expect("an entry belongs to one of the suite's instances")
    }
}
