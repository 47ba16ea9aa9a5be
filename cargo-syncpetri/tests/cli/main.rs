//! Runs the real command on small crates.

mod caches;
mod check;
mod engines;
mod files;
mod first_use;
mod hidden_bugs;
mod http;
mod interruptions;
mod losses;
mod manual;
mod pictures;
mod replay;
mod settings;
mod support;
mod upkeep;
