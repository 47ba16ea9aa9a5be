//! Finds what an execution exercised. It takes a second pass over the log, so it runs only on request.

use std::sync::LazyLock;

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::Task;
use syncpetri_model::{ClassId, EventId, Marking, OpId};
use syncpetri_suite::coverage::{Coverage, Moment};
use syncpetri_suite::env;

use super::Oracle;
use super::history::{Ending, Interval};
use crate::record::log::Record;

/// An operation's first class is its successful one.
pub(crate) const SUCCESS: ClassId = ClassId::from_raw(0);

syncpetri_sys::persistent! {
    static IS_WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os(env::COVERAGE).is_some());
}

impl Oracle<'_> {
    /// Adds to `coverage` what a log that has passed exercised, if the command has asked for that.
    pub(crate) fn cover(self, log: &[Record], coverage: &mut Coverage) {
        if !*IS_WANTED {
            return;
        }
        self.cover_orders(log, coverage);
        let mut woken = Vec::new();
        self.retrace(log, |segment, before, _| {
            // Where calls overlap, the marking that each one met is unknown.
            if let [interval] = segment.intervals.as_slice() {
                self.cover_call(interval, &before[0], &woken, coverage);
            }
            woken = segment.woken.to_vec();
        });
    }

    /// Which of `ops` did not succeed in this log, at a call where the net would have let it.
    pub(crate) fn missed_successes(self, log: &[Record], ops: &[OpId]) -> Vec<OpId> {
        let mut missed = Vec::new();
        self.retrace(log, |segment, before, _| {
            if let [interval] = segment.intervals.as_slice()
                && let Some((Ending::Returned(outcome), _)) = &interval.end
                && let op = self.scenario.op_of(interval.event)
                && outcome.class != SUCCESS
                && ops.contains(&op)
                && let Ok(allowed) = self.allowed(segment, before, 0)
                && allowed.iter().any(|outcome| outcome.class == SUCCESS)
            {
                missed.push(op);
            }
        });
        missed
    }

    fn cover_orders(self, log: &[Record], coverage: &mut Coverage) {
        let mut begun = Vec::new();
        for record in log {
            if let Record::Begin(task, mark, _) = record
                && let Some(event) = mark.event(self.scenario).filter(|_| *task != Task::MAIN)
            {
                let op = self.scenario.op_of(event);
                let rivals = begun.iter().filter(|(other, _)| other != task);
                coverage
                    .orders
                    .extend(rivals.map(|(_, first)| (*first, op)));
                begun.push((*task, op));
            }
        }
    }

    fn cover_call(
        self,
        interval: &Interval,
        marking: &Marking,
        woken: &[EventId],
        coverage: &mut Coverage,
    ) {
        let activity = self.activity(interval);
        if let (Phase::Cancel, Some(call)) = (interval.phase, marking.call(activity.call)) {
            let moment = match (call.polled, woken.contains(&call.id)) {
                (false, _) => Moment::Unpolled,
                (true, false) => Moment::Waiting,
                (true, true) => Moment::Woken,
            };
            coverage.cancelled.insert((call.state, moment));
        }
        let is_refused = match &interval.end {
            Some((Ending::Returned(outcome), _)) => outcome.class != SUCCESS,
            Some((ending, _)) => *ending == Ending::Pending,
            None => false,
        };
        if is_refused && let Ok(unmet) = self.model.broken_preconditions(marking, activity) {
            let broken = unmet
                .iter()
                .map(|unmet| (activity.op, unmet.text.to_owned()));
            coverage.broken.extend(broken);
        }
    }
}
