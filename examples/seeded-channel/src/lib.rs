//! A bounded channel with permits, many senders and one receiver, and with faults that can be
//! switched on. Its tests build it on loom's primitives, so loom switches inside its calls.
//!
//! To see a fault reported: `SEEDED_FAULT=RelaxedPublish cargo test -p seeded-channel channel::`

mod fault;
mod receiver;
mod ring;
mod sender;
mod shared;
mod sync;
#[cfg(test)]
mod tests;

pub use self::fault::{Fault, Faults};
pub use self::receiver::{Receiver, TryRecvError};
pub use self::sender::{Permit, Sender, TrySendError};
use self::shared::Shared;
use self::sync::Arc;

/// A channel with `capacity` slots. Without a fault it is correct.
pub fn channel<T>(capacity: usize, faults: Faults) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "a channel needs a slot");
    let shared = Arc::new(Shared::new(capacity, faults));
    (
        Sender {
            shared: Arc::clone(&shared),
        },
        Receiver { shared },
    )
}
