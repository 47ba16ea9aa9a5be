//! What SyncPetri's driver and its workers say to each other. It knows no net.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

mod acceptance;
pub mod emulator;
mod engine;
pub mod env;
pub mod frame;
pub mod function;
mod message;
pub mod output;
mod package;
mod report;
mod wire;

pub use self::acceptance::{Acceptance, Accepted};
pub use self::engine::EngineName;
pub use self::message::{Limits, Message, WORKER_ARGUMENT};
pub use self::package::Package;
pub use self::report::{Report, UNREPEATED, Verdict, inert};
pub use self::wire::Wire;
