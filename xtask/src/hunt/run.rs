//! Runs a built suite, each test in a process of its own, so that each gives all its findings.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use syncpetri_suite::{FindingRecord, READY_TEST, TestResult, Verdict, env};
use wait_timeout::ChildExt;

use super::{Built, Finding};
use crate::{files, parallel};

pub const PATIENCE: Duration = Duration::from_secs(600);

/// How libtest exits when a test has failed.
pub const TEST_FAILED: i32 = 101;

/// How to run.
pub struct Run {
    /// Without one, the environment decides.
    pub seed: Option<u64>,
    /// How long one test may take.
    pub patience: Duration,
    /// More variables for the tests.
    pub env: Vec<(&'static str, String)>,
}

/// What the tests saw, together.
#[derive(Default)]
pub struct Outcome {
    pub tests: usize,
    pub scenarios: usize,
    pub executions: usize,
    pub findings: Vec<Finding>,
    /// The tests that did not check what they should have, and why.
    pub troubles: Vec<String>,
}

/// What one test left behind.
struct Ended {
    /// None if it ran out of time.
    status: Option<ExitStatus>,
    output: String,
    result: Option<TestResult>,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            seed: None,
            patience: PATIENCE,
            env: Vec::new(),
        }
    }
}

impl Run {
    /// Runs each test of each suite in the binary.
    pub fn all(&self, built: &Built) -> Result<Outcome> {
        self.each(built, built.suite_tests().iter().map(String::as_str))
    }

    /// Runs these of [`Built::suite_tests`].
    pub fn each<'a>(&self, built: &Built, tests: impl Iterator<Item = &'a str>) -> Result<Outcome> {
        let mut all = Outcome::default();
        for outcome in parallel::map(tests, |test| self.test(built, test))? {
            all.absorb(outcome);
        }
        Ok(all)
    }

    /// Runs one of [`Built::suite_tests`].
    pub fn test(&self, built: &Built, test: &str) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        outcome.add(test, &self.one(built, test)?, self.seed);
        Ok(outcome)
    }

    /// Runs the tests that `filter` selects in one process, as `cargo test` does. Gives whether they
    /// pass, and the shortest witness of each bug that exploration prints, the shortest first.
    pub fn together(&self, built: &Built, filter: &str) -> Result<(bool, Vec<Finding>)> {
        let folder = tempfile::tempdir()?;
        let mut command = built.command();
        command.arg(filter).env(env::RESULTS, folder.path());
        command.envs(self.seed.map(|seed| (env::SEED, seed.to_string())));
        let status = command.envs(self.env.iter().cloned()).output()?.status;
        let mut bugs: BTreeMap<usize, Finding> = BTreeMap::new();
        for json in files::read_tree(folder.path())?.into_values() {
            let result: TestResult = serde_json::from_slice(&json)?;
            for record in result.findings.iter().filter(|it| it.accepted.is_none()) {
                let Some(bug) = record.bug.filter(|_| record.is_printed) else {
                    continue;
                };
                bugs.insert(bug, Finding::new(&result, record, self.seed));
            }
        }
        Ok((status.success(), bugs.into_values().collect()))
    }

    /// The findings of one scenario's test. It is an error if it reaches no verdict.
    pub(super) fn findings(
        &self,
        built: &Built,
        module: &str,
        test: &str,
    ) -> Result<Vec<FindingRecord>> {
        let name = format!("{module}::{test}");
        let found = built
            .suite_tests()
            .iter()
            .find(|path| path.ends_with(&name));
        let ended = self.one(built, found.context("a replayed witness has no test")?)?;
        match (&ended.result, ended.trouble(&name)) {
            (Some(result), _) if !result.findings.is_empty() => Ok(result.findings.clone()),
            (_, Some(trouble)) => bail!("cannot replay a witness: {trouble}"),
            (_, None) => Ok(Vec::new()),
        }
    }

    fn one(&self, built: &Built, test: &str) -> Result<Ended> {
        let folder = tempfile::tempdir()?;
        let results = folder.path().join("results");
        let log = folder.path().join("output");
        files::write(&log, "")?;
        let output = File::options().append(true).open(&log)?;
        let mut child = built
            .command()
            .args(["--exact", test])
            .env(env::RESULTS, &results)
            .envs(self.seed.map(|seed| (env::SEED, seed.to_string())))
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .context("cannot start the test binary")?;
        let status = child.wait_timeout(self.patience)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let result = files::read_tree(&results)?.into_values().next();
        Ok(Ended {
            status,
            output: String::from_utf8_lossy(&std::fs::read(&log)?).into_owned(),
            result: result.and_then(|json| serde_json::from_slice(&json).ok()),
        })
    }
}

impl Outcome {
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.troubles.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        self.tests += other.tests;
        self.scenarios += other.scenarios;
        self.executions += other.executions;
        self.findings.extend(other.findings);
        self.troubles.extend(other.troubles);
    }

    fn add(&mut self, test: &str, ended: &Ended, seed: Option<u64>) {
        self.tests += 1;
        self.troubles.extend(ended.trouble(test));
        let Some(result) = &ended.result else { return };
        self.scenarios += result.scenarios;
        self.executions += result.executions;
        let failures = result.findings.iter().filter(|record| {
            record.verdict == Verdict::SemanticFailure && record.accepted.is_none()
        });
        self.findings
            .extend(failures.map(|record| Finding::new(result, record, seed)));
    }
}

impl Ended {
    fn trouble(&self, test: &str) -> Option<String> {
        let Some(status) = self.status else {
            return Some(format!("{test} ran out of time"));
        };
        let output = self.output.trim();
        if !status.success() && status.code() != Some(TEST_FAILED) {
            return Some(format!("{test} crashed ({status})\n{output}"));
        }
        let Some(result) = &self.result else {
            let ready = status.success() && test.ends_with(READY_TEST);
            return (!ready).then(|| format!("{test} ended without a result\n{output}"));
        };
        let mut findings = result.findings.iter();
        if let Some(other) = findings.find(|record| record.verdict != Verdict::SemanticFailure) {
            let verdict = &other.verdict;
            let summary = &other.summary;
            Some(format!("{test}: {verdict:?}: {summary}\n{}", other.witness))
        } else if result.scenarios == 0 {
            Some(format!("{test} checked nothing"))
        } else {
            (result.stopped_early).then(|| format!("{test} stopped before the end of its budget"))
        }
    }
}
