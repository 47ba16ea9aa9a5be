//! A worker: the test binary again, or its twin, doing one job for the driver.
//!
//! Only workers run the code under test, so a crash or a hang there takes no test down with it. What
//! a worker runs is its [`Workload`]: a test function, or the scenarios of a suite. All share one
//! channel to the driver, one watchdog and one panic hook.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

pub mod channel;
pub mod execution;
mod function;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_machine.rs"
)]
mod machine;
pub mod panics;
mod platform;
mod serve;
mod watchdog;

#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub use self::function::on_machine::debugging::debug_function;
pub use self::function::serve_function;
pub use self::machine::{Machine, note_unchecked};
pub use self::platform::stack_bytes;
pub use self::serve::{Boot, Resources, Workload, is_worker, serve};
pub use self::watchdog::Exceeded;
