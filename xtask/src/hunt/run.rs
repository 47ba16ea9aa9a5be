//! Runs a built suite, each test in a process of its own, so that a crash loses only that test.

use std::fs::File;
use std::num::NonZero;
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use syncpetri_model::suite::{READY_TEST, TestResult, env};
use wait_timeout::ChildExt;

use super::{Built, Finding};
use crate::files;

pub const PATIENCE: Duration = Duration::from_secs(600);

/// How libtest exits when a test has failed.
const TEST_FAILED: i32 = 101;

/// How to run.
pub struct Run {
    /// Without one, the environment decides.
    pub seed: Option<u64>,
    /// How long one test may take.
    pub patience: Duration,
    /// More variables for the tests.
    pub env: Vec<(&'static str, String)>,
    /// Whether to limit their memory.
    pub confined: bool,
}

/// What the tests saw, together.
#[derive(Default)]
pub struct Outcome {
    pub tests: usize,
    pub scenarios: usize,
    pub executions: usize,
    pub findings: Vec<Finding>,
    /// The verdict of each finding of any kind.
    pub verdicts: Vec<String>,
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
            confined: false,
        }
    }
}

impl Run {
    /// Runs each test of each suite in the binary.
    pub fn all(&self, built: &Built) -> Result<Outcome> {
        let queue = Mutex::new(suite_tests(built)?.into_iter());
        let next = || queue.lock().expect("no worker panics").next();
        let work = || {
            let tests = std::iter::from_fn(next);
            Vec::from_iter(tests.map(|test| Ok((self.one(built, &test)?, test))))
        };
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get);
        let ended: Result<Vec<_>> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            let joined = workers.into_iter().map(|worker| worker.join());
            joined
                .flat_map(|ended| ended.expect("no worker panics"))
                .collect()
        });
        let mut ended = ended?;
        ended.sort_by(|(_, a), (_, b)| a.cmp(b));
        let mut outcome = Outcome::default();
        for (ended, test) in &ended {
            outcome.add(test, ended, self.seed);
        }
        Ok(outcome)
    }

    /// Runs one of [`suite_tests`].
    pub fn test(&self, built: &Built, test: &str) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        outcome.add(test, &self.one(built, test)?, self.seed);
        Ok(outcome)
    }

    /// Whether one scenario's test passes. It is an error if it reaches no verdict.
    pub(super) fn passes(&self, built: &Built, module: &str, test: &str) -> Result<bool> {
        let name = format!("{module}::{test}");
        let tests = list(built, &[])?;
        let found = tests.iter().find(|path| path.ends_with(&name));
        let ended = self.one(built, found.context("a replayed witness has no test")?)?;
        match (&ended.result, ended.trouble(&name)) {
            (Some(result), _) if !result.findings.is_empty() => Ok(false),
            (_, Some(trouble)) => bail!("cannot replay a witness: {trouble}"),
            (_, None) => Ok(true),
        }
    }

    fn one(&self, built: &Built, test: &str) -> Result<Ended> {
        let folder = built
            .scratch
            .folder
            .join("runs")
            .join(test.replace(':', "-"));
        let (results, log) = (folder.join("results"), folder.join("output.txt"));
        files::remove(&folder)?;
        files::write(&log, "")?;
        let output = File::options().append(true).open(&log)?;
        let mut child = built
            .command(self.confined)
            .args(["--exact", test])
            .env(env::RESULTS, &results)
            .envs(self.seed.map(|seed| ("SYNCPETRI_SEED", seed.to_string())))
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
    fn add(&mut self, test: &str, ended: &Ended, seed: Option<u64>) {
        self.tests += 1;
        self.troubles.extend(ended.trouble(test));
        let Some(result) = &ended.result else { return };
        self.scenarios += result.scenarios;
        self.executions += result.executions;
        self.verdicts
            .extend(result.findings.iter().map(|record| record.verdict.clone()));
        let failures = result
            .findings
            .iter()
            .filter(|record| record.verdict == "SemanticFailure" && record.accepted.is_none());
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
        if let Some(other) = findings.find(|record| record.verdict != "SemanticFailure") {
            let (verdict, summary) = (&other.verdict, &other.summary);
            Some(format!("{test}: {verdict}: {summary}\n{}", other.witness))
        } else if result.scenarios == 0 {
            Some(format!("{test} checked nothing"))
        } else {
            let stopped = output.contains("stopped before the end of its budget");
            stopped.then(|| format!("{test} stopped before the end of its budget"))
        }
    }
}

/// The tests that `#[scenarios]` made, without those that need a step that was left out.
pub fn suite_tests(built: &Built) -> Result<Vec<String>> {
    let (mut tests, ignored) = (list(built, &[])?, list(built, &["--ignored"])?);
    let modules = tests
        .iter()
        .filter_map(|test| test.strip_suffix(READY_TEST));
    let modules: Vec<_> = modules.map(str::to_owned).collect();
    tests.retain(|test| {
        modules.iter().any(|module| test.starts_with(module)) && !ignored.contains(test)
    });
    if !ignored.is_empty() {
        eprintln!("not run, for want of a step: {}", ignored.join(", "));
    }
    ensure!(
        tests.iter().any(|test| test.contains("::explore_")),
        "the suite has no adapter, so it would explore nothing"
    );
    Ok(tests)
}

fn list(built: &Built, filter: &[&str]) -> Result<Vec<String>> {
    let output = built.command(false).arg("--list").args(filter).output();
    let output = output.context("cannot start the test binary")?;
    ensure!(
        output.status.success(),
        "the test binary cannot list its tests ({})",
        output.status
    );
    let lines = String::from_utf8(output.stdout)?;
    let tests = lines.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(tests.map(str::to_owned).collect())
}
