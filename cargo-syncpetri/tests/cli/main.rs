//! Runs the real command on small crates.

mod caches;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod cases;
mod check;
mod drafts;
mod engines;
mod explored;
mod files;
mod first_use;
mod hidden_bugs;
mod http;
mod interruptions;
mod isolation;
mod losses;
mod manual;
mod no_model;
mod pictures;
mod plain;
#[cfg(unix)]
mod replay;
mod retries;
mod settings;
mod support;
mod twins;
mod upkeep;
mod verdicts;
