//! Who did what to memory.

use syncpetri_hooks::{Access, Operation, Order};

use crate::record::Thread;

/// A thread at some moment. It fits the word that the heap keeps for a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Actor {
    pub(crate) thread: u16,
    /// The number of its event, [`Actor::CONSTRUCTING`] or [`Actor::TEARING_DOWN`].
    pub(crate) event: u16,
    /// The number of its backtrace, or 0.
    pub(crate) backtrace: u16,
    /// The number of the execution, which wraps and is never 0.
    pub(crate) execution: u16,
}

/// What a thread does. Equal actions stand for the same place in the code when an execution is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// With the address of the code.
    Plain(Access, usize),
    Atomic(Operation, Order),
    /// A block of this size.
    Allocate(usize),
    Free(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) actor: Actor,
    pub(crate) action: Action,
}

impl Actor {
    pub(crate) const CONSTRUCTING: u16 = 0;
    pub(crate) const TEARING_DOWN: u16 = u16::MAX;

    pub(crate) fn to_bits(self) -> u64 {
        let parts = [self.thread, self.event, self.backtrace, self.execution];
        parts.iter().fold(0, |bits, it| bits << 16 | u64::from(*it))
    }

    pub(crate) fn from_bits(bits: u64) -> Self {
        Self {
            thread: (bits >> 48) as u16,
            event: (bits >> 32) as u16,
            backtrace: (bits >> 16) as u16,
            execution: bits as u16,
        }
    }
}

impl Action {
    pub(super) fn writes(self) -> bool {
        match self {
            Self::Plain(access, _) => access.writes(),
            Self::Atomic(operation, _) => operation != Operation::Load,
            Self::Allocate(_) | Self::Free(_) => true,
        }
    }

    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic(..))
    }
}

impl Step {
    pub(crate) fn thread(&self) -> Thread {
        Thread(self.actor.thread.into())
    }
}
