//! Runs trials on the worker's engine, and makes a report of one that hangs, eats memory or cannot unwind.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use syncpetri_suite::EngineName;
use syncpetri_worker::{Machine, channel};

use super::protocol::Reply;
use crate::engine::loom::Library;
use crate::engine::{Engine, EngineChoice};
use crate::record::lock;
use crate::record::log::Crash;
use crate::record::session::Session;
use crate::report::Granularity;
use crate::trial::{Tally, Trial};

syncpetri_sys::persistent! {
    /// The tally of the trial that is running.
    static RUNNING: Mutex<Option<Arc<Mutex<Tally>>>> = Mutex::new(None);
}

/// An engine, with the machine if it runs on that.
pub(super) struct Executor {
    pub(super) choice: EngineChoice,
    pub(super) machine: Option<RefCell<Machine>>,
}

impl Executor {
    /// With `defers_leaks`, an execution that leaves a message alive does not fail. It is listed in
    /// [`Tally::unfreed`].
    pub(super) fn run_schedules(&self, trial: &Trial, defers_leaks: bool) -> Tally {
        match &trial.no_model {
            Some(no_model) => self.run_without_model(trial, no_model, defers_leaks),
            None => self.run_on(self.choice.engine(), trial, defers_leaks),
        }
    }

    pub(super) fn run_on(&self, engine: &dyn Engine, trial: &Trial, defers_leaks: bool) -> Tally {
        let new_tally = || Tally::new(trial, engine.granularity(trial));
        let shared = Arc::new(Mutex::new(new_tally()));
        lock(&shared).unfreed = defers_leaks.then(Vec::new);
        lock(&shared).is_on_machine = self.machine.is_some();
        *lock(&RUNNING) = Some(Arc::clone(&shared));
        let mut machine = self.machine.as_ref().map(RefCell::borrow_mut);
        let explored = engine.explore(trial, &shared, machine.as_deref_mut());
        *lock(&RUNNING) = None;
        // An execution that was abandoned may still share it.
        let mut tally = std::mem::replace(&mut *lock(&shared), new_tally());
        match explored {
            Ok(flow) => {
                tally.report.complete = tally.conclude().is_continue() && flow.is_continue()
            }
            Err(crash) => tally.conclude_with(crash),
        }
        if tally.misjudged_library {
            let choice = EngineChoice {
                name: EngineName::Loom,
                library: Library::OnLoom,
            };
            let machine = None;
            return Self { choice, machine }.run_schedules(trial, defers_leaks);
        }
        tally.report.time = tally.started.elapsed();
        tally
    }
}

/// Runs the one execution of a session that only constructs the resource.
pub(super) fn run_constructor(trial: &Trial, session: &Arc<Session>) {
    let mut tally = Tally::new(trial, Granularity::Steps);
    tally.begin(session);
    *lock(&RUNNING) = Some(Arc::new(Mutex::new(tally)));
    trial.body.execute(session, None);
    syncpetri_worker::execution::end();
    *lock(&RUNNING) = None;
}

/// The last reply of a worker whose running execution has crashed.
pub(super) fn give_up(crash: Crash) -> Reply {
    let Some(tally) = lock(&RUNNING).clone() else {
        channel::fail(format!("no scenario is running: {crash:?}"));
    };
    let mut tally = lock(&tally);
    tally.conclude_with(crash);
    tally.report.abandoned = true;
    Reply::Report(Box::new(tally.report.clone()))
}
