//! Suites over a gate that loses a wake-up if [`Fault::CheckThenWait`] is on.

use std::sync::{Condvar, Mutex, MutexGuard};
use std::task::{Poll, Waker};

use crate::faulty::Fault;

#[derive(Default)]
pub struct Latch {
    state: Mutex<State>,
    opened: Condvar,
}

#[derive(Default)]
struct State {
    is_open: bool,
    wakers: Vec<Waker>,
}

impl Latch {
    fn set(&self, is_open: bool) {
        let mut state = self.state.lock().unwrap();
        state.is_open = is_open;
        state.wakers.drain(..).for_each(Waker::wake);
        self.opened.notify_all();
    }

    /// The lock under which to register, unless it is open.
    fn lock_if_closed(&self) -> Option<MutexGuard<'_, State>> {
        let state = Some(self.state.lock().unwrap()).filter(|state| !state.is_open)?;
        if Fault::CheckThenWait.is_on() {
            drop(state);
            return Some(self.state.lock().unwrap());
        }
        Some(state)
    }
}

#[syncpetri::scenarios(budget = 160)]
mod polled {
    use super::Poll;

    type Gate = super::Latch;

    fn new() -> Gate {
        Gate::default()
    }
    fn set(gate: &Gate, is_open: bool) {
        gate.set(is_open);
    }
    fn wait(gate: &Gate) -> impl Future<Output = ()> {
        std::future::poll_fn(|cx| {
            let Some(mut state) = gate.lock_if_closed() else {
                return Poll::Ready(());
            };
            state.wakers.push(cx.waker().clone());
            Poll::Pending
        })
    }
}

#[syncpetri::scenarios(budget = 160, engines = [preempt])]
mod blocked {
    type Gate = super::Latch;

    fn new() -> Gate {
        Gate::default()
    }
    fn set(gate: &Gate, is_open: bool) {
        gate.set(is_open);
    }
    #[blocking]
    fn wait(gate: &Gate) {
        while let Some(state) = gate.lock_if_closed() {
            drop(gate.opened.wait(state));
        }
    }
}
