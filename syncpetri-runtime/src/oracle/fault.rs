//! Misuses of memory. One explains whatever else went wrong, so it comes before the layers.

use syncpetri_model::EventId;
use syncpetri_model::net::Net;
use syncpetri_model::scenario::{Printer, Scenario, Task};

use super::{Failure, Mismatch, Oracle, label};
use crate::record::fault::{FaultKind, Party};
use crate::record::log::{Crash, Record};

impl Oracle<'_> {
    pub(super) fn memory_fault(self, log: &[Record]) -> Option<Failure> {
        let fault = log.iter().find_map(|record| match record {
            Record::Crash(_, Crash::Memory(fault)) => Some(fault),
            _ => None,
        })?;
        let name = |party: &Party| party_name(self.model.net(), self.scenario, *party);
        let what = &fault.description;
        let summary = match (fault.kind, fault.parties.as_slice()) {
            (FaultKind::Race, [first, second]) => {
                format!("{} and {} have {what}", name(first), name(second))
            }
            (_, [.., last]) => format!("{} has {what}", name(last)),
            (_, []) => format!("the library has {what}"),
        };
        let mismatch = match fault.kind {
            FaultKind::Race => Mismatch::DataRace,
            FaultKind::UseAfterFree => Mismatch::UseAfterFree,
            FaultKind::DoubleFree => Mismatch::DoubleFree,
            FaultKind::InvalidAccess => Mismatch::InvalidAccess,
            FaultKind::Leak => Mismatch::Leak,
        };
        let blamed = fault
            .parties
            .iter()
            .rev()
            .find_map(|party| event_of(*party, self.scenario));
        let mut failure = Failure::new(mismatch, blamed, log.len(), summary);
        failure.raced = log.iter().any(|record| matches!(record, Record::Fork(_)));
        failure.notes.clone_from(&fault.notes);
        Some(failure)
    }
}

fn event_of(party: Party, scenario: &Scenario) -> Option<EventId> {
    match party {
        Party::Event(mark) => mark.event(scenario),
        _ => None,
    }
}

/// What a report calls a party to a fault.
pub(crate) fn party_name(net: &Net, scenario: &Scenario, party: Party) -> String {
    match (party, event_of(party, scenario)) {
        (_, Some(event)) => {
            let label = label(Printer { net, scenario }, event);
            match scenario.events[event].task {
                Task::MAIN => label,
                task => format!("{label} in task {}", task.index()),
            }
        }
        (Party::Constructor, _) => "the constructor".to_owned(),
        (Party::Thread(number), _) => format!("the library's thread {number}"),
        (Party::Startup, _) => "code that ran before `main`".to_owned(),
        (Party::Event(_) | Party::Teardown, None) => "dropping what was left".to_owned(),
    }
}
