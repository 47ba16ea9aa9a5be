//! Sums up how the tests of one crate, or of all, have fared.

use std::fmt;
use std::time::Duration;

use syncpetri_harness::results::{Outcome, Record};

use crate::spread::{Spread, mean};

/// A test that takes less than this natively is mostly the start of its process.
const LONG: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Tally {
    tests: usize,
    explored: usize,
    failed: usize,
    /// For each that has passed, the CPU time of one execution over that of a native run.
    slowdowns: Vec<f64>,
    /// The same for those that are long.
    long_slowdowns: Vec<f64>,
    /// The CPU seconds of the search of each that has passed and has threads.
    threaded: Vec<f64>,
}

impl Tally {
    /// Adds a test that takes this long under `cargo test`.
    pub fn add(&mut self, record: &Record, native: Duration) {
        self.tests += 1;
        self.explored += usize::from(!matches!(record.outcome, Outcome::NotExplored { .. }));
        self.failed += usize::from(matches!(record.outcome, Outcome::Failed { .. }));
        if let Outcome::Passed {
            has_threads,
            cpu_time,
            ..
        } = record.outcome
        {
            let slowdown = cpu_time.div_duration_f64(native) / record.executions.max(1) as f64;
            self.slowdowns.push(slowdown);
            self.long_slowdowns
                .extend((native >= LONG).then_some(slowdown));
            self.threaded
                .extend(has_threads.then_some(cpu_time.as_secs_f64()));
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            tests,
            explored,
            failed,
            ..
        } = self;
        write!(
            f,
            "{tests} pass under cargo test, {explored} explored, {failed} failed"
        )?;
        for (which, slowdowns) in [("", &self.slowdowns), (" long", &self.long_slowdowns)] {
            if !slowdowns.is_empty() {
                let (count, median) = (slowdowns.len(), Spread::of(slowdowns.clone()).median);
                write!(f, "; {median:.2} times native in {count}{which} tests")?;
            }
        }
        if !self.threaded.is_empty() {
            let (count, seconds) = (self.threaded.len(), mean(self.threaded.iter().copied()));
            write!(f, "; {seconds:.2} CPU-s for each of {count} with threads")?;
        }
        Ok(())
    }
}
