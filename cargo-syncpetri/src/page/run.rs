//! The combined results of all the tests of one suite.

use std::collections::{BTreeMap, BTreeSet};

use syncpetri_model::OpId;
use syncpetri_suite::coverage::Coverage;
use syncpetri_suite::{FindingRecord, TestResult};

use crate::lines::SourceFile;
use crate::project::{Suite, TestRun};
use crate::ui::counted;

pub struct SuiteRun<'a> {
    pub suite: &'a Suite,
    pub(super) tests: Vec<TestResult>,
    pub(super) coverage: Coverage,
    /// Line coverage. `None` if there was no twin, or the twin has no code from the library.
    pub(super) lines: Option<Vec<SourceFile>>,
    /// What the harness printed, if a test failed.
    pub(super) failure: Option<String>,
}

/// The findings that are one bug: the one whose witness was printed, and the tests that found it.
pub(super) struct FindingGroup<'a> {
    pub(super) printed: &'a FindingRecord,
    pub(super) tests: BTreeSet<&'a str>,
}

impl<'a> SuiteRun<'a> {
    pub fn new(suite: &'a Suite, ran: TestRun<TestResult>, lines: Option<Vec<SourceFile>>) -> Self {
        let failure = (!ran.output.status.success()).then(|| ran.transcript());
        let mut tests = ran.records;
        tests.retain(|test| test.suite == suite.name);
        let mut coverage = Coverage::default();
        tests
            .iter()
            .for_each(|test| coverage.extend(&test.coverage));
        Self {
            suite,
            tests,
            coverage,
            lines,
            failure,
        }
    }

    pub fn passed(&self) -> bool {
        self.failure.is_none() && !self.tests.is_empty()
    }

    pub fn verdict(&self) -> String {
        let groups = self.findings();
        let unaccepted = groups
            .iter()
            .filter(|group| group.printed.accepted.is_none())
            .count();
        match (unaccepted, groups.len()) {
            (0, _) if self.failure.is_some() => "a test failed without a finding".to_owned(),
            (0, _) if self.tests.is_empty() => "nothing ran".to_owned(),
            (0, 0) => "no findings".to_owned(),
            (0, accepted) => counted(accepted, "accepted finding"),
            (unaccepted, _) => counted(unaccepted, "finding"),
        }
    }

    pub(super) fn total(&self, count: impl Fn(&TestResult) -> usize) -> usize {
        self.tests.iter().map(count).sum()
    }

    /// The union, over all tests, of the list of names that `list` selects.
    pub(super) fn names(&self, list: fn(&TestResult) -> &Vec<String>) -> BTreeSet<&str> {
        self.tests
            .iter()
            .flat_map(list)
            .map(String::as_str)
            .collect()
    }

    /// The operations that could run: they have a step, and the engine can run them.
    pub(super) fn runnable_ops(&self) -> Vec<OpId> {
        let absent = [
            self.names(|test| &test.left_out),
            self.names(|test| &test.skipped),
        ];
        let ops = &self.suite.net().ops;
        let runs = |op: &OpId| {
            !absent
                .iter()
                .any(|names| names.contains(ops[*op].name.as_str()))
        };
        ops.indices().filter(runs).collect()
    }

    /// The findings, grouped by bug, since several `explore_` tests may find the same one. Accepted
    /// findings come last.
    pub(super) fn findings(&self) -> Vec<FindingGroup<'_>> {
        let mut groups = BTreeMap::new();
        for test in &self.tests {
            for finding in &test.findings {
                // Only exploration numbers its bugs. A finding of any other test is a group by
                // itself.
                let key = finding.bug.ok_or((&test.test, &finding.witness));
                let group = groups.entry(key).or_insert(FindingGroup {
                    printed: finding,
                    tests: BTreeSet::new(),
                });
                group.tests.insert(&test.test);
                if finding.is_printed {
                    group.printed = finding;
                }
            }
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (group.printed.accepted.is_some(), group.printed.events));
        groups
    }
}
