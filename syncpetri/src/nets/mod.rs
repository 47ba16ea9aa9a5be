//! Stock nets, for the `tokio::sync` family and for libraries with the same contracts.

mod bounded;
mod boundless;
mod closable;
mod fan_out;
mod latest;
mod permits;
mod shared;
mod single;
mod threaded;
mod wakeups;

pub use self::bounded::{mpsc, mpsc_cap1};
pub use self::boundless::unbounded;
pub use self::closable::queue;
pub use self::fan_out::broadcast;
pub use self::latest::watch;
pub use self::permits::semaphore;
pub use self::shared::mpmc;
pub use self::single::oneshot;
pub use self::threaded::{blocking_bounded, blocking_unbounded, rendezvous};
pub use self::wakeups::notify;
