//! The symbols through which the `preempt` engine sees an unmodified library.
//!
//! They are exported only under `--cfg syncpetri_twin`, which the instrumented build passes. In
//! any other build they are ordinary functions that nothing calls.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

#![allow(unsafe_code)]
#![cfg_attr(not(syncpetri_twin), allow(dead_code))]

#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod linux;
mod operation;

#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
pub use self::linux::{dispatch, engine, heap, raw_calls, sites, system, threads};
pub use self::operation::{Access, Atomic, Operation, Order};

/// Whether this build exports the symbols.
pub const EXPORTED: bool = cfg!(syncpetri_twin);

/// While it lives, the engine neither sees this thread nor switches away from it.
pub struct Unhooked {
    #[cfg(all(syncpetri_twin, target_os = "linux"))]
    _held: dispatch::Suspended,
}

impl Unhooked {
    /// Starts now.
    #[inline]
    pub fn begin() -> Self {
        Self {
            #[cfg(all(syncpetri_twin, target_os = "linux"))]
            _held: dispatch::Suspended::begin(),
        }
    }
}

/// Shows the engine an access that code without instrumentation makes for the library.
#[inline]
pub fn touch<T>(_value: &T, _access: Access) {
    #[cfg(all(syncpetri_twin, target_os = "linux"))]
    dispatch::plain(
        std::ptr::from_ref(_value).addr(),
        size_of::<T>(),
        _access,
        0,
    );
}
