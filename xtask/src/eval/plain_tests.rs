//! A binary of ordinary tests, as a baseline.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::target::Switch;
use crate::workspace;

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
}

impl Verdict {
    pub fn kills(&self) -> bool {
        *self != Self::Survived
    }
}

impl PlainTests {
    pub fn new(binary: PathBuf) -> Self {
        Self { binary }
    }

    /// Runs the tests in turn, until one fails or hangs.
    pub fn judge(&self, fault: Option<&Switch>) -> Result<Verdict> {
        let log = tempfile::NamedTempFile::new()?;
        let mut child = workspace::confined(&self.binary)
            .arg("--test-threads=1")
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
