//! Runs a test binary as `cargo test` would, once for each seed, and sums up what it checked.

use std::fmt;
use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use syncpetri_suite::env;

#[derive(Default)]
pub struct Runs {
    seeds: usize,
    /// The seeds with which a test failed.
    failed: Vec<u64>,
    scenarios: usize,
    /// Of suites and of plain functions.
    executions: usize,
    time: Duration,
}

impl Runs {
    /// Prints the output of the tests that fail.
    pub fn of(command: impl Fn() -> Command, seeds: Range<u64>) -> Result<Self> {
        let mut runs = Self::default();
        let start = Instant::now();
        for seed in seeds {
            let mut command = command();
            command.env(env::SEED, seed.to_string());
            let output = command.arg("--show-output").output();
            let output = output.context("cannot start the test binary")?;
            let printed = String::from_utf8_lossy(&output.stdout);
            let before = runs.executions;
            printed.lines().for_each(|line| runs.count(line));
            runs.seeds += 1;
            if output.status.success() {
                ensure!(runs.executions > before, "no test ran:\n{printed}");
            } else {
                runs.failed.push(seed);
                let failures = printed.split_once("\nfailures:\n");
                let failures = failures.map_or(&*printed, |(_, failures)| failures);
                let notes = String::from_utf8_lossy(&output.stderr);
                eprintln!("with seed {seed} ({}):\n{notes}{failures}", output.status);
            }
        }
        runs.time = start.elapsed();
        Ok(runs)
    }

    pub fn are_clean(&self) -> bool {
        self.failed.is_empty()
    }

    /// A suite prints `12 scenarios, 345 executions (…)`, and a plain function the second half.
    fn count(&mut self, line: &str) {
        let is_count = line.starts_with(|first: char| first.is_ascii_digit());
        let Some((counts, _)) = line.split_once(" (").filter(|_| is_count) else {
            return;
        };
        for (count, noun) in counts.split(", ").filter_map(|it| it.split_once(' ')) {
            match (count.parse::<usize>(), noun.trim_end_matches('s')) {
                (Ok(count), "scenario") => self.scenarios += count,
                (Ok(count), "execution") => self.executions += count,
                _ => {}
            }
        }
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clean = self.seeds - self.failed.len();
        write!(f, "clean on {clean} of {} seed(s)", self.seeds)?;
        if !self.are_clean() {
            write!(f, ", fails on {:?}", self.failed)?;
        }
        write!(
            f,
            "; {} scenarios, {} executions, {:.0} s",
            self.scenarios,
            self.executions,
            self.time.as_secs_f64()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_what_suites_and_functions_print_and_not_a_witness() {
        let mut runs = Runs::default();
        runs.count("1 scenario, 40 executions (preempt, switching at atomic operations)");
        runs.count("2 executions (preempt): every schedule");
        runs.count("witness: 2 events, 9 executions (steps, switching between calls)");
        assert_eq!((runs.scenarios, runs.executions), (1, 42));
    }
}
