//! Engines run a scenario's tasks in many schedules.

pub(crate) mod loom;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "preempt/unsupported.rs"
)]
pub(crate) mod preempt;
mod steps;
mod threads;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use syncpetri_suite::EngineName;
use syncpetri_synthesis::Settings;
use syncpetri_worker::Machine;

use self::loom::Library;
use crate::record::log::Crash;
use crate::report::Granularity;
use crate::trial::{Tally, Trial};

/// A way to schedule the tasks of a scenario.
pub(crate) trait Engine: Sync {
    fn abilities(&self) -> Abilities;

    /// Where it switches tasks in this trial.
    fn granularity(&self, trial: &Trial) -> Granularity;

    /// Runs the trial's schedules, and has the tally judge each.
    ///
    /// Returns `Continue` if all schedules ran and passed. Returns an error for a crash that the
    /// engine can see only from outside an execution.
    fn explore(
        &self,
        trial: &Trial,
        tally: &Arc<Mutex<Tally>>,
        machine: Option<&mut Machine>,
    ) -> Explored;
}

pub(crate) type Explored = Result<ControlFlow<()>, Crash>;

/// What an engine can do, and can afford.
pub(crate) struct Abilities {
    /// Whether other tasks go on while one blocks its thread.
    pub(crate) can_block: bool,
    /// Whether it also injects panics outside a race. Engines that specialise in races leave those
    /// to the others.
    pub(crate) runs_sequences: bool,
    /// Whether it can choose which task takes a turn inside a waker's method.
    pub(crate) chooses_reentrant_calls: bool,
    /// Whether a scenario that passes has been shown to pass in all the schedules within a bound.
    pub(crate) is_systematic: bool,
    /// The default budget of a suite.
    pub(crate) scenarios: usize,
    /// The most executions of one variant of a scenario that exploration has drawn.
    pub(crate) drawn_limit: usize,
    /// The same limit for a named scenario.
    pub(crate) named_limit: usize,
    /// The scenarios that suit it, for a seed.
    pub(crate) synthesis: fn(u64) -> Settings,
}

/// An engine, as the driver names it to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EngineChoice {
    pub(crate) name: EngineName,
    pub(crate) library: Library,
}

impl EngineChoice {
    pub(crate) fn engine(self) -> &'static dyn Engine {
        match (self.name, self.library) {
            (EngineName::Steps, _) => &steps::Steps,
            (EngineName::Loom, Library::Plain) => &Library::Plain,
            (EngineName::Loom, Library::OnLoom) => &Library::OnLoom,
            (EngineName::Preempt, _) => &preempt::Preempt,
            (EngineName::Threads, _) => &threads::RealThreads,
        }
    }

    /// Whether it runs on the machine, in this build.
    pub(crate) fn needs_machine(self) -> bool {
        self.name == EngineName::Preempt
            || self.name == EngineName::Steps && syncpetri_sys::EXPORTED
    }

    pub(crate) fn abilities(self) -> Abilities {
        self.engine().abilities()
    }
}
