//! Lets a waker or a message turn on the library, as the run's [`Hostility`] says.

use std::num::NonZeroU16;
use std::panic;

use syncpetri_model::scenario::Task;
use syncpetri_suite::WakerMethod;

use super::{Session, State};
use crate::record::hostility::{Callback, Chances, Hostility};
use crate::record::log::{Crash, Mark, Record};
use crate::record::{Stage, Thread, ThreadBody, reentry};

/// The backtraces of the callbacks that may tell one bug from another.
#[derive(Default)]
pub(super) struct Backtraces {
    /// That of the callback which has panicked, or called the library.
    hostile: Option<NonZeroU16>,
    /// That of each clone of a waker, with the event that started its call.
    clones: Vec<(Mark, NonZeroU16)>,
}

impl Session {
    /// The library calls this method. It may panic here, or run another task.
    pub(crate) fn called_back(&self, callback: Callback) {
        if let Callback::Waker(WakerMethod::Clone, call) = callback
            && let Some(backtrace) = self.scheduler.backtrace()
        {
            self.state().backtraces.clones.push((call, backtrace));
        }
        let checks = &self.plan.checks;
        let may_panic = callback.may_panic(&checks.promises);
        let may_reenter = callback.may_reenter(&checks.promises);
        // A second panic would abort the process.
        if !may_panic && !may_reenter || std::thread::panicking() || self.state().stopped {
            return;
        }
        let Some(thread) = self.scheduler.current() else {
            return;
        };
        let mut state = self.state();
        let Some((task, host)) = state.call_on(thread) else {
            return;
        };
        let may_reenter = may_reenter && task != Task::MAIN;
        let before = state.chances;
        state.chances.panics += usize::from(may_panic);
        state.chances.reentries += usize::from(may_reenter);
        drop(state);
        match checks.hostility {
            Hostility::Panic(number) if may_panic && number == before.panics => {
                self.record_hostile(Record::Provoked(host, callback));
                panic::resume_unwind(Box::new(Crash::Provoked));
            }
            Hostility::Guest {
                callback: number, ..
            } if may_reenter && number == before.reentries => self.reenter(host, callback),
            Hostility::AnyGuest if may_reenter => reentry::admit(callback),
            _ => {}
        }
    }

    /// Records that the callback which is running panics, or calls the library.
    pub(crate) fn record_hostile(&self, record: Record) {
        let backtrace = self.scheduler.backtrace();
        let mut state = self.state();
        state.backtraces.hostile = backtrace;
        state.record(record);
    }

    pub(crate) fn backtrace_of_hostile_callback(&self) -> Option<NonZeroU16> {
        self.state().backtraces.hostile
    }

    /// Where the library first cloned a waker of the call that this event started.
    pub(crate) fn backtrace_of_first_clone(&self, call: Mark) -> Option<NonZeroU16> {
        let state = self.state();
        let first = state.backtraces.clones.iter().find(|(own, _)| *own == call);
        first.map(|(_, backtrace)| *backtrace)
    }

    pub(crate) fn chances(&self) -> Chances {
        self.state().chances
    }

    /// Whether a callback has panicked, so that the library may be in any state.
    pub(crate) fn is_provoked(&self) -> bool {
        matches!(self.plan.checks.hostility, Hostility::Panic(_)) && self.state().is_provoked
    }

    /// Whether the run goes on, although the event that was running has no result.
    pub(crate) fn survives_panic(&self) -> bool {
        self.is_provoked() && !self.state().stopped
    }

    /// Keeps the body of the task that has no thread, which starts with the event `first`.
    pub(crate) fn keep_guest(&self, first: Mark, body: ThreadBody) {
        self.state().guest = Some((first, body));
    }

    /// Runs the guest if no callback has, since this task is about to end or may wait for it.
    pub(super) fn run_guest(&self, task: Task) {
        if task != Task::MAIN && matches!(self.plan.checks.hostility, Hostility::Guest { .. }) {
            let mut state = self.state();
            let own = state.tasks[task.index()].current;
            let Some((_, body)) = state.guest.take() else {
                return;
            };
            drop(state);
            body();
            if let Some(own) = own {
                self.scheduler.enter_stage(Stage::Event(own));
            }
        }
    }

    fn reenter(&self, host: Mark, callback: Callback) {
        // Those could not settle while a task is held up inside a call.
        if self.scheduler.has_library_threads() {
            return;
        }
        let Some((guest, body)) = self.state().guest.take() else {
            return;
        };
        self.record_hostile(Record::Reentered {
            host,
            callback,
            guest,
        });
        body();
        self.scheduler.enter_stage(Stage::Event(host));
    }
}

impl State {
    /// The task that is in the library on this thread, and its event. On `steps`, all share the main one.
    fn call_on(&self, thread: Thread) -> Option<(Task, Mark)> {
        let tasks = (0..).map(Task).zip(&self.tasks);
        let mut inside = tasks.filter(|(_, progress)| progress.is_inside);
        let own = inside.clone().find(|(task, _)| Thread::of(*task) == thread);
        let (task, progress) = own.or_else(|| inside.next().filter(|_| thread == Thread::MAIN))?;
        Some((task, progress.current?))
    }
}
