//! Which threads may use a value, going by its real type and never by the net.

use std::marker::PhantomData;
use std::thread::{self, ThreadId};

use crate::record::log::{Confinement, Crash};
use crate::record::panics::refuse;

/// A value, and which of `Send` and `Sync` its type is known to have.
///
/// Generated code calls `note_send` and `note_sync` on a concrete type. Method lookup takes the
/// inherent method if its bound holds, and otherwise that of [`Unproven`], which notes nothing.
pub struct Probed<T> {
    value: T,
    name: &'static str,
    send: bool,
    sync: bool,
    /// What is noted holds for this very type, so no lifetime in it may change.
    exact: PhantomData<fn(T) -> T>,
}

impl<T> Probed<T> {
    /// A value of which nothing is known yet. `name` is its handle's or its operation's.
    pub fn new(name: &'static str, value: T) -> Self {
        Self {
            value,
            name,
            send: false,
            sync: false,
            exact: PhantomData,
        }
    }

    /// Splits it into the value and its [`ThreadSafety`]. A value that is not `Send` is tied to
    /// this thread.
    pub(super) fn settle(self) -> (T, ThreadSafety) {
        let thread_safety = ThreadSafety {
            name: self.name,
            home: (!self.send).then(this_thread),
            sync: self.sync,
        };
        (self.value, thread_safety)
    }
}

impl<T: Send> Probed<T> {
    /// Notes that the type is `Send`.
    pub fn note_send(self) -> Self {
        Self { send: true, ..self }
    }
}

impl<T: Sync> Probed<T> {
    /// Notes that the type is `Sync`.
    pub fn note_sync(self) -> Self {
        Self { sync: true, ..self }
    }
}

/// What [`Probed`] falls back on.
pub trait Unproven: Sized {
    /// The type is not `Send`.
    fn note_send(self) -> Self {
        self
    }

    /// The type is not `Sync`.
    fn note_sync(self) -> Self {
        self
    }
}

impl<T> Unproven for Probed<T> {}

/// What a stored value's type allows. One that is `Send` and `Sync` never asks for the thread.
#[derive(Clone, Copy)]
pub(super) struct ThreadSafety {
    pub(super) name: &'static str,
    /// The thread that made it, unless it is `Send`.
    home: Option<ThreadId>,
    sync: bool,
}

impl ThreadSafety {
    /// Whether this thread may move it, change it or drop it.
    pub(super) fn may_own(self) -> bool {
        self.home.is_none_or(|home| home == this_thread())
    }

    /// Whether no thread but this one may drop it.
    pub(super) fn is_confined_here(self) -> bool {
        self.home.is_some() && self.may_own()
    }

    /// Checks a shared loan to this thread. Gives the thread if no other may have one meanwhile.
    pub(super) fn share(self) -> Result<Option<ThreadId>, Denied> {
        match self.sync {
            true => Ok(None),
            false if self.may_own() => Ok(Some(this_thread())),
            false => Err(Denied::Local(self.name)),
        }
    }
}

pub(super) fn this_thread() -> ThreadId {
    thread::current().id()
}

/// Why the store does not give a value out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Denied {
    Gone,
    Borrowed,
    WrongKind,
    NotSend(&'static str),
    NotSync(&'static str),
    Local(&'static str),
    FutureNotSend(&'static str),
}

impl Denied {
    pub(super) fn raise(self) -> ! {
        let confinement = match self {
            Self::Gone => refuse("a handle is used after it has gone"),
            Self::Borrowed => refuse("a handle is used while it is borrowed"),
            Self::WrongKind => refuse("a step takes a handle of another type"),
            Self::NotSend(handle) => Confinement::NotSend(handle.to_owned()),
            Self::NotSync(handle) => Confinement::NotSync(handle.to_owned()),
            Self::Local(handle) => Confinement::Local(handle.to_owned()),
            Self::FutureNotSend(op) => Confinement::FutureNotSend(op.to_owned()),
        };
        std::panic::resume_unwind(Box::new(Crash::Confined(confinement)))
    }
}
