//! What a log shows about the promises of a suite.

use super::{Failure, Oracle, history};
use crate::oracle::Mismatch;
use crate::record::injection::Callback;
use crate::record::log::{Mark, Record};
use crate::record::message::holds;

pub(super) fn lost_message(log: &[Record]) -> Option<Failure> {
    let Record::LostMessage(message) = log.last()? else {
        return None;
    };
    let summary = format!("the message m{message} was dropped, and no call has returned it");
    let mut failure = Failure::new(Mismatch::LostMessage, None, log.len(), summary);
    failure.raced = log.iter().any(|record| matches!(record, Record::Fork(_)));
    let note = "the suite has `keeps_messages`, so its functions must return each message that they get back";
    failure.notes.push(note.to_owned());
    Some(failure)
}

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

    /// Whether the log ends with a kept message whose call had not returned when the drop began. A
    /// library frees such a message in other code than the messages that it already held.
    pub(super) fn keeps_late_message(self, log: &[Record]) -> bool {
        let Some(Record::KeptMessage { drop, message }) = log.last() else {
            return false;
        };
        let is_drop = |record: &Record| matches!(record, Record::Begin(_, mark, _) if mark == drop);
        let began = log.iter().position(is_drop).unwrap_or(log.len());
        let segments = history::segments(self, log);
        let mut intervals = segments.iter().flat_map(|segment| &segment.intervals);
        intervals.any(|interval| {
            let (_, _, args) = self.scenario.call_of(interval.event);
            holds(args, *message) && interval.end.as_ref().is_none_or(|(_, end)| *end > began)
        })
    }

    /// A note for each injected fault, since the scenario's text does not show them.
    pub(super) fn injection_notes(self, log: &[Record]) -> impl Iterator<Item = String> {
        let label = move |mark: &Mark| Some(self.label(mark.event(self.scenario)?));
        let describe = move |callback| {
            Some(match callback {
                Callback::Waker(method, call) => {
                    let (method, call) = (method.as_str(), label(&call)?);
                    (format!("`{method}` on the waker of {call}"), "wakers")
                }
                Callback::Message(method, message) => {
                    (format!("`{}` on m{message}", method.as_str()), "messages")
                }
            })
        };
        log.iter().filter_map(move |record| match record {
            Record::DestructorPanicked(event, message) => Some(format!(
                "the destructor of m{message} was made to panic in {}, as the handle is `unwind_safe`",
                label(event)?
            )),
            Record::InjectedPanic(event, callback) => {
                let (call, values) = describe(*callback)?;
                let event = label(event)?;
                Some(format!(
                    "{event} calls {call}, which panics, as `panicking_{values}` allows"
                ))
            }
            Record::Reentered {
                outer,
                callback,
                nested,
            } => {
                let (call, values) = describe(*callback)?;
                Some(format!(
                    "{} calls {call}, which runs {} on the same thread, as `reentrant_{values}` allows",
                    label(outer)?,
                    label(nested)?
                ))
            }
            _ => None,
        })
    }
}
