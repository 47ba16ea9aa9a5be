//! The memory model: happens-before, data races and stale reads. It knows no platform and no fiber.
//!
//! It follows tsan11 (Lidbury and Donaldson, POPL 2017) with the release sequences of C++20, as Miri
//! does. Each thread has a vector [clock] of the steps that happen before it. A store carries the
//! clock that it releases, and a load that acquires takes that over. Two accesses race if one
//! writes, one is not atomic, and the clock of the later lacks the earlier.
//!
//! Real memory always holds the latest value. A load may be given an older one from the atomic's
//! [history]. Where the model is simpler than C++20 it orders more, so it errs only toward silence.

mod clock;
mod history;
mod shadow;
mod step;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use syncpetri_hooks::{Operation, Order};

use self::clock::Clock;
use self::history::History;
use self::shadow::{Met, Past, Shadow};
pub(super) use self::step::{Action, Actor, Step};
use crate::record::Thread;

/// How many reads that synchronised nothing are kept, to explain a race.
const WEAK_LINKS: usize = 64;

#[derive(Default)]
pub(super) struct Memory {
    threads: Vec<Clocks>,
    shadow: Shadow,
    /// By address, a position in `histories`.
    atomics: FxHashMap<usize, usize>,
    /// Those from `histories_used` on are kept only for their allocations.
    histories: Vec<History>,
    histories_used: usize,
    /// What `SeqCst` fences have published.
    fenced: Clock,
    channels: [Clock; 3],
    weak_links: VecDeque<(Past, Step)>,
}

#[derive(Default)]
struct Clocks {
    known: Clock,
    /// What a relaxed store releases: all that was known at the last release fence.
    at_release_fence: Clock,
    /// What relaxed loads have read, for the next acquire fence.
    for_acquire_fence: Clock,
}

/// Synchronisation that goes through no atomic of the library's.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    Join,
    Waker,
    Allocator,
}

/// Two accesses that nothing orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Race {
    pub(super) earlier: Step,
    pub(super) later: Step,
    /// A store after the one, and a read of it before the other, that stronger orderings would connect.
    pub(super) weak_link: Option<(Step, Step)>,
}

/// A value that a load may read in place of the latest.
#[derive(Clone, Copy)]
pub(super) struct Stale {
    pub(super) age: usize,
    pub(super) value: u128,
    /// The store that replaced it.
    pub(super) missed: Step,
}

impl Memory {
    /// Starts again, with all that has happened known to every thread.
    pub(super) fn reset(&mut self, threads: usize) {
        self.threads.clear();
        self.add_threads(threads);
        self.shadow.clear();
        self.atomics.clear();
        self.histories_used = 0;
        self.fenced = Clock::default();
        self.channels = Default::default();
        self.weak_links.clear();
    }

    fn add_threads(&mut self, count: usize) {
        for thread in self.threads.len()..count {
            self.threads.push(Clocks::default());
            self.threads[thread].known.tick(Thread(thread));
        }
    }

    /// Makes all that `from` has done happen before all that `to` will.
    pub(super) fn order(&mut self, from: Thread, to: Thread) {
        self.add_threads(from.0.max(to.0) + 1);
        let mut known = std::mem::take(&mut self.threads[from.0].known);
        self.threads[to.0].known.join(&known);
        known.tick(from);
        self.threads[from.0].known = known;
    }

    pub(super) fn release(&mut self, thread: Thread, channel: Channel) {
        let known = &mut self.threads[thread.0].known;
        self.channels[channel as usize].join(known);
        known.tick(thread);
    }

    pub(super) fn acquire(&mut self, thread: Thread, channel: Channel) {
        let released = &self.channels[channel as usize];
        self.threads[thread.0].known.join(released);
    }

    pub(super) fn fence(&mut self, thread: Thread, order: Order) {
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
    pub(super) fn fence_all(&mut self, caller: Thread) {
        let all = (0..self.threads.len()).map(Thread);
        for thread in [caller].into_iter().chain(all).chain([caller]) {
            self.fence(thread, Order::SeqCst);
        }
    }

    /// An access of any sort. An atomic one also needs [`read`](Self::read) or [`write`](Self::write).
    #[inline(always)]
    pub(super) fn access(&mut self, range: Range<usize>, step: Step) -> Result<(), Box<Race>> {
        let known = &self.threads[step.thread().0].known;
        let met = self.shadow.access(range.clone(), step, known);
        if met.atomics && step.action.writes() && !step.action.is_atomic() {
            self.forget_atomics(range);
        }
        self.judge(met, step)
    }

    /// Takes back the latest [`access`](Self::access), which was a read of this range.
    pub(super) fn retract(&mut self, range: Range<usize>) {
        self.shadow.retract(range);
    }

    /// Ends the life of a block, which counts as a write of all of it.
    pub(super) fn free(&mut self, block: Range<usize>, step: Step) -> Result<(), Box<Race>> {
        let known = &self.threads[step.thread().0].known;
        let met = self.shadow.forget(block.clone(), known);
        if met.atomics {
            self.forget_atomics(block);
        }
        self.judge(met, step)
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
    fn judge(&self, met: Met, later: Step) -> Result<(), Box<Race>> {
        match met.race {
            None => Ok(()),
            Some(earlier) => Err(self.race(self.shadow.past(earlier), later)),
        }
    }

    #[cold]
    fn race(&self, earlier: Past, later: Step) -> Box<Race> {
        let connects = |(store, load): &&(Past, Step)| {
            store.step.thread() == earlier.step.thread()
                && store.time >= earlier.time
                && load.thread() == later.thread()
        };
        let weak_link = self.weak_links.iter().rfind(connects);
        Box::new(Race {
            earlier: earlier.step,
            later,
            weak_link: weak_link.map(|(store, load)| (store.step, *load)),
        })
    }

    /// The history of the atomic at `address`, where real memory holds `latest`. It has none until it is written.
    #[inline]
    pub(super) fn locate(&mut self, address: usize, latest: u128) -> Option<usize> {
        let position = *self.atomics.get(&address)?;
        self.histories[position].expect(latest);
        Some(position)
    }

    pub(super) fn add_history(&mut self, address: usize, latest: u128) -> usize {
        let position = self.histories_used;
        self.histories_used += 1;
        if position == self.histories.len() {
            self.histories.push(History::default());
        }
        self.histories[position].restart(latest);
        self.atomics.insert(address, position);
        position
    }

    /// The other values that a load may read, newest first.
    pub(super) fn stale_values(
        &mut self,
        atomic: usize,
        thread: Thread,
        order: Order,
    ) -> SmallVec<[Stale; 3]> {
        let history = &mut self.histories[atomic];
        let oldest = history.oldest(&self.threads[thread.0].known, order, &self.fenced);
        let mut values = SmallVec::new();
        for age in 1..=oldest {
            let value = history.back(age).value;
            let next = history.back(age - 1);
            if let Some(missed) = next.by.filter(|_| next.value != value) {
                values.push(Stale {
                    age,
                    value,
                    missed: missed.step,
                });
            }
        }
        values
    }

    /// A load, or the first half of an update, reads the store of this age.
    pub(super) fn read(&mut self, atomic: usize, age: usize, step: Step, order: Order) {
        let thread = step.thread();
        let clocks = &mut self.threads[thread.0];
        let store = self.histories[atomic].back(age);
        store.see(thread, clocks.known.time(thread), order, self.fenced.fences);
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
            self.weak_links.push_back((by, step));
        }
    }

    /// A store, or the second half of an update, which continues the release sequence.
    pub(super) fn write(&mut self, atomic: usize, value: u128, step: Step, order: Order) {
        let thread = step.thread();
        let clocks = &mut self.threads[thread.0];
        let released = if order.releases() {
            &clocks.known
        } else {
            &clocks.at_release_fence
        };
        let continues = !matches!(step.action, Action::Atomic(Operation::Store, _));
        let time = clocks.known.time(thread);
        let store = self.histories[atomic].push(value, Past { step, time }, released, continues);
        store.see(thread, time, order, self.fenced.fences);
        clocks.known.tick(thread);
    }
}
