//! The sending end.

use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::task::{Poll, Waker};

use crate::Fault;
use crate::shared::{Shared, State};
use crate::sync::{Arc, MutexGuard};

/// Sends messages. It can be cloned.
pub struct Sender<T> {
    pub(crate) shared: Arc<Shared<T>>,
}

/// The right to send one message, even after the channel is closed.
pub struct Permit<'a, T> {
    shared: &'a Shared<T>,
}

/// Why there is no slot, with the message if there was one.
#[derive(Debug, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// The receiver has closed the channel, or has gone.
    Closed(T),
    /// Every slot holds a message or is reserved.
    Full(T),
}

impl<T> Sender<T> {
    /// Sends if a slot is free.
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        let (mut state, message) = self.take_slot(message, None, Fault::IgnoresClose)?;
        deliver(&self.shared, &mut state, message);
        Ok(())
    }

    /// Reserves a slot if one is free.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        self.reserve_or_wait(None)
    }

    /// Waits for a slot, in no fair order. None if the channel is closed.
    pub fn reserve(&self) -> impl Future<Output = Option<Permit<'_, T>>> {
        poll_fn(|cx| match self.reserve_or_wait(Some(cx.waker())) {
            Err(TrySendError::Full(())) => Poll::Pending,
            reserved => Poll::Ready(reserved.ok()),
        })
    }

    /// The number of free slots.
    pub fn capacity(&self) -> usize {
        self.shared.lock().free
    }

    fn reserve_or_wait(&self, waker: Option<&Waker>) -> Result<Permit<'_, T>, TrySendError<()>> {
        let (mut state, ()) = self.take_slot((), waker, Fault::ReserveIgnoresClose)?;
        state.permits += 1;
        Ok(Permit {
            shared: &self.shared,
        })
    }

    /// `ignores_close` is the fault with which this caller does not see that the channel is closed.
    fn take_slot<M>(
        &self,
        message: M,
        waker: Option<&Waker>,
        ignores_close: Fault,
    ) -> Result<(MutexGuard<'_, State>, M), TrySendError<M>> {
        let shared = &*self.shared;
        let state = shared.lock();
        let hidden =
            shared.has(ignores_close) || shared.has(Fault::FullHidesClosed) && state.free == 0;
        if state.closed && !hidden || shared.has(Fault::FullSaysClosed) && state.free == 0 {
            return Err(TrySendError::Closed(message));
        }
        let state = shared.gap(Fault::CheckOpenThenTake, state);
        if state.free == 0 {
            let mut state = shared.gap(Fault::SenderRegistersLate, state);
            state.waiting_senders.extend(waker.cloned());
            return Err(TrySendError::Full(message));
        }
        let mut state = shared.gap(Fault::CheckThenTake, state);
        state.free = state.free.saturating_sub(1);
        Ok((state, message))
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        let mut state = self.shared.lock();
        state.senders += usize::from(state.senders < 2 || !self.shared.has(Fault::CloneNotCounted));
        drop(state);
        Self {
            shared: Arc::clone(&self.shared),
        }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let state = self.shared.lock();
        let left = state.senders.saturating_sub(1);
        let mut state = self.shared.gap(Fault::TornSenderCount, state);
        state.senders = left;
        if left == 0 && !self.shared.has(Fault::DisconnectDoesNotWake) {
            state.wake_receiver();
        }
    }
}

impl<T> Permit<'_, T> {
    /// Sends into the reserved slot.
    pub fn send(self, message: T) {
        let mut state = self.shared.lock();
        if state.closed && self.shared.has(Fault::DiscardsAfterClose) {
            return;
        }
        state.permits -= 1;
        let shared = ManuallyDrop::new(self).shared;
        state.free += usize::from(shared.has(Fault::CommitFreesSlot));
        let mut state = shared.gap(Fault::PermitEndsEarly, state);
        deliver(shared, &mut state, message);
    }
}

impl<T> Drop for Permit<'_, T> {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.permits -= 1;
        state.free += usize::from(!self.shared.has(Fault::PermitKeepsSlot));
        self.shared.offer_slot(&mut state);
        if state.closed && !self.shared.has(Fault::LastPermitDoesNotWake) {
            state.wake_receiver();
        }
    }
}

/// Fills a slot that the caller has taken.
fn deliver<T>(shared: &Shared<T>, state: &mut MutexGuard<'_, State>, message: T) {
    // SAFETY: `state` is the channel's lock, and the slot is the caller's.
    unsafe { shared.ring.push(message) };
    if !shared.has(Fault::SendDoesNotWake) {
        state.wake_receiver();
    }
}
