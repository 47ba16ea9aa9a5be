//! Sums up how the tests of one crate, or of several, have fared.

use std::time::Duration;

use syncpetri_harness::results::{Outcome, Record};

use super::package::Grade;
use crate::spread::{Spread, mean};

/// A test that takes less than this natively is mostly the start of its process.
const LONG: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Tally {
    not_explored: usize,
    /// The grade of each test that has failed, if it has one.
    failures: Vec<Option<Grade>>,
    passes: Vec<Pass>,
}

/// The cost of a test that has passed.
struct Pass {
    /// The CPU time of one execution over that of a native run.
    slowdown: f64,
    is_long: bool,
    has_threads: bool,
    /// Of the whole search.
    cpu_time: Duration,
}

impl Tally {
    pub const HEADER: &str = "\
| crates | tests | explored | bugs | arguable | flaky | false alarms | not graded | slowdown | of long tests | CPU-s for a threaded test | CPU-s |
|---|---|---|---|---|---|---|---|---|---|---|---|";

    /// Adds a test that takes this long under `cargo test`.
    pub fn add(&mut self, record: &Record, native: Duration, grade: Option<Grade>) {
        match record.outcome {
            Outcome::Passed {
                has_threads,
                cpu_time,
                ..
            } => self.passes.push(Pass {
                slowdown: cpu_time.div_duration_f64(native) / record.executions.max(1) as f64,
                is_long: native >= LONG,
                has_threads,
                cpu_time,
            }),
            Outcome::Failed { .. } => self.failures.push(grade),
            Outcome::NotExplored { .. } => self.not_explored += 1,
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.not_explored += other.not_explored;
        self.failures.extend(other.failures);
        self.passes.extend(other.passes);
    }

    /// A row of the table that starts with [`Self::HEADER`].
    pub fn row(&self, name: &str) -> String {
        let explored = self.passes.len() + self.failures.len();
        let grades = [Grade::Bug, Grade::Arguable, Grade::Flaky, Grade::FalseAlarm];
        let failures = grades.map(Some).into_iter().chain([None]);
        let failures =
            failures.map(|grade| self.failures.iter().filter(|of| **of == grade).count());
        let counts = [explored + self.not_explored, explored].into_iter();
        let counts = counts.chain(failures).map(|count| count.to_string());

        let median = |values: Vec<f64>| Spread::of(values).median;
        let long = self.passes.iter().filter(|pass| pass.is_long);
        let threaded = self.passes.iter().filter(|pass| pass.has_threads);
        let total: Duration = self.passes.iter().map(|pass| pass.cpu_time).sum();
        let costs = [
            cell(self.passes.iter().map(|pass| pass.slowdown), median),
            cell(long.map(|pass| pass.slowdown), median),
            cell(threaded.map(|pass| pass.cpu_time.as_secs_f64()), |values| {
                mean(values.into_iter())
            }),
            total.as_secs().to_string(),
        ];
        let cells: Vec<String> = counts.chain(costs).collect();
        format!("| {name} | {} |", cells.join(" | "))
    }
}

/// It is empty if there are no values.
fn cell(values: impl Iterator<Item = f64>, statistic: impl Fn(Vec<f64>) -> f64) -> String {
    let values: Vec<f64> = values.collect();
    if values.is_empty() {
        return String::new();
    }
    format!("{:.2}", statistic(values))
}
