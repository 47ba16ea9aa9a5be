//! Repeats a race on two ordinary threads, to confirm a finding without SyncPetri.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

const BATCH: usize = 2000;
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs `left` against `right` on fresh values for a minute, and panics as soon as `is_fault` holds for them.
#[track_caller]
pub fn race_until<L: Send, R: Send>(
    setup: impl Fn() -> (L, R),
    left: impl Fn(&mut L) + Sync,
    right: impl Fn(&mut R) + Sync,
    is_fault: impl Fn(L, R) -> bool,
) {
    let start = Instant::now();
    let mut races = 0;
    while start.elapsed() < PATIENCE {
        let (mut lefts, mut rights): (Vec<_>, Vec<_>) = (0..BATCH).map(|_| setup()).unzip();
        let arrivals = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            scope.spawn(|| in_step(&mut lefts, &arrivals, 1, &left));
            in_step(&mut rights, &arrivals, 23, &right);
        });
        for (left, right) in lefts.into_iter().zip(rights) {
            races += 1;
            assert!(!is_fault(left, right), "the fault shows in race {races}");
        }
    }
}

/// Starts each call together with the other thread's, after a delay that varies.
fn in_step<T>(values: &mut [T], arrivals: &AtomicUsize, period: usize, call: impl Fn(&mut T)) {
    for (round, value) in values.iter_mut().enumerate() {
        arrivals.fetch_add(1, SeqCst);
        let mut spins = 0;
        while arrivals.load(SeqCst) < 2 * (round + 1) {
            spins += 1;
            if spins > 10_000 {
                std::thread::yield_now();
            }
        }
        for delay in 0..round / period % 23 * 4 {
            std::hint::black_box(delay);
        }
        call(value);
    }
}

/// A future that is polled by hand.
pub struct Task<T> {
    future: Pin<Box<dyn Future<Output = T> + Send>>,
    woken: Arc<Flag>,
    /// What the last poll gave.
    pub output: Poll<T>,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl<T> Task<T> {
    /// Polls `future` once, and requires that it waits.
    pub fn waiting(future: impl Future<Output = T> + Send + 'static) -> Self {
        let mut task = Self {
            future: Box::pin(future),
            woken: Arc::default(),
            output: Poll::Pending,
        };
        task.poll();
        assert!(task.output.is_pending());
        task
    }

    /// Polls it, woken or not.
    pub fn poll(&mut self) {
        self.woken.0.store(false, SeqCst);
        let waker = Waker::from(Arc::clone(&self.woken));
        self.output = self.future.as_mut().poll(&mut Context::from_waker(&waker));
    }

    /// Whether it is pending, and has not been woken since its last poll began.
    pub fn is_asleep(&self) -> bool {
        self.output.is_pending() && !self.woken.0.load(SeqCst)
    }
}
