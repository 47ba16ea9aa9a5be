//! `reentrant_messages`, on a cell that can be careless about where it drops or clones its value.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{Arc, Mutex};

use crate::child::{self, is_chosen};

const UNDER_LOCK: &str = "MESSAGE_UNDER_LOCK";

#[derive(Debug)]
enum Method {
    Clone,
    Drop,
}

struct Latest<T>(Mutex<Arc<T>>);

impl<T: Clone> Latest<T> {
    fn set(&self, value: T) {
        let mut slot = self.0.lock().unwrap();
        let old = std::mem::replace(&mut *slot, Arc::new(value));
        let _held = is_chosen(UNDER_LOCK, Method::Drop).then_some(slot);
        drop(old);
    }

    fn get(&self) -> T {
        let slot = self.0.lock().unwrap();
        let value = Arc::clone(&slot);
        let _held = is_chosen(UNDER_LOCK, Method::Clone).then_some(slot);
        T::clone(&value)
    }
}

syncpetri::petri_net! {
    net latest {
        color Msg: fresh + Clone;
        handle Cell = 1;
        place Value: fifo<Msg> = [m0];

        op set(&Cell, m: Msg) { take Value(_); put Value(m); }
        op get(&Cell) -> Value[0] {}
    }
}

macro_rules! suite {
    ($name:ident: $($method:ident),*) => {
        #[syncpetri::scenarios(model = latest, budget = 160, reentrant_messages = [$($method),*])]
        mod $name {
            use super::{Latest, Mutex};

            type Cell = Latest<Msg>;

            fn new(first: Msg) -> Cell {
                Latest(Mutex::new(first.into()))
            }
            fn set(cell: &Cell, m: Msg) {
                cell.set(m);
            }
            fn get(cell: &Cell) -> Msg {
                cell.get()
            }
        }
    };
}

suite!(from_either_method: clone, drop);
suite!(from_drop_alone: drop);

#[test]
fn a_message_that_is_used_under_a_lock_deadlocks_and_is_named() {
    for method in ["Clone", "Drop"] {
        child::tests("from_either_method::explore")
            .env(UNDER_LOCK, method)
            .env("SYNCPETRI_FAIL_FAST", "1")
            .fails()
            .says("never returns: every thread is blocked")
            .says(&format!("calls `{}` on m", method.to_lowercase()))
            .says("as `reentrant_messages` allows")
            .blames_only_the_library();
    }
}

#[test]
fn only_the_listed_methods_call_back() {
    child::tests("from_drop_alone::")
        .env(UNDER_LOCK, "Clone")
        .passes();
}
