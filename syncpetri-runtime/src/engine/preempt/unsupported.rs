//! Stands in for the `preempt` engine on the platforms that it does not support.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use super::function::{Request, Verdict};
// The driver never names `preempt` where there is no twin.
pub(crate) use super::threads::RealThreads as Preempt;
use crate::interpret::Schedule;
use crate::record::session::Plan;
use crate::trial::{Tally, Trial};

pub(crate) fn check(_canary: fn()) -> Result<Option<&'static str>, String> {
    Err("it needs x86-64 Linux with glibc; use the `threads` engine".into())
}

pub(crate) fn step_on_machine(
    _: &Trial,
    _: &Mutex<Tally>,
    _: &Arc<Plan>,
    _: &mut Schedule,
) -> Option<ControlFlow<()>> {
    None
}

pub(crate) fn explore_function(_: fn(), _: &Request, _: &AtomicUsize) -> Verdict {
    unreachable!("`check` has failed")
}

pub(crate) fn mark_reached_in(_: &std::path::Path) -> std::io::Result<()> {
    unreachable!("there is no twin")
}

/// Threads are not counted here.
pub(crate) fn uncontrolled_threads() -> usize {
    0
}
