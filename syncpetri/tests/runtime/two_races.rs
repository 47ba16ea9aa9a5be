//! A data race that is accepted covers the other calls that meet the same access, and hides no other race.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::Mutex;

use crate::child::{self, is_chosen};

const FLAW: &str = "COUNTER_FLAW";

#[derive(Debug)]
struct UnlockedTotal;

#[derive(Default)]
pub struct Counter {
    lock: Mutex<()>,
    /// It is behind no lock, so all calls race on it.
    hint: UnsafeCell<usize>,
    total: UnsafeCell<usize>,
}

// SAFETY: it is not, and so it runs only on the engine.
unsafe impl Sync for Counter {}

impl Counter {
    fn hint(&self) {
        // SAFETY: see `Sync`.
        unsafe { *self.hint.get() = 1 };
    }

    fn add(&self) {
        let guard = self.lock.lock().unwrap();
        // SAFETY: the lock is held.
        unsafe { *self.total.get() += 1 };
        drop(guard);
        self.hint();
    }

    fn total(&self) -> usize {
        let _guard = (!is_chosen(FLAW, UnlockedTotal)).then(|| self.lock.lock().unwrap());
        // SAFETY: the lock is held, but for the flaw.
        unsafe { *self.total.get() }
    }
}

syncpetri::petri_net! {
    net counting {
        handle Counter = 1;
        place Total;

        op add(&Counter) { put Total; }
        op touch(&Counter) {}
        op total(&Counter) -> Total {}
    }
}

#[syncpetri::scenarios(model = counting, budget = 160, engines = [preempt])]
mod racy {
    type Counter = super::Counter;

    fn new() -> Counter {
        Counter::default()
    }
    fn add(counter: &Counter) {
        counter.add()
    }
    fn touch(counter: &Counter) {
        counter.hint()
    }
    fn total(counter: &Counter) -> usize {
        counter.total()
    }

    syncpetri::accept! {
        "the hint is behind no lock";
        scenario two_hints { par { { add(counter); } { add(counter); } } }
        scenario two_touches { par { { touch(counter); } { touch(counter); } } }
    }
}

#[test]
fn an_accepted_race_hides_no_other() {
    let output = child::tests("racy::explore")
        .env(FLAW, "UnlockedTotal")
        .fails();
    output
        .says("total(counter)` in task")
        .says("have a data race")
        .blames_only_the_library();
}
