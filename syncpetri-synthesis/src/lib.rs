//! Derives scenarios from a net: legal, near-legal and concurrent ones.
//!
//! Each is built event by event on a replay of the net, so it is valid by construction. Scores
//! choose among a few random candidates, and they favour what has seldom been drawn before.
//! [`shaping`] chooses orders for a race, and [`shrink`] makes a failing scenario small.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

mod arguments;
pub mod conflict;
mod context;
mod copy;
mod coverage;
mod draft;
mod fingerprint;
mod key;
mod landmarks;
mod operations;
mod prepare;
mod race;
mod random;
mod select;
mod settings;
pub mod shaping;
pub mod shrink;
mod swarm;
mod synthesizer;
mod trace;
mod walk;

pub use self::landmarks::Discovery;
pub use self::select::{select, select_beside};
pub use self::settings::{Limits, Mix, Settings};
pub use self::synthesizer::Synthesizer;
