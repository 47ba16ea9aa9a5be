//! Explores the tests of a crate that does not depend on SyncPetri.
//!
//! `cargo syncpetri test` builds only the twin of each test binary, and links this crate into it by
//! way of `shim/test.rs`, which stands in for libtest. cargo or nextest runs that binary as usual.
//! There each test is a [`Driver`], whose workers are the same binary again.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

mod case;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod confinement;
mod driver;
pub mod results;
mod role;
mod worker;

pub use self::case::Case;
pub use self::driver::Driver;
pub use self::role::Role;
pub use self::worker::{debug, serve};
