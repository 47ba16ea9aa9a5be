//! Stands in for the `preempt` engine on the platforms that it does not support.

use std::ops::ControlFlow;
use std::sync::Mutex;

use syncpetri_synthesis::shaping::Variant;
use syncpetri_worker::Machine;

// The driver never names `preempt` where there is no twin.
pub(crate) use super::threads::RealThreads as Preempt;
use crate::trial::{Tally, Trial};

pub(crate) fn step_through(
    machine: &mut Machine,
    _: &Trial,
    _: &Mutex<Tally>,
    _: Variant,
) -> ControlFlow<()> {
    match *machine {}
}
