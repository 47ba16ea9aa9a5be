//! Tells a livelock from a call that is merely slow.
//!
//! After many operations under one label, slices get random lengths, and the state of the whole
//! program is summed up at the end of each. If a state comes back, and every thread that could run
//! has run in between, that stretch can repeat for ever under a fair scheduler. A state holds each
//! thread's stack and registers, all the memory that has been written since the look began, who
//! waits for what, and the clock if it has been read. A call that gets anywhere repeats none.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Scheduler, State};
use crate::ending::Ending;
use crate::thread::ThreadId;

/// It takes this many returns, so that random slices have had their chance to break the cycle.
const RETURNS: u32 = 500;
/// The first look gives up after this many states, unless some come back. Each later one has twice as many.
const STATES: u64 = 500;
/// Code that writes more words than this is getting somewhere, and each sample would read them all.
const MAX_WORDS: usize = 4_096;

/// One look for a livelock.
pub(crate) struct LivelockDetector {
    /// The value that each word had before it was first written.
    written: FxHashMap<usize, u64>,
    /// For each thread that has run, the digest of its stack and registers, and at which sample it last ran.
    contexts: FxHashMap<ThreadId, (u64, u64)>,
    /// At which sample each state was first seen.
    states: FxHashMap<u64, u64>,
    samples: u64,
    allowed: u64,
    returns: u32,
    /// Counts what has come in from outside: the time, and random bytes.
    inputs: u64,
}

/// A hash in which every bit of the input counts.
pub(crate) fn digest(seed: u64, words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(seed, |digest, word| {
        let product = u128::from(digest ^ word ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    })
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl LivelockDetector {
    /// After so many that have found nothing.
    pub(crate) fn new(earlier: u32) -> Self {
        Self {
            written: FxHashMap::default(),
            contexts: FxHashMap::default(),
            states: FxHashMap::default(),
            samples: 0,
            allowed: STATES << earlier.min(8),
            returns: 0,
            inputs: 0,
        }
    }

    /// The range is about to be written. `read` gives the aligned word at an address.
    pub(crate) fn note_write(&mut self, range: Range<usize>, read: impl Fn(usize) -> u64) {
        for word in (range.start & !7..range.end).step_by(8) {
            if self.written.len() == MAX_WORDS {
                return self.give_up();
            }
            self.written.entry(word).or_insert_with(|| read(word));
        }
    }

    pub(crate) fn note_input(&mut self) {
        self.inputs += 1;
    }

    pub(crate) fn give_up(&mut self) {
        self.allowed = 0;
    }

    pub(crate) fn is_over(&self) -> bool {
        self.samples >= self.allowed
    }

    /// `thread` has ended a slice with this `context`. Ends the execution if it is a livelock.
    pub(crate) fn sample(
        &mut self,
        scheduler: &mut Scheduler,
        thread: ThreadId,
        context: u64,
        read: impl Fn(usize) -> u64,
    ) {
        self.samples += 1;
        self.contexts.insert(thread, (context, self.samples));
        // Sums do not depend on the order of a table, and a word that has its old value adds nothing.
        let words = self.written.iter().map(|(address, old)| {
            let part = |value| digest(*address as u64, [0, value]);
            part(read(*address)).wrapping_sub(part(*old))
        });
        let contexts = self.contexts.iter();
        let contexts = contexts.map(|(thread, (context, _))| digest(hash(thread), [*context]));
        let sum = words.chain(contexts).fold(0, u64::wrapping_add);
        let waiters = scheduler
            .waiters
            .iter()
            .map(|waiter| hash((waiter.thread, waiter.cause)));
        let rest = [
            sum,
            self.inputs,
            hash((&scheduler.slots, scheduler.current)),
        ];
        let state = digest(0, waiters.chain(rest));
        let first = *self.states.entry(state).or_insert(self.samples);
        if first == self.samples {
            return;
        }
        self.allowed += 16;
        let has_run = |thread| {
            self.contexts
                .get(&thread)
                .is_some_and(|(_, at)| *at > first)
        };
        let mut timed = scheduler
            .waiters
            .iter()
            .filter(|waiter| waiter.deadline.is_some());
        let is_settling = scheduler
            .slots
            .iter()
            .any(|slot| slot.state == State::Settling);
        if !timed.all(|waiter| has_run(waiter.thread)) {
            scheduler.skip_to_deadline();
        } else if scheduler.in_turn().all(has_run) && !is_settling {
            self.returns += 1;
        }
        if self.returns == RETURNS {
            // If only spawned threads go round, the tasks simply wait.
            let spins = self
                .contexts
                .iter()
                .any(|(thread, _)| scheduler.is_task(*thread) && has_run(*thread));
            scheduler.ending = Some(if spins {
                Ending::Livelock
            } else {
                scheduler.stuck()
            });
        }
    }
}
