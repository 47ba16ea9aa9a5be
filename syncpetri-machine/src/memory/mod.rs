//! The memory model: happens-before, data races and stale reads. It knows no platform and no fiber.
//!
//! It follows tsan11 (Lidbury and Donaldson, POPL 2017) with the release sequences of C++20, as Miri
//! does. Each thread has a vector [clock] of the events that happen before it. A store carries the
//! clock that it releases, and a load that acquires takes that over. Two accesses race if one
//! writes, one is not atomic, and the clock of the later lacks the earlier.
//!
//! The [shadow] keeps, for each word, the accesses that a later one could race with, as FastTrack
//! does (Flanagan and Freund, PLDI 2009). A free counts as a write of the whole block.
//!
//! Real memory always holds the latest value. A load may be given an older one from the atomic's
//! [history]: any store that no later store hides. A store hides those before it once the loading
//! thread knows of it or of a read of it, which is coherence, or once `SeqCst` orders it before the load.
//! An exchange that fails is such a load. A store may take its place right after any store that a
//! load could read, and real memory then keeps its value.
//!
//! The model departs from C++20 only by ordering more, so it errs toward silence:
//!
//! - No load reads a store that runs later.
//! - An update reads the latest store, and takes the last place.
//! - A `SeqCst` fence takes over all that earlier ones knew, as if it acquired and released one atomic.
//! - Where [`UPDATE_IS_FENCE`], a load that follows a `SeqCst` update sees all that came before earlier `SeqCst` fences.
//! - Only the last few stores are kept, and each reaches every thread within a bounded time.

mod clock;
mod event;
mod history;
mod shadow;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use syncpetri_sys::backend::IoChannel;
use syncpetri_sys::{Operation, Order, UPDATE_IS_FENCE};

use self::clock::VectorClock;
pub(crate) use self::event::{Action, Actor, Event};
use self::history::StoreHistory;
use self::shadow::{CheckResult, PriorAccess, Shadow};
use crate::thread::ThreadId;

/// How many reads that synchronised nothing are kept, to explain a race.
const WEAK_LINKS: usize = 64;

#[derive(Default)]
pub(crate) struct Memory {
    threads: Vec<ThreadClocks>,
    shadow: Shadow,
    /// By address, a position in `histories`.
    atomics: FxHashMap<usize, usize>,
    /// Those from `histories_used` on are kept only for their allocations.
    histories: Vec<StoreHistory>,
    histories_used: usize,
    /// What `SeqCst` fences have published.
    fenced: VectorClock,
    /// By [`Channel::position`].
    channels: Vec<VectorClock>,
    weak_links: VecDeque<(PriorAccess, Event)>,
    /// The blocks that have been made, in the order of their addresses.
    allocations: Vec<(Range<usize>, PriorAccess)>,
}

#[derive(Default)]
struct ThreadClocks {
    known: VectorClock,
    /// What a relaxed store releases: all that was known at the last release fence.
    at_release_fence: VectorClock,
    /// What relaxed loads have read, for the next acquire fence.
    for_acquire_fence: VectorClock,
    /// What `SeqCst` fences had published at its latest `SeqCst` update. Its loads miss none of that.
    fenced_before_update: VectorClock,
}

/// Synchronisation that goes through no atomic of the program's.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Join,
    Waker,
    Allocator,
    File(IoChannel),
}

impl Channel {
    fn position(self) -> usize {
        match self {
            Self::Join => 0,
            Self::Waker => 1,
            Self::Allocator => 2,
            Self::File(IoChannel(number)) => 3 + number as usize,
        }
    }
}

/// Two accesses that nothing orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Race {
    pub(crate) earlier: Event,
    pub(crate) later: Event,
    /// A store after the one, and a read of it before the other, that stronger orderings would connect.
    pub(crate) weak_link: Option<(Event, Event)>,
}

/// A value that a load may read in place of the latest.
#[derive(Clone, Copy)]
pub(crate) struct StaleValue {
    pub(crate) age: usize,
    pub(crate) value: u128,
    /// The store that replaced it.
    pub(crate) missed: Event,
}

impl Memory {
    /// Starts again, with all that has happened known to every thread.
    pub(crate) fn reset(&mut self, threads: usize) {
        self.threads.clear();
        self.add_threads(threads);
        self.shadow.clear();
        self.atomics.clear();
        self.histories_used = 0;
        self.fenced = VectorClock::default();
        self.channels.clear();
        self.weak_links.clear();
        self.allocations.clear();
    }

    fn add_threads(&mut self, count: usize) {
        for thread in self.threads.len()..count {
            self.threads.push(ThreadClocks::default());
            self.threads[thread].known.tick(ThreadId(thread));
        }
    }

    /// Makes all that `from` has done happen before all that `to` will.
    pub(crate) fn order(&mut self, from: ThreadId, to: ThreadId) {
        self.add_threads(from.0.max(to.0) + 1);
        let mut known = std::mem::take(&mut self.threads[from.0].known);
        self.threads[to.0].known.join(&known);
        known.tick(from);
        self.threads[from.0].known = known;
    }

    /// The thread ends. Only a join can make its last moment known.
    pub(crate) fn end(&mut self, thread: ThreadId) {
        self.threads[thread.0].known.tick(thread);
    }

    /// Whether `thread` happens after the join of `joined`.
    pub(crate) fn has_seen_end(&self, thread: ThreadId, joined: ThreadId) -> bool {
        // The join has moved its clock on by one.
        self.time_known(thread, joined) + 1 >= self.time_known(joined, joined)
    }

    /// The time up to which `thread` knows what `other` has done.
    pub(crate) fn time_known(&self, thread: ThreadId, other: ThreadId) -> u32 {
        self.threads[thread.0].known.time(other)
    }

    pub(crate) fn release(&mut self, thread: ThreadId, channel: Channel) {
        let known = &mut self.threads[thread.0].known;
        let count = self.channels.len().max(channel.position() + 1);
        self.channels.resize_with(count, VectorClock::default);
        self.channels[channel.position()].join(known);
        known.tick(thread);
    }

    pub(crate) fn acquire(&mut self, thread: ThreadId, channel: Channel) {
        if let Some(released) = self.channels.get(channel.position()) {
            self.threads[thread.0].known.join(released);
        }
    }

    pub(crate) fn fence(&mut self, thread: ThreadId, order: Order) {
        let clocks = &mut self.threads[thread.0];
        if order.acquires() {
            clocks.known.join(&clocks.for_acquire_fence);
        }
        if order == Order::SeqCst {
            self.fenced.fences += 1;
            self.fenced.join(&clocks.known);
            clocks.known.join(&self.fenced);
        }
        if order.releases() {
            clocks.at_release_fence.copy_from(&clocks.known);
            clocks.known.tick(thread);
        }
    }

    /// `caller` has each thread run a full fence where it stands, between two of its own.
    pub(crate) fn fence_all(&mut self, caller: ThreadId) {
        let all = (0..self.threads.len()).map(ThreadId);
        for thread in [caller].into_iter().chain(all).chain([caller]) {
            self.fence(thread, Order::SeqCst);
        }
    }

    /// An access of any kind. An atomic one also needs [`read`](Self::read) or [`write`](Self::write).
    #[inline(always)]
    pub(crate) fn access(&mut self, range: Range<usize>, event: Event) -> Result<(), Box<Race>> {
        let known = &self.threads[event.thread().0].known;
        let result = self.shadow.access(range.clone(), event, known);
        if result.atomics && event.action.writes() && !event.action.is_atomic() {
            self.forget_atomics(range);
        } else if result.is_first {
            self.check_allocation(range.start, event)?;
        }
        self.judge(result, event)
    }

    /// Begins the life of a block, which counts as a write of all of it.
    ///
    /// To enter that in the shadow would take as long as the block is large. So it is checked
    /// against the first access to each word, which stands in for it from then on.
    pub(crate) fn allocate(&mut self, block: Range<usize>, event: Event) {
        // A block that is used again is ordered after its first life, through the allocator.
        if self
            .allocations
            .last()
            .is_none_or(|(last, _)| last.start < block.start)
        {
            let time = self.time_known(event.thread(), event.thread());
            self.allocations.push((block, PriorAccess { event, time }));
        }
    }

    #[inline]
    fn check_allocation(&self, address: usize, event: Event) -> Result<(), Box<Race>> {
        let allocation = match self.allocations.last() {
            Some(last) if last.0.start <= address => Some(last),
            _ => {
                let later = self
                    .allocations
                    .partition_point(|(block, _)| block.start <= address);
                self.allocations[..later].last()
            }
        };
        match allocation {
            Some((block, made))
                if address < block.end && !made.is_known(&self.threads[event.thread().0].known) =>
            {
                Err(self.race(*made, event))
            }
            _ => Ok(()),
        }
    }

    /// Takes back the latest [`access`](Self::access), which was a read of this range.
    pub(crate) fn retract(&mut self, range: Range<usize>) {
        self.shadow.retract(range);
    }

    /// Ends the life of a block, which counts as a write of all of it.
    pub(crate) fn free(&mut self, block: Range<usize>, event: Event) -> Result<(), Box<Race>> {
        let known = &self.threads[event.thread().0].known;
        let result = self.shadow.forget(block.clone(), known);
        if result.atomics {
            self.forget_atomics(block);
        }
        self.judge(result, event)
    }

    #[cold]
    fn forget_atomics(&mut self, range: Range<usize>) {
        if range.len() > self.atomics.capacity() {
            self.atomics.retain(|address, _| !range.contains(address));
        } else {
            range.for_each(|address| _ = self.atomics.remove(&address));
        }
    }

    #[inline(always)]
    fn judge(&self, result: CheckResult, later: Event) -> Result<(), Box<Race>> {
        match result.race {
            None => Ok(()),
            Some(earlier) => Err(self.race(self.shadow.prior(earlier), later)),
        }
    }

    #[cold]
    fn race(&self, earlier: PriorAccess, later: Event) -> Box<Race> {
        let connects = |(store, load): &&(PriorAccess, Event)| {
            store.event.thread() == earlier.event.thread()
                && store.time >= earlier.time
                && load.thread() == later.thread()
        };
        let weak_link = self.weak_links.iter().rfind(connects);
        Box::new(Race {
            earlier: earlier.event,
            later,
            weak_link: weak_link.map(|(store, load)| (store.event, *load)),
        })
    }

    /// The history of the atomic at `address`, where real memory holds `latest`. It has none until it is written.
    #[inline]
    pub(crate) fn locate(&mut self, address: usize, latest: u128) -> Option<usize> {
        let position = *self.atomics.get(&address)?;
        self.histories[position].expect(latest);
        Some(position)
    }

    /// How many bytes the latest store to the atomic has written.
    pub(crate) fn size_of(&self, atomic: usize) -> u8 {
        self.histories[atomic].size
    }

    pub(crate) fn add_history(&mut self, address: usize, latest: u128) -> usize {
        let position = self.histories_used;
        self.histories_used += 1;
        if position == self.histories.len() {
            self.histories.push(StoreHistory::default());
        }
        self.histories[position].restart(latest);
        self.atomics.insert(address, position);
        position
    }

    /// The age of the oldest store that a load may read. A store may take its place right after any of those.
    ///
    /// Stores that were made before `propagated` have reached every thread.
    #[inline]
    pub(crate) fn oldest_visible(
        &self,
        atomic: usize,
        thread: ThreadId,
        order: Order,
        propagated: Duration,
    ) -> usize {
        let clocks = &self.threads[thread.0];
        let fenced = match order {
            Order::SeqCst => &self.fenced,
            _ => &clocks.fenced_before_update,
        };
        self.histories[atomic].oldest(&clocks.known, order, fenced, propagated)
    }

    /// Before how many of the latest stores a new one of `value` may be put, where that could show.
    pub(crate) fn late_places(
        &mut self,
        atomic: usize,
        oldest: usize,
        value: u128,
    ) -> SmallVec<[usize; 3]> {
        let history = &mut self.histories[atomic];
        let shows = history.back(0).value != value;
        // Nothing comes between an update and the store that it has read.
        let is_store =
            |prior: PriorAccess| matches!(prior.event.action, Action::Atomic(Operation::Store, _));
        (1..=oldest)
            .filter(|later| shows && history.back(later - 1).by.is_some_and(is_store))
            .collect()
    }

    /// Puts the latest store before so many others.
    pub(crate) fn move_back(&mut self, atomic: usize, later: usize) {
        self.histories[atomic].move_back(later);
    }

    /// The values besides the latest that a load may read, newest first.
    pub(crate) fn stale_values(
        &mut self,
        atomic: usize,
        oldest: usize,
    ) -> SmallVec<[StaleValue; 3]> {
        let history = &mut self.histories[atomic];
        let mut values = SmallVec::new();
        for age in 1..=oldest {
            let value = history.back(age).value;
            let next = history.back(age - 1);
            if let Some(missed) = next.by.filter(|_| next.value != value) {
                values.push(StaleValue {
                    age,
                    value,
                    missed: missed.event,
                });
            }
        }
        values
    }

    /// A load, or the first half of an update, reads the store of this age. True if that hides
    /// older stores from the `SeqCst` loads of other threads.
    pub(crate) fn read(&mut self, atomic: usize, age: usize, event: Event, order: Order) -> bool {
        let thread = event.thread();
        let clocks = &mut self.threads[thread.0];
        let store = self.histories[atomic].back(age);
        let is_ordered = store.see(thread, clocks.known.time(thread), order, self.fenced.fences);
        if order.acquires() {
            clocks.known.join(&store.released);
        } else {
            clocks.for_acquire_fence.join(&store.released);
        }
        if let Some(by) = store.by
            && !by.is_known(&clocks.known)
        {
            if self.weak_links.len() == WEAK_LINKS {
                self.weak_links.pop_front();
            }
            self.weak_links.push_back((by, event));
        }
        is_ordered && store.by.is_some()
    }

    /// A store, or the second half of an update, which continues the release sequence.
    pub(crate) fn write(
        &mut self,
        atomic: usize,
        (value, size): (u128, u8),
        event: Event,
        order: Order,
        now: Duration,
    ) {
        let thread = event.thread();
        let clocks = &mut self.threads[thread.0];
        self.histories[atomic].size = size;
        if UPDATE_IS_FENCE
            && order == Order::SeqCst
            && !matches!(event.action, Action::Atomic(Operation::Store, _))
        {
            clocks.fenced_before_update.join(&self.fenced);
        }
        let released = if order.releases() {
            &clocks.known
        } else {
            &clocks.at_release_fence
        };
        let continues = !matches!(event.action, Action::Atomic(Operation::Store, _));
        let time = clocks.known.time(thread);
        let store =
            self.histories[atomic].push(value, PriorAccess { event, time }, released, continues);
        store.made = now;
        store.see(thread, time, order, self.fenced.fences);
        clocks.known.tick(thread);
    }
}
