//! Frees a session whose execution the machine has thrown away.

#![allow(unsafe_code)]

use std::sync::Arc;

use super::Session;

impl Session {
    /// Frees it, although the execution's stacks, statics and heap may still own counts of it.
    ///
    /// The machine never runs those threads again, and drops nothing in that memory. The caller must
    /// hold the only count that is anywhere else.
    pub(crate) fn discard(session: Arc<Self>) {
        // The nested task holds values of the library's, which must not be dropped, and a count of
        // this `Arc`.
        std::mem::forget(session.state().nested_task.take());
        let lost = Arc::strong_count(&session) - 1;
        let pointer = Arc::into_raw(session);
        for _ in 0..=lost {
            // SAFETY: one count is the caller's, and nothing will ever use or drop the others.
            unsafe { Arc::decrement_strong_count(pointer) };
        }
    }
}
