//! Runs trials, and ends the worker with a report when one hangs, eats memory or cannot unwind.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use syncpetri_suite::EngineName;

use super::channel;
use super::protocol::{Limits, Reply};
use crate::engine::EngineChoice;
use crate::engine::loom::Library;
use crate::platform;
use crate::record::lock;
use crate::record::log::Crash;
use crate::record::session::Session;
use crate::report::Granularity;
use crate::trial::{Tally, Trial};

const TICK: Duration = Duration::from_millis(20);

/// The tally of the trial that is running, with the number of that trial.
static RUNNING: Mutex<(usize, Option<Arc<Mutex<Tally>>>)> = Mutex::new((0, None));

/// If it is `tolerant`, a message that an execution leaves alive is no failure, but is listed.
pub(super) fn run_schedules(choice: EngineChoice, trial: &Trial, tolerant: bool) -> Tally {
    let engine = choice.engine();
    let new_tally = || Tally::new(trial, engine.granularity(trial));
    let shared = Arc::new(Mutex::new(new_tally()));
    lock(&shared).unfreed = tolerant.then(Vec::new);
    watch(Some(Arc::clone(&shared)));
    let explored = engine.explore(trial, &shared);
    watch(None);
    // An execution that was abandoned may still share it.
    let mut tally = std::mem::replace(&mut *lock(&shared), new_tally());
    match explored {
        Ok(flow) => tally.report.complete = tally.conclude().is_continue() && flow.is_continue(),
        Err(crash) => tally.conclude_with(crash),
    }
    if tally.misjudged_library {
        let on_loom = EngineChoice {
            name: EngineName::Loom,
            library: Library::OnLoom,
        };
        return run_schedules(on_loom, trial, tolerant);
    }
    tally.report.time = tally.started.elapsed();
    tally
}

/// Runs the one execution of a session that only constructs the resource.
pub(super) fn rehearse(trial: &Trial, session: &Arc<Session>) {
    let mut tally = Tally::new(trial, Granularity::Steps);
    tally.begin(session);
    watch(Some(Arc::new(Mutex::new(tally))));
    trial.body.execute(session, None);
    watch(None);
}

fn watch(tally: Option<Arc<Mutex<Tally>>>) {
    let mut running = lock(&RUNNING);
    *running = (running.0 + 1, tally);
}

/// Reports that the running execution has crashed, and ends the worker.
pub(super) fn give_up(crash: Crash) -> ! {
    let Some(tally) = lock(&RUNNING).1.clone() else {
        channel::finish(&Reply::Error(format!("no scenario is running: {crash:?}")));
    };
    let mut tally = lock(&tally);
    tally.conclude_with(crash);
    tally.report.abandoned = true;
    channel::finish(&Reply::Report(Box::new(tally.report.clone())))
}

/// Watches the trials of another thread, for as long as the worker lives.
pub(super) fn supervise(limits: Limits) -> ! {
    let mut last_execution = None;
    let mut last_records = None;
    // Counting ticks, not reading a clock, keeps a suspended process from looking like a hang.
    let mut idle = Duration::ZERO;
    let mut memory_before = 0;
    loop {
        thread::sleep(TICK);
        let (trial, tally) = lock(&RUNNING).clone();
        let (execution, records) = tally.and_then(|tally| lock(&tally).progress()).unzip();
        let execution = execution.map(|execution| (trial, execution));
        let is_same_execution = execution.is_some() && execution == last_execution;
        if is_same_execution && records == last_records {
            idle += TICK;
        } else {
            idle = Duration::ZERO;
        }
        last_execution = execution;
        last_records = records;
        let memory = platform::resident_bytes();
        if !is_same_execution {
            memory_before = memory;
        }
        if memory.saturating_sub(memory_before) > limits.memory {
            give_up(Crash::OutOfMemory(limits.memory));
        }
        if idle >= limits.timeout {
            give_up(Crash::Overdue(limits.timeout));
        }
    }
}
