//! The messages: written under the channel's lock, and read without it.

use std::sync::atomic::Ordering;

use crate::sync::{AtomicUsize, UnsafeCell};
use crate::{Fault, Faults};

pub(crate) struct Ring<T> {
    slots: Box<[UnsafeCell<Option<T>>]>,
    /// How many messages have been written, and how many read.
    written: AtomicUsize,
    read: UnsafeCell<usize>,
    faults: Faults,
}

// SAFETY: `push` and `pop` touch a slot only in turn, as their contracts say.
unsafe impl<T: Send> Sync for Ring<T> {}

impl<T> Ring<T> {
    pub(crate) fn new(capacity: usize, faults: Faults) -> Self {
        let slots = (0..capacity).map(|_| UnsafeCell::new(None)).collect();
        Self {
            slots,
            written: AtomicUsize::new(0),
            read: UnsafeCell::new(0),
            faults,
        }
    }

    /// # Safety
    /// The caller holds the channel's lock, and has taken a free slot.
    pub(crate) unsafe fn push(&self, message: T) {
        let position = self.written.load(Ordering::Relaxed);
        if self.faults.has(Fault::PublishesEarly) {
            self.written.store(position + 1, Ordering::Release);
        }
        // SAFETY: the slot's last message was read before the slot came free, under the lock.
        self.slot(position)
            .with_mut(|slot| unsafe { *slot = Some(message) });
        let ordering = self.weakened(Fault::RelaxedPublish, Ordering::Release);
        self.written.store(position + 1, ordering);
    }

    /// # Safety
    /// Only the one receiver calls this.
    pub(crate) unsafe fn pop(&self) -> Option<T> {
        let ordering = self.weakened(Fault::RelaxedReceive, Ordering::Acquire);
        let written = self.written.load(ordering);
        // SAFETY: `read` is the receiver's alone.
        let position = self
            .read
            .with_mut(|read| unsafe { (*read < written).then(|| read.replace(*read + 1)) })?;
        // SAFETY: the slot has been published, and is not free until the receiver says so.
        self.slot(position)
            .with_mut(|slot| unsafe { (*slot).take() })
    }

    fn weakened(&self, fault: Fault, ordering: Ordering) -> Ordering {
        if self.faults.has(fault) {
            Ordering::Relaxed
        } else {
            ordering
        }
    }

    fn slot(&self, position: usize) -> &UnsafeCell<Option<T>> {
        &self.slots[if self.faults.has(Fault::NeverWraps) {
            position
        } else if self.faults.has(Fault::OverwritesOldest) {
            0
        } else {
            position % self.slots.len()
        }]
    }
}

impl<T> Drop for Ring<T> {
    fn drop(&mut self) {
        if self.faults.has(Fault::LeaksUnreceived) {
            std::mem::forget(std::mem::take(&mut self.slots));
        }
    }
}
