//! Builds the *twin* of a test binary: the same tests, with the library instrumented for the
//! `preempt` engine and SyncPetri optimised.
//!
//! [`Build`] says how cargo built the running test. [`build_twin`] has cargo do that again in a
//! folder of its own, through a wrapper of rustc that gives each crate its flags.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

mod allocator;
mod features;
mod fingerprint;
mod flags;
mod lock;
mod receipt;
mod sysroot;
mod twin;
#[cfg(test)]
#[allow(dead_code)]
mod wrapper;

pub use self::features::added_features;
pub use self::fingerprint::Build;
pub use self::twin::{TwinError, build_twin};
