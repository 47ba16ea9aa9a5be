//! A misuse of memory, as a report tells it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::log::Mark;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoryFault {
    pub(crate) kind: FaultKind,
    /// In the order that they happened. The last is at fault.
    pub(crate) deeds: Vec<Deed>,
    /// A store and a read of it that would have ordered the accesses of a race, and on what condition.
    pub(crate) weak_link: Option<([Deed; 2], String)>,
    /// The plain accesses of a race. Unlike its places, they are known without a backtrace.
    pub(crate) sites: Vec<Site>,
}

/// What makes a plain access. It is the same in every worker of a test.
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
    RacingFree,
    UseAfterFree,
    DoubleFree,
    OutOfBounds,
    Leak,
    /// The message with this number is cloned or compared after its drop.
    DroppedMessage(u32),
    /// Memory that holds no message is used as one.
    ForgedMessage,
}

/// One step of a fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deed {
    pub(crate) by: Party,
    /// A verb, with its object.
    pub(crate) what: String,
    /// Files and lines, innermost first.
    pub(crate) places: Vec<String>,
}

/// Who takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Party {
    Constructor,
    Event(Mark),
    Teardown,
    /// The thread of the library's with this number, from 1.
    Thread(usize),
    /// An earlier execution, or code outside any.
    Earlier,
}

impl MemoryFault {
    /// One whose steps are not known.
    pub(crate) fn bare(kind: FaultKind) -> Self {
        Self {
            kind,
            deeds: Vec::new(),
            weak_link: None,
            sites: Vec::new(),
        }
    }

    /// A note for each step. `name` names a party.
    pub(crate) fn notes(&self, name: impl Fn(Party) -> String) -> Vec<String> {
        let tell = |deed: &Deed| {
            let place = Deed::locate(&deed.places);
            format!("{} {}{place}", name(deed.by), deed.what)
        };
        let mut notes = Vec::from_iter(self.deeds.iter().map(tell));
        if let Some((link, condition)) = &self.weak_link {
            notes.push(format!("these two would order them, if {condition}:"));
            notes.extend(link.iter().map(tell));
        }
        notes
    }
}

impl Deed {
    /// The lines that follow a note to say where it happened.
    pub(crate) fn locate(places: &[String]) -> String {
        let words = ["at"].into_iter().chain(std::iter::repeat("from"));
        let lines = words.zip(places);
        String::from_iter(lines.map(|(word, place)| format!("\n        {word} {place}")))
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Race => f.write_str("a data race"),
            Self::RacingFree => f.write_str("a data race between a free and an access"),
            Self::UseAfterFree => f.write_str("a use after free"),
            Self::DoubleFree => f.write_str("a double free"),
            Self::OutOfBounds => f.write_str("an access outside any block of the heap"),
            Self::Leak => f.write_str("a leak that grows each time this runs"),
            Self::DroppedMessage(number) => write!(f, "a use of m{number} after its drop"),
            Self::ForgedMessage => f.write_str("a use or a drop of a message that never was"),
        }
    }
}
