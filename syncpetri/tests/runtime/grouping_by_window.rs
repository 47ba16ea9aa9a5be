//! A race that corrupts a library has many symptoms, and one `accept!` covers them all.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::child::{self, is_chosen};

const FAULT: &str = "TALLY_FAULT";

/// `add` has a window of its own.
#[derive(Debug)]
struct TornAdd;

#[derive(Default)]
pub struct Tally(AtomicUsize);

impl Tally {
    /// A `reset` between its two steps makes the count wrap.
    fn touch(&self) {
        self.0.fetch_add(1 << 32, SeqCst);
        self.0.fetch_sub(1 << 32, SeqCst);
    }

    fn add(&self) {
        if is_chosen(FAULT, TornAdd) {
            let count = self.0.load(SeqCst);
            self.0.store(count.wrapping_add(1), SeqCst);
        } else {
            self.0.fetch_add(1, SeqCst);
        }
    }

    fn has_wrapped(&self) -> bool {
        self.0.load(SeqCst) > usize::MAX / 2
    }

    fn count(&self) -> usize {
        assert!(!self.has_wrapped());
        self.0.load(SeqCst) % (1 << 32)
    }
}

syncpetri::petri_net! {
    net tallying {
        handle Tally = 1;
        place Count;

        op touch(&Tally) {}
        op add(&Tally) { put Count; }
        op reset(&Tally) { Count = 0; }
        op count(&Tally) -> Count {}
        op has_wrapped(&Tally) -> false {}
    }
}

#[syncpetri::scenarios(model = tallying, budget = 800, engines = [preempt])]
mod wrapping {
    use super::{SeqCst, Tally};

    fn new() -> Tally {
        Tally::default()
    }
    fn touch(tally: &Tally) {
        tally.touch()
    }
    fn add(tally: &Tally) {
        tally.add()
    }
    fn reset(tally: &Tally) {
        tally.0.store(0, SeqCst)
    }
    fn count(tally: &Tally) -> usize {
        tally.count()
    }
    fn has_wrapped(tally: &Tally) -> bool {
        tally.has_wrapped()
    }

    syncpetri::accept! {
        "`reset` erases the mark of a `touch` that is under way";
        scenario known { par { { touch(tally); } { reset(tally); } } has_wrapped(tally); }
    }
    syncpetri::scenario! {
        scenario another_symptom { par { { touch(tally); } { reset(tally); } } count(tally); }
    }
}

#[test]
fn it_hides_no_race_through_another_window() {
    let output = child::tests("wrapping::explore")
        .env(FAULT, "TornAdd")
        .fails();
    output.says("add(tally)").blames_only_the_library();
}
