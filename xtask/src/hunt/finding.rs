//! A semantic failure that no `accept!` covers.

use std::collections::BTreeSet;
use std::fmt;

use syncpetri_suite::{FindingRecord, TestResult};

#[derive(Clone, Debug)]
pub struct Finding {
    /// The suite's module.
    pub module: String,
    /// The test that found it.
    pub test: String,
    /// The seed of that run, if one was set.
    pub seed: Option<u64>,
    pub layer: String,
    pub operation: String,
    /// What is wrong, in one line.
    pub summary: String,
    /// The scenario, on one line.
    pub witness: String,
    pub events: usize,
    pub is_hostile: bool,
    /// How many executions the test had run by then.
    pub found_after: usize,
}

impl Finding {
    pub(super) fn new(result: &TestResult, record: &FindingRecord, seed: Option<u64>) -> Self {
        Self {
            module: result.suite.clone(),
            test: result.test.clone(),
            seed,
            layer: record.layer.clone().unwrap_or_default(),
            operation: record.operation.clone(),
            summary: record.summary.clone(),
            witness: Vec::from_iter(record.witness.split_whitespace()).join(" "),
            events: record.events,
            is_hostile: record.is_hostile,
            found_after: record.found_after,
        }
    }

    /// Whether synthesis made the scenario, not a person or a cache.
    pub fn is_explored(&self) -> bool {
        self.test.starts_with("explore_")
    }

    /// An `accept!` of its witness. Each in a suite needs another `number`.
    pub fn acceptance(&self, number: usize) -> String {
        let (_, witness) = self.identity();
        format!("syncpetri::accept! {{ \"known\"; scenario known_{number} {witness} }}")
    }

    /// The module, and what follows the witness's name.
    pub(super) fn identity(&self) -> (&str, &str) {
        let (_, named) = self.witness.split_once("scenario ").unwrap_or_default();
        (&self.module, named.split_once(' ').unwrap_or_default().1)
    }

    /// The operations, variables and keywords of the witness, without their numbers.
    pub fn words(&self) -> BTreeSet<&str> {
        let (_, body) = self.witness.split_once('{').unwrap_or_default();
        body.split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
            .collect()
    }
}

/// The tests of a suite find a bug independently. This keeps the shortest of those that look alike.
pub(super) fn distinct(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (a.events, &a.witness).cmp(&(b.events, &b.witness)));
    let mut seen = BTreeSet::new();
    let new = findings.iter().filter(|finding| {
        let source = finding.is_explored().then_some(&finding.module);
        seen.insert((source, &finding.layer, &finding.operation, finding.words()))
    });
    new.cloned().collect()
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} | {}", self.layer, self.operation, self.witness)
    }
}
