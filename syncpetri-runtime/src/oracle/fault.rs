//! Misuses of memory. One explains whatever else went wrong, so it comes before the layers.

use syncpetri_model::scenario::Task;

use super::{Failure, Mismatch, Oracle};
use crate::record::fault::{FaultKind, Party};
use crate::record::log::{Crash, Record};

impl Oracle<'_> {
    pub(super) fn memory_fault(self, log: &[Record]) -> Option<Failure> {
        let fault = log.iter().find_map(|record| match record {
            Record::Crash(_, Crash::Memory(fault)) => Some(fault),
            _ => None,
        })?;
        let event = |party| match party {
            Party::Event(mark) => mark.event(self.scenario),
            _ => None,
        };
        let name = |party| match (party, event(party)) {
            (_, Some(event)) => match self.scenario.events[event].task {
                Task::MAIN => self.label(event),
                task => format!("{} in task {}", self.label(event), task.index()),
            },
            (Party::Constructor, _) => "the constructor".to_owned(),
            (Party::Thread(number), _) => format!("the library's thread {number}"),
            (Party::Earlier, _) => "code that ran earlier".to_owned(),
            _ => "dropping what was left".to_owned(),
        };
        let parties = Vec::from_iter(fault.deeds.iter().map(|deed| deed.by));
        let summary = match (fault.kind, parties.as_slice()) {
            (FaultKind::Race | FaultKind::RacingFree, [first, second]) => {
                format!("{} and {} have {}", name(*first), name(*second), fault.kind)
            }
            (_, [.., last]) => format!("{} has {}", name(*last), fault.kind),
            (_, []) => format!("the library has {}", fault.kind),
        };
        let mismatch = match fault.kind {
            FaultKind::Race | FaultKind::RacingFree => Mismatch::DataRace,
            FaultKind::UseAfterFree | FaultKind::DroppedMessage(_) => Mismatch::UseAfterFree,
            FaultKind::DoubleFree => Mismatch::DoubleFree,
            FaultKind::OutOfBounds | FaultKind::ForgedMessage => Mismatch::InvalidAccess,
            FaultKind::Leak => Mismatch::Leak,
        };
        let blamed = parties.iter().rev().find_map(|party| event(*party));
        let mut failure = Failure::new(mismatch, blamed, log.len(), summary);
        failure.raced = log.iter().any(|record| matches!(record, Record::Fork(_)));
        failure.notes = fault.notes(name);
        Some(failure)
    }
}
