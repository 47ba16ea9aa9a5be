//! Runs a program, and says what it cost.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

pub struct Usage {
    pub output: String,
    pub cpu_seconds: f64,
    /// The peak of its largest process.
    pub megabytes: f64,
}

impl Usage {
    /// It is an error if the program fails.
    pub fn of(command: &mut Command) -> Result<Self> {
        let log = tempfile::NamedTempFile::new()?;
        let file = log.reopen()?;
        command.stdout(file.try_clone()?).stderr(file);
        let ended = command.spawn().and_then(|mut child| child.wait4());
        let ended = ended.with_context(|| format!("cannot run {command:?}"))?;
        let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        ensure!(ended.status.success(), "{command:?} failed\n{output}");
        Ok(Self {
            output,
            cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            megabytes: ended.rusage.maxrss as f64 / 1e6,
        })
    }

    /// Its CPU time and memory, under keys that begin with `name`.
    pub fn figures(&self, name: &str) -> [(String, f64); 2] {
        [
            (format!("{name}_cpu_s"), self.cpu_seconds),
            (format!("{name}_mb"), self.megabytes),
        ]
    }
}
