//! Builds the *twin* of a test binary: the same tests, with the library instrumented for the
//! `preempt` engine and SyncPetri optimised.
//!
//! [`Build`] says how cargo built the running test: the *plain* build. [`build_twin`] has cargo do
//! that again in a folder of its own, through a wrapper of rustc that gives each crate its flags.
//!
//! A verdict on the twin holds for the test only if the two are the same program. So we read
//! cargo's records of both builds, and compare them *unit* by unit. A unit is cargo's word for one
//! compilation, or one run of a build script.
//!
//! A package that does not depend on SyncPetri has no plain build. There, [`Harness`] has the user's
//! own command of cargo build the twins.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

mod allocator;
mod binary;
mod cache;
mod cargo;
mod compare;
mod dep_info;
#[allow(
    clippy::duplicate_mod,
    reason = "the wrapper is compiled without this crate"
)]
#[path = "wrapper/entry.rs"]
#[allow(dead_code)]
mod entry;
mod fingerprint;
mod flags;
mod graph;
mod harness;
mod invocation;
mod lock;
mod passes;
mod profile;
mod progress;
mod rustc;
mod selection;
mod stale;
mod store;
mod sysroot;
mod target;
mod tools;
mod twin;
#[cfg(all(test, unix))]
#[allow(dead_code)]
mod wrapper;

pub use self::binary::Build;
pub use self::cargo::package_folder;
pub use self::harness::{Harness, TwinSettings};
pub use self::progress::Status;
pub use self::selection::replay_arguments;
pub use self::target::{Target, UNSUPPORTED};
pub use self::twin::{TwinError, build_twin};
