//! Lets a method of a waker or a message run code of the engine's, on the thread that the library calls it on.

#![allow(unsafe_code)]

use std::cell::Cell;

use super::injection::Callback;

type Handler<'a> = &'a dyn Fn(Callback);

thread_local! {
    static HANDLER: Cell<Option<Handler<'static>>> = const { Cell::new(None) };
}

struct Restore(Option<Handler<'static>>);

impl Drop for Restore {
    fn drop(&mut self) {
        HANDLER.set(self.0);
    }
}

/// Runs `code`. Meanwhile, [`call_handler`] on this thread calls `handler`.
pub(crate) fn with_handler<T>(handler: Handler<'_>, code: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetime changes. `Restore` takes it back before this function ends, and a
    // fiber that never ends it keeps its stack and its thread-locals for good.
    let handler = unsafe { std::mem::transmute::<Handler<'_>, Handler<'static>>(handler) };
    let _restore = Restore(HANDLER.replace(Some(handler)));
    code()
}

/// Calls this thread's handler, unless it has none, the handler is already running, or the thread
/// is panicking.
pub(super) fn call_handler(callback: Callback) {
    let restore = Restore(HANDLER.take());
    if let Some(handler) = restore.0.filter(|_| !std::thread::panicking()) {
        handler(callback);
    }
}
