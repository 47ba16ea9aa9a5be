//! What wakers and messages do to the library in one run of a scenario, where the suite allows it.

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::Task;
use syncpetri_suite::{MessageMethod, Promises, WakerMethod};

use super::log::Mark;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Hostility {
    /// Nothing. The run only counts its [`Chances`].
    #[default]
    Tame,
    /// In each drop of an `unwind_safe` handle, the destructor of the first message panics.
    Destructors,
    /// The callback with this number panics.
    Panic(usize),
    /// The task `guest` has no thread, and runs inside the race's callback with this number.
    Guest { guest: Task, callback: usize },
    /// The engine lets any task take a turn inside any callback.
    AnyGuest,
}

/// A method of one of our values, which the library calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Callback {
    /// Of the waker of the call that this event started.
    Waker(WakerMethod, Mark),
    /// Of the message with this number.
    Message(MessageMethod, u32),
}

/// How many callbacks could have been hostile.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chances {
    /// To panic: in all, up to the start of the race, and up to its end.
    pub(crate) panics: usize,
    pub(crate) panics_at_fork: usize,
    pub(crate) panics_at_join: usize,
    /// To call the library, in the race.
    pub(crate) reentries: usize,
}

impl Callback {
    pub(super) fn may_panic(self, promises: &Promises) -> bool {
        match self {
            Self::Waker(method, _) => promises.panicking_wakers.contains(&method),
            Self::Message(method, _) => promises.panicking_messages.contains(&method),
        }
    }

    pub(super) fn may_reenter(self, promises: &Promises) -> bool {
        match self {
            Self::Waker(method, _) => promises.reentrant_wakers.contains(&method),
            Self::Message(method, _) => promises.reentrant_messages.contains(&method),
        }
    }
}

impl Chances {
    /// Takes in those of another execution.
    pub(crate) fn widen(&mut self, other: Self) {
        self.panics = self.panics.max(other.panics);
        self.panics_at_fork = self.panics_at_fork.max(other.panics_at_fork);
        self.panics_at_join = self.panics_at_join.max(other.panics_at_join);
        self.reentries = self.reentries.max(other.reentries);
    }
}
