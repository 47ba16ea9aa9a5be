//! Suites over a gate that is correct until `SEEDED_FAULT` names a fault.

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
        state.is_open = is_open || state.is_open && Fault::StaysOpen.is_on();
        let wakers = std::mem::take(&mut state.wakers);
        let _held = Fault::WakesUnderLock.is_on().then_some(state);
        wakers.into_iter().for_each(Waker::wake);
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

    fn opening(&self) -> impl Future<Output = ()> {
        std::future::poll_fn(|cx| {
            let Some(mut state) = self.lock_if_closed() else {
                return Poll::Ready(());
            };
            state.wakers.push(cx.waker().clone());
            Poll::Pending
        })
    }

    fn block(&self) {
        while let Some(state) = self.lock_if_closed() {
            drop(self.opened.wait(state));
        }
    }
}

macro_rules! suite {
    ($name:ident($($argument:tt)*); $($item:item)*) => {
        #[syncpetri::scenarios($($argument)*)]
        mod $name {
            type Gate = super::Latch;

            fn new() -> Gate {
                Gate::default()
            }
            fn set(gate: &Gate, is_open: bool) {
                gate.set(is_open);
            }
            $($item)*
        }
    };
}

suite! {
    polled(budget = 160, reentrant_wakers = [wake]);

    fn wait(gate: &Gate) -> impl Future<Output = ()> {
        gate.opening()
    }
}

suite! {
    polled_by_reference(reference = plain_gate, budget = 160, reentrant_wakers = [wake]);

    fn wait(gate: &Gate) -> impl Future<Output = ()> {
        gate.opening()
    }

    // The reference keeps no waker, yet its wait must end.
    syncpetri::scenario! { scenario awaited { par { { wait(gate).await; } { set(gate, true); } } } }
}

suite! {
    blocked(budget = 160, engines = [preempt]);

    #[blocking]
    fn block(gate: &Gate) {
        gate.block();
    }
}

suite! {
    blocked_by_reference(reference = plain_gate, budget = 160, engines = [preempt]);

    #[blocking]
    fn block(gate: &Gate) {
        gate.block();
    }
}

mod plain_gate {
    use std::task::Poll;

    pub type Gate = std::cell::Cell<bool>;

    pub fn new() -> Gate {
        Gate::new(false)
    }
    pub fn set(gate: &Gate, is_open: bool) {
        gate.set(is_open);
    }
    pub fn wait(gate: &Gate) -> impl Future<Output = ()> {
        std::future::poll_fn(|_| match gate.get() {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
    }
    pub fn block(gate: &Gate) {
        while !gate.get() {
            std::thread::park();
        }
    }
}
