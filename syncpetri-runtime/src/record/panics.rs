//! Catches and classifies the panics of code under test.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use syncpetri_sys::{NO_MESSAGE, Unhooked, panic_message};
use syncpetri_worker::panics::{self, Panic};

use super::log::Crash;
use super::trace::{self, Traced};

const NEEDS_TOKIO: &str = "the library needs tokio's runtime; add `runtime = tokio` to \
                           `#[scenarios]`, and the feature `tokio` to syncpetri";

syncpetri_sys::persistent! {
    static ON_FATAL: OnceLock<fn(Crash) -> !> = OnceLock::new();
}

/// Sets the function that [`abandon`] calls.
pub(crate) fn on_fatal(serve: fn(Crash) -> !) {
    ON_FATAL.get_or_init(|| serve);
}

/// Runs `code`, and says how it failed.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Crash> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(describe)
}

/// Unwinds because the runtime cannot go on. It is not taken for a panic of the library.
pub(crate) fn refuse(why: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(Crash::Refused(why.into())))
}

/// Reports `crash` and ends the worker. This is for places where unwinding would abort it.
pub(crate) fn abandon(crash: Crash) -> ! {
    match ON_FATAL.get() {
        Some(on_fatal) => on_fatal(crash),
        None => panic!("{crash:?}"),
    }
}

pub(crate) fn describe(payload: Box<dyn Any + Send>) -> Crash {
    // These allocations go into the log, so they must outlive the execution.
    let _unhooked = Unhooked::begin();
    if let Some(crash) = payload.downcast_ref::<Crash>() {
        return crash.clone();
    }
    let message = panic_message(&*payload);
    if message == NO_MESSAGE {
        // Its destructor may panic too.
        std::mem::forget(payload);
        return Crash::Panic(NO_MESSAGE.to_owned());
    }
    panics::find(message).map_or_else(
        || Crash::Panic(message.to_owned()),
        |panic| classify(&panic),
    )
}

/// Adds a panic that begins to the trace.
pub(crate) fn trace(panic: &Panic) {
    // Each of loom's threads ends with a panic that has no text.
    if panic.message != NO_MESSAGE || !is_from(panic, "generator") {
        trace::send(|| Traced::Panic(panic.with_place()));
    }
}

fn is_from(panic: &Panic, package: &str) -> bool {
    let mut folders = panic.file.split(['/', '\\']);
    folders.any(|folder| folder.split('-').next() == Some(package))
}

fn classify(panic: &Panic) -> Crash {
    let message = &panic.message;
    let from_loom = is_from(panic, "loom");
    let headline = || {
        message
            .lines()
            .find(|line| !line.trim().is_empty())
            .unwrap_or_default()
            .to_owned()
    };
    let says = |words: &str| from_loom && message.contains(words);
    if says("Causality violation")
        || says("currently writing to cell")
        || says("currently reading from cell")
    {
        Crash::DataRace(headline())
    } else if says("deadlock; threads") {
        Crash::Deadlock
    } else if says("maximum number of branches") {
        Crash::Spin
    } else if says(" leaked") {
        Crash::Leak(headline())
    } else if says("outside a Loom model") {
        Crash::OutsideLoom
    } else if says("fully deterministic") || says("self.threads.len() <") {
        Crash::Engine(headline())
    } else if message.contains("must be called from the context of a Tokio 1.x runtime") {
        Crash::Engine(NEEDS_TOKIO.to_owned())
    } else if message.contains("A Tokio 1.x context was found, but IO is disabled") {
        Crash::Engine("the library needs tokio's I/O, which has no model".to_owned())
    } else {
        Crash::Panic(panic.with_place())
    }
}
