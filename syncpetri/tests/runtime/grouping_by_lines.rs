//! The library's own lines show that two operations, which the net takes for unrelated, share a bug.
//!
//! Each suite has a fault that is always on, and accepts one witness.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::child::{self, is_chosen};

const FAULT: &str = "LATCH_FAULT";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KeepsOldWaker,
    SetWakesUnderLock,
    JoltWakesUnderLock,
}

#[derive(Default)]
struct State {
    is_set: bool,
    /// Each with the number of its future.
    wakers: Vec<(usize, Waker)>,
    futures: usize,
}

pub struct Latch(Mutex<State>, Fault);

impl Latch {
    fn has(&self, fault: Fault) -> bool {
        self.1 == fault || is_chosen(FAULT, fault)
    }

    fn set(&self) {
        let mut state = self.0.lock().unwrap();
        state.is_set = true;
        let wakers = std::mem::take(&mut state.wakers);
        let _held = self.has(Fault::SetWakesUnderLock).then_some(state);
        for (_, waker) in wakers {
            waker.wake();
        }
    }

    /// It wakes the waiters for nothing, which is allowed.
    fn jolt(&self) {
        let mut state = self.0.lock().unwrap();
        let wakers = std::mem::take(&mut state.wakers);
        let _held = self.has(Fault::JoltWakesUnderLock).then_some(state);
        for (_, waker) in wakers {
            waker.wake();
        }
    }

    fn poll(&self, future: usize, cx: &Context<'_>) -> Poll<()> {
        let mut state = self.0.lock().unwrap();
        if state.is_set {
            return Poll::Ready(());
        }
        let is_registered = state.wakers.iter().any(|(id, _)| *id == future);
        if !(is_registered && self.has(Fault::KeepsOldWaker)) {
            state.wakers.push((future, cx.waker().clone()));
        }
        Poll::Pending
    }

    fn wait(&self) -> impl Future<Output = ()> {
        let mut state = self.0.lock().unwrap();
        state.futures += 1;
        let future = state.futures;
        std::future::poll_fn(move |cx| self.poll(future, cx))
    }
}

syncpetri::petri_net! {
    net latch {
        handle Latch = 1;
        place Set;

        op set(&Latch) { Set = 1; }
        op jolt(&Latch) {}
        async op wait(&Latch) { when Set > 0; }
        async op wait_too(&Latch) { when Set > 0; }
    }
}

macro_rules! suite {
    (mod $name:ident with $fault:ident; $($item:item)*) => {
        #[syncpetri::scenarios(model = latch, budget = 400, engines = [steps], reentrant_wakers = [wake])]
        mod $name {
            use super::*;

            fn new() -> Latch {
                Latch(Mutex::default(), Fault::$fault)
            }
            fn set(latch: &Latch) {
                latch.set();
            }
            fn jolt(latch: &Latch) {
                latch.jolt();
            }
            fn wait(latch: &Latch) -> impl Future<Output = ()> {
                latch.wait()
            }
            fn wait_too(latch: &Latch) -> impl Future<Output = ()> {
                latch.wait()
            }

            $($item)*
        }
    };
}

suite! {
    mod two_futures_share_a_poll with KeepsOldWaker;
    syncpetri::accept! {
        "known";
        scenario known { let f = wait(latch); poll f; poll f with new_waker; set(latch); }
    }
}

suite! {
    mod any_call_meets_the_lock with SetWakesUnderLock;
    syncpetri::accept! {
        "known";
        scenario known { let f = wait(latch); poll f; par { { set(latch); } { poll f; } } }
    }
}

#[test]
fn a_lock_that_is_held_on_another_line_is_another_bug() {
    let output = child::tests("any_call_meets_the_lock::explore_")
        .env(FAULT, "JoltWakesUnderLock")
        .fails();
    output
        .says("jolt(latch)` calls `wake`")
        .blames_only_the_library();
    assert_eq!(output.witnesses().len(), 1, "{}", output.text);
}
