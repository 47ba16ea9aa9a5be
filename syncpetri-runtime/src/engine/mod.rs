//! Engines run a scenario's tasks in many schedules.

pub(crate) mod loom;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")),
    path = "preempt/unsupported.rs"
)]
pub(crate) mod preempt;
pub(crate) mod threads;
mod watchdog;

pub(crate) use self::watchdog::{retire_worker, supervise};
