//! Finds lost wake-ups with no model: a pending future is ready when polled, though nothing woke it.
//!
//! That proves nothing while another call is running, which may be about to wake it. Nor does it
//! while another future has been woken and not yet polled: a lock wakes one waiter, and any may win.

use syncpetri_model::EventId;
use syncpetri_model::firing::Phase;

use crate::oracle::history::{self, Ending};
use crate::oracle::{Failure, Mismatch, Oracle};
use crate::record::log::Record;

impl Oracle<'_> {
    pub(crate) fn lost_wake_up(self, log: &[Record]) -> Option<Failure> {
        let ops = &self.model.net().ops;
        if !ops.iter().any(|op| op.has_future()) {
            return None;
        }
        let mut pending: Vec<EventId> = Vec::new();
        let mut is_any_woken = false;
        let mut raced = false;
        for segment in history::segments(self, log) {
            if let [only] = segment.intervals.as_slice()
                && let Some((Ending::Returned(_), shown_by)) = only.end
                && let future = self.scenario.call_of(only.event).0
                && pending.contains(&future)
                && !is_any_woken
            {
                let summary = format!("{} is ready, but was never woken", self.label(future));
                let mut failure = Failure::new(Mismatch::NotWoken, Some(future), shown_by, summary);
                failure.raced = raced;
                let poll = self.label(only.event);
                let note =
                    format!("a task that awaits it would wait for ever, and never get to {poll}");
                failure.notes.push(note);
                return Some(failure);
            }
            raced |= segment.intervals.len() > 1;
            for interval in &segment.intervals {
                let future = self.scenario.call_of(interval.event).0;
                pending.retain(|other| *other != future);
                if matches!(
                    (interval.phase, &interval.end),
                    (Phase::Poll, Some((Ending::Pending, _)))
                ) {
                    pending.push(future);
                }
            }
            // A future that keeps waking itself is not listed as woken, and needs no wake-up from
            // others.
            pending.retain(|future| Some(*future) != segment.self_waking);
            is_any_woken = segment.woken.iter().any(|future| pending.contains(future));
        }
        None
    }
}
