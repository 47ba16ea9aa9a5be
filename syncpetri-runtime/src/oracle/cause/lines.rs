//! Where in the library's source a failure has its cause, if a callback shows that.
//!
//! The net cannot tell that two operations, or two instances, run the same code. A backtrace can.

use serde::{Deserialize, Serialize};

/// How many frames are compared. One is too few, since a helper such as a list of wakers has many
/// callers.
const FRAMES: usize = 2;

/// What the library has done wrong with a waker or a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CallbackMisuse {
    /// The library called it while holding a lock.
    HoldsLock,
    /// The library called it where a panic leaves broken state.
    NotUnwindSafe,
    /// The library stored a waker, and did not replace it at a later poll.
    KeepsOldWaker,
}

/// The source lines at which the library misused a callback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct BlamedLines {
    blame: CallbackMisuse,
    /// The innermost first.
    places: Vec<String>,
}

impl BlamedLines {
    /// `callers` are the library's frames, the innermost first. None if there are none.
    pub(super) fn new(blame: CallbackMisuse, mut callers: Vec<String>) -> Option<Self> {
        // The outermost only says by which method the library was entered.
        callers.truncate(callers.len().saturating_sub(1).clamp(1, FRAMES));
        (!callers.is_empty()).then_some(Self {
            blame,
            places: callers,
        })
    }

    /// Whether two failures are one bug. None if the lines do not decide: the misuses differ, or
    /// only the callers do.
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
