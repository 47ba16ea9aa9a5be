//! Finds spawned threads that are left waiting for each other's locks when the tasks have ended.
//!
//! Such threads are deadlocked, and an idle worker is not, but both are only blocked on a futex. To
//! tell them apart takes a wait-for graph, and the machine knows no type of lock. So it goes by the
//! protocol that the locks of std and parking_lot share:
//!
//! - A thread *holds* a word that it has changed from zero with an `Acquire` update, until a
//!   releasing write.
//! - A thread *wants* a held word if it has marked it as contended, or waits on it as a futex.
//!
//! A lock that works otherwise adds no edge, so this errs only toward silence.

use syncpetri_sys::{Atomic, Operation, Order};

use crate::thread::ThreadId;

/// A flag that is claimed for good looks like a lock that is held, so the oldest are forgotten.
const MAX_HELD: usize = 64;

#[derive(Default)]
pub(super) struct Locks {
    held: Vec<Held>,
    /// The latest word that each of these threads has wanted.
    wanted: Vec<(ThreadId, usize)>,
}

struct Held {
    address: usize,
    holder: ThreadId,
    /// What the holder wrote.
    value: u128,
}

impl Locks {
    pub(super) fn clear(&mut self) {
        self.held.clear();
        self.wanted.clear();
    }

    /// `thread` has changed an atomic from `old` to `new`.
    pub(super) fn note_write(&mut self, thread: ThreadId, atomic: &Atomic, old: u128, new: u128) {
        let address = atomic.address;
        let is_held = self.holding(address).is_some();
        let acquires = atomic.order == Order::Acquire;
        if is_held && (atomic.order.releases() || new == 0 || old == 0) {
            self.held.retain(|held| held.address != address);
            self.wanted.retain(|(_, wanted)| *wanted != address);
        }
        if acquires && old == 0 {
            if self.held.len() == MAX_HELD {
                self.held.remove(0);
            }
            self.held.push(Held {
                address,
                holder: thread,
                value: new,
            });
        } else if self.holding(address).is_some() {
            // An acquiring exchange is another reader that gets in.
            if !acquires || atomic.operation != Operation::CompareExchange {
                self.want(thread, address);
            }
        }
    }

    /// `thread` waits while the word at `address` is `expected`.
    pub(super) fn note_wait(&mut self, thread: ThreadId, address: usize, expected: u32) {
        // A thread that parks takes its own word in the same way, and waits on just what it wrote.
        let is_lock = |held: &Held| held.holder != thread || held.value != expected.into();
        if self.holding(address).is_some_and(is_lock) {
            self.want(thread, address);
        }
    }

    /// The holder of the lock that `thread` wants.
    pub(super) fn blocker_of(&self, thread: ThreadId) -> Option<ThreadId> {
        let (_, address) = self.wanted.iter().find(|(wanter, _)| *wanter == thread)?;
        self.holding(*address).map(|held| held.holder)
    }

    /// The thread has ended, and another may get its number.
    pub(super) fn forget(&mut self, thread: ThreadId) {
        self.held.retain(|held| held.holder != thread);
        self.wanted.retain(|(wanter, _)| *wanter != thread);
    }

    fn holding(&self, address: usize) -> Option<&Held> {
        self.held.iter().find(|held| held.address == address)
    }

    fn want(&mut self, thread: ThreadId, address: usize) {
        self.wanted.retain(|(wanter, _)| *wanter != thread);
        self.wanted.push((thread, address));
    }
}
