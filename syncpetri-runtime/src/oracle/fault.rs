//! Memory faults. One may explain whatever else went wrong, so it is reported ahead of any other
//! failure.

use syncpetri_model::EventId;
use syncpetri_model::net::Net;
use syncpetri_model::scenario::{Printer, Scenario, Task};

use super::{Failure, Mismatch, Oracle, label};
use crate::record::fault::{Accessor, FaultKind};
use crate::record::log::{Crash, Record};

impl Oracle<'_> {
    pub(super) fn memory_fault(self, log: &[Record]) -> Option<Failure> {
        let fault = log.iter().find_map(|record| match record {
            Record::Crash(_, Crash::Memory(fault)) => Some(fault),
            _ => None,
        })?;
        let name = |accessor: &Accessor| accessor_name(self.model.net(), self.scenario, *accessor);
        let what = &fault.description;
        let summary = match (fault.kind, fault.accessors.as_slice()) {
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
            .accessors
            .iter()
            .rev()
            .find_map(|accessor| event_of(*accessor, self.scenario));
        let mut failure = Failure::new(mismatch, blamed, log.len(), summary);
        failure.raced = log.iter().any(|record| matches!(record, Record::Fork(_)));
        failure.notes.clone_from(&fault.notes);
        Some(failure)
    }
}

fn event_of(accessor: Accessor, scenario: &Scenario) -> Option<EventId> {
    match accessor {
        Accessor::Event(mark) => mark.event(scenario),
        _ => None,
    }
}

/// The name that a report gives to whoever made a faulty access.
pub(crate) fn accessor_name(net: &Net, scenario: &Scenario, accessor: Accessor) -> String {
    match (accessor, event_of(accessor, scenario)) {
        (_, Some(event)) => {
            let label = label(Printer { net, scenario }, event);
            match scenario.events[event].task {
                Task::MAIN => label,
                task => format!("{label} in task {}", task.index()),
            }
        }
        (Accessor::Constructor, _) => "the constructor".to_owned(),
        (Accessor::Thread(number), _) => format!("the library's thread {number}"),
        (Accessor::Startup, _) => "code that ran before `main`".to_owned(),
        (Accessor::Event(_) | Accessor::Teardown, None) => "dropping what was left".to_owned(),
    }
}
