//! A binary of ordinary tests, as a baseline.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::target::Switch;
use crate::{cargo, parallel, workspace};

/// A test that has not ended after this long hangs.
const PATIENCE: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(20);

/// What some tests made of a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Survived,
    Failed(String),
    /// A test crashed, hung or reached no verdict.
    Broke(String),
}

pub struct PlainTests {
    binary: PathBuf,
    /// The tests that fail with no fault switched on. They are not run.
    pub false_alarms: Vec<String>,
}

impl Verdict {
    pub fn kills(&self) -> bool {
        *self != Self::Survived
    }
}

impl PlainTests {
    pub fn new(binary: PathBuf) -> Self {
        Self {
            binary,
            false_alarms: Vec::new(),
        }
    }

    /// The tests in these modules, or in all if there are none.
    pub fn names(&self, modules: &[&str]) -> Result<Vec<String>> {
        let mut names = cargo::list_tests(&mut workspace::confined(&self.binary))?;
        let is_in = |name: &str, module: &&str| name.split("::").next() == Some(module);
        names.retain(|name| modules.is_empty() || modules.iter().any(|it| is_in(name, it)));
        names.retain(|name| !self.false_alarms.contains(name));
        ensure!(!names.is_empty(), "there is no test in {modules:?}");
        Ok(names)
    }

    /// Runs each test with no fault, and leaves out those that fail.
    pub fn set_false_alarms_aside(&mut self) -> Result<()> {
        let names = self.names(&[])?;
        let verdicts = parallel::map(names.chunks(1), |test| self.run(None, test))?;
        let failing = names.into_iter().zip(verdicts).filter(|(_, it)| it.kills());
        self.false_alarms.extend(failing.map(|(name, _)| name));
        Ok(())
    }

    /// Runs the tests of [`Self::names`] in turn, until one fails or hangs.
    pub fn judge(&self, fault: Option<&Switch>, modules: &[&str]) -> Result<Verdict> {
        self.run(fault, &self.names(modules)?)
    }

    fn run(&self, fault: Option<&Switch>, tests: &[String]) -> Result<Verdict> {
        let log = tempfile::NamedTempFile::new()?;
        let mut child = workspace::confined(&self.binary)
            .args(["--test-threads=1", "--exact"])
            .args(tests)
            .envs(fault.cloned())
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::null())
            .stdout(log.reopen()?)
            .stderr(Stdio::null())
            .spawn()?;
        let mut seen = 0;
        let mut since = Instant::now();
        loop {
            let status = child.wait_timeout(TICK)?;
            let output = String::from_utf8_lossy(&std::fs::read(&log)?).into_owned();
            if output.len() > seen {
                (seen, since) = (output.len(), Instant::now());
            }
            let test = |line: &str| line.split(' ').nth(1).unwrap_or_default().to_owned();
            let failed = output.lines().find(|line| line.ends_with("... FAILED"));
            let verdict = match (failed, status) {
                (Some(line), _) => Verdict::Failed(test(line)),
                (None, Some(status)) if status.success() => Verdict::Survived,
                (None, None) if since.elapsed() < PATIENCE => continue,
                (None, _) => Verdict::Broke(test(output.lines().last().unwrap_or_default())),
            };
            child.kill()?;
            child.wait()?;
            return Ok(verdict);
        }
    }
}
