//! Stock nets, for the `tokio::sync` family and for libraries with the same contracts.

mod bounded;

pub use self::bounded::{mpsc, mpsc_cap1};
