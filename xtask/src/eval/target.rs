//! A fault that a variable switches on, and the search for it.

use std::time::Duration;

use anyhow::Result;
use syncpetri_suite::{EXPLORATION_PARTS, env};

use crate::hunt::{Built, Outcome, Run};

const PATIENCE: Duration = Duration::from_secs(180);

/// A variable, and its value.
pub type Switch = (&'static str, String);

#[derive(Clone)]
pub struct Target<'a> {
    pub built: &'a Built,
    pub switch: Switch,
}

impl Target<'_> {
    /// Runs one exploration test up to its first finding. Without `scenarios`, it has the default budget.
    pub fn explore(&self, test: usize, seed: u64, scenarios: Option<usize>) -> Result<Outcome> {
        let budget = scenarios.map(|scenarios| (scenarios * EXPLORATION_PARTS).to_string());
        let run = Run {
            seed: Some(seed),
            patience: PATIENCE,
            env: vec![
                self.switch.clone(),
                (env::FAIL_FAST, "1".to_owned()),
                (env::BUDGET, budget.unwrap_or_default()),
            ],
        };
        run.test(self.built, self.built.exploration_tests()[test])
    }
}

/// Explores each target in turn, as `cargo test` would, until a test objects. Gives what all those tests saw.
pub fn first_objection(targets: &[Target<'_>], seed: u64) -> Result<Outcome> {
    let mut so_far = Outcome::default();
    let count = |target: &Target<'_>| target.built.exploration_tests().len();
    for test in 0..targets.iter().map(count).max().unwrap_or(0) {
        for target in targets.iter().filter(|it| test < count(it)) {
            so_far.absorb(target.explore(test, seed, None)?);
            if !so_far.is_clean() {
                return Ok(so_far);
            }
        }
    }
    Ok(so_far)
}
