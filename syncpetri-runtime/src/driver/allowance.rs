//! How much time a part may spend on shrinking and confirming failures, once it has one that is not
//! accepted.
//!
//! A badly broken library fails in many ways, and each failure has to be shrunk. This limit keeps
//! the time of a failing suite in proportion to its budget.

use std::time::Duration;

/// One scenario of the budget takes about this long.
const TIME_PER_SCENARIO: Duration = Duration::from_millis(1);
/// The allowance, in percent of the time that the part's budget takes.
const PERCENT_OF_BUDGET: u32 = 175;
/// However small the budget, there is time to shrink a hang.
const MINIMUM: Duration = Duration::from_secs(6);
/// Once there is a finding to report, each further shrinking gets at most the allowance divided by
/// this.
const SHARES: u32 = 3;

pub(super) struct Allowance {
    total: Duration,
    spent: Duration,
}

impl Allowance {
    /// `budgets` has the part's budget on each engine: a number of scenarios, or else a time.
    pub(super) fn new(budgets: impl Iterator<Item = (usize, Option<Duration>)>) -> Self {
        let time = |(scenarios, time): (usize, Option<Duration>)| {
            time.unwrap_or(TIME_PER_SCENARIO * scenarios.try_into().unwrap_or(u32::MAX))
        };
        let budget: Duration = budgets.map(time).sum();
        Self {
            total: MINIMUM.max(budget.saturating_mul(PERCENT_OF_BUDGET) / 100),
            spent: Duration::ZERO,
        }
    }

    pub(super) fn spend(&mut self, cost: Duration) {
        self.spent += cost;
    }

    /// How long the first shrinking may take.
    pub(super) fn whole(&self) -> Duration {
        self.total
    }

    /// How long a later shrinking may take.
    pub(super) fn share(&self) -> Duration {
        self.total / SHARES
    }

    /// Whether over half is spent. The rest is then kept for symptoms that have no finding yet.
    pub(super) fn is_low(&self) -> bool {
        self.spent > self.total / 2
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent > self.total
    }
}
