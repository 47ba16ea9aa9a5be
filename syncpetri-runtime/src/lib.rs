//! Runs SyncPetri scenarios: records their markers, explores their schedules, and judges each
//! execution against the net.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri), which re-exports what is stable.

mod engine;
mod interpret;
mod log;
mod map_outcome;
mod message;
mod observe;
mod oracle;
mod promises;
mod report;
mod run;
mod session;
mod suite;
mod tally;
mod trial;

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub use self::map_outcome::{MapOutcome, OutcomeExt};
pub use self::message::Message;
pub use self::report::{BugFamily, Finding, Layer, Report, Verdict};
pub use self::run::{Alive, Call, Run};
pub use self::suite::Suite;

/// What generated code needs.
pub mod private {
    pub use syncpetri_model::{ColorId, Value};

    pub use crate::interpret::{
        Args, Held, Kind, Plain, Probed, Produced, Step, StepFuture, Steps, Unproven,
    };
    pub use crate::message::Mint;
    pub use crate::observe::{FromValue, Observe, Observed, ToValue, variant_position};
    pub use crate::suite::Compiled;
}

/// Locks through poison: a panic in the code under test must not hide the log that shows it.
///
/// Code that is generic over the user's types must not call this. It would be compiled in their
/// crate, where the `preempt` engine could switch tasks while the lock is held.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    #[cold]
    fn wait_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        // The holder may be a thread that the `preempt` engine does not know, so the wait must be real.
        engine::preempt::unhooked(|| mutex.lock()).unwrap_or_else(PoisonError::into_inner)
    }
    match mutex.try_lock() {
        Ok(guard) => guard,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => wait_for(mutex),
    }
}
