//! A misuse of memory, as the log has it.

use serde::{Deserialize, Serialize};

use super::log::Mark;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoryFault {
    pub(crate) kind: FaultKind,
    /// Such as "a use after free".
    pub(crate) description: String,
    /// Who makes each of its accesses, in order. The last is at fault.
    pub(crate) accessors: Vec<Accessor>,
    pub(crate) notes: Vec<String>,
    /// The non-atomic accesses of a data race.
    pub(crate) sites: Vec<Site>,
}

/// The source of a non-atomic access. It is the same in every worker of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Site {
    /// The instruction at this offset in the program.
    Code(usize),
    /// Any use of a message.
    Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FaultKind {
    Race,
    UseAfterFree,
    DoubleFree,
    /// An access outside any heap block, or a use of memory that never held a message as if it did.
    InvalidAccess,
    Leak,
}

/// Who makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Accessor {
    Constructor,
    Event(Mark),
    Teardown,
    /// The thread of the library's with this number, from 1.
    Thread(usize),
    /// Code that ran before `main`.
    Startup,
}

impl MemoryFault {
    /// The message with this number is cloned or compared after its drop.
    pub(crate) fn dropped_message(number: u32) -> Self {
        Self::bare(
            FaultKind::UseAfterFree,
            format!("a use of m{number} after its drop"),
        )
    }

    /// Memory that holds no message is used as one.
    pub(crate) fn forged_message() -> Self {
        let description = "a use or a drop of a message that never was";
        Self::bare(FaultKind::InvalidAccess, description.to_owned())
    }

    fn bare(kind: FaultKind, description: String) -> Self {
        Self {
            kind,
            description,
            accessors: Vec::new(),
            notes: Vec::new(),
            sites: Vec::new(),
        }
    }
}
