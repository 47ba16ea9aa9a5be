//! Maps a future's result without delaying the future's creation, as an `async` block would.

use std::future::IntoFuture;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Adds [`outcome`](Self::outcome) to every future.
///
/// ```
/// use std::task::{Context, Poll, Waker};
/// use syncpetri::OutcomeExt;
///
/// let future = std::pin::pin!(std::future::ready(Some(1)).outcome(|got| got.is_some()));
/// assert_eq!(future.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(true));
/// ```
pub trait OutcomeExt: IntoFuture + Sized {
    /// The same future, with its result passed through `map`.
    fn outcome<T, M: FnOnce(Self::Output) -> T>(self, map: M) -> MapOutcome<Self::IntoFuture, M> {
        MapOutcome {
            future: self.into_future(),
            map: Some(map),
        }
    }
}

impl<F: IntoFuture> OutcomeExt for F {}

pin_project_lite::pin_project! {
    /// The future of [`OutcomeExt::outcome`].
    pub struct MapOutcome<F, M> {
        #[pin]
        future: F,
        map: Option<M>,
    }
}

impl<T, F: Future, M: FnOnce(F::Output) -> T> Future for MapOutcome<F, M> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let this = self.project();
        let result = ready!(this.future.poll(cx));
        let map = this
            .map
            .take()
            .expect("a future is not polled after it has ended");
        Poll::Ready(map(result))
    }
}
