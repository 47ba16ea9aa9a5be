//! Explores the published tests of other crates with `cargo syncpetri test`, and counts how they fare.
//!
//! Each runs in a network namespace that has only loopback, so this needs `unshare` and `ip`.

pub mod native;
mod package;
mod tally;

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use syncpetri_harness::results::{Outcome, Record};

use self::package::Entry;
use self::tally::Tally;
use crate::{cargo, files, workspace};

/// These lie in the copy of a crate, once it has run.
const NATIVE_LOG: &str = "native.log";
const RESULTS: &str = "explored.json";

#[derive(clap::Args)]
pub struct Options {
    /// Only these crates of xtask/survey.toml.
    crates: Vec<String>,
    /// Only prints the results of each crate's latest run.
    #[arg(long)]
    no_run: bool,
    /// More flags for cargo, such as `--test=NAME`.
    #[arg(last = true)]
    flags: Vec<String>,
}

/// What the command saves.
#[derive(Deserialize)]
struct Saved {
    tests: Vec<Record>,
}

pub fn main(options: &Options) -> Result<()> {
    let entries = package::entries()?;
    let all: Vec<String> = entries.keys().cloned().collect();
    let names = if options.crates.is_empty() {
        &all
    } else {
        &options.crates
    };
    let command = (!options.no_run).then(build_command).transpose()?;
    let (mut tuned_on, mut held_back) = (Tally::default(), Tally::default());
    let mut missing = Vec::new();
    println!("{}", Tally::HEADER);
    for name in names {
        let entry = entries
            .get(name)
            .with_context(|| format!("`{name}` is not one of {}", all.join(", ")))?;
        let explore = |command: &PathBuf| explore(name, entry, command, &options.flags);
        let tests = command.as_ref().map_or(Ok(()), explore);
        match tests.and_then(|()| results(&entry.folder(name))) {
            Ok(tests) => {
                let tally = tally(entry, &tests);
                println!("{}", tally.row(&format!("{name} {}", entry.version)));
                if entry.held_back {
                    held_back.extend(tally);
                } else {
                    tuned_on.extend(tally);
                }
            }
            Err(error) => {
                eprintln!("{name}: {error:#}");
                missing.push(name.as_str());
            }
        }
    }
    println!("{}", tuned_on.row("all that were not held back"));
    println!("{}", held_back.row("all that were held back"));
    ensure!(missing.is_empty(), "no results of {}", missing.join(", "));
    Ok(())
}

fn build_command() -> Result<PathBuf> {
    let target = workspace::scratch().join("target");
    let mut build = cargo::command();
    build
        .args([
            "build",
            "--quiet",
            "--package=cargo-syncpetri",
            "--target-dir",
        ])
        .arg(&target);
    ensure!(
        build.current_dir(workspace::root()).status()?.success(),
        "the command does not build"
    );
    Ok(target.join("debug/cargo-syncpetri"))
}

/// Runs the crate's tests natively, and then under `command`.
fn explore(name: &str, entry: &Entry, command: &Path, more_flags: &[String]) -> Result<()> {
    entry.unpack(name)?;
    let folder = entry.folder(name);
    let target = workspace::scratch().join("survey/target");
    let run = |program: &OsStr, start: &[&str], log: &str| -> Result<()> {
        let log = File::create(folder.join(log))?;
        Command::new("unshare")
            .args(["--map-root-user", "--net", "sh", "-c"])
            .arg(r#"ip link set lo up && exec "$0" "$@""#)
            .arg(program)
            .args(start)
            .args(["--offline", "--no-fail-fast"])
            .args(more_flags.is_empty().then_some("--tests"))
            .args(&entry.flags)
            .args(more_flags)
            .arg("--")
            .args(entry.skip.iter().map(|test| format!("--skip={test}")))
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", &target)
            // Cargo excuses a published crate from lints that are newer than it, but not a copy.
            .env("RUSTFLAGS", "--cap-lints=allow")
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .context("cannot run `unshare`")?;
        Ok(())
    };
    let runner = toml::Value::from(vec![
        &*std::env::current_exe()?.to_string_lossy(),
        "time-tests",
    ]);
    let runner = format!("target.'cfg(unix)'.runner={runner}");
    let cargo = cargo::command();
    run(
        cargo.get_program(),
        &["test", "--config", &runner],
        NATIVE_LOG,
    )?;
    native_times(&folder)?;
    let saved = target.join("syncpetri/tests.json");
    files::remove(&saved)?;
    files::remove(&folder.join(RESULTS))?;
    run(command.as_os_str(), &["syncpetri", "test"], "explored.log")?;
    files::write(&folder.join(RESULTS), files::read(&saved)?)
}

fn native_times(folder: &Path) -> Result<native::Times> {
    let log = folder.join(NATIVE_LOG);
    let times = native::times(&String::from_utf8_lossy(&std::fs::read(&log)?));
    ensure!(!times.is_empty(), "no test passes; see {}", log.display());
    Ok(times)
}

/// Each test that passes under `cargo test`, with its CPU time there.
fn results(folder: &Path) -> Result<Vec<(Record, Duration)>> {
    let passing = native_times(folder)?;
    let saved: Saved = serde_json::from_str(&files::read(&folder.join(RESULTS))?)?;
    let with_time = |record: Record| {
        let time = *passing.get(&(record.target.clone(), record.test.clone()))?;
        Some((record, time))
    };
    Ok(saved.tests.into_iter().filter_map(with_time).collect())
}

/// Also names each test that was not explored, and each failure that has no grade yet.
fn tally(entry: &Entry, tests: &[(Record, Duration)]) -> Tally {
    let mut tally = Tally::default();
    for (record, native) in tests {
        let Record { test, place, .. } = record;
        let grade = entry.failures.get(test).copied();
        tally.add(record, *native, grade);
        match &record.outcome {
            Outcome::Failed { report } if grade.is_none() => {
                let headline = report.lines().next().unwrap_or_default();
                eprintln!("  failed: {test} ({place}): {headline}");
            }
            Outcome::NotExplored { reason, .. } => {
                eprintln!("  not explored: {test} ({place}): {reason}")
            }
            Outcome::Passed { .. } | Outcome::Failed { .. } => {}
        }
    }
    tally
}
