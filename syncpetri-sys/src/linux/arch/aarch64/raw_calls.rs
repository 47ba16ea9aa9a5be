//! System calls that the program makes by itself and not through the C library, as rustix does.
//!
//! Arm kernels and qemu cannot be relied on to turn these into signals. But each is one instruction
//! that is easy to find, so the [traps](crate::traps) have made it a breakpoint, for every thread.

/// Sends this real thread's calls from within the program to the hooks. Here they go there already.
pub fn intercept() {}
