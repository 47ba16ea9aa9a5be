//! tokio's own `tests/sync_*`, as one binary.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;
use wait_timeout::ChildExt;

use super::Verdict;
use super::switch::CHOSEN;
use crate::cargo::{self, Attempt};
use crate::{files, workspace};

/// A test that has not ended after this long hangs.
const PATIENCE: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(50);

pub struct Baseline {
    binary: PathBuf,
    log: PathBuf,
}

impl Baseline {
    /// Makes a crate in `folder` for the tests of `tokio`, and builds it.
    pub fn build(tokio: &Path, folder: &Path) -> Result<Result<Self, Attempt>> {
        let mut modules = String::from("#![allow(warnings)]\n");
        for file in files::read_tree(&tokio.join("tests"))?.keys() {
            let name = file.to_str().and_then(|name| name.strip_suffix(".rs"));
            if let Some(name) = name.filter(|name| name.starts_with("sync_")) {
                let path = tokio.join("tests").join(file);
                modules += &format!("#[path = {path:?}]\nmod {name};\n");
            }
        }
        files::write(&folder.join("tests/sync.rs"), modules)?;
        let path = tokio.display().to_string();
        let manifest = toml::toml! {
            [workspace]
            [package]
            name = "baseline"
            edition = "2021"
            [features]
            default = ["full", "sync", "rt", "rt-multi-thread", "time", "test-util"]
            full = []
            sync = []
            rt = []
            rt-multi-thread = []
            time = []
            test-util = []
            [dev-dependencies]
            futures = "0.3"
            rand = "0.10"
            tokio = { version = "1", features = ["full", "test-util"] }
            tokio-stream = "0.1"
            tokio-test = "0.4"
            [patch.crates-io]
            tokio = { path = path }
            [profile.dev]
            debug = false
        };
        files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
        let attempt = Attempt::of(&mut cargo::build_test(folder, &["--test", "sync"]))?;
        let log = folder.join("output.txt");
        Ok(attempt
            .binary
            .clone()
            .map(|binary| Self { binary, log })
            .ok_or(attempt))
    }

    /// Runs the tests in turn until one fails or hangs. Number 0 is tokio as it is.
    pub fn judge(&self, mutant: usize) -> Result<Verdict> {
        let mut child = workspace::confined(&self.binary)
            .arg("--test-threads=1")
            .envs([(CHOSEN, mutant.to_string()), ("RUST_BACKTRACE", "0".into())])
            .stdin(Stdio::null())
            .stdout(File::create(&self.log)?)
            .stderr(Stdio::null())
            .spawn()?;
        let (mut seen, mut since) = (0, Instant::now());
        loop {
            let status = child.wait_timeout(TICK)?;
            let output = String::from_utf8_lossy(&std::fs::read(&self.log)?).into_owned();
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
