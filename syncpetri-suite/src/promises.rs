//! What a suite says of its library, beyond the net.

use serde::{Deserialize, Serialize};
use syncpetri_model::HandleId;

/// The kinds of handle whose drop must do more than the net can say, and what wakers and messages may do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Promises {
    /// Its drop drops the wakers of the calls that were made through it.
    pub frees_wakers: Vec<HandleId>,
    /// Once the last of its kind has gone, the library holds no message.
    pub frees_messages: Vec<HandleId>,
    /// While the constructor's handle of this kind lives, the library drops no message.
    pub keeps_messages: Vec<HandleId>,
    /// Its drop has its whole effect even if the destructor of a message panics.
    pub unwind_safe: Vec<HandleId>,
    /// A waker may call the library from these methods,
    pub reentrant_wakers: Vec<WakerMethod>,
    /// and a message from these.
    pub reentrant_messages: Vec<MessageMethod>,
    /// A waker may panic in these methods,
    pub panicking_wakers: Vec<WakerMethod>,
    /// and a message in these.
    pub panicking_messages: Vec<MessageMethod>,
    /// The library's memory does not keep growing while the marking does not.
    pub steady_memory: bool,
}

impl Promises {
    /// Whether a waker or a message may call the library.
    pub fn allow_reentry(&self) -> bool {
        !self.reentrant_wakers.is_empty() || !self.reentrant_messages.is_empty()
    }
}

/// What a library does with a waker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum WakerMethod {
    /// `wake` or `wake_by_ref`.
    Wake,
    /// `clone`.
    Clone,
    /// `drop`.
    Drop,
}

impl WakerMethod {
    /// Each one.
    pub const ALL: [Self; 3] = [Self::Wake, Self::Clone, Self::Drop];

    /// As a suite names it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Clone => "clone",
            Self::Drop => "drop",
        }
    }
}

/// What a library does with a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MessageMethod {
    /// `clone`.
    Clone,
    /// `drop`.
    Drop,
}

impl MessageMethod {
    /// Each one.
    pub const ALL: [Self; 2] = [Self::Clone, Self::Drop];

    /// As a suite names it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Clone => "clone",
            Self::Drop => "drop",
        }
    }
}
