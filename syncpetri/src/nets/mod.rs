//! Stock nets, for the `tokio::sync` family and for libraries with the same contracts.

mod bounded;
mod boundless;
mod single;

pub use self::bounded::{mpsc, mpsc_cap1};
pub use self::boundless::unbounded;
pub use self::single::oneshot;
