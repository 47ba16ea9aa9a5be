//! Runs each test of a binary in a process of its own, to learn its CPU time. It serves as cargo's runner.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use syncpetri_harness::results::target_of;
use wait4::Wait4;

use crate::{cargo, parallel};

const PASSED: &str = "passed natively: ";

#[derive(clap::Args)]
pub struct Options {
    binary: PathBuf,
    /// libtest's arguments that choose tests.
    #[arg(allow_hyphen_values = true)]
    filters: Vec<String>,
}

/// The CPU time of each test that has passed, by its target and name.
pub type Times = BTreeMap<(String, String), Duration>;

pub fn main(options: &Options) -> Result<()> {
    let tests = cargo::list_tests(Command::new(&options.binary).args(&options.filters))?;
    let target = target_of(&options.binary);
    parallel::map(tests, |test| {
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new(&options.binary);
        command.args(["--exact", &test]).stdin(Stdio::null());
        let usage = command.stdout(log.try_clone()?).spawn()?.wait4()?.rusage;
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output))?;
        if String::from_utf8_lossy(&output).contains("test result: ok. 1 passed") {
            let nanoseconds = (usage.utime + usage.stime).as_nanos();
            println!("{PASSED}{nanoseconds} {target} {test}");
        }
        Ok(())
    })?;
    Ok(())
}

/// Reads what [`main`] has printed.
pub fn times(log: &str) -> Times {
    let entry = |line: &str| {
        let (nanoseconds, rest) = line.strip_prefix(PASSED)?.split_once(' ')?;
        let (target, test) = rest.split_once(' ')?;
        let time = Duration::from_nanos(nanoseconds.parse().ok()?);
        Some(((target.to_owned(), test.to_owned()), time))
    };
    log.lines().filter_map(entry).collect()
}
