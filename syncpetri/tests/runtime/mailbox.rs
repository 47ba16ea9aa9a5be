//! The library under test: a bounded mailbox with a doorbell, on std's primitives, with faults.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use syncpetri::Message;

/// The environment variable that lists the faults to switch on.
pub const FAULTS: &str = "MAILBOX_FAULTS";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    AlwaysFull,
    IgnoresClose,
    SlotStaysTaken,
    Leaks,
    DropsTwice,
    NeverWakes,
    OnlyWakesItself,
    KeepsOldWaker,
    UnwokenPollUnregisters,
    CancelSwallowsWake,
    ListensAtFirstPoll,
    PanicsInNew,
    PanicsInFill,
    PanicsWithoutText,
    PanicsTwice,
    PanicsInPoll,
    PanicsInDrop,
    HangsInFill,
}

/// Tells which faults a mailbox has.
pub type Faults = fn(Fault) -> bool;

pub struct Mailbox {
    state: Mutex<State>,
    has: Faults,
}

#[derive(Default)]
struct State {
    free: usize,
    closed: bool,
    letters: VecDeque<Message>,
    /// The readers that wait and have not been woken, by ticket.
    readers: VecDeque<(usize, Waker)>,
    tickets: usize,
    rings: usize,
    listeners: Vec<Waker>,
}

pub struct Slot<'a>(&'a Mailbox);

pub enum Refusal {
    Closed,
    Full,
}

pub struct Reader<'a> {
    mailbox: &'a Mailbox,
    ticket: usize,
}

struct PanicsWhenDropped;

impl Mailbox {
    pub fn new(free: usize, has: Faults) -> Self {
        assert!(!has(Fault::PanicsInNew), "no mailbox today");
        let state = Mutex::new(State {
            free,
            ..State::default()
        });
        Self { state, has }
    }

    pub fn try_reserve(&self) -> Result<Slot<'_>, Refusal> {
        let mut state = self.lock();
        if state.closed && !(self.has)(Fault::IgnoresClose) {
            return Err(Refusal::Closed);
        }
        if state.free == 0 || (self.has)(Fault::AlwaysFull) {
            return Err(Refusal::Full);
        }
        state.free -= 1;
        Ok(Slot(self))
    }

    pub fn close(&self) {
        self.lock().closed = true;
    }

    pub fn free(&self) -> usize {
        self.lock().free
    }

    pub fn read(&self) -> Reader<'_> {
        let mut state = self.lock();
        state.tickets += 1;
        Reader {
            mailbox: self,
            ticket: state.tickets,
        }
    }

    pub fn ring(&self) {
        let mut state = self.lock();
        state.rings += 1;
        state.listeners.drain(..).for_each(Waker::wake);
    }

    /// Ends after any ring that follows this call, polled or not.
    pub fn listen(&self) -> impl Future<Output = ()> {
        let mut heard = (!(self.has)(Fault::ListensAtFirstPoll)).then(|| self.lock().rings);
        poll_fn(move |cx| {
            let mut state = self.lock();
            if state.rings > *heard.get_or_insert(state.rings) {
                return Poll::Ready(());
            }
            state.listeners.push(cx.waker().clone());
            Poll::Pending
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn wake_one_if_due(&mut self) {
        if !self.letters.is_empty()
            && let Some((_, waker)) = self.readers.pop_front()
        {
            waker.wake();
        }
    }

    fn unregister(&mut self, ticket: usize) -> Option<Waker> {
        let position = self.readers.iter().position(|(own, _)| *own == ticket)?;
        self.readers.remove(position).map(|(_, waker)| waker)
    }
}

impl Slot<'_> {
    pub fn fill(self, letter: Message) {
        let mailbox = ManuallyDrop::new(self).0;
        let has = mailbox.has;
        let _second = has(Fault::PanicsTwice).then(|| PanicsWhenDropped);
        if has(Fault::PanicsInFill) || has(Fault::PanicsTwice) {
            panic!("the flap is stuck");
        }
        if has(Fault::PanicsWithoutText) {
            std::panic::panic_any(7);
        }
        while has(Fault::HangsInFill) {
            std::thread::park();
        }
        let mut state = mailbox.lock();
        state.letters.push_back(letter);
        if !has(Fault::NeverWakes) {
            state.wake_one_if_due();
        }
    }
}

impl Future for Reader<'_> {
    type Output = Message;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Message> {
        let (mut state, has) = (self.mailbox.lock(), self.mailbox.has);
        assert!(!has(Fault::PanicsInPoll), "the lid is stuck");
        if has(Fault::OnlyWakesItself) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let old = state.unregister(self.ticket);
        if let Some(letter) = state.letters.pop_front() {
            state.free += 1;
            state.wake_one_if_due();
            return Poll::Ready(letter);
        }
        let waker = match old {
            Some(_) if has(Fault::UnwokenPollUnregisters) => return Poll::Pending,
            Some(old) if has(Fault::KeepsOldWaker) => old,
            _ => cx.waker().clone(),
        };
        state.readers.push_back((self.ticket, waker));
        Poll::Pending
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let mut state = self.mailbox.lock();
        state.unregister(self.ticket);
        if !(self.mailbox.has)(Fault::CancelSwallowsWake) {
            state.wake_one_if_due();
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.lock().free += usize::from(!(self.0.has)(Fault::SlotStaysTaken));
    }
}

impl Drop for Mailbox {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        let letters = std::mem::take(&mut self.lock().letters);
        assert!(!(self.has)(Fault::PanicsInDrop), "the post is rotten");
        if let (true, Some(letter)) = ((self.has)(Fault::DropsTwice), letters.front()) {
            // SAFETY: a message owns nothing, so that a second drop can be counted.
            drop(unsafe { std::ptr::read(letter) });
        }
        if (self.has)(Fault::Leaks) {
            letters.into_iter().for_each(std::mem::forget);
        }
    }
}

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        panic!("and so is the hinge");
    }
}
