//! Tests a concurrent Rust library from a colored Petri net of its API.
//!
//! Describe the API once with [`petri_net!`], or take a stock net from [`nets`]. Then
//! [`#[scenarios]`](macro@scenarios) turns a module into tests that run the library under a
//! controlled scheduler and judge each execution against the net.
//!
//! ```
//! syncpetri::petri_net! {
//!     net ticket {
//!         handle Desk = 1;
//!         place Left = 1;
//!         op take_one(&Desk) { Got { take Left; } Gone { otherwise; } }
//!     }
//! }
//!
//! // `cargo test` runs this module's tests, which race the calls too.
//! #[syncpetri::scenarios(model = ticket)]
//! mod desk {
//!     use std::sync::atomic::{AtomicBool, Ordering};
//!
//!     type Desk = AtomicBool;
//!
//!     fn new() -> Desk {
//!         Desk::new(true)
//!     }
//!     fn take_one(desk: &Desk) -> TakeOne {
//!         if desk.swap(false, Ordering::AcqRel) { TakeOne::Got } else { TakeOne::Gone }
//!     }
//! }
//! # fn main() {}
//! ```
//!
//! With no net, [`#[syncpetri::test]`](macro@test) checks an ordinary threaded test in the same way.
//! All else is in the default feature `nets`, so `default-features = false` makes that test's first build much shorter.

// The macros write `::syncpetri`, and the stock nets use them here.
#[cfg(feature = "nets")]
extern crate self as syncpetri;

mod function;
#[cfg(feature = "nets")]
pub mod nets;
#[cfg(feature = "nets")]
mod supply;
#[cfg(feature = "nets")]
mod tokio_runtime;

#[cfg(feature = "nets")]
pub use self::supply::{Refused, Supply};
pub use syncpetri_macros::test;
#[cfg(feature = "nets")]
pub use syncpetri_macros::{petri_net, scenarios};
#[cfg(feature = "nets")]
pub use syncpetri_runtime::{
    Alive, BugFamily, Call, Finding, Layer, MapOutcome, Message, OutcomeExt, Report, Run, Suite,
    Verdict,
};

/// The header of a cache file. [`#[scenarios]`](macro@scenarios) reads it; it expands to nothing.
#[cfg(feature = "nets")]
#[macro_export]
macro_rules! cached {
    ($($header:tt)*) => {};
}

/// Inside a [`#[scenarios]`](macro@scenarios) module, adds a test that runs one scenario through the adapter.
///
/// It takes the scenario as a failure report prints it: `scenario! { scenario name { … } }`.
/// [`Suite`] has an example.
#[cfg(feature = "nets")]
#[macro_export]
macro_rules! scenario {
    ($($scenario:tt)*) => {
        ::core::compile_error!(
            "`scenario!` belongs directly inside a `#[syncpetri::scenarios]` module"
        );
    };
}

/// Inside a [`#[scenarios]`](macro@scenarios) module, accepts a known finding:
/// `accept! { "the reason"; scenario name { … } }`.
///
/// It covers the findings that have the same cause as that scenario's, and no others. The scenario
/// gets a test, which fails once the finding has gone.
///
/// One reason may be followed by several scenarios. Attributes on the macro go to their tests:
/// `#[cfg_attr(not(loom), ignore)]` suits a fault that only a build on loom can show.
/// [`Suite`] has an example.
#[cfg(feature = "nets")]
#[macro_export]
macro_rules! accept {
    ($($finding:tt)*) => {
        ::core::compile_error!(
            "`accept!` belongs directly inside a `#[syncpetri::scenarios]` module"
        );
    };
}

#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "nets")]
    pub use syncpetri_macros::suite;
    pub use syncpetri_protocol::Package;
    pub use syncpetri_protocol::function::Test;
    #[cfg(feature = "nets")]
    pub use syncpetri_runtime::private::*;

    pub use crate::function::{expect_success, test_function};
    #[cfg(feature = "tokio")]
    pub use crate::tokio_runtime::start as start_tokio;
}
