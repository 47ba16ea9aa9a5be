//! Holds what went wrong in an execution against `#[should_panic]`, and makes a report of the rest.

use std::sync::{Mutex, MutexGuard, PoisonError};

use syncpetri_protocol::function::{Expectation, Job, Panics};
use syncpetri_protocol::{Report, Verdict, inert};

use super::acceptances::Acceptances;
use crate::panics::{self, Panic};
use crate::{channel, machine};

/// A report lists so many panics besides the one that it is about. A test may catch any number.
const LISTED_PANICS: usize = 8;

syncpetri_sys::persistent! {
    /// A note on each of the latest panics of the running execution. The driver has a copy.
    static PANIC_NOTES: Mutex<Panics> = Mutex::new(Panics(Vec::new()));
}

/// One thing that is wrong with an execution.
pub(super) struct Symptom {
    pub(super) verdict: Verdict,
    pub(super) summary: String,
    /// If it is a panic, its message.
    pub(super) message: Option<String>,
    /// Whether that is a panic of the test's own thread.
    pub(super) is_own_panic: bool,
}

pub(super) struct Judge<'a> {
    pub(super) job: &'a Job,
    /// The summary of the first finding that was expected.
    pub(super) expected: Option<String>,
    pub(super) acceptances: Acceptances<'a>,
    pub(super) has_seen_threads: bool,
}

impl Symptom {
    pub(super) fn panic(thread: &str, message: &str) -> Self {
        Self {
            verdict: Verdict::SemanticFailure,
            summary: format!("{thread} panicked: {message}"),
            message: Some(message.to_owned()),
            is_own_panic: false,
        }
    }

    pub(super) fn own_panic(message: &str) -> Self {
        Self {
            is_own_panic: true,
            ..Self::panic("the main thread", message)
        }
    }

    pub(super) fn meets(&self, expectation: &Expectation) -> bool {
        expectation.is_met_by(self.verdict, &self.summary, self.is_own_panic)
    }
}

impl<'a> Judge<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self {
            job,
            expected: None,
            has_seen_threads: false,
            acceptances: Acceptances::new(&job.acceptances),
        }
    }

    pub(super) fn first_unexpected(
        &mut self,
        symptoms: impl IntoIterator<Item = Symptom>,
    ) -> Option<Report> {
        for symptom in symptoms {
            if symptom.meets(&self.job.expectation) {
                self.expected.get_or_insert_with(|| inert(&symptom.summary));
                continue;
            }
            let panic = symptom.message.as_deref().and_then(panics::find);
            let place = panic.map(|panic| panic.place());
            if !self
                .acceptances
                .accept(symptom.verdict, &symptom.summary, place.as_slice())
            {
                return Some(report(symptom, place));
            }
        }
        None
    }
}

fn report(symptom: Symptom, place: Option<String>) -> Report {
    let mut summary = symptom.summary;
    if let Some(place) = place {
        summary += &format!(" (at {place})");
    }
    let mut report = Report::new(symptom.verdict, inert(&summary));
    report.notes = panic_notes();
    report
        .notes
        .retain(|note| !note.ends_with(report.summary.trim_start_matches("the main thread")));
    report
}

fn notes() -> MutexGuard<'static, Panics> {
    PANIC_NOTES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn panic_notes() -> Vec<String> {
    notes().0.clone()
}

/// The hooks must be off.
pub(super) fn note_panic(panic: &Panic) {
    let mut notes = notes();
    if notes.0.len() == LISTED_PANICS {
        notes.0.remove(0);
    }
    let thread = machine::current_thread().unwrap_or_else(|| "a thread".to_owned());
    notes
        .0
        .push(inert(&format!("{thread} panicked: {}", panic.with_place())));
    channel::replace(&*notes);
}

pub(super) fn forget_panics() {
    let mut notes = notes();
    if !notes.0.is_empty() {
        notes.0.clear();
        channel::replace(&*notes);
    }
}
