//! Why a net refuses a scenario.

use crate::EventId;
use crate::firing::Fault;

/// A reason to refuse a scenario, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("event {}: {reason}", event.number())]
pub struct ReplayError {
    /// The event at fault.
    pub event: EventId,
    /// What is wrong with it.
    pub reason: Refusal,
}

/// What is wrong with an event. The strings are names and source text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("`{0}` has been moved or dropped, or has ended")]
    Gone(String),
    #[error("`{0}` is still borrowed by `{1}`")]
    Borrowed(String, String),
    #[error("`{0}` is passed twice, once by value or by `&mut`")]
    Aliased(String),
    #[error("`{0}` is used by two tasks, and one of them makes it, moves it or takes it by `&mut`")]
    Contended(String),
    #[error("`{0}` is `!Send`, so it cannot enter or leave a task")]
    NotSend(String),
    #[error("`{0}` is `!Sync`, so a task cannot share it")]
    NotSync(String),
    #[error("`{0}` borrows `{1}`, which its own task made, so it must be dropped in that task")]
    Escapes(String, String),
    #[error("`{0}` may be absent here; write `{0}?` to skip the event in that case")]
    MayBeAbsent(String),
    #[error("this event may be skipped, which would lose `{0}`")]
    SkipLoses(String),
    #[error("the outcome may be `{0}`, and nothing names its handle; write `let {0}(name) = …`")]
    Unbound(String),
    #[error("the call requires `{0}`, which may be false here")]
    Requires(String),
    #[error("no case of `{0}` is enabled here, and it cannot wait")]
    NoOutcome(String),
    #[error(
        "`{0}` may wait for ever here, and a blocked thread cannot be cleaned up; release it from another task of a `par`, in every order"
    )]
    BlocksForEver(String),
    #[error("this call may panic, which could leave `{0}` blocked in another task")]
    Strands(String),
    #[error("this event never runs: an earlier call waits for ever, or panics")]
    Unreachable,
    #[error("the net allows {0} here")]
    Mismatch(String),
    #[error("the net does not require that `{0}` has been woken here")]
    NotWoken(String),
    #[error("the invariant `{0}` is broken after this event")]
    Invariant(String),
    #[error("the race has too many interleavings to check; make it shorter")]
    TooLarge,
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl Refusal {
    pub(super) fn at(self, event: EventId) -> ReplayError {
        ReplayError {
            event,
            reason: self,
        }
    }
}
