//! The receiving end.

use std::future::poll_fn;
use std::task::{Poll, Waker};

use crate::Fault;
use crate::shared::Shared;
use crate::sync::{Arc, yield_now};

/// Receives messages, oldest first.
pub struct Receiver<T> {
    pub(crate) shared: Arc<Shared<T>>,
}

/// Why there is no message.
#[derive(Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// One may still come.
    Empty,
    /// None ever will.
    Disconnected,
}

impl<T> Receiver<T> {
    /// Receives if there is a message.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        loop {
            let received = self.receive_or_wait(None);
            if received.is_ok()
                || !self.shared.has(Fault::SpinsOnPermit)
                || self.shared.lock().permits == 0
            {
                return received;
            }
            yield_now();
        }
    }

    /// Waits for a message. None if none will ever come.
    pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
        poll_fn(|cx| match self.receive_or_wait(Some(cx.waker())) {
            Err(TryRecvError::Empty) => Poll::Pending,
            received => Poll::Ready(received.ok()),
        })
    }

    /// Refuses new sends. Buffered messages, and those of permits that are out, still arrive.
    pub fn close(&mut self) {
        let mut state = self.shared.lock();
        if self.shared.has(Fault::CloseDeadlocks) && !state.waiting_senders.is_empty() {
            drop(self.shared.lock());
        }
        state.closed = true;
        if !self.shared.has(Fault::CloseDoesNotWake) {
            state.wake_senders();
        }
    }

    fn receive_or_wait(&mut self, waker: Option<&Waker>) -> Result<T, TryRecvError> {
        let shared = &*self.shared;
        // SAFETY: this is the one receiver, and it is borrowed mutably.
        let pop = || unsafe { shared.ring.pop() };
        let early = pop();
        let state = shared.lock();
        if state.senders == 0
            && (shared.has(Fault::EndsBeforeDrained)
                || shared.has(Fault::NoSecondLook) && early.is_none())
        {
            return Err(TryRecvError::Disconnected);
        }
        if let Some(message) = early.or_else(pop) {
            let keeps_slot = state.closed && shared.has(Fault::KeepsSlotAfterClose);
            let free = state.free + usize::from(!keeps_slot);
            let mut state = shared.gap(Fault::TornFreeCount, state);
            state.free = free;
            shared.offer_slot(&mut state);
            return Ok(message);
        }
        let closed = state.closed && !shared.has(Fault::OutlivesClose);
        if state.senders == 0
            || closed && (state.permits == 0 || shared.has(Fault::EndsBeforePermits))
        {
            return Err(TryRecvError::Disconnected);
        }
        let mut state = shared.gap(Fault::RegistersLate, state);
        if waker.is_some() && !(shared.has(Fault::KeepsOldWaker) && state.receiver.is_some()) {
            state.receiver = waker.cloned();
        }
        Err(TryRecvError::Empty)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        if !self.shared.has(Fault::DropDoesNotClose) {
            self.close();
        }
    }
}
