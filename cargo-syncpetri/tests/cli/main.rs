//! Runs the real command on small crates.

mod caches;
mod check;
mod files;
mod first_use;
mod hidden_bugs;
mod http;
mod interruptions;
mod settings;
mod support;
mod upkeep;
