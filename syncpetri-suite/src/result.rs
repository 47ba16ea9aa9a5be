//! What a test saw, as the command reads it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_model::{EventId, Outcome};
use syncpetri_protocol::Verdict;

use crate::coverage::Coverage;
use crate::history::History;
use crate::timeline::Row;

/// What one test saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestResult {
    /// The suite's name.
    pub suite: String,
    /// The test's name within the suite.
    pub test: String,
    /// Where each engine switched tasks.
    pub granularities: Vec<String>,
    /// The instrumented twin that its workers ran, if there is one.
    pub twin: Option<PathBuf>,
    /// How many scenarios ran.
    pub scenarios: usize,
    /// How many of them were cut short before every schedule had run.
    pub cut_short: usize,
    /// How many schedules ran.
    pub executions: usize,
    /// How long they took, with synthesis and shrinking.
    pub time: Duration,
    /// The cases that were observed, as `operation::Class`.
    pub observed: Vec<String>,
    /// The cases of the adapter's operations that were not.
    pub unobserved: Vec<String>,
    /// The operations that the adapter has no step for.
    pub left_out: Vec<String>,
    /// In the test of one scenario, what each event gave; empty on the `steps` engine.
    pub outcomes: Vec<(EventId, Outcome)>,
    /// The operations that the engine cannot run.
    pub skipped: Vec<String>,
    /// Whether findings ended exploration before its budget did.
    pub stopped_early: bool,
    /// What else was exercised, if [`COVERAGE`](crate::env::COVERAGE) is set.
    pub coverage: Coverage,
    /// What the oracle rejected.
    pub findings: Vec<FindingRecord>,
}

/// One finding, as data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingRecord {
    /// Whose fault it is.
    pub verdict: Verdict,
    /// The layer that objects, in lower case.
    pub layer: Option<String>,
    /// The operation at fault.
    pub operation: String,
    /// What is wrong, in one line.
    pub summary: String,
    /// The same for those of one bug that the exploration tests of one process have found.
    pub bug: Option<usize>,
    /// Whether this is the witness that is printed for its bug.
    pub is_printed: bool,
    /// Whether it takes a waker or a message that turns on the library. If so, the scenario passes without.
    pub is_hostile: bool,
    /// What the net allowed, and why.
    pub notes: Vec<String>,
    /// The execution that shows it.
    pub timeline: Vec<Row>,
    /// The same as data, if plain code could show the failure.
    pub history: Option<History>,
    /// The scenario that shows it, as text.
    pub witness: String,
    /// How many events the witness has.
    pub events: usize,
    /// How many executions the test had run when it first saw this.
    pub found_after: usize,
    /// How long it had run by then. In the test of one scenario, only that engine's search counts.
    pub found_in: Duration,
    /// The reason, if an `accept!` covers it.
    pub accepted: Option<String>,
}
