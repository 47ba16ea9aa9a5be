//! Schemas: patterns of tokens, each with the members of a net that it stands for. The built-in
//! ones are written in the language that users write their own in.
//!
//! This crate is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

mod built_in;
mod pattern;
mod schema;

pub use self::built_in::built_in;
pub use self::schema::{MAX_EXPANSION, Schema};
