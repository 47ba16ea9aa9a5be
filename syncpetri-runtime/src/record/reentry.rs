//! Lets a method of a waker or a message run code of the engine's, on the thread that the library calls it on.

#![allow(unsafe_code)]

use std::cell::Cell;

use super::hostility::Callback;

type Guest<'a> = &'a dyn Fn(Callback);

thread_local! {
    static GUEST: Cell<Option<Guest<'static>>> = const { Cell::new(None) };
}

struct Restore(Option<Guest<'static>>);

impl Drop for Restore {
    fn drop(&mut self) {
        GUEST.set(self.0);
    }
}

/// Runs `code`, during which [`admit`] calls `guest`.
pub(crate) fn with_guest<T>(guest: Guest<'_>, code: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetime changes. `Restore` takes it back before this function ends, and a
    // fiber that never ends it keeps its stack and its thread-locals for good.
    let guest = unsafe { std::mem::transmute::<Guest<'_>, Guest<'static>>(guest) };
    let _restore = Restore(GUEST.replace(Some(guest)));
    code()
}

/// Calls this thread's guest, if it has one that is not running.
pub(super) fn admit(callback: Callback) {
    let restore = Restore(GUEST.take());
    if let Some(guest) = restore.0.filter(|_| !std::thread::panicking()) {
        guest(callback);
    }
}
