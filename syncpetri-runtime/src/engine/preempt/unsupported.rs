//! Stands in for the `preempt` engine on the platforms that it does not support.

pub(crate) fn check(_canary: fn()) -> Result<(), String> {
    Err("it needs x86-64 Linux with glibc; use the `threads` engine".into())
}

pub(crate) fn unhooked<T>(code: impl FnOnce() -> T) -> T {
    code()
}

/// With no twin, the driver never chooses it.
pub(super) use super::threads::RealThreads as Preempt;
