//! What a log shows about `frees_wakers`, `frees_messages` and `unwind_safe`.

use super::{Failure, Oracle};
use crate::oracle::Mismatch;
use crate::record::log::Record;

impl Oracle<'_> {
    pub(super) fn kept_waker(self, log: &[Record]) -> Option<Failure> {
        let Record::KeptWaker { drop, call } = log.last()? else {
            return None;
        };
        let (drop, call) = (drop.event(self.scenario)?, call.event(self.scenario)?);
        let summary = format!(
            "after {}, the library still holds a waker of {}",
            self.label(drop),
            self.label(call)
        );
        let mut failure = Failure::new(Mismatch::Leak, Some(drop), log.len(), summary);
        let note = "the suite lists this handle under `frees_wakers`";
        failure.notes.push(note.to_owned());
        Some(failure)
    }

    pub(super) fn kept_message(self, log: &[Record]) -> Option<Failure> {
        let Record::KeptMessage { drop, message } = log.last()? else {
            return None;
        };
        let drop = drop.event(self.scenario)?;
        let summary = format!(
            "after {}, the library still holds the message m{message}",
            self.label(drop)
        );
        let mut failure = Failure::new(Mismatch::Leak, Some(drop), log.len(), summary);
        failure.raced = log.iter().any(|record| matches!(record, Record::Fork(_)));
        let note = "the suite lists this handle under `frees_messages`";
        failure.notes.push(note.to_owned());
        Some(failure)
    }

    /// A note for each destructor that was made to panic, which the scenario's text does not show.
    pub(super) fn planted_panics(self, log: &[Record]) -> impl Iterator<Item = String> {
        log.iter().filter_map(move |record| {
            let Record::DestructorPanicked(mark, message) = record else {
                return None;
            };
            let event = self.label(mark.event(self.scenario)?);
            Some(format!(
                "the destructor of m{message} was made to panic in {event}, as the handle is `unwind_safe`"
            ))
        })
    }
}
