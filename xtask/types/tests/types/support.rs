//! What several suites need.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

/// Gives `value` at the second poll, so that a scenario can overlap or cancel an initialiser.
pub async fn after_a_yield<T>(value: T) -> T {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
    value
}

/// The condition that the waiters of an eventcount wait for.
///
/// It is relaxed, since an eventcount must itself order the condition with the notification.
#[derive(Default)]
pub struct Tokens(AtomicUsize);

impl Tokens {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    pub fn take(&self) -> Option<()> {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| {
                count.checked_sub(1)
            })
            .ok()
            .map(drop)
    }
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
        field::race(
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
