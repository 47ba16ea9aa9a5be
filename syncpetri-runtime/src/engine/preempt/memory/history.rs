//! The latest stores to one atomic, and which of them a load may read.

use syncpetri_hooks::Order;

use super::clock::Clock;
use super::shadow::Past;
use crate::record::Thread;

/// How many stores are kept, and so how far back a load can go.
const STORES: usize = 4;

/// In their modification order, which is the order in which they ran. It is never empty.
#[derive(Default)]
pub(super) struct History(Vec<Store>);

pub(super) struct Store {
    pub(super) value: u128,
    /// None for a value that was there before.
    pub(super) by: Option<Past>,
    /// What an acquiring read of it comes to know.
    pub(super) released: Clock,
    /// When each thread first wrote or read it.
    seen: Clock,
    /// How many `SeqCst` fences there had been when a `SeqCst` operation first wrote or read it.
    ordered: Option<u32>,
}

impl Store {
    pub(super) fn new(value: u128, by: Option<Past>, released: Clock) -> Self {
        Self {
            value,
            by,
            released,
            seen: Clock::default(),
            ordered: None,
        }
    }

    /// Notes that `thread` has written or read it, when there had been so many `SeqCst` fences.
    pub(super) fn see(&mut self, thread: Thread, time: u32, order: Order, fences: u32) {
        if self.seen.time(thread) == 0 {
            self.seen.set(thread, time);
        }
        if order == Order::SeqCst {
            self.ordered.get_or_insert(fences);
        }
    }
}

impl History {
    /// Starts again from a value that no atomic operation has stored.
    pub(super) fn restart(&mut self, value: u128) {
        self.0.clear();
        self.0.push(Store::new(value, None, Clock::default()));
    }

    /// Makes `value` the latest. If it is not, code that is not instrumented has written it.
    pub(super) fn expect(&mut self, value: u128) {
        if self.back(0).value != value {
            self.0.drain(..self.0.len() - 1);
            self.0[0].value = value;
        }
    }

    pub(super) fn push(&mut self, store: Store) {
        if self.0.len() == STORES {
            self.0.remove(0);
        }
        self.0.push(store);
    }

    /// The store that so many have followed.
    pub(super) fn back(&mut self, age: usize) -> &mut Store {
        let position = self.0.len() - 1 - age;
        &mut self.0[position]
    }

    /// The greatest age that a load may read, if its thread knows `known` and `SeqCst` fences have published `fenced`.
    pub(super) fn oldest(&self, known: &Clock, order: Order, fenced: &Clock) -> usize {
        let hides_older = |store: &Store| {
            known.knows_any(&store.seen)
                || store.ordered.is_some_and(|fences| fences < known.fences)
                || order == Order::SeqCst
                    && (store.ordered.is_some() || fenced.knows_any(&store.seen))
        };
        let newer = self.0[1..].iter().rev();
        newer.take_while(|store| !hides_older(store)).count()
    }
}
