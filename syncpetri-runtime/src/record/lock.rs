//! The lock that the runtime's own state is behind.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use syncpetri_sys::Unhooked;

/// While it lives, the `preempt` engine neither sees this thread nor switches away from it.
pub(crate) struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    /// It comes last, so it covers the unlock.
    _unhooked: Unhooked,
}

/// Locks through poison: a panic in the code under test must not hide the log that shows it.
///
/// Locks must be released in the reverse order.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let _unhooked = Unhooked::begin();
    Locked {
        guard: mutex.lock().unwrap_or_else(PoisonError::into_inner),
        _unhooked,
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
