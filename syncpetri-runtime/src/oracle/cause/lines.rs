//! Where in the library's source a failure has its cause, if a callback shows that.
//!
//! The net cannot tell that two operations run the same code, or two instances. A backtrace can.

use serde::{Deserialize, Serialize};

/// A helper such as a list of wakers has many callers, so its own line alone would not tell them apart.
const FRAMES: usize = 2;

/// What the library has done wrong with a waker or a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Blame {
    /// It has called one while it held a lock.
    HoldsLock,
    /// It has called one where it could not bear a panic.
    NotUnwindSafe,
    /// It has stored a waker, and not replaced it.
    KeepsOldWaker,
}

/// The lines at which it has done that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Lines {
    blame: Blame,
    /// The innermost first.
    places: Vec<String>,
}

impl Lines {
    /// `callers` are the library's frames, the innermost first. None if there are none.
    pub(super) fn new(blame: Blame, mut callers: Vec<String>) -> Option<Self> {
        // The outermost only says by which method the library was entered.
        callers.truncate(callers.len().saturating_sub(1).clamp(1, FRAMES));
        (!callers.is_empty()).then_some(Self {
            blame,
            places: callers,
        })
    }

    /// Whether two failures are one bug, if their lines decide that.
    pub(super) fn agree_with(&self, other: &Self) -> Option<bool> {
        let mut pairs = self.places.iter().zip(&other.places);
        match pairs.position(|(ours, theirs)| ours != theirs) {
            _ if self.blame != other.blame => None,
            None => Some(true),
            Some(0) => Some(false),
            Some(_) => None,
        }
    }
}
