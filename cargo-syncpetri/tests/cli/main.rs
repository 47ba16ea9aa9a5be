//! Runs the real command on small crates.

mod caches;
mod check;
mod files;
mod first_use;
mod hidden_bugs;
mod http;
mod interruptions;
mod pictures;
mod replay;
mod settings;
mod support;
mod upkeep;
