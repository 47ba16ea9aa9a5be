use std::future::Future;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{mpsc, Arc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::FutureExt;
use tokio::runtime::Builder;
use tokio::sync::{
    AcquireError, OwnedSemaphorePermit, Semaphore, SemaphorePermit, TryAcquireError,
};

const MAX: usize = Semaphore::MAX_PERMITS;

// ---------------------------------------------------------------- helpers

/// Runs `f` on its own thread, so that a deadlock becomes a failure.
fn watchdog(f: fn()) {
    let (tx, rx) = mpsc::channel::<()>();
    let handle = thread::spawn(move || {
        let _tx = tx;
        f();
    });
    if rx.recv_timeout(Duration::from_secs(8)) == Err(mpsc::RecvTimeoutError::Timeout) {
        panic!("timed out: deadlock or lost wake-up");
    }
    if let Err(e) = handle.join() {
        resume_unwind(e);
    }
}

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {
        $(
            #[test]
            fn $name() {
                watchdog(|| $body);
            }
        )*
    };
}

fn sem(n: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(n))
}

fn panics<T>(f: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(f)).is_err()
}

struct Rng(u64);

impl Rng {
    fn new(seed: usize) -> Self {
        Rng((seed as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    fn below(&mut self, n: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 33) as usize % n
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// Either kind of permit.
enum Permit<'a> {
    Borrowed(SemaphorePermit<'a>),
    Owned(OwnedSemaphorePermit),
}

impl<'a> Permit<'a> {
    fn count(&self) -> usize {
        match self {
            Permit::Borrowed(p) => p.num_permits(),
            Permit::Owned(p) => p.num_permits(),
        }
    }

    fn forget(self) {
        match self {
            Permit::Borrowed(p) => p.forget(),
            Permit::Owned(p) => p.forget(),
        }
    }

    fn split(&mut self, n: usize) -> Option<Permit<'a>> {
        match self {
            Permit::Borrowed(p) => p.split(n).map(Permit::Borrowed),
            Permit::Owned(p) => p.split(n).map(Permit::Owned),
        }
    }

    fn merge(&mut self, other: Permit<'a>) {
        match (self, other) {
            (Permit::Borrowed(a), Permit::Borrowed(b)) => a.merge(b),
            (Permit::Owned(a), Permit::Owned(b)) => a.merge(b),
            _ => unreachable!(),
        }
    }
}

type Acquired<'a> = Result<Permit<'a>, AcquireError>;

// `v` selects one of the four variants of each family of methods.

async fn acquire(s: &Arc<Semaphore>, n: usize, v: usize) -> Acquired<'_> {
    match (v % 4, n) {
        (0, 1) => s.acquire().await.map(Permit::Borrowed),
        (1, 1) => s.clone().acquire_owned().await.map(Permit::Owned),
        (0 | 2, _) => s.acquire_many(n as u32).await.map(Permit::Borrowed),
        _ => s.clone().acquire_many_owned(n as u32).await.map(Permit::Owned),
    }
}

fn try_acquire(s: &Arc<Semaphore>, n: usize, v: usize) -> Result<Permit<'_>, TryAcquireError> {
    match (v % 4, n) {
        (0, 1) => s.try_acquire().map(Permit::Borrowed),
        (1, 1) => s.clone().try_acquire_owned().map(Permit::Owned),
        (0 | 2, _) => s.try_acquire_many(n as u32).map(Permit::Borrowed),
        _ => s.clone().try_acquire_many_owned(n as u32).map(Permit::Owned),
    }
}

fn blocking(s: &Arc<Semaphore>, n: usize, v: usize) -> Acquired<'_> {
    match (v % 4, n) {
        (0, 1) => s.blocking_acquire().map(Permit::Borrowed),
        (1, 1) => s.clone().blocking_acquire_owned().map(Permit::Owned),
        (0 | 2, _) => s.blocking_acquire_many(n as u32).map(Permit::Borrowed),
        _ => s.clone().blocking_acquire_many_owned(n as u32).map(Permit::Owned),
    }
}

/// An acquisition polled by hand.
struct Waiter<'a> {
    fut: Pin<Box<dyn Future<Output = Acquired<'a>> + Send + 'a>>,
    flag: Arc<Flag>,
}

impl<'a> Waiter<'a> {
    fn new(s: &'a Arc<Semaphore>, n: usize, v: usize) -> Self {
        Waiter {
            fut: Box::pin(acquire(s, n, v)),
            flag: Arc::new(Flag::default()),
        }
    }

    #[track_caller]
    fn queued(s: &'a Arc<Semaphore>, n: usize, v: usize) -> Self {
        let mut w = Waiter::new(s, n, v);
        assert!(w.poll().is_pending(), "should have to wait");
        w
    }

    fn poll(&mut self) -> Poll<Acquired<'a>> {
        let waker = Waker::from(self.flag.clone());
        self.fut.as_mut().poll(&mut Context::from_waker(&waker))
    }

    fn poll_with_new_waker(&mut self) -> Poll<Acquired<'a>> {
        self.flag = Arc::new(Flag::default());
        self.poll()
    }

    fn woken(&self) -> bool {
        self.flag.0.load(SeqCst)
    }

    /// Completes an acquisition whose last poll returned `last`.
    #[track_caller]
    fn finish(mut self, last: Poll<Acquired<'a>>) -> Acquired<'a> {
        if let Poll::Ready(r) = last {
            return r;
        }
        assert!(self.woken(), "lost wake-up");
        match self.poll() {
            Poll::Ready(r) => r,
            Poll::Pending => panic!("still pending"),
        }
    }

    #[track_caller]
    fn granted(self) -> Permit<'a> {
        self.finish(Poll::Pending).unwrap()
    }

    #[track_caller]
    fn rejected(self) {
        assert!(self.finish(Poll::Pending).is_err(), "should be closed");
    }
}

/// Calls `f` repeatedly for a bounded time.
fn repeat(mut f: impl FnMut(usize)) {
    let start = Instant::now();
    let mut i = 0;
    while i < 8 || start.elapsed() < Duration::from_millis(400) {
        f(i);
        i += 1;
    }
}

/// Runs two closures as nearly at once as possible, with a skew based on `i`.
fn race<A: Send, B>(i: usize, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    let arrived = AtomicUsize::new(0);
    let gate = |delay: usize| {
        arrived.fetch_add(1, SeqCst);
        let mut spins = 0u64;
        while arrived.load(SeqCst) < 2 {
            spins += 1;
            if spins > 5_000 {
                thread::yield_now();
            }
        }
        for _ in 0..delay {
            std::hint::spin_loop();
        }
    };
    let mut rng = Rng::new(i);
    let (da, db) = (rng.below(48), rng.below(48));
    thread::scope(|scope| {
        let handle = scope.spawn(|| {
            gate(da);
            a()
        });
        gate(db);
        let rb = b();
        (handle.join().unwrap(), rb)
    })
}

fn on_threads(n: usize, f: impl Fn(usize) + Sync) {
    let barrier = std::sync::Barrier::new(n);
    thread::scope(|scope| {
        for t in 0..n {
            let (f, barrier) = (&f, &barrier);
            scope.spawn(move || {
                barrier.wait();
                f(t);
            });
        }
    });
}

/// Checks that an idle, open semaphore has exactly `n` usable permits.
#[track_caller]
fn assert_idle(s: &Arc<Semaphore>, n: usize) {
    assert!(!s.is_closed());
    assert_eq!(s.available_permits(), n);
    assert_eq!(try_acquire(s, n + 1, 2).err(), Some(TryAcquireError::NoPermits));
    drop(try_acquire(s, n, 2).unwrap());
    s.add_permits(1);
    assert_eq!(s.forget_permits(1), 1, "a stale waiter took the permit");
    assert_eq!(s.available_permits(), n);
    assert_eq!(Arc::strong_count(s), 1, "leaked Arc");
}

#[track_caller]
fn assert_closed(s: &Arc<Semaphore>) {
    assert!(s.is_closed());
    for v in 0..4 {
        for n in [0, 1, 2, 1000] {
            assert_eq!(try_acquire(s, n, v).err(), Some(TryAcquireError::Closed));
            assert!(matches!(acquire(s, n, v).now_or_never(), Some(Err(_))));
            assert!(blocking(s, n, v).is_err());
        }
    }
}

/// Random operations, compared with a FIFO reference model.
fn run_model(seed: usize) {
    let mut rng = Rng::new(seed);
    let mut free = rng.below(8);
    let s = sem(free);
    let mut held: Vec<Permit<'_>> = Vec::new();
    // (waiter, requested, still missing)
    let mut queue: Vec<(Waiter<'_>, usize, usize)> = Vec::new();

    for step in 0..300 {
        let (n, v) = (1 + rng.below(5), rng.below(4));
        match rng.below(12) {
            0..=2 => {
                let mut w = Waiter::new(&s, n, v);
                match w.poll() {
                    Poll::Ready(r) => {
                        assert!(free >= n, "seed {seed} step {step}");
                        let p = r.unwrap();
                        assert_eq!(p.count(), n);
                        free -= n;
                        held.push(p);
                    }
                    Poll::Pending => {
                        assert!(free < n, "seed {seed} step {step}");
                        queue.push((w, n, n - free));
                        free = 0;
                    }
                }
            }
            3 => match try_acquire(&s, n, v) {
                Ok(p) => {
                    assert!(free >= n, "seed {seed} step {step}");
                    assert_eq!(p.count(), n);
                    free -= n;
                    held.push(p);
                }
                Err(e) => {
                    assert!(free < n, "seed {seed} step {step}");
                    assert_eq!(e, TryAcquireError::NoPermits);
                }
            },
            4 | 5 if !held.is_empty() => {
                let p = held.swap_remove(rng.below(held.len()));
                if rng.below(6) == 0 {
                    p.forget();
                } else {
                    free += p.count();
                }
            }
            6 => {
                s.add_permits(n - 1);
                free += n - 1;
            }
            7 => {
                let expected = free.min(n - 1);
                assert_eq!(s.forget_permits(n - 1), expected);
                free -= expected;
            }
            8 if !queue.is_empty() => {
                let (w, requested, missing) = queue.remove(rng.below(queue.len()));
                drop(w);
                free += requested - missing;
            }
            9 | 10 if !queue.is_empty() => {
                let i = rng.below(queue.len());
                if queue[i].2 == 0 {
                    let (w, requested, _) = queue.remove(i);
                    let p = w.granted();
                    assert_eq!(p.count(), requested);
                    held.push(p);
                } else if v % 2 == 0 {
                    assert!(queue[i].0.poll().is_pending());
                } else {
                    assert!(queue[i].0.poll_with_new_waker().is_pending());
                }
            }
            11 if !held.is_empty() => {
                let i = rng.below(held.len());
                let before = held[i].count();
                match held[i].split(n - 1) {
                    Some(p) => {
                        assert_eq!(p.count(), n - 1);
                        assert_eq!(held[i].count() + p.count(), before);
                        if v < 2 {
                            held.push(p);
                        } else {
                            held[i].merge(p);
                            assert_eq!(held[i].count(), before);
                        }
                    }
                    None => {
                        assert!(before < n - 1);
                        assert_eq!(held[i].count(), before);
                    }
                }
            }
            _ => {}
        }
        for (w, _, missing) in queue.iter_mut() {
            let given = free.min(*missing);
            free -= given;
            *missing -= given;
            assert_eq!(w.woken(), *missing == 0, "seed {seed} step {step}");
        }
        assert_eq!(s.available_permits(), free, "seed {seed} step {step}");
        assert!(!s.is_closed());
    }

    let total = free
        + held.iter().map(|p| p.count()).sum::<usize>()
        + queue.iter().map(|q| q.1 - q.2).sum::<usize>();
    if seed % 2 == 0 {
        s.close();
        for (w, _, missing) in queue {
            if missing > 0 {
                w.rejected();
            } else {
                // Served before the close: either outcome is acceptable.
                drop(w.finish(Poll::Pending));
            }
        }
        drop(held);
        assert_closed(&s);
        assert_eq!(s.available_permits(), total, "seed {seed}");
    } else {
        drop(held);
        drop(queue);
        assert_idle(&s, total);
    }
}

// ------------------------------------------------------ basics and limits

tests! {
    fn traits_and_errors() {
        fn check<T: Send + Sync + Unpin + std::fmt::Debug>() {}
        check::<Semaphore>();
        check::<SemaphorePermit<'static>>();
        check::<OwnedSemaphorePermit>();

        let s = sem(1);
        s.close();
        let e: Box<dyn std::error::Error> = Box::new(block_on(s.acquire()).unwrap_err());
        assert!(e.to_string().contains("closed"));
        assert!(TryAcquireError::Closed.to_string().contains("closed"));
        assert!(TryAcquireError::NoPermits.to_string().contains("permits"));
    }

    fn constructors() {
        static S: Semaphore = Semaphore::const_new(3);
        assert_eq!(S.available_permits(), 3);
        for n in [0, 1, 2, 7, 255, 256, 65_537] {
            assert_idle(&sem(n), n);
            assert_idle(&Arc::new(Semaphore::const_new(n)), n);
        }
        assert_eq!(Semaphore::new(MAX).available_permits(), MAX);
        assert_eq!(Semaphore::const_new(MAX).available_permits(), MAX);
    }

    fn exceeding_max_permits_panics() {
        for n in [MAX + 1, usize::MAX / 2 + 1, usize::MAX] {
            assert!(panics(|| Semaphore::new(n)));
            assert!(panics(|| Semaphore::const_new(n)));
            assert!(panics(|| Semaphore::new(0).add_permits(n)));
        }
        for (start, add) in [(MAX, 1), (1, MAX), (MAX - 1, 2), (MAX, MAX)] {
            assert!(panics(|| Semaphore::new(start).add_permits(add)));
        }
    }

    fn reaching_max_permits_is_allowed() {
        for start in [0, 1, MAX - 1, MAX] {
            let s = sem(start);
            s.add_permits(MAX - start);
            assert_eq!(s.available_permits(), MAX);
            drop(s.try_acquire_many(9).unwrap());
            assert_eq!(s.forget_permits(usize::MAX), MAX);
            assert_idle(&s, 0);
        }
    }

    fn every_variant_accounts_exactly() {
        for v in 0..4 {
            for n in 0..=5 {
                for total in [n, n + 3] {
                    let s = sem(total);
                    for how in 0..3 {
                        let p = match how {
                            0 => try_acquire(&s, n, v).unwrap(),
                            1 => acquire(&s, n, v).now_or_never().unwrap().unwrap(),
                            _ => blocking(&s, n, v).unwrap(),
                        };
                        assert_eq!(p.count(), n);
                        assert_eq!(s.available_permits(), total - n);
                        assert_eq!(
                            try_acquire(&s, total - n + 1, v).err(),
                            Some(TryAcquireError::NoPermits)
                        );
                        assert_eq!(s.available_permits(), total - n);
                        drop(p);
                        assert_idle(&s, total);
                    }
                }
            }
        }
    }

    fn huge_requests_are_not_truncated() {
        let n = (u32::MAX as usize).min(MAX / 2);
        for v in 0..2 {
            let s = sem(n - 1);
            assert!(try_acquire(&s, n, v).is_err());
            drop(Waiter::queued(&s, n, v));
            assert_eq!(s.available_permits(), n - 1);
            let w = Waiter::queued(&s, n, v);
            s.add_permits(n + 1);
            let mut p = w.granted();
            p.merge(try_acquire(&s, n, v).unwrap());
            assert_eq!(p.count(), 2 * n);
            assert!(p.split(usize::MAX).is_none());
            let q = p.split(n + 1).unwrap();
            assert_eq!((p.count(), q.count()), (n - 1, n + 1));
            p.merge(q);
            assert_eq!(s.available_permits(), 0);
            drop(p);
            assert_eq!(s.available_permits(), 2 * n);
        }
    }

    fn forget_permits_only_takes_available_ones() {
        let s = sem(10);
        let p = s.try_acquire_many(3).unwrap();
        assert_eq!(s.forget_permits(0), 0);
        assert_eq!(s.forget_permits(2), 2);
        assert_eq!(s.forget_permits(100), 5);
        assert_eq!(s.forget_permits(1), 0);
        drop(p);
        assert_idle(&s, 3);
        assert_eq!(s.forget_permits(usize::MAX / 2 + 1), 3);
        assert_idle(&s, 0);
    }

    fn split_merge_and_forget() {
        for v in 0..2 {
            let s = sem(10);
            let mut p = try_acquire(&s, 6, v).unwrap();
            assert!(p.split(7).is_none());
            assert_eq!(p.split(0).unwrap().count(), 0);
            p.split(1).unwrap().forget();
            assert_eq!((p.count(), s.available_permits()), (5, 4));
            drop(p.split(2));
            assert_eq!((p.count(), s.available_permits()), (3, 6));
            let mut q = p.split(3).unwrap();
            assert_eq!(p.count(), 0);
            assert!(p.split(1).is_none());
            q.merge(try_acquire(&s, 4, v).unwrap());
            p.merge(q);
            assert_eq!((p.count(), s.available_permits()), (7, 2));
            drop(p);
            assert_idle(&s, 9);
        }
    }

    fn merging_across_semaphores_panics_without_leaking() {
        for v in 0..2 {
            for (n, m) in [(1, 2), (0, 2), (2, 0), (0, 0)] {
                let (a, b) = (sem(3), sem(3));
                let mut p = try_acquire(&a, n, v).unwrap();
                let q = try_acquire(&b, m, v).unwrap();
                assert!(panics(|| p.merge(q)));
                assert_eq!(p.count(), n);
                drop(p);
                assert_idle(&a, 3);
                assert_idle(&b, 3);
            }
        }
    }

    fn permits_know_their_semaphore() {
        let s = sem(3);
        let p = s.try_acquire().unwrap();
        assert!(std::ptr::eq(p.semaphore(), &*s));
        drop(p);
        let mut p = s.clone().try_acquire_many_owned(2).unwrap();
        let q = p.split(1).unwrap();
        assert!(Arc::ptr_eq(p.semaphore(), &s));
        assert!(Arc::ptr_eq(q.semaphore(), &s));
        let weak = Arc::downgrade(&s);
        drop(s);
        drop(p);
        assert_eq!(q.semaphore().available_permits(), 2);
        q.forget();
        assert!(weak.upgrade().is_none());
    }

    fn unwinding_releases_permits() {
        for v in 0..4 {
            let s = sem(1);
            assert!(panics(|| {
                let _p = try_acquire(&s, 1, v).unwrap();
                resume_unwind(Box::new(()));
            }));
            assert_idle(&s, 1);
        }
    }

    fn matches_reference_model() {
        for seed in 0..400 {
            run_model(seed);
        }
    }
}

// --------------------------------- queueing, cancellation, wakers, closing

tests! {
    fn unpolled_future_has_no_effect() {
        for v in 0..4 {
            let s = sem(1);
            let w = Waiter::new(&s, 1, v);
            assert_eq!(s.available_permits(), 1);
            drop(w);
            assert_idle(&s, 1);
        }
    }

    fn fifo_order_survives_repolling() {
        let s = sem(0);
        let mut ws: Vec<_> = (0..70).map(|v| Waiter::queued(&s, 1, v)).collect();
        s.add_permits(1);
        while !ws.is_empty() {
            assert!(s.try_acquire().is_err());
            for w in ws[1..].iter_mut().rev() {
                assert!(!w.woken());
                assert!(w.poll().is_pending());
            }
            drop(ws.remove(0).granted());
        }
        assert_idle(&s, 1);
    }

    fn large_request_blocks_smaller_ones() {
        for v in 0..4 {
            let s = sem(2);
            let mut big = Waiter::queued(&s, 5, v);
            let mut small = Waiter::queued(&s, 1, v);
            for _ in 0..3 {
                assert!(big.poll().is_pending());
                assert!(small.poll().is_pending());
                assert!(s.try_acquire().is_err());
                s.add_permits(1);
            }
            let p = big.granted();
            assert!(small.poll().is_pending());
            drop(p);
            assert_eq!(s.available_permits(), 4);
            drop(small.granted());
            assert_idle(&s, 5);
        }
    }

    fn one_release_serves_many_waiters() {
        for count in [1usize, 31, 32, 33, 63, 64, 65, 129, 300, 1100] {
            for add in [count - 1, count, count + 1, count + 50] {
                for how in 0..2 {
                    let s = sem(add);
                    let all = s.try_acquire_many(add as u32).unwrap();
                    let ws: Vec<_> = (0..count).map(|v| Waiter::queued(&s, 1, v)).collect();
                    if how == 0 {
                        drop(all);
                    } else {
                        all.forget();
                        s.add_permits(add);
                    }
                    assert_eq!(s.available_permits(), add.saturating_sub(count));
                    for (i, w) in ws.iter().enumerate() {
                        assert_eq!(w.woken(), i < add, "waiter {i} of {count}");
                    }
                    for w in ws.into_iter().take(add) {
                        drop(w.granted());
                    }
                    assert_idle(&s, add);
                }
            }
        }
    }

    fn cancelling_the_head_passes_its_permits_on() {
        for v in 0..4 {
            // With 100 more the head is fully served, but never polled again.
            for extra in [0, 30, 100] {
                let s = sem(100);
                let head = Waiter::queued(&s, 200, v);
                let ws: Vec<_> = (0..100).map(|v| Waiter::queued(&s, 1, v)).collect();
                s.add_permits(extra);
                drop(head);
                assert_eq!(s.available_permits(), extra);
                let permits: Vec<_> = ws.into_iter().map(|w| w.granted()).collect();
                drop(permits);
                assert_idle(&s, 100 + extra);
            }
        }
    }

    fn cancelling_any_subset_keeps_the_queue_intact() {
        for mask in 0..64usize {
            let s = sem(1);
            let mut ws: Vec<_> = (0..6).map(|v| (v, Waiter::queued(&s, 2, v))).collect();
            ws.retain(|(i, _)| mask & (1usize << *i) == 0);
            ws.push((6, Waiter::queued(&s, 2, 0)));
            s.add_permits(1);
            for (_, w) in ws {
                drop(w.granted());
            }
            assert_idle(&s, 2);
        }
    }

    fn latest_waker_is_used_and_none_leaks() {
        for v in 0..4 {
            for ending in 0..3 {
                let s = sem(0);
                let mut w = Waiter::queued(&s, 2, v);
                let old = w.flag.clone();
                s.add_permits(1);
                assert!(w.poll_with_new_waker().is_pending());
                let new = w.flag.clone();
                match ending {
                    0 => {
                        s.add_permits(1);
                        drop(w.granted());
                    }
                    1 => {
                        s.close();
                        w.rejected();
                    }
                    _ => drop(w),
                }
                assert!(!old.0.load(SeqCst));
                assert_eq!(Arc::strong_count(&old), 1);
                assert_eq!(Arc::strong_count(&new), 1);
            }
        }
    }

    fn woken_waker_may_release_permits() {
        struct Release(Arc<Semaphore>);
        impl Wake for Release {
            fn wake(self: Arc<Self>) {
                self.0.add_permits(1);
            }
        }
        let s = sem(0);
        let waker = Waker::from(Arc::new(Release(s.clone())));
        let mut first = Box::pin(s.acquire());
        assert!(first.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        let second = Waiter::queued(&s, 1, 0);
        s.add_permits(1);
        drop(second.granted());
        drop(first);
        assert_eq!(s.available_permits(), 2);
    }

    fn replaced_waker_may_own_a_permit() {
        struct Holder {
            _permit: OwnedSemaphorePermit,
        }
        impl Wake for Holder {
            fn wake(self: Arc<Self>) {}
        }
        let s = sem(1);
        let permit = s.clone().try_acquire_owned().unwrap();
        let waker = Waker::from(Arc::new(Holder { _permit: permit }));
        let mut w = Waiter::new(&s, 1, 0);
        assert!(w.fut.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        drop(waker);
        let last = w.poll();
        drop(w.finish(last).unwrap());
        assert_idle(&s, 1);
    }

    fn close_wakes_every_waiter() {
        for count in [1, 2, 31, 32, 33, 64, 65, 300, 1100] {
            let s = sem(2);
            let ws: Vec<_> = (0..count).map(|v| Waiter::queued(&s, 3, v)).collect();
            s.close();
            assert!(ws.iter().all(|w| w.woken()));
            for (i, w) in ws.into_iter().enumerate() {
                if i % 3 != 1 {
                    w.rejected();
                }
            }
            assert_closed(&s);
            assert_eq!(s.available_permits(), 2);
            assert_eq!(Arc::strong_count(&s), 1);
        }
    }

    fn closed_stays_closed() {
        let s = sem(5);
        let p = s.try_acquire_many(2).unwrap();
        s.close();
        assert_closed(&s);
        s.close();
        assert_closed(&s);
        assert_eq!(s.available_permits(), 3);
        drop(p);
        assert_closed(&s);
        s.add_permits(2);
        assert_closed(&s);
        assert_eq!(s.available_permits(), 7);
        assert_eq!(s.forget_permits(3), 3);
        assert_closed(&s);
        assert_eq!(s.forget_permits(100), 4);
        assert_closed(&s);
        assert_eq!(s.available_permits(), 0);
    }

    fn permits_added_after_close_are_not_issued() {
        for v in 0..4 {
            let s = sem(0);
            let w = Waiter::queued(&s, 1, v);
            let mut unpolled = Waiter::new(&s, 1, v);
            s.close();
            s.add_permits(4);
            w.rejected();
            assert!(matches!(unpolled.poll(), Poll::Ready(Err(_))));
            assert_eq!(s.available_permits(), 4);
        }
    }
}

// ----------------------------------------------- blocking calls and runtimes

tests! {
    fn blocking_waits_for_release_or_close() {
        for close in [false, true] {
            for (n, v) in [(1, 0), (1, 1), (3, 2), (3, 3)] {
                let s = sem(n - 1);
                thread::scope(|scope| {
                    let h = scope.spawn(|| blocking(&s, n, v).map(|p| p.count()).ok());
                    thread::sleep(Duration::from_millis(20));
                    // A spurious unpark must not end the wait.
                    h.thread().unpark();
                    thread::sleep(Duration::from_millis(5));
                    assert!(!h.is_finished());
                    if close {
                        s.close();
                    } else {
                        s.add_permits(1);
                    }
                    assert_eq!(h.join().unwrap(), if close { None } else { Some(n) });
                });
                assert_eq!(s.available_permits(), if close { n - 1 } else { n });
            }
        }
    }

    fn blocking_panics_in_async_context_only() {
        let rt = Builder::new_current_thread().build().unwrap();
        for v in 0..4 {
            let s = sem(2);
            rt.block_on(async {
                assert!(panics(|| blocking(&s, 1, v)));
                let s = s.clone();
                let h = tokio::task::spawn_blocking(move || {
                    let n = blocking(&s, 1, v).unwrap().count();
                    n
                });
                assert_eq!(h.await.unwrap(), 1);
            });
            assert_idle(&s, 2);
        }
    }

    fn busy_acquire_loop_yields_and_loses_nothing() {
        let rt = Builder::new_current_thread().build().unwrap();
        for v in 0..4 {
            let s = sem(3);
            rt.block_on(async {
                let ran = Arc::new(AtomicBool::new(false));
                let ran2 = ran.clone();
                tokio::spawn(async move { ran2.store(true, SeqCst) });
                for _ in 0..2000 {
                    drop(acquire(&s, 1, v).await.unwrap());
                }
                assert!(ran.load(SeqCst), "the loop starved another task");
                // Cancel acquisitions after the cooperative budget runs out.
                for _ in 0..1000 {
                    drop(acquire(&s, 1, v).now_or_never());
                    assert_eq!(s.available_permits(), 3);
                }
            });
            assert_idle(&s, 3);
        }
    }

    fn timeout_returns_partial_permits() {
        let rt = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let s = sem(2);
        rt.block_on(async {
            for v in 0..4 {
                let r = tokio::time::timeout(Duration::from_secs(1), acquire(&s, 3, v)).await;
                assert!(r.is_err());
                assert_eq!(s.available_permits(), 2);
            }
        });
        assert_idle(&s, 2);
    }

    fn aborted_tasks_lose_no_permits() {
        let rt = Builder::new_multi_thread().worker_threads(4).build().unwrap();
        repeat(|_| {
            let s = sem(4);
            let used = Arc::new(AtomicUsize::new(0));
            rt.block_on(async {
                let mut handles = Vec::new();
                for t in 0..48usize {
                    let (s, used) = (s.clone(), used.clone());
                    handles.push(tokio::spawn(async move {
                        for i in 0..10usize {
                            let n = 1 + (t + i) % 4;
                            let p = acquire(&s, n, t).await.unwrap();
                            assert!(used.fetch_add(n, SeqCst) + n <= 4);
                            used.fetch_sub(n, SeqCst);
                            tokio::task::yield_now().await;
                            drop(p);
                        }
                    }));
                }
                for h in handles.iter().step_by(3) {
                    tokio::task::yield_now().await;
                    h.abort();
                }
                for h in handles {
                    if let Err(e) = h.await {
                        assert!(e.is_cancelled());
                    }
                }
            });
            assert_eq!(s.available_permits(), 4);
        });
    }
}

// -------------------------------------------------------------------- races

tests! {
    fn race_poll_with_release() {
        repeat(|i| {
            let s = sem(i % 2);
            let mut w = Waiter::new(&s, 2, i / 2);
            if i % 3 == 0 {
                assert!(w.poll().is_pending());
            }
            let add = 2 - i % 2 + i % 5;
            let (_, last) = race(i, || s.add_permits(add), || w.poll_with_new_waker());
            let p = w.finish(last).unwrap();
            assert_eq!(s.available_permits(), i % 5);
            drop(p);
            assert_idle(&s, 2 + i % 5);
        });
    }

    fn race_poll_with_close() {
        repeat(|i| {
            let s = sem(i % 2);
            let mut w = Waiter::new(&s, 2, i / 2);
            if i % 3 == 0 {
                assert!(w.poll().is_pending());
            }
            let (_, last) = race(i, || s.close(), || w.poll_with_new_waker());
            assert!(w.finish(last).is_err());
            assert!(s.is_closed());
            assert_eq!(s.available_permits(), i % 2);
        });
    }

    fn race_cancel_with_release() {
        repeat(|i| {
            let s = sem(1);
            let head = Waiter::queued(&s, 3, i);
            let next = Waiter::queued(&s, 2, i);
            let add = 1 + i % 5;
            race(i, || s.add_permits(add), move || drop(head));
            drop(next.granted());
            assert_idle(&s, 1 + add);
        });
    }

    fn race_cancel_with_close() {
        repeat(|i| {
            let s = sem(2);
            let head = Waiter::queued(&s, 3, i);
            let next = Waiter::queued(&s, 3, i);
            race(i, || s.close(), move || drop(head));
            next.rejected();
            assert_eq!(s.available_permits(), 2);
        });
    }

    fn race_batched_release_with_other_operations() {
        repeat(|i| {
            let s = sem(0);
            let mut ws: Vec<_> = (0..100).map(|v| Waiter::queued(&s, 1, v)).collect();
            race(i, || s.add_permits(100), || match i % 3 {
                0 => s.add_permits(7),
                1 => ws.truncate(40),
                _ => s.close(),
            });
            for w in ws {
                assert!(w.finish(Poll::Pending).is_ok() || i % 3 == 2);
            }
            assert_eq!(s.available_permits(), if i % 3 == 0 { 107 } else { 100 });
            assert_eq!(s.is_closed(), i % 3 == 2);
        });
    }

    fn race_two_acquirers() {
        repeat(|i| {
            let s = sem(3);
            let (mut a, mut b) = (Waiter::new(&s, 2, i), Waiter::new(&s, 2, i + 1));
            let (ra, rb) = race(i, || a.poll(), || b.poll());
            assert_ne!(ra.is_ready(), rb.is_ready());
            let loser = if ra.is_ready() { b } else { a };
            drop((ra, rb));
            drop(loser.granted());
            assert_eq!(s.available_permits(), 3);
        });
    }

    fn race_close_with_counter_updates() {
        repeat(|i| {
            let s = sem(100);
            race(i, || s.close(), || {
                for _ in 0..10 {
                    assert_eq!(s.forget_permits(2), 2);
                    s.add_permits(1);
                    assert_ne!(s.try_acquire().err(), Some(TryAcquireError::NoPermits));
                }
            });
            assert!(s.is_closed());
            assert_eq!(s.available_permits(), 90);
        });
    }

    fn contention_causes_no_spurious_failures() {
        let s = sem(12);
        on_threads(4, |t| repeat(|i| {
            match (t + i) % 3 {
                0 => drop(try_acquire(&s, 1 + i % 3, i).unwrap()),
                1 => drop(acquire(&s, 3, i).now_or_never().unwrap().unwrap()),
                _ => {
                    assert_eq!(s.forget_permits(3), 3);
                    s.add_permits(3);
                }
            }
        }));
        assert_idle(&s, 12);
    }

    fn failing_try_acquire_is_invisible() {
        let s = sem(3);
        on_threads(4, |t| repeat(|i| {
            if t == 0 {
                assert_eq!(s.available_permits(), 3);
                drop(try_acquire(&s, 3, i).unwrap());
            } else {
                assert_eq!(try_acquire(&s, 4, i).err(), Some(TryAcquireError::NoPermits));
            }
        }));
        assert_idle(&s, 3);
    }

    fn concurrent_add_and_forget_conserve_permits() {
        let s = sem(0);
        let (added, taken) = (AtomicUsize::new(0), AtomicUsize::new(0));
        on_threads(5, |t| repeat(|i| {
            let n = 1 + i % 3;
            if t < 2 {
                s.add_permits(n);
                added.fetch_add(n, Relaxed);
            } else if t < 4 {
                let got = s.forget_permits(n);
                assert!(got <= n);
                taken.fetch_add(got, Relaxed);
            } else if let Some(Ok(p)) = acquire(&s, n, i).now_or_never() {
                p.forget();
                taken.fetch_add(n, Relaxed);
            }
        }));
        assert_eq!(taken.load(SeqCst) + s.available_permits(), added.load(SeqCst));
    }

    fn mixed_stress_never_exceeds_capacity() {
        let s = sem(5);
        let used = AtomicUsize::new(0);
        on_threads(6, |t| {
            let mut rng = Rng::new(t + 1);
            repeat(|_| {
                let (n, v) = (1 + rng.below(5), rng.below(4));
                let permit = match rng.below(4) {
                    0 => try_acquire(&s, n, v).ok(),
                    1 => acquire(&s, n, v).now_or_never().map(|r| r.unwrap()),
                    2 => Some(block_on(acquire(&s, n, v)).unwrap()),
                    _ => Some(blocking(&s, n, v).unwrap()),
                };
                if let Some(p) = permit {
                    assert_eq!(p.count(), n);
                    assert!(used.fetch_add(n, SeqCst) + n <= 5);
                    assert!(s.available_permits() <= 5 - n);
                    used.fetch_sub(n, SeqCst);
                }
            });
        });
        assert_idle(&s, 5);
    }

    fn single_permit_excludes_and_publishes_writes() {
        let s = sem(1);
        let (data, expected) = (AtomicUsize::new(0), AtomicUsize::new(0));
        on_threads(4, |t| repeat(|i| {
            let _p = try_acquire(&s, 1, t).unwrap_or_else(|_| blocking(&s, 1, i).unwrap());
            data.store(data.load(Relaxed) + 1, Relaxed);
            expected.fetch_add(1, Relaxed);
        }));
        assert_eq!(data.load(SeqCst), expected.load(SeqCst));
        assert_idle(&s, 1);
    }

    fn ping_pong_loses_no_wake_up() {
        let (ping, pong) = (sem(0), sem(0));
        let data = AtomicUsize::new(0);
        on_threads(2, |t| {
            if t == 0 {
                repeat(|i| {
                    data.store(i, Relaxed);
                    ping.add_permits(1);
                    blocking(&pong, 2, i).unwrap().forget();
                    assert_eq!(data.load(Relaxed), !i);
                });
                ping.close();
            } else {
                while let Ok(p) = block_on(ping.acquire()) {
                    p.forget();
                    data.store(!data.load(Relaxed), Relaxed);
                    pong.add_permits(1);
                    pong.add_permits(1);
                }
            }
        });
        assert_eq!(ping.available_permits(), 0);
        assert_idle(&pong, 0);
    }
}
