//! The panic hook, which prints nothing and remembers where each panic of the running execution began.
//!
//! A test may set a hook of its own, so no verdict depends on this one. It only adds places to reports.

use std::collections::VecDeque;
use std::panic::{self, PanicHookInfo};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use syncpetri_sys::{Unhooked, panic_message};

/// Code may catch its own panics, so only the latest few are kept.
const REMEMBERED: usize = 16;

syncpetri_sys::persistent! {
    static LOG: Mutex<VecDeque<Panic>> = Mutex::new(VecDeque::new());
    static HAS_ANY: AtomicBool = AtomicBool::new(false);
    static OBSERVER: OnceLock<fn(&Panic)> = OnceLock::new();
}

/// One panic.
#[derive(Clone)]
pub struct Panic {
    /// Its text, or [`NO_MESSAGE`](syncpetri_sys::NO_MESSAGE).
    pub message: String,
    /// The file in which it began.
    pub file: String,
    /// The line there.
    pub line: u32,
}

impl Panic {
    /// Its message, followed by its place.
    pub fn with_place(&self) -> String {
        format!("{} (at {})", self.message, self.place())
    }

    /// Its file and line.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

fn log() -> MutexGuard<'static, VecDeque<Panic>> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn watch(observer: fn(&Panic)) {
    OBSERVER.get_or_init(|| observer);
    set_hook();
}

/// Puts the worker's hook back in place.
pub fn set_hook() {
    panic::set_hook(Box::new(remember));
}

fn remember(info: &PanicHookInfo<'_>) {
    let _unhooked = Unhooked::begin();
    let Some(place) = info.location() else {
        return;
    };
    let panic = Panic {
        message: panic_message(info.payload()).to_owned(),
        file: place.file().to_owned(),
        line: place.line(),
    };
    OBSERVER.get().inspect(|observe| observe(&panic));
    let mut log = log();
    if log.len() == REMEMBERED {
        log.pop_front();
    }
    log.push_back(panic);
    HAS_ANY.store(true, Relaxed);
}

/// The latest panic that had this message.
pub fn find(message: &str) -> Option<Panic> {
    let _unhooked = Unhooked::begin();
    log()
        .iter()
        .rfind(|panic| panic.message == message)
        .cloned()
}

/// Oldest first.
pub(crate) fn all() -> Vec<Panic> {
    log().iter().cloned().collect()
}

#[inline]
pub(crate) fn clear() {
    if HAS_ANY.load(Relaxed) {
        HAS_ANY.store(false, Relaxed);
        log().clear();
    }
}
