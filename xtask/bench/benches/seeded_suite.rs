//! The seeded channel's own suite, on the channel as it is built on std.

use seeded_channel::*;

#[path = "../../../examples/seeded-channel/src/tests/mod.rs"]
mod tests;
