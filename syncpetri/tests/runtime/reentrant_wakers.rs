//! `reentrant_wakers`, on a flag that can be careless about where it uses a waker.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::child::{self, is_chosen};

const UNDER_LOCK: &str = "WAKER_UNDER_LOCK";

#[derive(Debug)]
enum Method {
    Wake,
    Clone,
    Drop,
}

#[derive(Default)]
struct Flag(Mutex<(bool, Option<Waker>)>);

impl Flag {
    fn set(&self) {
        let mut state = self.0.lock().unwrap();
        state.0 = true;
        let waker = state.1.take();
        let _held = is_chosen(UNDER_LOCK, Method::Wake).then_some(state);
        waker.into_iter().for_each(Waker::wake);
    }

    fn is_set(&self) -> bool {
        self.0.lock().unwrap().0
    }

    fn poll(&self, cx: &Context<'_>) -> Poll<()> {
        let held = is_chosen(UNDER_LOCK, Method::Clone).then(|| self.0.lock());
        let waker = cx.waker().clone();
        drop(held);
        let mut state = self.0.lock().unwrap();
        let old = state.1.replace(waker);
        let is_set = state.0;
        let _held = is_chosen(UNDER_LOCK, Method::Drop).then_some(state);
        drop(old);
        if is_set {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

syncpetri::petri_net! {
    net flag {
        handle Setter as setter = 1;
        handle Waiter as waiter = 1;
        place Set;

        op set(&Setter) { Set = 1; }
        probe is_set(&Setter) = Set > 0;
        async op wait(&mut Waiter) { Done { when Set > 0; } }
    }
}

macro_rules! flag_suite {
    ($name:ident: $($method:ident),*) => {
        #[syncpetri::scenarios(
            model = flag,
            budget = 800,
            engines = [steps],
            reentrant_wakers = [$($method),*]
        )]
        mod $name {
            type Setter = std::sync::Arc<super::Flag>;
            type Waiter = Setter;

            fn new() -> (Setter, Waiter) {
                let flag = Setter::default();
                (flag.clone(), flag)
            }
            fn set(flag: &Setter) {
                flag.set();
            }
            fn is_set(flag: &Setter) -> bool {
                flag.is_set()
            }
            fn wait(flag: &mut Waiter) -> impl Future<Output = ()> {
                std::future::poll_fn(|cx| flag.poll(cx))
            }

            syncpetri::scenario! {
                scenario looks_while_waking for flag {
                    let f = wait(waiter);
                    poll f;
                    par { { set(setter); } { is_set(setter); } }
                }
            }
        }
    };
}

flag_suite!(from_any_method: wake, clone, drop);
flag_suite!(from_wake_alone: wake);

#[test]
fn a_waker_that_is_used_under_a_lock_deadlocks_and_is_named() {
    for method in ["Wake", "Clone", "Drop"] {
        child::tests("from_any_method::explore")
            .env(UNDER_LOCK, method)
            .fails()
            .says("never returns: every thread is blocked")
            .says(&format!(
                "calls `{}` on the waker of `",
                method.to_lowercase()
            ))
            .blames_only_the_library();
    }
}

#[test]
fn a_written_race_is_reentered_too() {
    child::tests("from_wake_alone::looks_while_waking")
        .env(UNDER_LOCK, "Wake")
        .fails()
        .says("`3: set(setter)` never returns")
        .says("which runs `4: is_set(setter)` on the same thread");
}

#[test]
fn only_the_listed_methods_call_back() {
    child::tests("from_wake_alone::")
        .env(UNDER_LOCK, "Clone,Drop")
        .passes();
}

#[test]
fn a_waker_calls_back_on_every_engine() {
    for engine in ["loom", "preempt", "threads"] {
        child::tests("from_wake_alone::looks_while_waking")
            .env(UNDER_LOCK, "Wake")
            .env("SYNCPETRI_ENGINE", engine)
            .env("SYNCPETRI_TIMEOUT", "1s")
            .fails()
            .says("which runs `4: is_set(setter)` on the same thread");
    }
}
