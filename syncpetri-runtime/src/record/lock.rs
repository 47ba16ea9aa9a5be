//! The lock that the runtime's own state is behind.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Locks through poison: a panic in the code under test must not hide the log that shows it.
///
/// Code that is generic over the user's types must not call this. It would be compiled in their
/// crate, where the `preempt` engine could switch tasks while the lock is held.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    #[cold]
    fn wait_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        // The holder may be a thread that the `preempt` engine does not know, so the wait must be real.
        crate::engine::preempt::unhooked(|| mutex.lock()).unwrap_or_else(PoisonError::into_inner)
    }
    match mutex.try_lock() {
        Ok(guard) => guard,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => wait_for(mutex),
    }
}
