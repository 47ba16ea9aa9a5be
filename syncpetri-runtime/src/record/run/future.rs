//! The events of async calls: create, poll, await and cancel.

use std::pin::Pin;
use std::task::{Context, Poll};

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Task, Waker};

use super::{Reply, Run};
use crate::record::log::{Exit, Mark, Record, Via};
use crate::record::observe::Observe;
use crate::record::session::{OwnWaker, Wait};

/// How often in a row a future may wake itself before it counts as waiting.
const SELF_WAKE_LIMIT: usize = 100;

/// A future that [`Run::create`] made.
pub struct Call<F> {
    /// None once it has ended.
    pending: Option<(Pin<Box<F>>, OwnWaker)>,
    started_by: Mark,
}

/// How a poll came out.
pub(crate) enum Polled<T> {
    Ready(T),
    /// The next poll is due after this.
    Pending(Wait),
}

impl<F> Call<F> {
    pub(crate) fn has_ended(&self) -> bool {
        self.pending.is_none()
    }

    pub(crate) fn future_mut(&mut self) -> Option<&mut F>
    where
        F: Unpin,
    {
        self.pending.as_mut().map(|(future, _)| &mut **future)
    }
}

impl Run {
    /// Makes an async call and awaits it. `create` returns the library's own future.
    pub fn wait<F: Future<Output: Observe>>(
        &self,
        event: usize,
        create: impl FnOnce() -> F,
    ) -> Option<F::Output> {
        let mut call = self.begin_wait(Mark(event), create)?;
        self.drive(Mark(event), &mut call)
    }

    /// Creates a future and does not poll it.
    pub fn create<F: Future<Output: Observe>>(
        &self,
        event: usize,
        create: impl FnOnce() -> F,
    ) -> Option<Call<F>> {
        self.create_any(Mark(event), create)
    }

    /// Polls a future, woken or not. The inner value is its outcome, if this poll ends it.
    /// If it has ended before, the event is skipped.
    pub fn poll<F: Future<Output: Observe>>(
        &self,
        event: usize,
        call: &mut Call<F>,
    ) -> Option<Option<F::Output>> {
        self.poll_any(Mark(event), call, Waker::Same)
    }

    /// As [`poll`](Self::poll), with a waker that replaces the previous one.
    pub fn poll_with_new_waker<F: Future<Output: Observe>>(
        &self,
        event: usize,
        call: &mut Call<F>,
    ) -> Option<Option<F::Output>> {
        self.poll_any(Mark(event), call, Waker::New)
    }

    /// Awaits a future. If it has ended before, the event is skipped and the inner value is `None`.
    pub fn resume<F: Future<Output: Observe>>(
        &self,
        event: usize,
        mut call: Call<F>,
    ) -> Option<Option<F::Output>> {
        if call.has_ended() {
            return Some(None);
        }
        self.begin_resume(Mark(event), &call)?;
        self.drive(Mark(event), &mut call).map(Some)
    }

    /// Drops a future. If it has ended before, the event is skipped.
    pub fn cancel<F>(&self, event: usize, call: Call<F>) -> Option<()> {
        if call.has_ended() {
            return Some(());
        }
        let started_by = call.started_by;
        // Until the event has its turn the future still waits, and its wake-ups count.
        let cancel = || {
            self.session.end_call(started_by);
            drop(call);
        };
        self.single(
            Mark(event),
            Via::Cancel(started_by),
            Phase::Cancel,
            cancel,
            |()| Exit::Done,
        )
    }

    pub(crate) fn create_any<F>(&self, mark: Mark, create: impl FnOnce() -> F) -> Option<Call<F>> {
        let call = self.begin_call(mark, Via::Create, create)?;
        self.session.end(self.task, mark, None)?;
        Some(call)
    }

    /// Begins an awaited call, up to its first poll.
    pub(crate) fn begin_wait<F>(&self, mark: Mark, create: impl FnOnce() -> F) -> Option<Call<F>> {
        self.begin_call(mark, Via::Wait, create)
    }

    /// Begins awaiting a future, up to its first poll.
    pub(crate) fn begin_resume<F>(&self, mark: Mark, call: &Call<F>) -> Option<()> {
        self.session
            .begin(self.task, mark, Via::Resume(call.started_by), None)
    }

    fn begin_call<F>(&self, mark: Mark, via: Via, create: impl FnOnce() -> F) -> Option<Call<F>> {
        self.session
            .begin(self.task, mark, via, Some(Phase::Create))?;
        let future = self.inside(|| Box::pin(create()), |_| Exit::Done)?;
        Some(Call {
            pending: Some((future, self.session.new_waker(mark))),
            started_by: mark,
        })
    }

    pub(crate) fn poll_any<F: Future<Output: Reply>>(
        &self,
        mark: Mark,
        call: &mut Call<F>,
        waker: Waker,
    ) -> Option<Option<F::Output>> {
        if call.has_ended() {
            return Some(None);
        }
        self.session
            .begin(self.task, mark, Via::Poll(call.started_by, waker), None)?;
        if let (Waker::New, Some((_, own))) = (waker, &mut call.pending) {
            *own = self.session.new_waker(call.started_by);
        }
        let polled = self.poll_until_quiet(call)?;
        self.session.end(self.task, mark, None)?;
        Some(match polled {
            Polled::Ready(output) => Some(output),
            Polled::Pending(_) => None,
        })
    }

    /// Polls after each wake-up until the call ends.
    fn drive<F: Future<Output: Reply>>(&self, mark: Mark, call: &mut Call<F>) -> Option<F::Output> {
        loop {
            match self.poll_awaited(mark, call)? {
                Polled::Ready(output) => return Some(output),
                Polled::Pending(wait) => self.await_turn(wait)?,
            }
        }
    }

    /// One turn of an awaited call, with the end marker if the call ends.
    pub(crate) fn poll_awaited<F: Future<Output: Reply>>(
        &self,
        mark: Mark,
        call: &mut Call<F>,
    ) -> Option<Polled<F::Output>> {
        let polled = self.poll_until_quiet(call)?;
        match polled {
            Polled::Ready(_) => self.session.end(self.task, mark, None)?,
            Polled::Pending(_) => self.session.signal(self.task, mark.0),
        }
        Some(polled)
    }

    /// Blocks until an awaited call is due for its next turn.
    pub(crate) fn await_turn(&self, wait: Wait) -> Option<()> {
        self.session.wait(self.task, wait)?;
        self.session.switch_point(self.task)
    }

    /// Polls, and again for as long as the call is woken during the poll, since that only means "yield".
    fn poll_until_quiet<F: Future<Output: Reply>>(
        &self,
        call: &mut Call<F>,
    ) -> Option<Polled<F::Output>> {
        let woken = Wait::Woken(call.started_by);
        for _ in 0..SELF_WAKE_LIMIT {
            self.session.enter_poll(self.task, call.started_by)?;
            let exit = |polled: &Poll<F::Output>| match polled {
                Poll::Ready(output) => output.exit(),
                Poll::Pending => Exit::Pending,
            };
            let poll = || {
                let polled = call.poll_once();
                if polled.is_ready() {
                    self.session.end_call(call.started_by);
                }
                polled
            };
            match self.inside(poll, exit)? {
                Poll::Ready(output) => return Some(Polled::Ready(output)),
                Poll::Pending if self.session.plan.is_reference => {
                    return Some(Polled::Pending(self.session.next_end()));
                }
                Poll::Pending if !self.session.is_over(woken) => {
                    return Some(Polled::Pending(woken));
                }
                Poll::Pending if self.task != Task::MAIN => self.session.scheduler.yield_now(),
                Poll::Pending => {}
            }
        }
        self.session.record(Record::SelfWaking(call.started_by))?;
        Some(Polled::Pending(self.session.next_end()))
    }
}

impl<F: Future> Call<F> {
    /// Polls once. A future that ends is dropped at once, as `.await` would do. So is our waker,
    /// which would otherwise be mistaken for one that the library has kept.
    fn poll_once(&mut self) -> Poll<F::Output> {
        let (future, waker) = self.pending.as_mut().expect("an ended call is skipped");
        let polled = future.as_mut().poll(&mut Context::from_waker(waker.get()));
        if polled.is_ready() {
            self.pending = None;
        }
        polled
    }
}
