//! Estimates how long a run takes from what it does, without a clock. That makes a part stop at the
//! same point on every computer.
//!
//! The figures are those of tokio's channels in a debug build, on a server of 2026.

use std::time::Duration;

use crate::report::{Hang, Report};

/// The time to run and judge one event of one execution.
const EVENT: Duration = Duration::from_micros(4);
/// Repairing a scenario and describing its failure take as long as this many executions.
const OVERHEAD: usize = 8;
/// The time to start a worker.
pub(crate) const WORKER_START: Duration = Duration::from_millis(5);
/// The time to detect a spin, or to reach the memory limit that holds while shrinking.
const DETECTION: Duration = Duration::from_millis(150);
/// The time spent waiting for a timeout is multiplied by this. A fast computer shortens a clean run
/// but not such a wait, so a failing suite may afford only few of them.
const WAIT_WEIGHT: u32 = 3;
/// A longer wait counts as this, so that the one full wait for a witness does not end a test.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

impl Report {
    /// The estimated time to get this report, and to replace the worker if it has ended.
    pub(crate) fn cost(&self) -> Duration {
        let events = (self.executions + OVERHEAD) * self.events;
        let running = EVENT.saturating_mul(events.try_into().unwrap_or(u32::MAX));
        let waiting = match self.hang {
            None => Duration::ZERO,
            Some(Hang::Detected) => DETECTION,
            Some(Hang::TimedOut(limit)) => limit.saturating_mul(WAIT_WEIGHT).min(LONGEST_WAIT),
        };
        running + waiting + WORKER_START * u32::from(self.abandoned)
    }
}
