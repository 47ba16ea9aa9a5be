//! Checks determinism: the first scenarios of an exploration run again at its end, and must do
//! exactly the same.
//!
//! Each execution on the machine starts afresh, so one that differs shows that the library depends on
//! something outside the process. Schedules may then have been missed, and the test says so.

use super::Worker;
use super::protocol::Case;
use crate::report::Report;

/// How many scenarios run again. That is under 1% of the default budget.
const AUDITED: usize = 4;

/// The first scenarios that have passed, each with the digest of its executions.
#[derive(Default)]
pub(super) struct Audit(Vec<(Case, u64)>);

impl Audit {
    pub(super) fn note(&mut self, case: &Case, report: &Report) {
        // Off the machine there is no digest.
        if self.0.len() < AUDITED && report.digest != 0 && report.finding.is_none() {
            self.0.push((case.clone(), report.digest));
        }
    }

    /// Runs the scenarios again, and counts those whose digest has changed.
    pub(super) fn count_changes(self, worker: &Worker) -> usize {
        let has_changed = |(case, digest): &&(Case, u64)| {
            let trial = worker.loaded.trial(worker.executor.choice, case);
            worker.executor.run(&trial).digest != *digest
        };
        self.0.iter().filter(has_changed).count()
    }
}
