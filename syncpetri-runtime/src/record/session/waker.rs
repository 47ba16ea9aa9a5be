//! The wakers that polls pass to the library. Only a call's latest one counts.

use std::sync::Arc;

use syncpetri_model::VarId;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::Task;
use syncpetri_suite::WakerMethod;

use super::{OwnWaker, Session, State};
use crate::record::injection::Callback;
use crate::record::log::{Mark, Record};
use crate::record::{Barrier, Thread};

/// Whether a call has been woken since its last poll began.
pub(super) struct WakeFlag {
    call: Mark,
    generation: u32,
    woken: bool,
    /// Whether it has been polled, and has not ended.
    is_waiting: bool,
}

pub(super) struct CallWaker {
    session: Arc<Session>,
    call: Mark,
    flag: usize,
    generation: u32,
}

impl Session {
    /// A waker for `call` that replaces any earlier one.
    pub(crate) fn new_waker(self: &Arc<Self>, call: Mark) -> OwnWaker {
        let mut state = self.state();
        let flags = &mut state.wake_flags;
        let flag = flags
            .iter()
            .rposition(|flag| flag.call == call)
            .unwrap_or_else(|| {
                flags.push(WakeFlag {
                    call,
                    generation: 0,
                    woken: false,
                    is_waiting: false,
                });
                flags.len() - 1
            });
        flags[flag].generation += 1;
        let generation = flags[flag].generation;
        let waker = Arc::new(CallWaker {
            session: Arc::clone(self),
            call,
            flag,
            generation,
        });
        if !self.plan.checks.promises.frees_wakers.is_empty() {
            state.wakers.push((call, Arc::downgrade(&waker)));
        }
        OwnWaker::new(waker)
    }

    /// Notes any waker that outlives the `handle` of its call, which the event `drop` has dropped.
    pub(crate) fn note_kept_waker(&self, drop: Mark, handle: VarId) {
        let net = self.plan.model.net();
        let scenario = &self.plan.scenario;
        let uses_handle = |call: &Mark| {
            let event = call.event(scenario).map(|event| &scenario.events[event]);
            event.is_some_and(|event| event.inputs(net).any(|(var, _)| var == handle))
        };
        let mut state = self.state();
        let alive = state
            .wakers
            .iter()
            .filter(|(_, waker)| waker.strong_count() > 0);
        if let Some(call) = alive.map(|(call, _)| *call).find(uses_handle) {
            state
                .broken_promise
                .get_or_insert(Record::KeptWaker { drop, call });
        }
    }

    /// Notes that `call` needs no more wake-ups.
    pub(crate) fn end_call(&self, call: Mark) {
        if self.scheduler.has_library_threads() {
            let mut state = self.state();
            let flag = state.wake_flags.iter_mut().rfind(|flag| flag.call == call);
            flag.into_iter().for_each(|flag| flag.is_waiting = false);
        }
    }

    /// Takes any wake-up of `call`, and records the start of a poll.
    pub(crate) fn enter_poll(&self, task: Task, call: Mark) -> Option<()> {
        let may_race = task != Task::MAIN || self.scheduler.has_library_threads();
        if may_race && self.state().is_woken(call) {
            self.scheduler.synchronize(Barrier::Woken);
        }
        self.note_entry_time(task);
        let mut state = self.state();
        if let Some(flag) = state.wake_flags.iter_mut().rfind(|flag| flag.call == call) {
            flag.woken = false;
            flag.is_waiting = true;
        }
        state.record(Record::Enter(task, Phase::Poll))
    }
}

impl State {
    pub(super) fn is_woken(&self, call: Mark) -> bool {
        self.wake_flags
            .iter()
            .rfind(|flag| flag.call == call)
            .is_some_and(|flag| flag.woken)
    }

    pub(super) fn has_unwoken_call(&self) -> bool {
        !self.stopped
            && self
                .wake_flags
                .iter()
                .any(|flag| flag.is_waiting && !flag.woken)
    }

    fn is_racing(&self) -> bool {
        self.threads[Thread::MAIN.0 + 1..]
            .iter()
            .any(|status| *status != super::Status::Idle)
    }
}

impl CallWaker {
    pub(super) fn wake(&self) {
        self.note_wake();
        self.call_back(WakerMethod::Wake);
    }

    pub(super) fn call_back(&self, method: WakerMethod) {
        self.session.called_back(Callback::Waker(method, self.call));
    }

    fn note_wake(&self) {
        let session = &self.session;
        let counts = |state: &State| {
            !state.stopped && state.wake_flags[self.flag].generation == self.generation
        };
        let mut state = session.state();
        if counts(&state) && (state.is_racing() || session.scheduler.has_library_threads()) {
            drop(state);
            session.scheduler.synchronize(Barrier::Wake);
            state = session.state();
        }
        if !counts(&state) {
            return;
        }
        state.wake_flags[self.flag].woken = true;
        state.record(Record::Woken(self.call));
        let released = state.release();
        drop(state);
        released
            .into_iter()
            .for_each(|thread| session.scheduler.unpark(thread));
    }
}
