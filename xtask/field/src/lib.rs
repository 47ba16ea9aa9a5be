//! What the plain functions in `tests/` share.
//!
//! Their values are boxed, and their counters are not atomic, so that a missing ordering or an
//! early free in the library is a memory fault.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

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

/// Races `first` with `second` on ordinary threads, each time on new state, until `check` panics or 30 s have passed.
///
/// The threads meet before each round, and then one waits a little, so that the calls overlap at many offsets.
pub fn repeat_race<A, B: Send>(
    new: impl Fn() -> (A, B),
    first: impl Fn(&mut A),
    second: impl Fn(&mut B) + Sync,
    check: impl Fn(A, B),
) {
    const ROUNDS: usize = 10_000;
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(30) {
        let (mut firsts, mut seconds): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| new()).unzip();
        let reached = [AtomicUsize::new(0), AtomicUsize::new(0)];
        race(
            || run_rounds(&mut firsts, &first, &reached, 0),
            || run_rounds(&mut seconds, &second, &reached, 1),
        );
        firsts
            .into_iter()
            .zip(seconds)
            .for_each(|(first, second)| check(first, second));
    }
}

fn run_rounds<T>(states: &mut [T], call: impl Fn(&mut T), reached: &[AtomicUsize; 2], side: usize) {
    /// Lets the other thread finish if this one panics.
    struct Leave<'a>(&'a AtomicUsize);

    impl Drop for Leave<'_> {
        fn drop(&mut self) {
            self.0.store(usize::MAX, Ordering::Relaxed);
        }
    }

    let own = Leave(&reached[side]);
    for (round, state) in (1..).zip(states) {
        own.0.store(round, Ordering::Relaxed);
        while reached[1 - side].load(Ordering::Relaxed) < round {}
        if round % 2 == side {
            (0..round / 2 % 100).for_each(|step| _ = std::hint::black_box(step));
        }
        call(state);
    }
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
