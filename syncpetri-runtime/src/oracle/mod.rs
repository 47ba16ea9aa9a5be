//! Judges one execution's log against the net, in four layers.
//!
//! The structural layer goes first, and finds how much of the log faithfully follows the scenario.
//! The other three see only that part. If they reject it, the library was wrong before the
//! concretization strayed, and most likely made it stray. So a library's fault never becomes a
//! `ConcretizationError`, and a concretization's never becomes a `SemanticFailure`.
//!
//! Once a callback has been made to panic, the net says nothing, and only crashes and memory count.

mod atomicity;
mod cause;
mod coverage;
mod crash;
mod fault;
mod growth;
mod history;
mod memo;
mod ordering;
mod promises;
mod retrace;
mod search;
mod semantic;
mod sequential;
mod structural;
mod verdict;

#[cfg(test)]
mod tests;

use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Printer, Scenario};
use syncpetri_model::{EventId, Model};

pub(crate) use self::cause::{
    CallbackMisuse, Cause, Families, PreemptionWindow, Signature, Symptom, UntestedCauses, set_of,
};
pub(crate) use self::coverage::SUCCESS;
pub(crate) use self::fault::accessor_name;
pub(crate) use self::memo::{Accepted, Memo};
pub(crate) use self::ordering::OrderingCheck;
pub(crate) use self::sequential::{
    SequentialOracle, SequentialRuns, Specification, mark_lone_hang_inconclusive,
};
pub(crate) use self::structural::Fidelity;
pub(crate) use self::verdict::Mismatch;
pub use self::verdict::{BugFamily, Layer};
use crate::record::log::Record;

/// Which order between calls the library must respect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// A call that returned before another began took effect before it.
    RealTime,
    /// Weak memory: only program order, fork, join and handshakes count.
    Causal,
}

/// Why a log is rejected.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) mismatch: Mismatch,
    /// The event at fault, if there is one.
    pub(crate) event: Option<EventId>,
    /// The length of the shortest prefix of the log that shows the failure.
    pub(crate) shown_by: usize,
    /// Whether calls had overlapped by then.
    pub(crate) raced: bool,
    pub(crate) summary: String,
    /// What the net allowed, and why.
    pub(crate) notes: Vec<String>,
}

/// Judges the logs of one scenario.
#[derive(Clone, Copy)]
pub(crate) struct Oracle<'a> {
    pub(crate) model: &'a Model,
    pub(crate) scenario: &'a Scenario,
    pub(crate) order: Order,
    /// How many variables `finish` must be given; none if the runtime holds them itself.
    pub(crate) survivors: Option<usize>,
    /// False if the net was inferred, so that its marking and what it allows mean nothing to the user.
    pub(crate) has_model: bool,
}

impl Failure {
    fn new(mismatch: Mismatch, event: Option<EventId>, shown_by: usize, summary: String) -> Self {
        Self {
            mismatch,
            event,
            shown_by,
            raced: false,
            summary,
            notes: Vec::new(),
        }
    }
}

impl<'a> Oracle<'a> {
    pub(crate) fn judge(self, log: &[Record]) -> (Fidelity, Option<Failure>) {
        let (fidelity, mut failure) = if log
            .iter()
            .any(|record| matches!(record, Record::InjectedPanic(..)))
        {
            let failure = self.memory_fault(log).or_else(|| self.crash_failure(log));
            (Fidelity::FULL, failure)
        } else {
            self.judge_in_layers(log)
        };
        if let Some(failure) = &mut failure {
            failure
                .notes
                .extend(self.injection_notes(&log[..failure.shown_by]));
        }
        (fidelity, failure)
    }

    fn judge_in_layers(self, log: &[Record]) -> (Fidelity, Option<Failure>) {
        let structure = structural::check(self, log);
        if let Some(fault) = self.memory_fault(log) {
            return (structure.fidelity, Some(fault));
        }
        let faithful = &log[..structure.faithful];
        let semantic = self
            .semantic_failure(faithful)
            .unwrap_or_else(|fault| Some(net_fault(&fault, log)));
        let failure = semantic
            .or(structure.failure)
            .or_else(|| self.crash_failure(log))
            .or_else(|| self.kept_waker(log))
            .or_else(|| self.kept_message(log))
            .or_else(|| promises::lost_message(log))
            .or_else(|| self.growing_heap(log));
        (structure.fidelity, failure)
    }

    pub(crate) fn printer(self) -> Printer<'a> {
        Printer {
            net: self.model.net(),
            scenario: self.scenario,
        }
    }

    fn label(self, event: EventId) -> String {
        label(self.printer(), event)
    }
}

/// An event as reports name it: `3: try_send(tx, m1)`.
fn label(printer: Printer<'_>, event: EventId) -> String {
    format!("`{}: {}`", event.number(), printer.action(event))
}

/// `1 event`, `2 events`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn net_fault(fault: &Fault, log: &[Record]) -> Failure {
    Failure::new(
        Mismatch::NetFault,
        None,
        log.len(),
        format!("the net cannot be evaluated: {fault}"),
    )
}
