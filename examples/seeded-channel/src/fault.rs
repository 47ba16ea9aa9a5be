//! The faults that can be switched on.

/// One mistake in the channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A closed channel still takes messages from `try_send`.
    IgnoresClose,
    /// A channel that is closed and full says that it is full.
    FullHidesClosed,
    /// The receiver reports the end while a permit is still out.
    EndsBeforePermits,
    /// A closed channel still gives out permits, though it refuses `try_send`.
    ReserveIgnoresClose,
    /// A channel that is open and full says that it is closed.
    FullSaysClosed,
    /// Dropping the receiver leaves the channel open.
    DropDoesNotClose,
    /// Once the last sender has gone, buffered messages are not received.
    EndsBeforeDrained,
    /// A closed channel does not end while it has a sender.
    OutlivesClose,

    /// A permit's message is discarded after `close`.
    DiscardsAfterClose,
    /// A dropped permit keeps its slot.
    PermitKeepsSlot,
    /// Messages that were never received are never dropped.
    LeaksUnreceived,
    /// The position in the ring does not wrap around, so indexing panics.
    NeverWraps,
    /// After `close`, a received message keeps its slot.
    KeepsSlotAfterClose,
    /// The third sender is not counted.
    CloneNotCounted,
    /// Sending through a permit frees its slot at once.
    CommitFreesSlot,
    /// A message takes the place of one that has not been received.
    OverwritesOldest,

    /// A message is published with `Relaxed`, not `Release`.
    RelaxedPublish,
    /// The lock is released between finding a free slot and taking it.
    CheckThenTake,
    /// The receiver looks for a message with `Relaxed`, not `Acquire`.
    RelaxedReceive,
    /// A message is published before it is written.
    PublishesEarly,
    /// The lock is released between reading the number of free slots and raising it.
    TornFreeCount,
    /// The lock is released between finding the channel open and taking a slot.
    CheckOpenThenTake,
    /// The receiver reports the end without looking for a message again under the lock.
    NoSecondLook,
    /// The lock is released between ending a permit and delivering its message.
    PermitEndsEarly,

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
    /// A free slot wakes one sender, and nobody else if that one is cancelled.
    WakesOneSender,
    /// `close` does not wake the senders that wait.
    CloseDoesNotWake,
    /// Dropping the last permit of a closed channel does not wake the receiver.
    LastPermitDoesNotWake,
    /// The lock is released between finding no slot and storing the sender's waker.
    SenderRegistersLate,
}

/// The faults that are switched on. By default there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults(u64);

impl Faults {
    pub(crate) fn has(self, fault: Fault) -> bool {
        self.0 & (1 << fault as u32) != 0
    }
}

impl FromIterator<Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = Fault>>(faults: I) -> Self {
        Self(
            faults
                .into_iter()
                .fold(0, |bits, fault| bits | (1 << fault as u32)),
        )
    }
}
