//! The net language: from tokens to a checked [`Net`](syncpetri_model::net::Net), and scenarios
//! against one. It works inside and outside a procedural macro.
//!
//! A net passes through `parse`, `expand` (schemas), `flat` (`extends`) and `lower` (names and
//! types). Each stage reports all of its errors, and none that follows from another.
//!
//! This crate is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

pub mod analysis;
mod ast;
mod check;
mod compile;
mod errors;
mod expand;
mod flat;
mod invocation;
mod limits;
mod load;
mod lower;
pub mod naming;
mod order;
mod parse;
mod scenario;
pub mod suite;
mod tokens;

pub use self::check::check_instances;
pub use self::compile::{Compiled, Deferred, Module, compile};
pub use self::load::{Instance, load, load_named};
pub use self::scenario::{ScenarioSyntax, SpannedScenario};
