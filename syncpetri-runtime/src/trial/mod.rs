//! One scenario, ready for an engine, and the tally of its executions.

mod no_model;
mod tally;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::{Scenario, Task};
use syncpetri_model::{Model, OpId};
use syncpetri_synthesis::conflict::Conflicts;
use syncpetri_synthesis::shaping::{Variant, shape};

pub(crate) use self::no_model::{NoModel, Role};
pub(crate) use self::tally::Tally;
use crate::interpret::{self, Adapter, Schedule};
use crate::oracle::Families;
use crate::record::async_runtime::StartRuntime;
use crate::record::injection::Injection;
use crate::record::log::Crash;
use crate::record::promises::PromiseChecks;
use crate::record::run::Run;
use crate::record::session::{Plan, Session};
use crate::record::{Scheduler, lock};

/// For limits and budgets, this many atomic operations count as at least one execution. A race in a
/// channel has about half as many, and a cache with threads of its own ten times as many.
pub(crate) const OPERATIONS_PER_EXECUTION: u64 = 100;

/// How many more runs of a scenario a garbage collector gets to drop a message. crossbeam-epoch
/// needs 64 objects to fill a bag, and 128 pins for each of three epochs.
pub(crate) const COLLECTION_ROUNDS: usize = 640;

/// The body of a cached scenario.
pub type CachedBody = fn(&Run) -> Option<()>;

/// The code that makes a scenario's calls.
#[derive(Clone)]
pub(crate) enum Body {
    /// A cached scenario's code, and the number of variables that it must pass to `finish`.
    Cached(CachedBody, usize),
    Interpreted(Arc<Adapter>),
}

/// How many preemptions the `preempt` engine tries in every combination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Depth {
    /// Two preemptions.
    Full,
    /// Two preemptions if the race has two or three tasks of one event each, and otherwise one.
    /// Running more races finds more bugs than searching each more deeply.
    BySize,
}

/// One scenario, ready to run.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) model: Arc<Model>,
    pub(crate) conflicts: Arc<Conflicts>,
    pub(crate) families: Arc<Families>,
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) body: Body,
    pub(crate) depth: Depth,
    /// The most executions of one variant.
    pub(crate) limit: usize,
    pub(crate) checks: PromiseChecks,
    pub(crate) runtime: Option<StartRuntime>,
    /// Whether a failure will be printed. Only then are its schedule shortened and its source lines
    /// looked up.
    pub(crate) is_for_report: bool,
    /// Whether to run a soak if the library's statics keep something. That takes many more rounds
    /// of the scenario.
    pub(crate) soaks: bool,
    /// The operations that have not succeeded yet. Each call of one that could have succeeded is
    /// counted.
    pub(crate) unsuccessful: Vec<OpId>,
    /// Present if the net was inferred.
    pub(crate) no_model: Option<NoModel>,
}

impl Body {
    /// Runs the scenario off the machine, and ends its session.
    pub(crate) fn execute(&self, session: &Arc<Session>, schedule: Option<&mut Schedule>) {
        self.run(session, schedule);
        if session.scheduler.has_library_threads() {
            session.scheduler.settle();
        }
        session.close(false);
    }

    /// Makes the scenario's calls, and drops all that they have made.
    pub(crate) fn run(&self, session: &Arc<Session>, schedule: Option<&mut Schedule>) {
        let promises = &session.plan.checks.promises;
        if !promises.panicking_messages.is_empty() || !promises.reentrant_messages.is_empty() {
            session.messages.report_to(session);
        }
        let mut run = Run::new(Arc::clone(session), Task::MAIN);
        if run.start_runtime().is_some() {
            run.run_task(|| match self {
                Self::Cached(body, _) => _ = body(&run),
                Self::Interpreted(adapter) => interpret::execute(adapter, &run, schedule),
            });
        }
    }
}

impl Depth {
    pub(crate) fn preemptions(self, scenario: &Scenario) -> usize {
        let tasks = scenario.tasks().len();
        let is_small = (2..=3).contains(&tasks) && scenario.race().len() == tasks;
        match self {
            Self::BySize if !is_small => 1,
            Self::BySize | Self::Full => 2,
        }
    }
}

impl Trial {
    /// Runs the unshaped variant. That has every order, so the others run only if it is cut short.
    pub(crate) fn in_variants(
        &self,
        tally: &Mutex<Tally>,
        mut run: impl FnMut(Variant) -> Result<ControlFlow<()>, Crash>,
    ) -> Result<ControlFlow<()>, Crash> {
        if run(Variant::default())?.is_continue() {
            return Ok(ControlFlow::Continue(()));
        }
        if self.checks.injection != Injection::None || self.fixed_order().is_some() {
            return Ok(ControlFlow::Break(()));
        }
        for variant in shape(&self.scenario, &self.conflicts) {
            if lock(tally).conclude().is_break() {
                break;
            }
            let _ = run(variant)?;
        }
        Ok(ControlFlow::Break(()))
    }

    /// The same trial of a suite with no model, for another purpose.
    pub(crate) fn in_role(&self, role: Role) -> Self {
        let mut trial = self.clone();
        if let Some(no_model) = &mut trial.no_model {
            no_model.role = role;
        }
        trial
    }

    /// The one order in which the tasks' threads make the calls of the race, if they have no choice.
    pub(crate) fn fixed_order(&self) -> Option<&Variant> {
        match &self.no_model.as_ref()?.role {
            Role::RecordsLibrary(order) => Some(order),
            _ => None,
        }
    }

    pub(crate) fn plan(&self, variant: Variant) -> Arc<Plan> {
        Arc::new(Plan {
            model: Arc::clone(&self.model),
            scenario: Arc::clone(&self.scenario),
            variant: self.fixed_order().cloned().unwrap_or(variant),
            checks: self.checks.clone(),
            runtime: self.runtime,
            is_reference: self.no_model.as_ref().is_some_and(NoModel::runs_reference),
        })
    }

    /// One execution, on this thread. Breaks if there is no point in another.
    pub(crate) fn execute(
        &self,
        tally: &Mutex<Tally>,
        plan: &Arc<Plan>,
        scheduler: Box<dyn Scheduler>,
        schedule: Option<&mut Schedule>,
    ) -> ControlFlow<()> {
        let session = Arc::new(Session::new(Arc::clone(plan), scheduler));
        lock(tally).begin(&session);
        self.body.execute(&session, schedule);
        lock(tally).conclude()
    }
}
