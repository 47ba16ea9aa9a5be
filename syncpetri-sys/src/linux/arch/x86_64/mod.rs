//! The x86-64 side of [`arch`](super).

#[macro_use]
mod stubs;

pub(crate) mod calls;
pub(crate) mod code;
pub(crate) mod cpu;
pub mod emulation;
mod instructions;
pub mod raw_calls;
pub(crate) mod signals;
