//! The machine is not run under qemu on this processor, so there is nothing to make up for.

use libc::c_long;

/// Whether this process runs under qemu, as far as the machine cares.
pub fn is_emulated() -> bool {
    false
}

/// Stands in for a seccomp filter, where that is possible. Here it is not, and this gives false.
///
/// # Safety
/// As on aarch64: no other thread may be making a call that the filter would stop.
pub unsafe fn forbid_effects(_refuse: fn(c_long) -> !) -> bool {
    false
}

#[inline(always)]
pub(crate) fn check_call(_: c_long, _: [usize; 6]) {}
