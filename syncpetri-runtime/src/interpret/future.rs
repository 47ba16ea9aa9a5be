//! The future of a step, kept beside the handles that it borrows.

#![allow(unsafe_code)]

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::store::{Claim, Produced, Vars};
use super::thread_safety::{Denied, Probed, ThreadSafety};
use crate::record::log::Exit;
use crate::record::map_outcome::OutcomeExt;

type Boxed<'keep, 'call> = Pin<Box<dyn Future<Output = Produced<'keep>> + 'call>>;

/// The future of an async or blocking step.
pub struct StepFuture<'keep, 'call> {
    future: Boxed<'keep, 'call>,
    thread_safety: ThreadSafety,
}

impl<'keep: 'call, 'call> StepFuture<'keep, 'call> {
    /// The library's future, with its result passed through `produce`.
    pub fn new<F: Future + 'call>(
        future: Probed<F>,
        produce: impl FnOnce(F::Output) -> Produced<'keep> + Send + 'call,
    ) -> Self {
        let (future, thread_safety) = future.settle();
        Self {
            future: Box::pin(future.outcome(produce)),
            thread_safety,
        }
    }

    /// A future whose one poll makes the blocking `call`, so that it is recorded as an awaited one.
    pub fn blocking(op: &'static str, call: impl FnOnce() -> Produced<'keep> + 'call) -> Self {
        // The task that makes it polls it at once, so it need not be `Send`.
        Self::new(Probed::new(op, async { call() }), |produced| produced)
    }
}

/// A [`StepFuture`], free of its lifetimes.
pub(super) struct StoredFuture<'store> {
    /// None once leaked. The future comes first, so it is dropped before its claim.
    parts: Option<(Boxed<'static, 'static>, Claim<'store>)>,
    pub(super) thread_safety: ThreadSafety,
}

// SAFETY: a claim is `Send`. The future is only polled and dropped, and both first check that it is
// `Send` or on the thread that made it. `Probed` has taken that from the real type.
unsafe impl Send for StoredFuture<'_> {}

impl<'store> StoredFuture<'store> {
    /// Keeps `future` with the claim that its step ran under.
    pub(super) fn new(future: StepFuture<'static, 'static>, claim: Claim<'store>) -> Self {
        let StepFuture {
            future,
            thread_safety,
        } = future;
        Self {
            parts: Some((future, claim)),
            thread_safety,
        }
    }

    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        bind: impl FnOnce(&Exit) -> Vars,
    ) -> Poll<Exit> {
        let Some((future, claim)) = self.parts.as_mut().filter(|_| self.thread_safety.may_own())
        else {
            Denied::FutureNotSend(self.thread_safety.name).raise()
        };
        let produced = ready!(future.as_mut().poll(cx));
        Poll::Ready(claim.keep(produced, bind))
    }
}

impl Drop for StoredFuture<'_> {
    fn drop(&mut self) {
        if !self.thread_safety.may_own() {
            // The claim leaks too, so what the future borrows is never freed.
            std::mem::forget(self.parts.take());
            if !std::thread::panicking() {
                Denied::FutureNotSend(self.thread_safety.name).raise()
            }
        }
    }
}
