//! Who did what to memory.

use syncpetri_sys::{Access, Operation, Order, Origin};

use crate::thread::{Label, ThreadId, ThreadName};

/// A thread at some moment. It fits the word that the heap keeps for a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Actor {
    pub(crate) thread: u16,
    pub(crate) label: Label,
    /// The number of its backtrace, or 0.
    pub(crate) backtrace: u16,
    /// 0 before the execution, 1 for a task, and from 2 on for spawned threads in turn.
    pub(crate) serial: u16,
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
    /// Frames of its stack end.
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) actor: Actor,
    pub(crate) action: Action,
}

impl Actor {
    /// A thread that has just started.
    pub(crate) fn new(thread: ThreadId, name: ThreadName) -> Self {
        Self {
            thread: thread.0 as u16,
            serial: match name {
                ThreadName::Startup => 0,
                ThreadName::Task(_) => 1,
                ThreadName::Spawned(number) => u16::try_from(number + 1).unwrap_or(u16::MAX),
            },
            ..Self::default()
        }
    }

    pub(crate) fn name(self) -> ThreadName {
        match self.serial {
            0 => ThreadName::Startup,
            1 => ThreadName::Task(self.thread.into()),
            serial => ThreadName::Spawned(usize::from(serial) - 1),
        }
    }
}

impl From<Actor> for Origin {
    fn from(actor: Actor) -> Self {
        let parts = [actor.thread, actor.label.0, actor.backtrace, actor.serial];
        Self(
            parts
                .iter()
                .fold(0, |bits, part| bits << 16 | u64::from(*part)),
        )
    }
}

impl From<Origin> for Actor {
    fn from(Origin(bits): Origin) -> Self {
        Self {
            thread: (bits >> 48) as u16,
            label: Label((bits >> 32) as u16),
            backtrace: (bits >> 16) as u16,
            serial: bits as u16,
        }
    }
}

impl Action {
    pub(super) fn writes(self) -> bool {
        match self {
            Self::Plain(access, _) => access.writes(),
            Self::Atomic(operation, _) => operation != Operation::Load,
            Self::Allocate(_) | Self::Free(_) | Self::Return => true,
        }
    }

    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic(..))
    }
}

impl Event {
    pub(crate) fn thread(&self) -> ThreadId {
        ThreadId(self.actor.thread.into())
    }
}
