//! What a log shows about the promises of a suite.

use super::{Failure, Oracle};
use crate::oracle::Mismatch;
use crate::record::hostility::Callback;
use crate::record::log::{Mark, Record};

impl Oracle<'_> {
    pub(super) fn kept_waker(self, log: &[Record]) -> Option<Failure> {
        let Record::KeptWaker { drop, call } = log.last()? else {
            return None;
        };
        let drop = drop.event(self.scenario)?;
        let call = call.event(self.scenario)?;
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

    /// A note for each deed of a waker or a message, which the scenario's text does not show.
    pub(super) fn hostile_deeds(self, log: &[Record]) -> impl Iterator<Item = String> {
        let label = move |mark: &Mark| Some(self.label(mark.event(self.scenario)?));
        log.iter().filter_map(move |record| match record {
            Record::DestructorPanicked(event, message) => Some(format!(
                "the destructor of m{message} was made to panic in {}, as the handle is `unwind_safe`",
                label(event)?
            )),
            Record::Provoked(event, Callback::Waker(method, call)) => Some(format!(
                "{} calls `{}` on the waker of {}, which panics, as `panicking_wakers` allows",
                label(event)?,
                method.as_str(),
                label(call)?
            )),
            Record::Provoked(event, Callback::Message(method, message)) => Some(format!(
                "{} calls `{}` on m{message}, which panics, as `panicking_messages` allows",
                label(event)?,
                method.as_str()
            )),
            Record::Reentered {
                host,
                method,
                call,
                guest,
            } => Some(format!(
                "{} calls `{}` on the waker of {}, which runs {} on the same thread, as `reentrant_wakers` allows",
                label(host)?,
                method.as_str(),
                label(call)?,
                label(guest)?
            )),
            _ => None,
        })
    }
}
