//! How much a part may spend on following up failures, once it has one that is not accepted.
//!
//! A badly broken library fails in many ways, and each takes a shrinking. With this limit, a failing
//! suite takes at most about three times as long as a clean one.

use std::time::Duration;

/// One scenario of the budget takes about this long.
const SCENARIO: Duration = Duration::from_millis(1);
/// The allowance, in percent of the time that the part's budget takes.
const PERCENT: u32 = 175;
/// However small the budget, there is time to shrink a hang.
const FLOOR: Duration = Duration::from_secs(6);
/// Once there is a finding to report, one more shrinking gets at most one part in so many.
const SHARES: u32 = 3;

pub(super) struct Allowance {
    total: Duration,
    spent: Duration,
}

impl Allowance {
    /// For a part whose budget on each engine is so many scenarios, or else a time.
    pub(super) fn new(budgets: impl Iterator<Item = (usize, Option<Duration>)>) -> Self {
        let time = |(scenarios, time): (usize, Option<Duration>)| {
            time.unwrap_or(SCENARIO * scenarios.try_into().unwrap_or(u32::MAX))
        };
        let budget: Duration = budgets.map(time).sum();
        Self {
            total: FLOOR.max(budget.saturating_mul(PERCENT) / 100),
            spent: Duration::ZERO,
        }
    }

    pub(super) fn spend(&mut self, cost: Duration) {
        self.spent += cost;
    }

    /// What the first shrinking may take.
    pub(super) fn whole(&self) -> Duration {
        self.total
    }

    /// What a later one may.
    pub(super) fn share(&self) -> Duration {
        self.total / SHARES
    }

    /// Whether what is left should be kept for symptoms that have no finding yet.
    pub(super) fn is_low(&self) -> bool {
        self.spent > self.total / 2
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent > self.total
    }
}
