//! Stands in for the machine on the platforms that it does not support.

use std::io;

/// There is none.
pub enum Machine {}

pub(crate) fn boot(
    _tasks: Vec<String>,
    _canary: fn(),
    _: std::time::Duration,
) -> io::Result<Machine> {
    Err(io::Error::other(
        "it needs Linux with glibc, on x86-64 or aarch64",
    ))
}

pub(crate) fn current_thread() -> Option<String> {
    None
}

/// There is no machine to check anything.
pub fn note_unchecked(machine: &Machine) {
    match *machine {}
}
