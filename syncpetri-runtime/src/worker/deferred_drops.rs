//! Off the machine, tells a message that a collector has yet to drop from one that has leaked.
//!
//! There the library's statics live on from one execution to the next, and nothing shows what they
//! hold. So an execution that leaves a message alive keeps its ledger, and the scenario is repeated
//! to give the collector more garbage. It is a leak only if the message outlasts all that.

use std::sync::Arc;

use super::executor::Executor;
use crate::record::session::Session;
use crate::report::Report;
use crate::trial::{COLLECTION_ROUNDS, Trial};

impl Executor {
    /// Runs a trial in all its schedules.
    pub(super) fn run(&self, trial: &Trial) -> Report {
        let tally = self.run_schedules(trial, false);
        let is_in_doubt = self.machine.is_none() && !tally.report.abandoned;
        let leaking = tally.leaking_session().filter(|_| is_in_doubt);
        if leaking.is_none_or(|session| !self.still_leaking(trial, vec![session]).is_empty()) {
            return tally.report;
        }
        let mut tally = self.run_schedules(trial, true);
        let unfreed = tally.unfreed.take().unwrap_or_default();
        if tally.report.finding.is_none()
            && !tally.report.abandoned
            && let Some(session) = self.still_leaking(trial, unfreed).first()
        {
            tally.blame(session);
        }
        tally.report
    }

    /// Repeats the trial many times, and returns those of `sessions` whose messages are still
    /// alive.
    fn still_leaking(&self, trial: &Trial, mut sessions: Vec<Arc<Session>>) -> Vec<Arc<Session>> {
        let repeat = Trial {
            limit: 1,
            ..trial.clone()
        };
        let mut executions = 0;
        loop {
            sessions.retain(|session| session.messages.first_unbalanced().is_some());
            if sessions.is_empty() || executions >= COLLECTION_ROUNDS {
                return sessions;
            }
            let report = self.run_schedules(&repeat, true).report;
            executions += if report.abandoned {
                COLLECTION_ROUNDS
            } else {
                report.executions
            };
        }
    }
}
