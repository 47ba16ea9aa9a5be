//! How long a run takes, going only by what it does. So a part stops at the same point on every machine.
//!
//! The figures are those of tokio's channels in a debug build, on a server of 2026.

use std::time::Duration;

use crate::report::{Hang, Report};

/// To run and judge one event of one execution.
const EVENT: Duration = Duration::from_micros(4);
/// To repair a scenario, and to describe its failure, takes as long as so many executions.
const OVERHEAD: usize = 8;
/// To start a worker.
pub(crate) const WORKER: Duration = Duration::from_millis(5);
/// To be sure of a spin, or to reach the limit on memory that holds while shrinking.
const DETECTION: Duration = Duration::from_millis(150);
/// A longer timeout counts as this, so that the one full wait for a witness does not end a test.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

impl Report {
    /// What it took to get this report, and to replace the worker if that has ended.
    pub(crate) fn cost(&self) -> Duration {
        let events = (self.executions + OVERHEAD) * self.events;
        let running = EVENT.saturating_mul(events.try_into().unwrap_or(u32::MAX));
        let waiting = match self.hang {
            None => Duration::ZERO,
            Some(Hang::Detected) => DETECTION,
            Some(Hang::TimedOut(limit)) => limit.min(LONGEST_WAIT),
        };
        running + waiting + WORKER * u32::from(self.abandoned)
    }
}
