//! Why a net refuses a scenario.

use std::fmt;

use crate::EventId;
use crate::firing::Fault;

/// A reason to refuse a scenario, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplayError {
    /// The event at fault.
    pub event: EventId,
    /// What is wrong with it.
    pub reason: Refusal,
}

impl fmt::Display for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {}: {}", self.event.number(), self.reason)
    }
}

impl std::error::Error for ReplayError {}

/// What is wrong with an event. The strings are names and source text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    Gone(String),
    Borrowed(String, String),
    Aliased(String),
    Contended(String),
    NotSend(String),
    NotSync(String),
    Escapes(String, String),
    MayBeAbsent(String),
    SkipLoses(String),
    Unbound(String),
    Requires(String),
    NoOutcome(String),
    BlocksForEver(String),
    Strands(String),
    TeardownBlocks(String),
    Unreachable,
    Mismatch(String),
    NotWoken(String),
    Invariant(String),
    TooLarge,
    Fault(Fault),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone(name) => write!(f, "`{name}` has been moved or dropped, or has ended"),
            Self::Borrowed(lender, borrower) => {
                write!(f, "`{lender}` is still borrowed by `{borrower}`")
            }
            Self::Aliased(name) => {
                write!(f, "`{name}` is passed twice, once by value or by `&mut`")
            }
            Self::Contended(name) => write!(
                f,
                "`{name}` is used by two tasks, and one of them makes it, moves it or takes it by `&mut`"
            ),
            Self::NotSend(name) => {
                write!(
                    f,
                    "`{name}` is `!Send`, so only the first task, which stays on the scenario's thread, can take or return it"
                )
            }
            Self::NotSync(name) => write!(
                f,
                "`{name}` is `!Sync`, so only one task can use it: the first or, if it is `Send` and not borrowed, another"
            ),
            Self::Escapes(borrower, lender) => write!(
                f,
                "`{borrower}` borrows `{lender}`, which its own task made, so it must be dropped in that task"
            ),
            Self::MayBeAbsent(name) => write!(
                f,
                "`{name}` may be absent here; write `{name}?` to skip the event in that case"
            ),
            Self::SkipLoses(name) => {
                write!(f, "this event may be skipped, which would lose `{name}`")
            }
            Self::Unbound(name) => write!(
                f,
                "the outcome may be `{name}`, and nothing names its handle; write `let {name}(name) = …`"
            ),
            Self::Requires(condition) => write!(
                f,
                "the call requires `{condition}`, which may be false here"
            ),
            Self::NoOutcome(name) => {
                write!(f, "no case of `{name}` is enabled here, and it cannot wait")
            }
            Self::BlocksForEver(name) => write!(
                f,
                "`{name}` may wait for ever here, and a blocked thread cannot be cleaned up; release it from another task of a `par`, in every order"
            ),
            Self::Strands(name) => write!(
                f,
                "this call may panic, which could leave `{name}` blocked in another task"
            ),
            Self::TeardownBlocks(name) => write!(
                f,
                "`{name}` is dropped when the scenario ends, which may wait for ever; first make the calls that let it go"
            ),
            Self::Unreachable => write!(
                f,
                "this event never runs: an earlier call waits for ever, or panics"
            ),
            Self::Mismatch(allowed) => write!(f, "the net allows {allowed} here"),
            Self::NotWoken(name) => write!(
                f,
                "the net does not require that `{name}` has been woken here"
            ),
            Self::Invariant(name) => write!(f, "the invariant `{name}` is broken after this event"),
            Self::TooLarge => write!(
                f,
                "the race has too many interleavings to check; make it shorter"
            ),
            Self::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Refusal {
    pub(super) fn at(self, event: EventId) -> ReplayError {
        ReplayError {
            event,
            reason: self,
        }
    }
}
