//! std's primitives in production, and loom's in tests and with the feature `loom`. The feature `shuttle` is for a benchmark.

#[cfg(all(not(any(test, feature = "loom")), feature = "shuttle"))]
pub(crate) use shuttle::{
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicUsize},
    thread::yield_now,
};

#[cfg(not(any(test, feature = "loom", feature = "shuttle")))]
pub(crate) use std::{
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicUsize},
    thread::yield_now,
};

#[cfg(any(test, feature = "loom"))]
pub(crate) use loom::{
    cell::UnsafeCell,
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicUsize},
    thread::yield_now,
};

/// std's cell, with the interface of loom's.
#[cfg(not(any(test, feature = "loom")))]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(any(test, feature = "loom")))]
impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
