//! Makes the report of an execution that has failed on the machine.

use syncpetri_machine::search::{Failing, Token};
use syncpetri_machine::{Ending, Machine};
use syncpetri_protocol::{Report, Verdict, inert};

use super::schedule;
use crate::machine::thread_name;

/// A finding, with what its execution has printed.
pub(super) struct Failure {
    pub(super) report: Report,
    pub(super) printed: Option<String>,
}

/// `explained` is the same execution with its places, if it has failed again.
pub(super) fn report(
    failing: Failing<Failure>,
    explained: Option<Box<Failing<Failure>>>,
    machine: &Machine,
) -> Report {
    let repeats = explained.is_some();
    let Failing {
        failure,
        outcome,
        replay,
        progress,
    } = explained.map_or(failing, |explained| *explained);
    let mut report = failure.report;
    // A test that fails in its first schedule, after a refusal, most likely needs what it was refused.
    if let Some(address) = outcome.refusal().filter(|_| progress.executions == 1) {
        let why = Ending::Unsupported(format!(
            "it needs an address that it has not opened, {address}"
        ));
        return Report::new(Verdict::Inconclusive, inert(&why.to_string()));
    }
    if repeats {
        report.schedule = Some(schedule::write(
            &Token::of(&outcome, &replay),
            machine.hold_up(),
        ));
    } else {
        report.mark_unrepeated("the same schedule ran again");
    }
    let name = |thread| match outcome.name_of(thread) {
        Some(own) => format!("{} (`{}`)", thread_name(thread), own.escape_debug()),
        None => thread_name(thread),
    };
    let fault = outcome.fault_report();
    let notes = &mut report.notes;
    notes.extend(
        fault
            .iter()
            .flat_map(|fault| fault.notes(|access| name(access.thread))),
    );
    notes.extend(outcome.waits(name));
    notes.extend(outcome.schedule_notes(name));
    notes.extend(outcome.interleaving(name));
    notes.extend(failure.printed);
    report
}
