//! What one execution recorded, in the order that it happened.
//!
//! The log lives outside the engine, so it survives whatever the library does. Nothing in it has
//! been checked: a concretization can record any event in any task.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_model::EventId;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{MAX_TASKS, Scenario, Task, Waker};

use crate::record::fault::MemoryFault;
use crate::record::injection::Callback;
use crate::record::message::Entry;
use crate::record::observe::{Name, Observed, read_name};

/// An event's number, as a concretization gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Mark(pub(crate) usize);

/// A vector clock: for each task, a count of its calls into the library.
pub(crate) type Clock = [u16; MAX_TASKS + 1];

/// One entry of the log.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Record {
    /// The constructor is called.
    Constructing,
    /// The constructor has returned.
    Constructed,
    /// A begin marker.
    Begin(Task, Mark, Via),
    /// The end marker of the task's current event.
    End(Task),
    /// The library is entered, on behalf of the task's current event.
    Enter(Task, Phase),
    /// The library returns.
    Exit(Task, Exit),
    /// The task makes the message with this number.
    MessageCreated(Task, u32),
    /// The latest waker of the call that this event started is woken.
    Woken(Mark),
    /// The call that this event started woke itself again and again, and stayed pending.
    SelfWaking(Mark),
    /// In this event, the destructor of the message with this number was made to panic.
    DestructorPanicked(Mark, u32),
    /// Inside the event `outer`, this callback runs a turn of the event `nested`.
    Reentered {
        outer: Mark,
        callback: Callback,
        nested: Mark,
    },
    /// In this event, this callback is made to panic. The library may be in any state from here on.
    InjectedPanic(Mark, Callback),
    /// An injected panic ends the task's event.
    Unwound(Task),
    /// The library's heap has this many bytes, or 0 if the engine cannot tell.
    Heap(usize),
    /// Since a call last returned, this task has waited to be woken while no thread could run.
    Slept(Task),
    /// The task's call, which returns next, has reached its time limit.
    TimeLimitReached(Task),
    /// The vector clock of the task, which leaves the library next: how many of each task's entries
    /// in the race happen before this point.
    Synchronized(Task, Clock),
    /// The race starts, with this many tasks.
    Fork(usize),
    /// A task has synchronised with another, which had left the library this many times.
    Handshake { task: Task, with: Task, exits: u16 },
    /// A task's closure returns.
    TaskEnd(Task),
    /// The race is over.
    Join,
    /// When recording stopped, the task was about to record this begin marker.
    Arrived(Task, Mark, Via),
    /// Recording stops. Only what teardown shows can follow.
    Stop(Stop),
    /// Code under test fails; the task is unknown if it failed to return.
    #[serde(skip)]
    Crash(Option<Task>, Crash),
    /// After teardown, this message has not been dropped exactly once.
    #[serde(skip)]
    Unbalanced(Entry),
    /// When the event `drop` had ended, the library still had a waker of the call that `call` started.
    KeptWaker { drop: Mark, call: Mark },
    /// When the event `drop` and all that raced with it had ended, the library still had this message.
    KeptMessage { drop: Mark, message: u32 },
    /// The library has dropped this message, against `keeps_messages`.
    LostMessage(u32),
}

/// The runtime call that recorded an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Via {
    Call,
    Drop,
    Wait,
    Create,
    Poll(Mark, Waker),
    Resume(Mark),
    Cancel(Mark),
}

/// How the library returned.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Exit {
    /// From creating or dropping something.
    Done,
    Pending,
    /// With an outcome of the operation of this name.
    Returned(#[serde(deserialize_with = "read_name")] Name, Observed),
}

/// Why recording stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Stop {
    /// The concretization called `finish` with this many variables.
    Finished(usize),
    /// It returned without doing so.
    Returned,
    /// Every task waits.
    Stalled,
    /// The previous record is a crash.
    Crashed,
}

/// A way for an execution to break off.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Crash {
    /// A panic, with its message and place.
    Panic(String),
    /// A panic has ended this thread of the library's, which nobody joins.
    ThreadPanic(String, String),
    /// Threads of the library's that nobody joins wait for each other's locks.
    ThreadDeadlock,
    /// A panic that was injected into a callback. It is not a failure.
    InjectedPanic,
    /// loom saw accesses that nothing orders.
    DataRace(String),
    /// The `preempt` engine or a message has seen memory misused.
    Memory(Box<MemoryFault>),
    /// Every thread is blocked.
    Deadlock,
    /// An execution outran the engine's limit on steps.
    Spin,
    /// Nothing was recorded for this long, which may only mean that a call is slow.
    Overdue(Duration),
    /// One execution has taken more than this many bytes.
    OutOfMemory(usize),
    /// The process has ended.
    Died(Death),
    /// loom saw one of its objects leak.
    Leak(String),
    /// One of loom's primitives is used where loom is not running.
    OutsideLoom,
    /// The library has started threads that this engine cannot see.
    OwnThreads,
    /// The engine cannot run this code.
    Engine(String),
    /// The interpreter cannot pass these arguments to the adapter.
    Refused(String),
    /// Safe Rust could not run this scenario, though the net allows it.
    Confined(Confinement),
}

/// A trait that the real type of a handle or a future lacks, by the name of the handle or the operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Confinement {
    NotSend(String),
    NotSync(String),
    /// Neither `Send` nor `Sync`, so another thread may not use it even if no other does.
    Local(String),
    FutureNotSend(String),
}

/// What the driver knows of a worker that has ended in the middle of an execution.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Death {
    /// Its exit status or its signal.
    pub(crate) status: String,
    /// The panics that had begun in the last call, oldest first.
    pub(crate) panics: Vec<String>,
}

impl Mark {
    pub(crate) fn of(event: EventId) -> Self {
        Self(event.number())
    }

    /// The event with this number, if the scenario has one.
    pub(crate) fn event(self, scenario: &Scenario) -> Option<EventId> {
        (1..=scenario.events.len())
            .contains(&self.0)
            .then(|| EventId::new(self.0 - 1))
    }
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (method, future) = match *self {
            Self::Call => ("call", None),
            Self::Drop => ("drop", None),
            Self::Wait => ("wait", None),
            Self::Create => ("create", None),
            Self::Poll(future, Waker::Same) => ("poll", Some(future)),
            Self::Poll(future, Waker::New) => ("poll_with_new_waker", Some(future)),
            Self::Resume(future) => ("resume", Some(future)),
            Self::Cancel(future) => ("cancel", Some(future)),
        };
        write!(f, "`{method}`")?;
        future.map_or(Ok(()), |future| {
            write!(f, " on the future of event {}", future.0)
        })
    }
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSend(handle) => write!(
                f,
                "a `{handle}` is used or dropped on another thread than made it, but its type is \
                 not `Send`; mark it in the net: `handle {handle} …, !Send`"
            ),
            Self::Local(handle) => write!(
                f,
                "a `{handle}` is used on another thread than made it, but its type is neither `Send` \
                 nor `Sync`; mark it in the net: `handle {handle} …, !Send, !Sync`"
            ),
            Self::NotSync(handle) => write!(
                f,
                "two threads share a `{handle}`, but its type is not `Sync`; mark it in the net: \
                 `handle {handle} …, !Sync`"
            ),
            Self::FutureNotSend(op) => write!(
                f,
                "the future of `{op}` is polled or dropped on another thread than made it, but it \
                 is not `Send`; return one that is, or mark a handle that `{op}` takes `!Sync` \
                 (if by `&`) or `!Send` in the net"
            ),
        }
    }
}
