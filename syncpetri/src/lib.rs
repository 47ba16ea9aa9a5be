//! Tests a concurrent Rust library from a colored Petri net of its API.
//!
//! Describe the API once with [`petri_net!`], or take a stock net from [`nets`]. Then
//! [`#[scenarios]`](macro@scenarios) turns a module into tests that run the library under a
//! controlled scheduler and judge each execution against the net.

// The macros write `::syncpetri`, and the stock nets use them here.
extern crate self as syncpetri;

pub mod nets;

pub use syncpetri_macros::petri_net;
pub use syncpetri_runtime::{
    Alive, BugFamily, Call, Finding, Layer, MapOutcome, Message, OutcomeExt, Report, Run, Suite,
    Verdict,
};

/// The header of a cache file. [`#[scenarios]`](macro@scenarios) reads it; it expands to nothing.
#[macro_export]
macro_rules! cached {
    ($($header:tt)*) => {};
}

#[doc(hidden)]
pub use syncpetri_runtime::private as __private;
