//! Lets a waker or a message turn on the library, as the run's [`Hostility`] says.

use std::panic;

use syncpetri_model::scenario::Task;
use syncpetri_suite::WakerMethod;

use super::{Session, State};
use crate::record::hostility::{Callback, Chances, Hostility};
use crate::record::log::{Crash, Mark, Record};
use crate::record::{Stage, Thread, ThreadBody, reentry};

impl Session {
    /// The library calls this method. It may panic here, or run another task.
    pub(crate) fn called_back(&self, callback: Callback) {
        let checks = &self.plan.checks;
        let may_panic = callback.may_panic(&checks.promises);
        let reentrant = callback.reentrant(&checks.promises);
        // A second panic would abort the process.
        if !may_panic && reentrant.is_none() || std::thread::panicking() || self.state().stopped {
            return;
        }
        let Some(thread) = self.scheduler.current() else {
            return;
        };
        let mut state = self.state();
        let Some((task, host)) = state.call_on(thread) else {
            return;
        };
        let reentrant = reentrant.filter(|_| task != Task::MAIN);
        let before = state.chances;
        state.chances.panics += usize::from(may_panic);
        state.chances.reentries += usize::from(reentrant.is_some());
        match (checks.hostility, reentrant) {
            (Hostility::Panic(number), _) if may_panic && number == before.panics => {
                state.record(Record::Provoked(host, callback));
                drop(state);
                panic::resume_unwind(Box::new(Crash::Provoked));
            }
            (Hostility::Guest { callback, .. }, Some((method, call)))
                if callback == before.reentries =>
            {
                drop(state);
                self.reenter(host, method, call);
            }
            (Hostility::AnyGuest, Some((method, call))) => {
                drop(state);
                reentry::admit(method, call);
            }
            _ => {}
        }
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

    fn reenter(&self, host: Mark, method: WakerMethod, call: Mark) {
        // Those could not settle while a task is held up inside a call.
        if self.scheduler.has_library_threads() {
            return;
        }
        let Some((guest, body)) = self.state().guest.take() else {
            return;
        };
        self.record(Record::Reentered {
            host,
            method,
            call,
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
