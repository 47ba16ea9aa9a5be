//! Runs SyncPetri scenarios: records their markers, explores their schedules, and judges each
//! execution against the net.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri), which re-exports what is stable.

#![cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    allow(dead_code, unused_imports, reason = "only `preempt` uses some items")
)]

#[cfg(not(syncpetri_twin))]
mod driver;
mod engine;
mod interpret;
mod oracle;
mod record;
mod report;
mod suite;
mod trial;
mod worker;

pub use self::oracle::{BugFamily, Layer};
pub use self::record::map_outcome::{MapOutcome, OutcomeExt};
pub use self::record::message::Message;
pub use self::record::run::{Alive, Call, Run};
pub use self::report::{Finding, Report, Verdict};
pub use self::suite::Suite;

/// What generated code needs.
pub mod private {
    pub use syncpetri_model::{ColorId, Value};

    pub use crate::interpret::{
        Args, Held, Kind, Plain, Probed, Produced, Step, StepFuture, Steps, Unproven,
    };
    pub use crate::record::async_runtime::AsyncRuntime;
    pub use crate::record::message::Messages;
    pub use crate::record::observe::{
        Answer, FromValue, Observe, Observed, ToValue, answer, variant_position,
    };
    pub use crate::worker::Compiled;
}
