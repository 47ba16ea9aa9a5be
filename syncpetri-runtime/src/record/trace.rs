//! Copies what is recorded to another process, so that it outlives an execution that kills this one.
//!
//! That is slow, so it is on only in a run that repeats such a death.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::log::Record;

static SINK: OnceLock<fn(Traced)> = OnceLock::new();

/// One thing that has happened.
#[derive(Serialize, Deserialize)]
pub(crate) enum Traced {
    /// Another execution begins.
    Execution,
    Record(Record),
    /// A panic begins, with this message and place.
    Panic(String),
}

pub(crate) fn start(sink: fn(Traced)) {
    SINK.get_or_init(|| sink);
}

#[inline]
pub(crate) fn send(traced: impl FnOnce() -> Traced) {
    if let Some(sink) = SINK.get() {
        let _unhooked = syncpetri_hooks::Unhooked::begin();
        sink(traced());
    }
}
