//! Tells a message that is freed late, as by an epoch collector, from one that is never freed.
//!
//! An execution that leaves a message alive keeps its ledger, and the scenario is repeated to give
//! the collector more garbage. It is a leak only if the message outlasts all that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::watchdog::run_schedules;
use crate::engine::EngineChoice;
use crate::record::session::Session;
use crate::report::Report;
use crate::trial::{Tally, Trial};

/// crossbeam-epoch needs 64 objects to fill a bag, and 128 pins for each of three epochs.
const EXECUTIONS: usize = 640;

/// What this worker has seen of the messages that outlive their execution.
static HABIT: AtomicU8 = AtomicU8::new(Habit::Unknown as u8);

#[derive(Clone, Copy)]
enum Habit {
    Unknown,
    FreesLate,
    Leaks,
}

impl Habit {
    fn is_seen(self) -> bool {
        HABIT.load(Relaxed) == self as u8
    }
}

/// Runs a trial in all its schedules.
pub(super) fn run(choice: EngineChoice, trial: &Trial) -> Report {
    if !Habit::FreesLate.is_seen() {
        let tally = run_schedules(choice, trial, false);
        let is_in_doubt = Habit::Unknown.is_seen() && !tally.report.abandoned;
        let Some(session) = tally.leaking_session().filter(|_| is_in_doubt) else {
            return tally.report;
        };
        if !outlasting(choice, trial, vec![session]).is_empty() {
            HABIT.store(Habit::Leaks as u8, Relaxed);
            return tally.report;
        }
        HABIT.store(Habit::FreesLate as u8, Relaxed);
    }
    let (tally, leaks) = run_tolerantly(choice, trial);
    if leaks.is_empty() {
        return tally.report;
    }
    // The garbage may be waiting in the thread-locals of a thread that is kept for speed.
    let exact = Trial {
        exact_from: Some(0),
        ..trial.clone()
    };
    let (mut tally, leaks) = run_tolerantly(choice, &exact);
    if let Some(session) = leaks.first() {
        tally.blame(session);
    }
    tally.report
}

fn run_tolerantly(choice: EngineChoice, trial: &Trial) -> (Tally, Vec<Arc<Session>>) {
    let mut tally = run_schedules(choice, trial, true);
    let mut unfreed = tally.unfreed.take().unwrap_or_default();
    if tally.report.finding.is_some() || tally.report.abandoned {
        unfreed.clear();
    }
    (tally, outlasting(choice, trial, unfreed))
}

/// The executions whose messages are still alive after many more.
fn outlasting(
    choice: EngineChoice,
    trial: &Trial,
    mut sessions: Vec<Arc<Session>>,
) -> Vec<Arc<Session>> {
    let repeat = Trial {
        limit: 1,
        exact_from: None,
        ..trial.clone()
    };
    let mut executions = 0;
    loop {
        sessions.retain(|session| session.messages.first_unbalanced().is_some());
        if sessions.is_empty() || executions >= EXECUTIONS {
            return sessions;
        }
        let report = run_schedules(choice, &repeat, true).report;
        executions += if report.abandoned {
            EXECUTIONS
        } else {
            report.executions
        };
    }
}
