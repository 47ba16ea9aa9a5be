//! Runs one schedule, and again whenever once is not enough.

use std::fmt;

use super::explorer::Progress;
use super::program::Program;
use super::random::Random;
use super::schedule::Schedule;
use super::shorten::Script;
use super::stall::Stall;
use crate::choice::Chooser;
use crate::config::Config;
use crate::fault::Fault;
use crate::outcome::Outcome;
use crate::runner::Machine;

/// All that it takes to run one execution again.
#[derive(Clone, Default)]
pub struct Replay {
    pub(super) strategy: Strategy,
    pub(super) config: Config,
}

/// What makes the decisions.
#[derive(Clone, Default)]
pub(super) enum Strategy {
    #[default]
    Defaults,
    Follow(Schedule),
    Random(Box<Random>),
    Stall(Stall),
    Script(Script),
}

/// An execution that its program rejects.
pub struct Failing<F> {
    /// What the program has said of it.
    pub failure: F,
    /// What the machine has seen.
    pub outcome: Outcome,
    /// How to run it again.
    pub replay: Replay,
    /// How far the search had got when it was found.
    pub progress: Progress,
}

pub(super) type Judged<P> = Result<Outcome, Box<Failing<<P as Program>::Failure>>>;

impl Replay {
    /// The execution in which each decision takes its default.
    pub fn of_defaults(config: Config) -> Self {
        Self {
            strategy: Strategy::Defaults,
            config,
        }
    }

    /// The execution that has had this outcome, which ran with this configuration.
    pub fn of_outcome(outcome: &Outcome, config: Config) -> Self {
        Self {
            strategy: Strategy::Follow(Schedule::of(&outcome.trace)),
            config,
        }
    }

    /// Runs it, and has the program judge it.
    ///
    /// A thread's accesses to its own stack are checked only where another thread is known to
    /// reach. So an execution that shows more of a stack to be shared runs again.
    pub fn run<P: Program>(&mut self, machine: &mut Machine, program: &mut P) -> Judged<P> {
        loop {
            let mut outcome = self.run_once(machine, program)?;
            if outcome.shared_stacks == self.config.shared_stacks {
                return Ok(outcome);
            }
            self.config.shared_stacks = std::mem::take(&mut outcome.shared_stacks);
        }
    }

    fn run_once<P: Program>(&self, machine: &mut Machine, program: &mut P) -> Judged<P> {
        let chooser: Option<Box<dyn Chooser>> = match &self.strategy {
            Strategy::Defaults => None,
            Strategy::Follow(schedule) => Some(Box::new(schedule.clone())),
            Strategy::Random(random) => Some(random.clone()),
            Strategy::Stall(stall) => Some(Box::new(stall.clone())),
            Strategy::Script(script) => Some(Box::new(script.clone())),
        };
        let outcome = program.run(machine, chooser, &self.config);
        match program.judge(&outcome) {
            None => Ok(outcome),
            Some(failure) => Err(Box::new(Failing {
                failure,
                outcome,
                replay: self.clone(),
                progress: Progress::default(),
            })),
        }
    }
}

impl<F> Failing<F> {
    /// Runs it again with backtraces, so that its outcome has the place in the source of each switch
    /// and of each access of a fault. They are far too slow to take in a search.
    ///
    /// None if it does not fail in the same way, which shows that the program is not deterministic.
    pub fn explain<P: Program<Failure = F>>(
        &self,
        machine: &mut Machine,
        program: &mut P,
    ) -> Option<Box<Self>> {
        let mut replay = self.replay.clone();
        replay.config.traced = Some(self.outcome.evidence.actions_to_trace(self.outcome.fault()));
        let mut again = self.fail_again(&replay, machine, program)?;
        again.progress = self.progress;
        Some(again)
    }

    /// The same without backtraces.
    pub fn repeat<P: Program<Failure = F>>(
        &self,
        machine: &mut Machine,
        program: &mut P,
    ) -> Option<Box<Self>> {
        self.fail_again(&self.replay, machine, program)
    }

    fn fail_again<P: Program<Failure = F>>(
        &self,
        replay: &Replay,
        machine: &mut Machine,
        program: &mut P,
    ) -> Option<Box<Self>> {
        let again = replay.run_once(machine, program).err()?;
        let kind = |outcome: &Outcome| outcome.fault().map(Fault::kind);
        (kind(&again.outcome) == kind(&self.outcome)).then_some(again)
    }
}

impl<F: fmt::Debug> fmt::Debug for Failing<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failure.fmt(f)
    }
}
