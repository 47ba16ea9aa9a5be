//! The runtime, as a user meets it: suites for a small library, and what their tests print.
//!
//! As they stand, the suites pass. A test that needs one to fail runs it again in a child process,
//! with a fault or a slip switched on by the environment.

mod accepting;
mod batches;
mod blocking_drops;
mod borrows;
mod broken;
mod callbacks;
mod child;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod choices;
mod concretizations;
mod crossing;
mod deep_states;
mod far_bounds;
mod faults;
mod findings;
mod frees_messages;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod fresh_state;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod functions;
mod grouping;
mod grouping_by_lines;
mod grouping_by_window;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod io;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod leftovers;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod litmus;
mod mailbox;
mod manual;
mod masked_races;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod memory;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod output;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod own_threads;
mod panicking;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod panics;
mod promises;
mod reentrant_messages;
mod reentrant_wakers;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod reports;
mod settings;
mod suites;
mod timeouts;
mod token_order;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod two_races;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod unsound;
