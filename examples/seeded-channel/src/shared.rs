//! What the two ends share.

use std::task::Waker;

use crate::ring::Ring;
use crate::sync::{Mutex, MutexGuard};
use crate::{Fault, Faults};

pub(crate) struct Shared<T> {
    pub(crate) ring: Ring<T>,
    state: Mutex<State>,
    faults: Faults,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) closed: bool,
    pub(crate) free: usize,
    pub(crate) permits: usize,
    pub(crate) senders: usize,
    pub(crate) receiver: Option<Waker>,
    pub(crate) waiting_senders: Vec<Waker>,
}

impl<T> Shared<T> {
    pub(crate) fn new(capacity: usize, faults: Faults) -> Self {
        let state = State {
            free: capacity,
            senders: 1,
            ..State::default()
        };
        Self {
            ring: Ring::new(capacity, faults),
            state: Mutex::new(state),
            faults,
        }
    }

    pub(crate) fn has(&self, fault: Fault) -> bool {
        self.faults.has(fault)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Tells the senders that wait of a slot that has come free.
    pub(crate) fn offer_slot(&self, state: &mut State) {
        if self.has(Fault::WakesOneSender) && !state.waiting_senders.is_empty() {
            state.waiting_senders.remove(0).wake();
        } else {
            state.wake_senders();
        }
    }

    /// With `fault` switched on, lets other threads in.
    pub(crate) fn gap<'a>(
        &'a self,
        fault: Fault,
        state: MutexGuard<'a, State>,
    ) -> MutexGuard<'a, State> {
        if !self.has(fault) {
            return state;
        }
        drop(state);
        self.lock()
    }
}

impl State {
    pub(crate) fn wake_receiver(&mut self) {
        self.receiver.take().into_iter().for_each(Waker::wake);
    }

    /// All of them, since one that is woken may be cancelled.
    pub(crate) fn wake_senders(&mut self) {
        self.waiting_senders.drain(..).for_each(Waker::wake);
    }
}
