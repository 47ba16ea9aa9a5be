//! Instances of std's generics that must come from an instrumented crate.
//!
//! Even at full optimisation, a crate takes an instance of an `#[inline(never)]` generic, such as the
//! last drop of an `Arc`, from any crate above it that has one. If that were one of SyncPetri's,
//! the library's threads and channels would have atomic operations that no hook sees, and their
//! frees would look like data races. This crate is instrumented, and SyncPetri's others take these from it.
//! So each thread that they start must return `()`, as the one here does, and not `!`.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;

/// Never called.
#[inline(never)]
pub fn instantiate_shared_generics() {
    let (_, receiver) = mpsc::channel::<String>();
    drop(thread::spawn(move || drop(receiver.recv())));
    drop(black_box(Arc::new(AtomicBool::new(false))));
    drop(black_box(Arc::new(AtomicUsize::new(0))));
}
