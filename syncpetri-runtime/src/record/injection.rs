//! Fault injection: wakers and messages that panic, or that call back into the library.
//!
//! A suite opts in with promises such as `panicking_wakers` and `reentrant_messages`. A scenario
//! first runs with no injection, which counts the callbacks. It then runs again for each chosen
//! [`Injection`].

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::Task;
use syncpetri_suite::{MessageMethod, Promises, WakerMethod};

use super::log::Mark;

/// The fault that one run of a scenario injects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Injection {
    /// No fault. The run only counts its [`InjectionPoints`].
    #[default]
    None,
    /// In each drop of an `unwind_safe` handle, the destructor of the first message panics.
    DestructorPanic,
    /// The callback with this number panics. Those that may panic are numbered from 0.
    CallbackPanic(usize),
    /// The task `nested` gets no thread. It runs inside the race's callback with this number.
    ReentrantCall { nested: Task, callback: usize },
    /// The engine lets any task take a turn inside any callback.
    AnyReentrantCall,
}

/// A call from the library to a method of one of SyncPetri's wakers or messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Callback {
    /// A method of a waker. The mark is the event that started the waker's call.
    Waker(WakerMethod, Mark),
    /// A method of the message with this number.
    Message(MessageMethod, u32),
}

/// How many callbacks of an execution could have had a fault injected.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct InjectionPoints {
    /// The callbacks that may panic. The next two fields are this count at the start of the race
    /// and at its end.
    pub(crate) panics: usize,
    pub(crate) panics_at_fork: usize,
    pub(crate) panics_at_join: usize,
    /// The callbacks in the race that may call the library.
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

impl InjectionPoints {
    /// Raises each count to that of another execution, if that is higher.
    pub(crate) fn merge_max(&mut self, other: Self) {
        self.panics = self.panics.max(other.panics);
        self.panics_at_fork = self.panics_at_fork.max(other.panics_at_fork);
        self.panics_at_join = self.panics_at_join.max(other.panics_at_join);
        self.reentries = self.reentries.max(other.reentries);
    }
}
