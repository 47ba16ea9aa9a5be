//! What the plain functions in `tests/` share.
//!
//! Their values are boxed, and their counters are not atomic, so that a missing ordering or an
//! early free in the library is a memory fault.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

/// Runs the two on a thread each.
pub fn race<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(second);
        (first(), other.join().unwrap())
    })
}

/// Runs the three on a thread each.
pub fn race3<A, B: Send, C: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
    third: impl FnOnce() -> C + Send,
) -> (A, B, C) {
    let ((a, b), c) = race(|| race(first, second), third);
    (a, b, c)
}

/// Parks this thread until the future has ended.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}

/// A waker that notes its wake-up.
#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn is_woken(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Release);
    }
}

/// Polls once, with a new waker.
pub fn poll<F: Future>(future: Pin<&mut F>) -> (Poll<F::Output>, Arc<Flag>) {
    let flag = Arc::new(Flag::default());
    let waker = Waker::from(Arc::clone(&flag));
    (future.poll(&mut Context::from_waker(&waker)), flag)
}

/// The same, for a future that must stay pending.
pub fn poll_pending(future: Pin<&mut impl Future>) -> Arc<Flag> {
    let (polled, flag) = poll(future);
    assert!(polled.is_pending(), "the future has ended");
    flag
}
