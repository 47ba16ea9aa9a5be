//! The latest stores to one atomic, and which of them a load may read.

use std::time::Duration;

use syncpetri_sys::Order;

use super::clock::VectorClock;
use super::shadow::PriorAccess;
use crate::thread::ThreadId;

/// How many stores are kept, and so how far back a load can go. A bug that needs an older one is
/// missed, and each more would be another schedule for each load.
const STORES: usize = 4;

/// A ring, in their modification order.
#[derive(Default)]
pub(super) struct StoreHistory {
    stores: [Store; STORES],
    latest: usize,
    /// How many are kept besides the latest.
    older: usize,
    /// How many bytes the latest has written.
    pub(super) size: u8,
}

#[derive(Default)]
pub(super) struct Store {
    pub(super) value: u128,
    /// None for a value that was there before.
    pub(super) by: Option<PriorAccess>,
    /// The virtual time at which it was made.
    pub(super) made: Duration,
    /// What an acquiring read of it comes to know.
    pub(super) released: VectorClock,
    /// When each thread first wrote or read it.
    seen: VectorClock,
    /// How many `SeqCst` fences there had been when a `SeqCst` operation first wrote or read it.
    ordered: Option<u32>,
}

impl Store {
    #[inline]
    fn replace(&mut self, value: u128, by: Option<PriorAccess>) {
        self.value = value;
        self.by = by;
        self.seen.clear();
        self.ordered = None;
    }

    /// Notes that `thread` has written or read it, when there had been so many `SeqCst` fences.
    /// True if that is the first `SeqCst` operation on it.
    #[inline]
    pub(super) fn see(&mut self, thread: ThreadId, time: u32, order: Order, fences: u32) -> bool {
        if self.seen.time(thread) == 0 {
            self.seen.set(thread, time);
        }
        let is_first = order == Order::SeqCst && self.ordered.is_none();
        if is_first {
            self.ordered = Some(fences);
        }
        is_first
    }
}

impl StoreHistory {
    /// Starts again from a value that no atomic operation has stored.
    pub(super) fn restart(&mut self, value: u128) {
        self.older = 0;
        self.back(0).replace(value, None);
        self.back(0).released.clear();
    }

    /// Makes `value` the latest. If it is not, code that is not instrumented has written it.
    #[inline]
    pub(super) fn expect(&mut self, value: u128) {
        if self.back(0).value != value {
            self.older = 0;
            self.back(0).value = value;
        }
    }

    /// Adds a store that releases `released`, and if it `continues` a release sequence, all that the one before did.
    #[inline]
    pub(super) fn push(
        &mut self,
        value: u128,
        by: PriorAccess,
        released: &VectorClock,
        continues: bool,
    ) -> &mut Store {
        let positions = [self.latest % STORES, (self.latest + 1) % STORES];
        let [before, store] = (self.stores.get_disjoint_mut(positions)).expect("they differ");
        self.latest = positions[1];
        self.older = (self.older + 1).min(STORES - 1);
        store.replace(value, Some(by));
        store.released.copy_from(released);
        if continues {
            store.released.join(&before.released);
        }
        store
    }

    /// Puts the latest store before so many others.
    pub(super) fn move_back(&mut self, later: usize) {
        for age in 0..later {
            let (newer, older) = (self.position(age), self.position(age + 1));
            self.stores.swap(newer, older);
        }
    }

    /// The store that so many have followed.
    #[inline]
    pub(super) fn back(&mut self, age: usize) -> &mut Store {
        &mut self.stores[self.position(age)]
    }

    fn position(&self, age: usize) -> usize {
        (self.latest + STORES - age) % STORES
    }

    /// The greatest age that a load may read, if its thread knows `known`, and must see what fences
    /// have published in `fenced` and each store that was made before `propagated`.
    #[inline]
    pub(super) fn oldest(
        &self,
        known: &VectorClock,
        order: Order,
        fenced: &VectorClock,
        propagated: Duration,
    ) -> usize {
        let hides_older = |store: &Store| {
            known.knows_any(&store.seen)
                || store.made < propagated
                || store
                    .ordered
                    .is_some_and(|fences| fences < known.fences.max(fenced.fences))
                || order == Order::SeqCst && store.ordered.is_some()
                || fenced.knows_any(&store.seen)
        };
        let newer = (0..self.older).map(|age| &self.stores[self.position(age)]);
        newer.take_while(|store| !hides_older(store)).count()
    }
}
