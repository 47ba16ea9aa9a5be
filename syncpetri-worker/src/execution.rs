//! The bounds of each execution, for the watchdog, the log of panics and the output.

use std::fs::File;
use std::io::{self, Seek};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use syncpetri_protocol::output;

use crate::{panics, platform};

syncpetri_sys::persistent! {
    static OUTPUT: OnceLock<File> = OnceLock::new();
    static BEGUN: AtomicU64 = AtomicU64::new(0);
    static ENDED: AtomicU64 = AtomicU64::new(0);
    static STEPS: AtomicU64 = AtomicU64::new(0);
}

/// How far the worker has got.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Progress {
    pub(crate) execution: u64,
    steps: u64,
}

pub(crate) fn keep_output() -> io::Result<()> {
    let file = platform::raw_stdout()?;
    OUTPUT.get_or_init(|| file);
    Ok(())
}

/// An execution begins. What earlier ones have printed, and their panics, are forgotten.
pub fn begin() {
    panics::clear();
    if let Some(mut file) = OUTPUT.get()
        && file.stream_position().is_ok_and(|position| position > 0)
    {
        let _ = file.set_len(0).and_then(|()| file.rewind());
    }
    BEGUN.store(BEGUN.load(Relaxed) + 1, Relaxed);
}

/// The running execution has got further, so its time limit starts again.
#[inline]
pub fn note_progress() {
    STEPS.store(STEPS.load(Relaxed) + 1, Relaxed);
}

/// No limit applies until the next begins.
pub fn end() {
    ENDED.store(BEGUN.load(Relaxed), Relaxed);
}

/// A note with what the latest execution has printed, if anything.
pub fn printed() -> Option<String> {
    output::note(OUTPUT.get()?)
}

/// None between executions.
pub(crate) fn progress() -> Option<Progress> {
    let execution = BEGUN.load(Relaxed);
    let steps = STEPS.load(Relaxed);
    (execution != ENDED.load(Relaxed)).then_some(Progress { execution, steps })
}

/// Frees the disk of output that no report would show.
pub(crate) fn trim_output() {
    if let Some(file) = OUTPUT.get()
        && let Ok(metadata) = file.metadata()
        && metadata.len() > output::SHOWN_BYTES
    {
        platform::discard_start(file, metadata.len() - output::SHOWN_BYTES);
    }
}
