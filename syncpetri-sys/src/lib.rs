//! All of SyncPetri's machine that is tied to a processor or a C library: the symbols that
//! instrumented code calls, the heap, fibers, and the snapshot from which each execution starts.
//!
//! The symbols are exported only under `--cfg syncpetri_twin`, which the instrumented build passes.
//! In any other build they are ordinary functions that nothing calls.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

#![allow(unsafe_code)]
#![cfg_attr(not(syncpetri_twin), allow(dead_code))]

use syncpetri_instances as _;

/// Declares statics that keep their values from one execution to the next.
///
/// All other statics of the program go back to the snapshot. So any static of SyncPetri's own that
/// changes after the machine has booted must be declared with this.
#[macro_export]
macro_rules! persistent {
    ($($item:item)*) => {$(
        #[allow(unsafe_code)]
        #[cfg_attr(target_os = "linux", unsafe(link_section = "syncpetri_persistent"))]
        $item
    )*};
}

mod block;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod linux;
mod operation;
mod payload;

pub use self::block::{Block, Origin};
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub use self::linux::{
    arch::{FORKS, UPDATE_IS_FENCE, emulation, raw_calls},
    arcs, backend, breakpoints, crashes, dispatch, fiber, frames, heap, host, io, program,
    reachability, sites, snapshot, symbol_table, thread_exit, threads, traps,
};
pub use self::operation::{Access, Atomic, Caller, Operation, Order};
pub use self::payload::{NO_MESSAGE, panic_message};

/// Whether this build exports the symbols.
pub const EXPORTED: bool = cfg!(syncpetri_twin);

/// While it lives, the machine neither sees this thread nor switches away from it, and what the
/// thread allocates outlives the execution.
pub struct Unhooked {
    #[cfg(syncpetri_twin)]
    _held: linux::hooked::Suspended,
}

impl Unhooked {
    /// Starts now.
    #[inline]
    pub fn begin() -> Self {
        Self {
            #[cfg(syncpetri_twin)]
            _held: linux::hooked::Suspended::begin(),
        }
    }
}

/// Shows the machine an access that code without instrumentation makes for the code under test.
#[inline]
pub fn touch<T>(_value: &T, _access: Access) {
    #[cfg(syncpetri_twin)]
    dispatch::plain(
        std::ptr::from_ref(_value).addr(),
        size_of::<T>(),
        _access,
        0,
    );
}

/// Whether this is a program for aarch64 that runs under qemu's user mode.
pub fn is_emulated() -> bool {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "aarch64"))]
    return emulation::is_emulated();
    #[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "aarch64")))]
    false
}

/// How many real threads the program has started outside the machine. Only a twin counts them.
pub fn real_threads_started() -> usize {
    #[cfg(syncpetri_twin)]
    return threads::uncontrolled();
    #[cfg(not(syncpetri_twin))]
    0
}
