//! What a search runs.

use super::explorer::Progress;
use crate::choice::Chooser;
use crate::config::Config;
use crate::ending::Ending;
use crate::outcome::Outcome;
use crate::runner::Machine;

/// Code to run in many schedules, with the judge of its executions.
pub trait Program {
    /// What is wrong with an execution.
    type Failure;

    /// Calls [`Machine::run`] once, with this chooser and configuration.
    fn run(
        &mut self,
        machine: &mut Machine,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome;

    /// Judges the execution that has just run.
    fn judge(&mut self, outcome: &Outcome) -> Option<Self::Failure>;

    /// What the execution counts for against [`Explorer::work`](super::Explorer::work). By default,
    /// the nanoseconds of [`Outcome::work`].
    fn work(&self, outcome: &Outcome) -> u64 {
        outcome.work().as_nanos() as u64
    }

    /// Is told after each execution that has passed.
    fn note_progress(&mut self, _: Progress) {}
}

/// A closure that must return in every schedule, with no thread ended by a panic.
pub struct Closure<F>(pub F);

impl<F: Fn() + Sync> Program for Closure<F> {
    type Failure = String;

    fn run(
        &mut self,
        machine: &mut Machine,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome {
        machine.run(&self.0, chooser, config)
    }

    fn judge(&mut self, outcome: &Outcome) -> Option<String> {
        match (&outcome.ending, outcome.unjoined_panics.first()) {
            (Ending::Finished, None) => None,
            (Ending::Finished, Some(panic)) => Some(format!("a panic: {}", panic.message)),
            (ending, _) => Some(ending.to_string()),
        }
    }
}
