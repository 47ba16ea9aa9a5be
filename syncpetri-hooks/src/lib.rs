//! The symbols through which the `preempt` engine sees an unmodified library.
//!
//! They are exported only under `--cfg syncpetri_preempt`, which `cargo syncpetri test --engine
//! preempt` passes. In any other build they are ordinary functions that nothing calls.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

#![allow(unsafe_code)]

pub mod atomics;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
pub mod system;

/// Whether this build exports the symbols.
pub const EXPORTED: bool = cfg!(syncpetri_preempt);

/// A crate with the atomic hooks alone, for instrumented binaries that do not use SyncPetri.
pub const FALLBACK_SOURCE: &str = concat!("#![no_std]\n", include_str!("atomics.rs"));
