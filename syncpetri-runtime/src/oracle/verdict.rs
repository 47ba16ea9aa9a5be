//! The kinds of finding.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The layer of the oracle that objects.
///
/// [`Suite`](crate::Suite) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Layer {
    /// An event is missing, repeated, invented or out of place.
    Structural,
    /// No firing sequence gives these outcomes.
    Outcome,
    /// A probe, an invariant or the ledger of messages disagrees with the marking.
    Invariant,
    /// A call that must go on does not.
    Liveness,
}

/// What sort of bug a semantic failure points to.
///
/// [`Suite`](crate::Suite) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BugFamily {
    /// A call whose precondition is broken does not give the modelled error.
    Precondition,
    /// The library's state has drifted from the marking.
    State,
    /// It went wrong after calls overlapped.
    Race,
    /// A call is left waiting.
    Liveness,
}

/// What exactly is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Mismatch {
    Missing,
    Repeated,
    Invented,
    Reordered,
    WrongTask,
    WrongCall,
    /// The successful class is not enabled, and the class given is not the modelled one.
    WronglyAnswered,
    /// The successful class is enabled, and the class given is not.
    WronglyRefused,
    WrongValue,
    /// With no model: no sequential run gives these answers.
    NoOrder,
    /// A call has taken an `ordered` token, and does not happen after the call that gave it.
    Unsynchronized,
    /// With stale reads: the answer is wrong even if only program order and `ordered` tokens count.
    TooStale,
    Panic,
    /// The process has ended.
    Death,
    OutOfMemory,
    DataRace,
    UseAfterFree,
    DoubleFree,
    /// An access outside any heap block, or a use of memory that never held a message as if it did.
    InvalidAccess,
    Probe,
    Invariant,
    Leak,
    /// The library has dropped a message that it was to keep.
    LostMessage,
    DoubleDrop,
    NotWoken,
    Livelock,
    Deadlock,
    /// A call has run out of time.
    Overdue,
    /// It has failed, but does not fail again in a new process.
    Unrepeatable,
    /// On an engine with one thread, a call waits for another task.
    Blocked,
    Engine,
    /// The engine cannot run the threads that the library starts.
    OwnThreads,
    NetFault,
}

impl Mismatch {
    pub(crate) fn layer(self) -> Option<Layer> {
        use Mismatch::*;
        match self {
            Missing | Repeated | Invented | Reordered | WrongTask | WrongCall => {
                Some(Layer::Structural)
            }
            WronglyAnswered | WronglyRefused | WrongValue | NoOrder | Panic | Death
            | OutOfMemory | DataRace => Some(Layer::Outcome),
            UseAfterFree | DoubleFree | InvalidAccess => Some(Layer::Outcome),
            Unsynchronized | TooStale => Some(Layer::Outcome),
            Probe | Invariant | Leak | LostMessage | DoubleDrop => Some(Layer::Invariant),
            NotWoken | Livelock | Deadlock => Some(Layer::Liveness),
            Overdue | Unrepeatable | Blocked | Engine | OwnThreads | NetFault => None,
        }
    }

    /// Whether the failure is only about what calls answered. Under weak memory, a stale read can
    /// excuse such a failure.
    pub(crate) fn is_about_answers(self) -> bool {
        use Mismatch::*;
        matches!(
            self,
            WronglyAnswered | WronglyRefused | WrongValue | NoOrder | Probe | Invariant
        ) || self.layer() == Some(Layer::Structural)
    }

    pub(crate) fn family(self, raced: bool) -> Option<BugFamily> {
        match self.layer()? {
            Layer::Structural => None,
            Layer::Liveness => Some(BugFamily::Liveness),
            _ if raced => Some(BugFamily::Race),
            _ if self == Self::WronglyAnswered => Some(BugFamily::Precondition),
            _ => Some(BugFamily::State),
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for BugFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
