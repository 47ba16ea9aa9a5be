//! The driver: the side of SyncPetri that runs in a test's own process.
//!
//! It reads the settings, has the twin built, hands jobs to workers, and prints what they find. It
//! runs no code under test, knows no net, and is not compiled into the twin.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

mod acceptances;
pub mod command;
mod failure;
pub mod function;
mod process;
pub mod settings;
pub mod terminal;
pub mod twin;

pub use self::failure::fail;
pub use self::function::test_function;
pub use self::process::{Process, Received};
