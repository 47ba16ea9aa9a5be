//! Tells what a library's statics keep for a while from what they keep for ever.
//!
//! A block or a message that nothing points to at the end has leaked. One that a static still holds
//! may be in a cache, or wait for an epoch collector. So a *soak* repeats the execution that left it,
//! and then runs the scenario again and again within that same execution. It is a leak if each
//! round leaves more blocks than the last, or if the message outlasts them all.

use syncpetri_machine::Label;
use syncpetri_machine::task::{self, Settle};

use crate::record::session::Session;
use crate::trial::COLLECTION_ROUNDS;

/// Caches and deferred frees grow for a while. A leak grows in each of this many rounds.
const GROWTH_ROUNDS: usize = 2_000;
/// Counting the retained blocks walks the heap, so it is done only at this round and at each later
/// power of two.
const FIRST_COUNT: usize = 4;

/// Runs on the main task, once the scenario has run with `first`. `scenario` runs it once more.
pub(super) fn repeat(first: &Session, looks_for_growth: bool, mut scenario: impl FnMut()) {
    task::stop_exploring();
    let mut round = || {
        task::set_label(Label::SETUP);
        scenario();
        if task::has_spawned_threads() {
            task::settle(Settle::ToEnd);
        }
    };
    if looks_for_growth && keeps_growing(&mut round) {
        task::report_leak();
    }
    for _ in (0..COLLECTION_ROUNDS).take_while(|_| first.messages.has_undropped()) {
        // A collector may keep garbage with its thread until that ends.
        task::renew_thread_locals();
        round();
    }
}

fn keeps_growing(mut round: impl FnMut()) -> bool {
    let mut retained = task::retained_blocks();
    (1..=GROWTH_ROUNDS).all(|rounds| {
        let live = task::live_blocks();
        round();
        if task::live_blocks() <= live {
            return false;
        }
        // What the constructor leaks on purpose is live, and is not retained.
        rounds < FIRST_COUNT
            || !rounds.is_power_of_two()
            || std::mem::replace(&mut retained, task::retained_blocks()) < retained
    })
}
