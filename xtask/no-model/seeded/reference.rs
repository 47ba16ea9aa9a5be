//! The seeded channel, for one thread and with no wakers.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use syncpetri::Message;

use crate::{TryRecvError, TrySendError};

#[derive(Default)]
struct State { queue: VecDeque<Message>, permits: usize, is_closed: bool }

pub struct Sender(Rc<RefCell<State>>);
pub struct Receiver(Rc<RefCell<State>>);
pub struct Permit<'a>(&'a Sender);

impl Drop for Receiver { fn drop(&mut self) { close(self) } }
impl Drop for Permit<'_> { fn drop(&mut self) { self.0.0.borrow_mut().permits -= 1 } }

pub fn new() -> (Sender, Receiver) { let state = Rc::default(); (Sender(Rc::clone(&state)), Receiver(state)) }
pub fn clone(tx: &Sender) -> Sender { Sender(Rc::clone(&tx.0)) }
pub fn commit(permit: Permit<'_>, m: Message) { permit.0.0.borrow_mut().queue.push_back(m) }
pub fn capacity(tx: &Sender) -> usize { 2 - tx.0.borrow().queue.len() - tx.0.borrow().permits }
pub fn close(rx: &mut Receiver) { rx.0.borrow_mut().is_closed = true }

pub fn try_reserve(tx: &Sender) -> Result<Permit<'_>, TrySendError<()>> {
    if tx.0.borrow().is_closed { return Err(TrySendError::Closed(())); }
    if capacity(tx) == 0 { return Err(TrySendError::Full(())); }
    tx.0.borrow_mut().permits += 1;
    Ok(Permit(tx))
}

pub fn try_send(tx: &Sender, m: Message) -> Result<(), TrySendError<Message>> {
    match try_reserve(tx) {
        Ok(permit) => Ok(commit(permit, m)),
        Err(TrySendError::Closed(())) => Err(TrySendError::Closed(m)),
        Err(TrySendError::Full(())) => Err(TrySendError::Full(m)),
    }
}

pub fn try_recv(rx: &mut Receiver) -> Result<Message, TryRecvError> {
    let mut state = rx.0.borrow_mut();
    let has_ended = Rc::strong_count(&rx.0) == 1 || state.is_closed && state.permits == 0;
    state.queue.pop_front().ok_or(if has_ended { TryRecvError::Disconnected } else { TryRecvError::Empty })
}

pub fn reserve(tx: &Sender) -> impl Future<Output = Option<Permit<'_>>> {
    poll_fn(|_| match try_reserve(tx) { Err(TrySendError::Full(())) => Poll::Pending, ended => Poll::Ready(ended.ok()) })
}

pub fn recv(rx: &mut Receiver) -> impl Future<Output = Option<Message>> {
    poll_fn(|_| match try_recv(rx) { Err(TryRecvError::Empty) => Poll::Pending, ended => Poll::Ready(ended.ok()) })
}
