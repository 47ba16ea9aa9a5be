//! Counts the executions in which each place panics, since a panic that only some have is suspect even if it is caught.

use std::sync::{Mutex, MutexGuard, PoisonError};

use syncpetri_protocol::{Acceptance, Verdict, inert};

use crate::panics::Panic;

struct Count {
    /// The first at its place.
    panic: Panic,
    executions: usize,
    /// The number of the last of those.
    latest: usize,
}

struct Counts {
    places: Vec<Count>,
    executions: usize,
}

syncpetri_sys::persistent! {
    static COUNTS: Mutex<Counts> = Mutex::new(Counts { places: Vec::new(), executions: 0 });
}

fn counts() -> MutexGuard<'static, Counts> {
    COUNTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn begin_execution() {
    counts().executions += 1;
}

/// The hooks must be off.
pub(super) fn note(panic: &Panic) {
    let Counts { places, executions } = &mut *counts();
    let is_same =
        |count: &&mut Count| count.panic.line == panic.line && count.panic.file == panic.file;
    match places.iter_mut().find(is_same) {
        Some(count) if count.latest == *executions => {}
        Some(count) => (count.executions, count.latest) = (count.executions + 1, *executions),
        None => places.push(Count {
            panic: panic.clone(),
            executions: 1,
            latest: *executions,
        }),
    }
}

/// A line for each place that has panicked in some executions, and not in all, unless it is accepted.
pub(super) fn occasional(acceptances: &[Acceptance]) -> Vec<String> {
    let Counts { places, executions } = &*counts();
    let line = |count: &Count| {
        let panic = inert(&count.panic.with_place());
        format!(
            "in {} of {executions} executions a thread panicked: {panic}",
            count.executions
        )
    };
    let occasional = places.iter().filter(|count| count.executions < *executions);
    let is_accepted = |panic: &Panic| {
        let covers = |entry: &Acceptance| {
            entry.covers(Verdict::SemanticFailure, &panic.message, &[panic.place()])
        };
        acceptances.iter().any(covers)
    };
    let unknown = occasional.filter(|count| !is_accepted(&count.panic));
    unknown.map(line).collect()
}
