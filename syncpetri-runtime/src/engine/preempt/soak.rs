//! Tells what a library's statics keep for a while from what they keep for ever.
//!
//! A block or a message that nothing points to at the end has leaked. One that a static still holds
//! may be in a cache, or wait for an epoch collector. So a *soak* repeats the execution that left it,
//! and then runs the scenario again and again within that same execution. It is a leak if the
//! message outlasts all that, or if each round leaves more blocks than the last.

use std::sync::Arc;

use syncpetri_machine::Label;
use syncpetri_machine::task::{self, Settle};

use crate::record::session::Session;
use crate::trial::COLLECTION_ROUNDS;

/// Caches and deferred frees grow for a while. A leak grows in each of this many rounds.
const GROWTH_ROUNDS: usize = 2_000;
/// To count the retained blocks takes a walk over the heap, so it is done only at each doubling of the rounds.
const FIRST_COUNT: usize = 4;

/// Runs on the main task, once the scenario has run with `first`. `round` runs it once more.
pub(super) fn repeat(first: &Arc<Session>, looks_for_growth: bool, mut round: impl FnMut()) {
    task::stop_exploring();
    let mut grows = looks_for_growth;
    let mut retained = task::retained_blocks();
    for rounds in 1..=GROWTH_ROUNDS {
        let awaits_message = rounds <= COLLECTION_ROUNDS && first.messages.has_undropped();
        if !grows && !awaits_message {
            break;
        }
        let live = task::live_blocks();
        task::set_label(Label::SETUP);
        round();
        if task::has_spawned_threads() {
            task::settle(Settle::ToEnd);
        }
        grows &= task::live_blocks() > live;
        // What the constructor leaks on purpose is live, and is not retained.
        if grows && rounds >= FIRST_COUNT && rounds.is_power_of_two() {
            let before = std::mem::replace(&mut retained, task::retained_blocks());
            grows = retained > before;
        }
    }
    if grows {
        task::report_leak();
    }
}
