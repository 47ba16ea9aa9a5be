//! The faults that can be switched on.

/// One mistake in the channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A closed channel still gives out slots.
    IgnoresClose,
    /// A channel that is closed and full says that it is full.
    FullHidesClosed,
    /// The receiver reports the end while a permit is still out.
    EndsBeforePermits,

    /// A permit's message is discarded after `close`.
    DiscardsAfterClose,
    /// A dropped permit keeps its slot.
    PermitKeepsSlot,
    /// Messages that were never received are never dropped.
    LeaksUnreceived,
    /// The position in the ring does not wrap around, so indexing panics.
    NeverWraps,

    /// A message is published with `Relaxed`, not `Release`.
    RelaxedPublish,
    /// The lock is released between finding a free slot and taking it.
    CheckThenTake,

    /// A message does not wake the receiver.
    SendDoesNotWake,
    /// Dropping the last sender does not wake the receiver.
    DisconnectDoesNotWake,
    /// The receiver keeps its first waker.
    KeepsOldWaker,
    /// The lock is released between finding nothing and storing the receiver's waker.
    RegistersLate,
    /// The lock is released between reading the number of senders and lowering it, so the last drop goes unnoticed.
    TornSenderCount,
    /// `close` takes the lock twice if a sender is waiting.
    CloseDeadlocks,
    /// `try_recv` spins until a permit that is out delivers.
    SpinsOnPermit,
}
