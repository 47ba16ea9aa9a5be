//! Copies what is recorded to the driver, so that it outlives an execution that kills the worker.
//!
//! That is slow, so it is on only in a run that repeats such a death.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use syncpetri_protocol::frame::{Entry, Journal};
use syncpetri_worker::channel;

use super::log::Record;

syncpetri_sys::persistent! {
    static IS_ON: AtomicBool = AtomicBool::new(false);
}

/// One thing that has happened in the latest execution.
#[derive(Serialize, Deserialize)]
pub(crate) enum Traced {
    /// It begins, and has this number.
    Execution(usize),
    Record(Record),
    /// A panic begins, with this message and place.
    Panic(String),
}

impl Entry for Traced {
    const JOURNAL: Journal = Journal(0);
}

pub(crate) fn start() {
    IS_ON.store(true, Relaxed);
}

#[inline]
pub(crate) fn send(traced: impl FnOnce() -> Traced) {
    if IS_ON.load(Relaxed) {
        let _unhooked = syncpetri_sys::Unhooked::begin();
        match traced() {
            first @ Traced::Execution(_) => channel::replace(&first),
            later => channel::append(&later),
        }
    }
}
