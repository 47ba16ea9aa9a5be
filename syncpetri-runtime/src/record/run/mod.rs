//! The calls with which a concretization records its events.

mod drop;
mod fork;
mod future;
mod runtime;

use std::marker::PhantomData;
use std::sync::Arc;

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::Task;

pub(crate) use self::fork::Job;
pub use self::future::Call;
pub(crate) use self::future::Polled;
use crate::record::async_runtime::AsyncRuntime;
use crate::record::log::{Exit, Mark, Record, Stop, Via};
use crate::record::message::Message;
use crate::record::observe::Observe;
use crate::record::panics;
use crate::record::session::Session;

/// One task's view of a running scenario.
///
/// Each method that takes a number records that event's begin and end markers around the real call.
/// It returns `None` when the run is over, so follow it with `?`. A concretization reports what it
/// saw and asserts nothing.
///
/// ```
/// use syncpetri::nets::queue::{Pop, Push};
///
/// // The code of `scenario two { 1: push(q, m1); 2: pop(q); }`
/// fn run(t: &syncpetri::Run) -> Option<()> {
///     let mut q = t.start(Vec::new)?;
///     t.call(1, || {
///         q.push(t.message(1));
///         Push::Pushed
///     })?;
///     t.call(2, || q.pop().map_or(Pop::Empty, Pop::Got))?;
///     t.finish(&[&q])
/// }
/// ```
pub struct Run {
    pub(crate) session: Arc<Session>,
    pub(crate) task: Task,
    runtime: Option<Arc<dyn AsyncRuntime>>,
    /// A task must not record through another's `Run`.
    not_shared: PhantomData<*const ()>,
}

/// Any value. See [`Run::finish`].
pub trait Alive {}

impl<T> Alive for T {}

/// What the runtime can log as a call's result.
pub(crate) trait Reply {
    fn exit(&self) -> Exit;
}

impl<T: Observe> Reply for T {
    fn exit(&self) -> Exit {
        Exit::Returned(T::OP, self.observe())
    }
}

impl Reply for Exit {
    fn exit(&self) -> Exit {
        self.clone()
    }
}

impl Run {
    pub(crate) fn new(session: Arc<Session>, task: Task) -> Self {
        Self {
            session,
            task,
            runtime: None,
            not_shared: PhantomData,
        }
    }

    /// Constructs the resource. It comes first.
    pub fn start<T>(&self, construct: impl FnOnce() -> T) -> Option<T> {
        self.session.record(Record::Constructing)?;
        let handles = self.guard(construct)?;
        self.session.record(Record::Constructed)?;
        Some(handles)
    }

    /// The message `m<number>`. Make it inside the closure of the event that passes it.
    pub fn message(&self, number: u32) -> Message {
        self.session
            .record(Record::MessageCreated(self.task, number));
        self.session.messages.message(number)
    }

    /// Makes a call that does not wait, or reads a probe.
    pub fn call<T: Observe>(&self, event: usize, call: impl FnOnce() -> T) -> Option<T> {
        self.invoke(Mark(event), call)
    }

    /// Ends the scenario. `alive` refers to each variable that still holds a handle or a future,
    /// unless another of them borrows it mutably. So rustc proves that none was dropped unrecorded.
    pub fn finish(&self, alive: &[&dyn Alive]) -> Option<()> {
        self.session.stop(Stop::Finished(alive.len()));
        Some(())
    }

    pub(crate) fn invoke<T: Reply>(&self, mark: Mark, call: impl FnOnce() -> T) -> Option<T> {
        self.single(mark, Via::Call, Phase::Invoke, call, T::exit)
    }

    /// An event that enters the library once.
    fn single<T>(
        &self,
        mark: Mark,
        via: Via,
        phase: Phase,
        call: impl FnOnce() -> T,
        exit: impl FnOnce(&T) -> Exit,
    ) -> Option<T> {
        self.session.begin(self.task, mark, via, Some(phase))?;
        let result = self.guard(call)?;
        self.session.end(self.task, mark, Some(exit(&result)))?;
        Some(result)
    }

    /// Runs library code that has been logged as entered.
    fn inside<T>(&self, call: impl FnOnce() -> T, exit: impl FnOnce(&T) -> Exit) -> Option<T> {
        let result = self.guard(call)?;
        self.session.exit(self.task, exit(&result))?;
        Some(result)
    }

    /// Runs code under test, and logs its panic.
    pub(crate) fn guard<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        panics::catch(code)
            .map_err(|crash| self.session.crash(self.task, crash))
            .ok()
    }
}
