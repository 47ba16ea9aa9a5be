//! The programs of `xtask/peers`, on SyncPetri, loom and shuttle.
//!
//! Each figure is the CPU time of a whole test process with its children. So ours include starting
//! the twin. A bug has two of ours: until it is found, and until it is shortened and reported with its lines.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use syncpetri_suite::env;
use wait4::Wait4;

use super::Figures;
use super::usage::Usage;
use crate::cargo::{self, Attempt};
use crate::spread::{Spread, mean};
use crate::workspace;

/// A search for a bug is given up after so many seconds, and then counts as that long.
const BUG_SECONDS: u32 = 10;
/// The same for a bound.
const BOUND_SECONDS: u32 = 60;
/// A random search's time is the median over so many seeds.
const SEEDS: u32 = 5;
/// A peer's shorter time is mostly the start of a process.
const NOTICEABLE_MS: f64 = 10.0;

/// How one test has ended.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Passed,
    Failed,
    GivenUp,
}

pub fn measure() -> Result<Figures> {
    let (ours, loom, shuttle) = (build("")?, build("on-loom")?, build("on-shuttle")?);
    let names = |binary: &Path, kind: &str| -> Result<Vec<String>> {
        let tests = cargo::list_tests(&mut Command::new(binary))?;
        Ok(tests
            .iter()
            .filter_map(|test| Some(test.strip_suffix(kind)?.to_owned()))
            .collect())
    };
    let bounded = names(&loom, "::bound")?;
    // This builds the twin.
    Usage::of(Command::new(&ours).args(["--exact", "ticket_lock::bound"]))?;
    let mut figures = Figures::new();
    let mut ratios = Vec::new();
    for name in &bounded {
        let test = format!("{name}::bound");
        let (own, end) = time(&ours, &test, BOUND_SECONDS, &[])?;
        ensure!(end == End::Passed, "we do not cover {test}");
        let (theirs, end) = time(&loom, &test, BOUND_SECONDS, &[])?;
        ensure!(end != End::Failed, "loom fails {test}");
        figures.insert(format!("bound_{name}_ms"), own);
        figures.insert(format!("bound_{name}_loom_ms"), theirs);
        ratios.push(own / theirs);
    }
    figures.insert("bound_over_loom".to_owned(), geometric_mean(&ratios));
    figures.insert(
        "bound_over_loom_worst".to_owned(),
        ratios.drain(..).fold(0.0, f64::max),
    );
    let mut missed = 0;
    let mut report_ratios = Vec::new();
    for name in names(&shuttle, "::bug")? {
        let test = format!("{name}::bug");
        let own = time_to_bug(&ours, &format!("{name}::find"), SEEDS, env::SEED, "")?;
        let reported = time_to_bug(&ours, &test, SEEDS, env::SEED, "")?;
        let mut peers = vec![
            (
                "random",
                time_to_bug(&shuttle, &test, SEEDS, "PEER_SEED", "random")?,
            ),
            (
                "pct",
                time_to_bug(&shuttle, &test, SEEDS, "PEER_SEED", "pct")?,
            ),
        ];
        if bounded.contains(&name) {
            peers.push(("loom", time_to_bug(&loom, &test, 1, "PEER_SEED", "")?));
        }
        let best = peers.iter().map(|(_, time)| *time).fold(f64::MAX, f64::min);
        figures.insert(format!("bug_{name}_ms"), own);
        figures.insert(format!("bug_{name}_reported_ms"), reported);
        figures.extend(
            peers
                .iter()
                .map(|(peer, time)| (format!("bug_{name}_{peer}_ms"), *time)),
        );
        missed += u32::from(own.max(reported) >= f64::from(BUG_SECONDS) * 1e3);
        if best > NOTICEABLE_MS {
            ratios.push(own / best);
            report_ratios.push(reported / best);
        }
    }
    figures.insert("bugs_missed".to_owned(), missed.into());
    figures.insert("bugs_that_take_peers_long".to_owned(), ratios.len() as f64);
    figures.insert("bug_over_best_peer".to_owned(), geometric_mean(&ratios));
    figures.insert(
        "report_over_best_peer".to_owned(),
        geometric_mean(&report_ratios),
    );
    Ok(figures)
}

pub fn samplers() -> Result<Figures> {
    let usage = Usage::of(Command::new(build("")?).args([
        "--exact",
        "samplers::executions",
        "--nocapture",
    ]))?;
    let figure = |line: &str| {
        let (key, count) = line.strip_prefix("sampled: ")?.rsplit_once(' ')?;
        Some((
            format!("executions_{}", key.replace(' ', "_").to_lowercase()),
            count.parse().ok()?,
        ))
    };
    let mut figures: Figures = usage.output.lines().filter_map(figure).collect();
    for sampler in ["pos", "pct", "surw"] {
        let own = figures.iter().filter(|(key, _)| key.ends_with(sampler));
        let counts: Vec<f64> = own.map(|(_, count)| *count).collect();
        figures.insert(
            format!("executions_of_{sampler}_mean"),
            geometric_mean(&counts),
        );
    }
    Ok(figures)
}

fn build(feature: &str) -> Result<PathBuf> {
    let target = [
        "--package=peers",
        "--release",
        "--bench=programs",
        "--features",
        feature,
    ];
    Attempt::of(&mut cargo::build_test(workspace::root(), &target))?.into_binary()
}

fn geometric_mean(values: &[f64]) -> f64 {
    mean(values.iter().map(|value| value.ln())).exp()
}

/// The median over the seeds, in milliseconds. A miss counts as the longest time.
fn time_to_bug(
    binary: &Path,
    test: &str,
    seeds: u32,
    variable: &str,
    scheduler: &str,
) -> Result<f64> {
    let longest = f64::from(BUG_SECONDS) * 1e3;
    let mut times = Vec::new();
    for seed in 0..seeds {
        // The median is a miss by now.
        let is_lost = times.iter().filter(|time| **time >= longest).count() as u32 > seeds / 2;
        let variables = [
            (variable, &*seed.to_string()),
            ("PEER_SCHEDULER", scheduler),
        ];
        let run = (!is_lost)
            .then(|| time(binary, test, BUG_SECONDS, &variables))
            .transpose()?;
        times.push(
            run.filter(|(_, end)| *end == End::Failed)
                .map_or(longest, |(time, _)| time),
        );
    }
    Ok(Spread::of(times).median)
}

/// In milliseconds.
fn time(binary: &Path, test: &str, seconds: u32, variables: &[(&str, &str)]) -> Result<(f64, End)> {
    /// The exit code of `timeout`.
    const TIMED_OUT: i32 = 124;
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new("timeout");
    command
        .arg(seconds.to_string())
        .arg(binary)
        .args(["--exact", test]);
    command
        .envs(variables.iter().copied())
        .env("RUST_BACKTRACE", "0");
    let mut child = command
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()
        .context("cannot run `timeout`")?;
    let ended = child.wait4()?;
    let mut output = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut output))?;
    let end = match ended.status.code() {
        Some(0) if !String::from_utf8_lossy(&output).contains("cut short") => End::Passed,
        Some(0 | TIMED_OUT) => End::GivenUp,
        _ => End::Failed,
    };
    Ok((
        (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3,
        end,
    ))
}
