//! Injects a panic or a reentrant call into a callback, as the run's [`Injection`] says.

use std::num::NonZeroU16;
use std::panic;

use syncpetri_model::scenario::Task;
use syncpetri_suite::WakerMethod;

use super::{Session, State};
use crate::record::injection::{Callback, Injection, InjectionPoints};
use crate::record::log::{Crash, Mark, Record};
use crate::record::{Stage, Thread, ThreadBody, reentry};

/// The backtraces of the callbacks that may tell one bug from another.
#[derive(Default)]
pub(super) struct Backtraces {
    /// The backtrace of the callback that panicked or called the library.
    injected: Option<NonZeroU16>,
    /// The backtrace of each clone of a waker, with the event that started the waker's call.
    clones: Vec<(Mark, NonZeroU16)>,
}

impl Session {
    /// Runs whenever the library calls a method of a waker or a message. It may panic, or run
    /// another task.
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
        let Some((task, outer)) = state.call_on(thread) else {
            return;
        };
        let may_reenter = may_reenter && task != Task::MAIN;
        let before = state.injection_points;
        state.injection_points.panics += usize::from(may_panic);
        state.injection_points.reentries += usize::from(may_reenter);
        drop(state);
        match checks.injection {
            Injection::CallbackPanic(number) if may_panic && number == before.panics => {
                self.record_injection(Record::InjectedPanic(outer, callback));
                panic::resume_unwind(Box::new(Crash::InjectedPanic));
            }
            Injection::ReentrantCall {
                callback: number, ..
            } if may_reenter && number == before.reentries => self.reenter(outer, callback),
            Injection::AnyReentrantCall if may_reenter => reentry::call_handler(callback),
            _ => {}
        }
    }

    /// Records that the callback which is running panics, or calls the library.
    pub(crate) fn record_injection(&self, record: Record) {
        let backtrace = self.scheduler.backtrace();
        let mut state = self.state();
        state.backtraces.injected = backtrace;
        state.record(record);
    }

    pub(crate) fn backtrace_of_injection(&self) -> Option<NonZeroU16> {
        self.state().backtraces.injected
    }

    /// Where the library first cloned a waker of the call that this event started.
    pub(crate) fn backtrace_of_first_clone(&self, call: Mark) -> Option<NonZeroU16> {
        let state = self.state();
        let first = state.backtraces.clones.iter().find(|(own, _)| *own == call);
        first.map(|(_, backtrace)| *backtrace)
    }

    pub(crate) fn injection_points(&self) -> InjectionPoints {
        self.state().injection_points
    }

    /// Whether a callback has panicked, so that the library may be in any state.
    pub(crate) fn has_injected_panic(&self) -> bool {
        matches!(self.plan.checks.injection, Injection::CallbackPanic(_))
            && self.state().has_injected_panic
    }

    /// Whether the run continues after an injected panic, although the interrupted event has no
    /// result.
    pub(crate) fn survives_panic(&self) -> bool {
        self.has_injected_panic() && !self.state().stopped
    }

    /// Stores the body of the task that is to run inside a callback. `first` is its first event.
    pub(crate) fn defer_nested_task(&self, first: Mark, body: ThreadBody) {
        self.state().nested_task = Some((first, body));
    }

    /// Runs the nested task now if no callback has run it, because `task` is about to end or may
    /// wait for it.
    pub(super) fn run_nested_task(&self, task: Task) {
        if task != Task::MAIN
            && matches!(self.plan.checks.injection, Injection::ReentrantCall { .. })
        {
            let mut state = self.state();
            let own = state.tasks[task.index()].current;
            let Some((_, body)) = state.nested_task.take() else {
                return;
            };
            drop(state);
            body();
            if let Some(own) = own {
                self.scheduler.enter_stage(Stage::Event(own));
            }
        }
    }

    fn reenter(&self, outer: Mark, callback: Callback) {
        // The library's own threads could not settle while a task is suspended inside a call.
        if self.scheduler.has_library_threads() {
            return;
        }
        let Some((nested, body)) = self.state().nested_task.take() else {
            return;
        };
        self.record_injection(Record::Reentered {
            outer,
            callback,
            nested,
        });
        body();
        self.scheduler.enter_stage(Stage::Event(outer));
    }
}

impl State {
    /// The task that is in the library on this thread, and its event. On `steps`, all tasks share
    /// the main thread.
    fn call_on(&self, thread: Thread) -> Option<(Task, Mark)> {
        let tasks = (0..).map(Task).zip(&self.tasks);
        let mut inside = tasks.filter(|(_, progress)| progress.is_inside);
        let own = inside.clone().find(|(task, _)| Thread::of(*task) == thread);
        let (task, progress) = own.or_else(|| inside.next().filter(|_| thread == Thread::MAIN))?;
        Some((task, progress.current?))
    }
}
