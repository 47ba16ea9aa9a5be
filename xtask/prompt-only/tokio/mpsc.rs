use futures::executor::block_on;
use futures::FutureExt;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::VecDeque;
use std::future::Future;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::{SendError, SendTimeoutError, TryRecvError, TrySendError};
use tokio::sync::Semaphore;
use tokio_test::task::spawn;

// ---------------------------------------------------------------- helpers

thread_local! {
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

/// Counts bytes per thread, so parallel tests do not disturb each other.
struct CountingAlloc;

unsafe impl GlobalAlloc for CountingAlloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _ = LIVE_BYTES.try_with(|c| c.set(c.get().wrapping_add(layout.size() as isize)));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        let _ = LIVE_BYTES.try_with(|c| c.set(c.get().wrapping_sub(layout.size() as isize)));
        unsafe { System.dealloc(ptr, layout) }
    }
}

#[global_allocator]
static ALLOC: CountingAlloc = CountingAlloc;

fn live_bytes() -> isize {
    LIVE_BYTES.with(|c| c.get())
}

#[track_caller]
fn ready<T>(poll: Poll<T>) -> T {
    match poll {
        Poll::Ready(v) => v,
        Poll::Pending => panic!("unexpectedly pending"),
    }
}

#[track_caller]
fn now<F: Future>(fut: F) -> F::Output {
    fut.now_or_never().expect("unexpectedly pending")
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Flag {
    fn take(&self) -> bool {
        self.0.swap(false, SeqCst)
    }
}

fn flag() -> (Arc<Flag>, Waker) {
    let f = Arc::new(Flag(AtomicBool::new(false)));
    (f.clone(), Waker::from(f))
}

struct Rng(u64);

impl Rng {
    fn new(seed: usize) -> Rng {
        Rng((seed as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    fn below(&mut self, n: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 33) as usize % n
    }
}

/// Turns a hang into a failure.
fn watchdog(f: impl FnOnce() + Send + 'static) {
    let (done, wait) = std::sync::mpsc::channel::<()>();
    let handle = thread::spawn(move || {
        f();
        let _ = done.send(());
    });
    if let Err(std::sync::mpsc::RecvTimeoutError::Timeout) =
        wait.recv_timeout(Duration::from_secs(8))
    {
        panic!("deadlock or lost wake-up");
    }
    if let Err(e) = handle.join() {
        resume_unwind(e);
    }
}

/// Repeats `f` for a fixed time, under the watchdog.
fn rounds(f: impl Fn(usize) + Send + 'static) {
    watchdog(move || {
        let start = Instant::now();
        let mut i = 0;
        while i == 0 || start.elapsed() < Duration::from_millis(400) {
            f(i);
            i += 1;
        }
    });
}

/// Starts two closures at nearly the same time, with a varying skew.
fn race<A: Send, B>(round: usize, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    let gate = AtomicUsize::new(0);
    let arrive = |delay: usize| {
        gate.fetch_add(1, SeqCst);
        let mut spins = 0u64;
        while gate.load(SeqCst) < 2 {
            spins += 1;
            if spins > 5000 {
                thread::yield_now();
            }
        }
        for _ in 0..delay {
            std::hint::spin_loop();
        }
    };
    let mut rng = Rng::new(round);
    let (delay_a, delay_b) = (rng.below(40), rng.below(40));
    thread::scope(|s| {
        let arrive = &arrive;
        let handle = s.spawn(move || {
            arrive(delay_a);
            a()
        });
        arrive(delay_b);
        let rb = b();
        (handle.join().unwrap(), rb)
    })
}

// ------------------------------------------------- tests for both flavours

macro_rules! common_tests {
    () => {
        #[test]
        fn fifo_len_and_close_at_every_block_offset() {
            watchdog(|| {
                for offset in 0..70usize {
                    for n in [0usize, 1, 2, 31, 32, 33, 64, 65] {
                        for mode in 0..3 {
                            let (tx, mut rx) = chan::<usize>();
                            for i in 0..offset {
                                assert!(put(&tx, i));
                                assert!(!rx.is_empty());
                                assert_eq!(rx.try_recv(), Ok(i));
                                assert!(rx.is_empty());
                            }
                            assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                            for i in 0..n {
                                assert!(put(&tx, i));
                                assert_eq!(rx.len(), i + 1);
                            }
                            assert!(!rx.is_closed());
                            if mode != 0 {
                                rx.close();
                                assert!(!put(&tx, 999));
                            }
                            if mode != 1 {
                                drop(tx);
                            }
                            for i in 0..n {
                                assert!(rx.is_closed());
                                assert_eq!(rx.len(), n - i);
                                assert!(!rx.is_empty());
                                assert_eq!(now(rx.recv()), Some(i));
                            }
                            for _ in 0..2 {
                                assert!(rx.is_closed());
                                assert!(rx.is_empty());
                                assert_eq!(rx.len(), 0);
                                assert_eq!(now(rx.recv()), None);
                                assert_eq!(now(rx.recv_many(&mut Vec::new(), 3)), 0);
                                if mode != 1 {
                                    assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
                                }
                            }
                        }
                    }
                }
            });
        }

        #[test]
        fn try_recv_ends_after_close_and_drain() {
            let (tx, mut rx) = chan::<u8>();
            assert!(put(&tx, 1));
            rx.close();
            assert_eq!(rx.try_recv(), Ok(1));
            assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        }

        #[test]
        fn recv_many_limits_and_counts() {
            for close in [false, true] {
                let (tx, mut rx) = chan::<usize>();
                let mut buf = vec![0usize];
                assert_eq!(now(rx.recv_many(&mut buf, 0)), 0);
                assert!(rx.recv_many(&mut buf, 4).now_or_never().is_none());
                for i in 1..=100 {
                    assert!(put(&tx, i));
                }
                assert_eq!(now(rx.recv_many(&mut buf, 0)), 0);
                assert_eq!(now(rx.recv_many(&mut buf, 1)), 1);
                assert_eq!(rx.blocking_recv_many(&mut buf, 40), 40);
                assert_eq!(rx.len(), 59);
                if close {
                    rx.close();
                } else {
                    drop(tx);
                }
                assert_eq!(now(rx.recv_many(&mut buf, usize::MAX)), 59);
                assert_eq!(now(rx.recv_many(&mut buf, 5)), 0);
                assert_eq!(buf, (0..=100).collect::<Vec<usize>>());
            }
        }

        #[test]
        fn only_latest_waker_is_woken() {
            for many in [false, true] {
                for send in [false, true] {
                    let (tx, mut rx) = chan::<u8>();
                    let (f1, w1) = flag();
                    let (f2, w2) = flag();
                    let mut buf = Vec::new();
                    assert!(rx.poll_recv(&mut Context::from_waker(&w1)).is_pending());
                    let mut cx = Context::from_waker(&w2);
                    if many {
                        assert!(rx.poll_recv_many(&mut cx, &mut buf, 2).is_pending());
                    } else {
                        assert!(rx.poll_recv(&mut cx).is_pending());
                    }
                    f1.take();
                    drop(tx.clone());
                    let _weak = tx.downgrade();
                    if send {
                        assert!(put(&tx, 1));
                    } else {
                        drop(tx);
                    }
                    assert!(f2.take());
                    assert!(!f1.take());
                    assert_eq!(ready(rx.poll_recv_many(&mut cx, &mut buf, 2)), send as usize);
                }
            }
        }

        #[test]
        fn empty_try_recv_keeps_registered_waker() {
            let (tx, mut rx) = chan::<u8>();
            let (f, w) = flag();
            assert!(rx.poll_recv(&mut Context::from_waker(&w)).is_pending());
            assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
            assert!(put(&tx, 1));
            assert!(f.take());
        }

        #[test]
        fn cancelled_recv_loses_nothing() {
            let (tx, mut rx) = chan::<usize>();
            for i in 0..70 {
                let mut t = spawn(rx.recv());
                assert!(t.poll().is_pending());
                assert!(put(&tx, i));
                assert!(t.is_woken());
                drop(t);
                assert_eq!(now(rx.recv()), Some(i));
            }
        }

        #[test]
        fn closed_wakes_all_waiters() {
            for close in [false, true] {
                let (tx, mut rx) = chan::<u8>();
                let mut waiters: Vec<_> = (0..80).map(|_| spawn(tx.closed())).collect();
                for w in &mut waiters {
                    assert!(w.poll().is_pending());
                }
                drop(waiters.remove(7));
                let mut unpolled = spawn(tx.closed());
                assert!(put(&tx, 1));
                assert!(!tx.is_closed());
                if close {
                    rx.close();
                    rx.close();
                } else {
                    drop(rx);
                }
                for w in &mut waiters {
                    assert!(w.is_woken());
                    assert!(w.poll().is_ready());
                }
                assert!(unpolled.poll().is_ready());
                assert!(tx.is_closed());
                assert!(tx.clone().is_closed());
                now(tx.closed());
            }
        }

        #[test]
        fn handle_counts() {
            let (tx, mut rx) = chan::<u8>();
            assert_eq!((tx.strong_count(), tx.weak_count()), (1, 0));
            let w1 = tx.downgrade();
            let w2 = w1.clone();
            assert_eq!((tx.strong_count(), tx.weak_count()), (1, 2));
            let tx2 = w2.upgrade().unwrap();
            let tx3 = tx2.clone();
            assert!(tx.same_channel(&tx3));
            assert!(!tx.same_channel(&chan::<u8>().0));
            assert_eq!((w1.strong_count(), w1.weak_count()), (3, 2));
            drop(w2);
            assert_eq!((rx.sender_strong_count(), rx.sender_weak_count()), (3, 1));
            drop(tx);
            drop(tx3);
            assert!(!rx.is_closed());
            assert!(put(&tx2, 5));
            drop(tx2);
            for _ in 0..3 {
                assert!(w1.upgrade().is_none());
                assert!(w1.clone().upgrade().is_none());
                assert_eq!((w1.strong_count(), w1.weak_count()), (0, 1));
                assert!(rx.is_closed());
            }
            assert_eq!(now(rx.recv()), Some(5));
            assert_eq!(now(rx.recv()), None);
            drop(w1);
            assert_eq!((rx.sender_strong_count(), rx.sender_weak_count()), (0, 0));
        }

        #[test]
        fn receiver_drop_drains_at_once() {
            for n in [0usize, 1, 31, 32, 33, 200] {
                for close in [false, true] {
                    let token = Arc::new(());
                    let (tx, mut rx) = chan::<Arc<()>>();
                    for _ in 0..n {
                        assert!(put(&tx, token.clone()));
                    }
                    if close {
                        rx.close();
                    }
                    assert_eq!(Arc::strong_count(&token), n + 1);
                    drop(rx);
                    assert_eq!(Arc::strong_count(&token), 1);
                    assert!(!put(&tx, token.clone()));
                    drop(tx);
                    assert_eq!(Arc::strong_count(&token), 1);
                }
            }
        }

        #[test]
        fn message_holding_a_sender_is_freed() {
            struct Msg {
                _held: Box<dyn std::any::Any>,
            }
            watchdog(|| {
                let token = Arc::new(());
                let (tx, rx) = chan::<Msg>();
                for _ in 0..40 {
                    let held = Box::new((tx.clone(), token.clone()));
                    assert!(put(&tx, Msg { _held: held }));
                }
                drop(tx);
                drop(rx);
                assert_eq!(Arc::strong_count(&token), 1);
            });
        }

        #[test]
        fn panicking_destructor_does_not_leak_other_messages() {
            struct Bomb(Arc<AtomicUsize>, bool);
            impl Drop for Bomb {
                fn drop(&mut self) {
                    self.0.fetch_add(1, SeqCst);
                    if self.1 {
                        panic!("expected panic");
                    }
                }
            }
            let drops = Arc::new(AtomicUsize::new(0));
            let (tx, rx) = chan::<Bomb>();
            for i in 0..40 {
                assert!(put(&tx, Bomb(drops.clone(), i == 3)));
            }
            assert!(catch_unwind(AssertUnwindSafe(move || drop(rx))).is_err());
            assert!(tx.is_closed());
            drop(tx);
            assert_eq!(drops.load(SeqCst), 40);
        }

        #[test]
        fn waker_is_not_leaked() {
            let (f, w) = flag();
            let (tx, mut rx) = chan::<u8>();
            for _ in 0..10 {
                assert!(rx.poll_recv(&mut Context::from_waker(&w)).is_pending());
            }
            drop(rx);
            drop(tx);
            drop(w);
            assert_eq!(Arc::strong_count(&f), 1);
        }

        #[test]
        fn blocks_are_freed() {
            fn cycle(burst: usize, repeats: usize) {
                let base = live_bytes();
                let (tx, mut rx) = chan::<usize>();
                for _ in 0..repeats {
                    for i in 0..burst {
                        assert!(put(&tx, i));
                    }
                    for i in 0..burst {
                        assert_eq!(rx.try_recv(), Ok(i));
                    }
                }
                assert!(live_bytes() - base < 32 * 1024, "empty blocks are retained");
                for i in 0..burst {
                    assert!(put(&tx, i));
                }
            }
            watchdog(|| {
                cycle(100, 2);
                let base = live_bytes();
                cycle(1, 20_000);
                cycle(20_000, 1);
                for burst in 0..130 {
                    cycle(burst, 3);
                }
                assert!(live_bytes() - base < 256, "memory leaked");
            });
        }

        #[test]
        fn zero_sized_and_overaligned_messages() {
            #[repr(align(256))]
            struct Aligned(usize);
            let (tx, mut rx) = chan::<Aligned>();
            let (ztx, mut zrx) = chan::<()>();
            for i in 0..100 {
                assert!(put(&tx, Aligned(i)));
                assert!(put(&ztx, ()));
            }
            for i in 0..100usize {
                assert_eq!(now(rx.recv()).unwrap().0, i);
            }
            let mut buf = Vec::new();
            assert_eq!(now(zrx.recv_many(&mut buf, 60)), 60);
            assert_eq!(now(zrx.recv_many(&mut buf, 60)), 40);
        }

        #[tokio::test]
        async fn blocking_recv_panics_in_runtime() {
            let (tx, mut rx) = chan::<u8>();
            assert!(put(&tx, 1));
            assert!(put(&tx, 2));
            assert!(catch_unwind(AssertUnwindSafe(|| rx.blocking_recv())).is_err());
            assert!(catch_unwind(AssertUnwindSafe(|| {
                rx.blocking_recv_many(&mut Vec::new(), 1)
            }))
            .is_err());
            assert_eq!(rx.len(), 2);
        }

        #[tokio::test]
        async fn receiving_is_cooperative() {
            for many in [false, true] {
                tokio::task::yield_now().await;
                let (tx, mut rx) = chan::<usize>();
                for i in 0..2000 {
                    assert!(put(&tx, i));
                }
                drop(tx);
                let mut buf = Vec::new();
                let mut yielded = false;
                for _ in 0..2000 {
                    yielded = if many {
                        rx.recv_many(&mut buf, 1).now_or_never().is_none()
                    } else {
                        rx.recv().now_or_never().map(|v| buf.push(v.unwrap())).is_none()
                    };
                    if yielded {
                        break;
                    }
                }
                assert!(yielded);
                while let Some(v) = rx.recv().await {
                    buf.push(v);
                }
                assert_eq!(buf, (0..2000).collect::<Vec<usize>>());
            }
        }

        #[tokio::test]
        async fn pending_polls_use_no_budget() {
            let (tx, mut rx) = chan::<u8>();
            for _ in 0..1000 {
                assert!(rx.recv().now_or_never().is_none());
                assert!(rx.recv_many(&mut Vec::new(), 1).now_or_never().is_none());
            }
            assert!(put(&tx, 1));
            assert_eq!(now(rx.recv()), Some(1));
        }

        #[test]
        fn race_poll_with_send_or_disconnect() {
            rounds(|r| {
                let (tx, mut rx) = chan::<usize>();
                for i in 0..r % 35 {
                    assert!(put(&tx, i));
                    assert_eq!(rx.try_recv(), Ok(i));
                }
                let (f, w) = flag();
                let mut cx = Context::from_waker(&w);
                let send = r % 2 == 0;
                let (_tx, pending) = race(
                    r,
                    move || {
                        if send {
                            assert!(put(&tx, 1));
                            Some(tx)
                        } else {
                            drop(tx);
                            None
                        }
                    },
                    || {
                        if r % 4 < 2 {
                            rx.poll_recv(&mut cx).is_pending()
                        } else {
                            rx.poll_recv_many(&mut cx, &mut Vec::new(), 4).is_pending()
                        }
                    },
                );
                if pending {
                    assert!(f.take(), "lost wake-up");
                    assert_eq!(now(rx.recv()).is_some(), send);
                }
            });
        }

        #[test]
        fn race_close_with_send() {
            rounds(|r| {
                let (tx, mut rx) = chan::<usize>();
                let (sent, got) = race(
                    r,
                    || (0..50usize).take_while(|&i| put(&tx, i)).count(),
                    || {
                        rx.close();
                        let mut got = 0usize;
                        while let Some(v) = rx.blocking_recv() {
                            assert_eq!(v, got);
                            got += 1;
                        }
                        got
                    },
                );
                assert_eq!(sent, got);
            });
        }

        #[test]
        fn race_receiver_drop_with_send() {
            rounds(|r| {
                let token = Arc::new(());
                let (tx, rx) = chan::<Arc<()>>();
                race(
                    r,
                    || {
                        for _ in 0..40 {
                            put(&tx, token.clone());
                        }
                    },
                    move || drop(rx),
                );
                drop(tx);
                assert_eq!(Arc::strong_count(&token), 1);
            });
        }

        #[test]
        fn race_closed_with_receiver_drop() {
            rounds(|r| {
                let (tx, rx) = chan::<u8>();
                race(r, move || drop(rx), || block_on(tx.closed()));
                assert!(tx.is_closed());
            });
        }

        #[test]
        fn race_last_two_senders() {
            rounds(|r| {
                let (tx, mut rx) = chan::<u8>();
                let tx2 = tx.clone();
                let mut t = spawn(rx.recv());
                assert!(t.poll().is_pending());
                race(r, move || drop(tx), move || drop(tx2));
                assert!(t.is_woken());
                assert_eq!(ready(t.poll()), None);
                drop(t);
                assert_eq!(rx.len(), 0);
            });
        }

        #[test]
        fn race_upgrade_with_last_drop() {
            rounds(|r| {
                let (tx, mut rx) = chan::<u8>();
                let weak = tx.downgrade();
                let (_, upgraded) = race(r, move || drop(tx), || weak.upgrade());
                if let Some(tx) = upgraded {
                    assert!(!rx.is_closed());
                    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                    assert!(put(&tx, 1));
                    assert_eq!(now(rx.recv()), Some(1));
                }
                assert_eq!(now(rx.recv()), None);
                assert_eq!(rx.sender_strong_count(), 0);
            });
        }

        #[test]
        fn race_len_with_last_drop() {
            rounds(|r| {
                let (tx, mut rx) = chan::<usize>();
                for i in 0..r % 35 {
                    assert!(put(&tx, i));
                    assert_eq!(rx.try_recv(), Ok(i));
                }
                race(
                    r,
                    move || drop(tx),
                    || {
                        for _ in 0..50 {
                            assert_eq!(rx.len(), 0);
                            assert!(rx.is_empty());
                        }
                    },
                );
            });
        }

        #[test]
        fn concurrent_handle_counts_do_not_drift() {
            rounds(|r| {
                let (tx, rx) = chan::<u8>();
                let churn = || {
                    for _ in 0..500 {
                        let weak = tx.clone().downgrade();
                        assert!(weak.clone().upgrade().is_some());
                    }
                };
                race(r, &churn, &churn);
                assert_eq!((rx.sender_strong_count(), rx.sender_weak_count()), (1, 0));
                assert!(!rx.is_closed());
            });
        }

        #[test]
        fn try_recv_is_never_spuriously_empty() {
            rounds(|_| {
                let (tx, mut rx) = chan::<(usize, usize)>();
                let sent = AtomicUsize::new(0);
                thread::scope(|s| {
                    for id in 0..4usize {
                        let (tx, sent) = (tx.clone(), &sent);
                        s.spawn(move || {
                            for i in 0..1500 {
                                assert!(put(&tx, (id, i)));
                                sent.fetch_add(1, SeqCst);
                            }
                        });
                    }
                    drop(tx);
                    let mut next = [0usize; 4];
                    let mut got = 0usize;
                    loop {
                        let completed = sent.load(SeqCst);
                        match rx.try_recv() {
                            Ok((id, i)) => {
                                assert_eq!(next[id], i);
                                next[id] += 1;
                                got += 1;
                            }
                            Err(TryRecvError::Empty) => {
                                assert!(completed <= got, "spurious Empty");
                                std::hint::spin_loop();
                            }
                            Err(TryRecvError::Disconnected) => break,
                        }
                    }
                    assert_eq!(got, 6000);
                });
            });
        }

        #[test]
        fn ping_pong() {
            rounds(|r| {
                let (atx, mut arx) = chan::<usize>();
                let (btx, mut brx) = chan::<usize>();
                race(
                    r,
                    move || {
                        while let Some(v) = arx.blocking_recv() {
                            assert!(put(&btx, v));
                        }
                    },
                    move || {
                        let atx = atx;
                        for i in 0..100usize {
                            assert!(put(&atx, i));
                            let mut buf = Vec::new();
                            assert_eq!(brx.blocking_recv_many(&mut buf, 8), 1);
                            assert_eq!(buf[0], i);
                        }
                    },
                );
            });
        }
    };
}

mod bounded {
    use super::*;

    fn chan<T>() -> (mpsc::Sender<T>, mpsc::Receiver<T>) {
        mpsc::channel(1 << 20)
    }

    fn put<T>(tx: &mpsc::Sender<T>, value: T) -> bool {
        tx.try_send(value).is_ok()
    }

    common_tests!();
}

mod unbounded {
    use super::*;

    fn chan<T>() -> (mpsc::UnboundedSender<T>, mpsc::UnboundedReceiver<T>) {
        mpsc::unbounded_channel()
    }

    fn put<T>(tx: &mpsc::UnboundedSender<T>, value: T) -> bool {
        tx.send(value).is_ok()
    }

    common_tests!();
}

// ------------------------------------------------- capacity and permits

#[test]
fn capacity_limits() {
    let max = Semaphore::MAX_PERMITS;
    assert!(catch_unwind(|| drop(mpsc::channel::<u8>(0))).is_err());
    assert!(catch_unwind(|| drop(mpsc::channel::<u8>(max + 1))).is_err());
    let (tx, rx) = mpsc::channel::<u8>(max);
    let all = tx.try_reserve_many(max).unwrap();
    assert_eq!((all.len(), tx.capacity()), (max, 0));
    drop(all);
    let all = now(tx.reserve_many(max)).unwrap();
    assert_eq!((all.len(), tx.capacity()), (max, 0));
    drop(all);
    assert_eq!((rx.capacity(), rx.max_capacity()), (max, max));
}

#[test]
fn errors_return_the_value() {
    let (tx, mut rx) = mpsc::channel::<u8>(1);
    tx.try_send(1).unwrap();
    assert_eq!(tx.try_send(2), Err(TrySendError::Full(2)));
    assert!(matches!(tx.try_reserve(), Err(TrySendError::Full(()))));
    match tx.clone().try_reserve_owned() {
        Err(TrySendError::Full(back)) => assert!(back.same_channel(&tx)),
        _ => panic!("expected Full"),
    }
    rx.close();
    for _ in 0..2 {
        assert_eq!(tx.try_send(3), Err(TrySendError::Closed(3)));
        assert_eq!(now(tx.send(4)), Err(SendError(4)));
        assert_eq!(tx.blocking_send(5), Err(SendError(5)));
        assert!(matches!(tx.try_reserve(), Err(TrySendError::Closed(()))));
        assert!(now(tx.reserve()).is_err());
        assert!(now(tx.clone().reserve_owned()).is_err());
        for n in 0..2 {
            assert!(now(tx.reserve_many(n)).is_err());
            assert!(matches!(tx.try_reserve_many(n), Err(TrySendError::Closed(()))));
        }
        match tx.clone().try_reserve_owned() {
            Err(TrySendError::Closed(back)) => assert!(back.same_channel(&tx)),
            _ => panic!("expected Closed"),
        }
        let _ = rx.try_recv();
    }
    assert_eq!((tx.strong_count(), tx.capacity()), (1, 1));

    let (utx, urx) = mpsc::unbounded_channel::<u8>();
    drop(urx);
    assert_eq!(utx.send(6), Err(SendError(6)));
    assert_eq!(TrySendError::Full(1).into_inner(), 1);
    assert_eq!(TrySendError::Closed(2).into_inner(), 2);
    assert_eq!(TrySendError::<u8>::from(SendError(3u8)), TrySendError::Closed(3));
}

#[test]
fn reserve_many_edges() {
    let (tx, mut rx) = mpsc::channel::<u8>(4);
    for n in [5, Semaphore::MAX_PERMITS + 1, usize::MAX] {
        assert!(matches!(tx.try_reserve_many(n), Err(TrySendError::Full(()))));
        assert!(now(tx.reserve_many(n)).is_err());
        assert_eq!(tx.capacity(), 4);
    }
    let mut it = now(tx.reserve_many(4)).unwrap();
    assert_eq!(it.size_hint(), (4, Some(4)));
    assert!(tx.try_reserve_many(0).unwrap().next().is_none());
    assert!(now(tx.reserve_many(0)).unwrap().next().is_none());
    let kept = it.next().unwrap();
    drop(it.next());
    assert_eq!((it.len(), tx.capacity()), (2, 1));
    drop(it);
    assert_eq!(tx.capacity(), 3);
    kept.send(1);
    assert_eq!(now(rx.recv()), Some(1));

    let mut it = tx.try_reserve_many(4).unwrap();
    assert!(it.nth(2).is_some());
    assert!(it.next().is_some());
    for _ in 0..3 {
        assert!(it.next().is_none());
        assert_eq!(it.len(), 0);
    }
    drop(it);
    assert_eq!(tx.capacity(), 4);
}

#[test]
fn owned_permit_is_a_sender() {
    let (tx, mut rx) = mpsc::channel::<u8>(2);
    let (other, _other_rx) = mpsc::channel::<u8>(1);
    let foreign = other.clone().try_reserve_owned().unwrap();
    let weak = tx.downgrade();
    let a = tx.clone().try_reserve_owned().unwrap();
    assert!(a.same_channel_as_sender(&tx));
    assert!(!a.same_channel_as_sender(&other));
    let b = now(tx.reserve_owned()).unwrap();
    assert!(a.same_channel(&b));
    assert!(!a.same_channel(&foreign));
    assert_eq!((rx.sender_strong_count(), rx.capacity()), (2, 0));
    assert!(weak.upgrade().is_some());
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    drop(a.send(1));
    assert_eq!(now(rx.recv()), Some(1));
    assert!(!rx.is_closed());
    let mut t = spawn(rx.recv());
    assert!(t.poll().is_pending());
    drop(b);
    assert!(t.is_woken());
    assert_eq!(ready(t.poll()), None);
    drop(t);
    assert_eq!((rx.sender_strong_count(), rx.capacity()), (0, 2));
}

/// The receiver is closed and waits for the last permit, which `finish` uses up.
fn last_permit_wakes<P>(
    tx: &mpsc::Sender<u8>,
    mut rx: mpsc::Receiver<u8>,
    permit: P,
    finish: impl FnOnce(P),
    expected: Option<u8>,
) {
    rx.close();
    assert!(rx.is_closed() && tx.is_closed());
    assert!(rx.recv_many(&mut Vec::new(), 2).now_or_never().is_none());
    let mut t = spawn(rx.recv());
    assert!(t.poll().is_pending());
    finish(permit);
    assert!(t.is_woken(), "lost wake-up");
    assert_eq!(ready(t.poll()), expected);
    drop(t);
    assert_eq!(now(rx.recv()), None);
    assert_eq!(tx.capacity(), tx.max_capacity());
}

#[test]
fn closed_receiver_is_woken_by_permit() {
    let (tx, rx) = mpsc::channel::<u8>(3);
    last_permit_wakes(&tx, rx, tx.try_reserve().unwrap(), drop, None);
    let (tx, rx) = mpsc::channel::<u8>(3);
    last_permit_wakes(&tx, rx, tx.try_reserve().unwrap(), |p| p.send(1), Some(1));
}

#[test]
fn closed_receiver_is_woken_by_permit_iterator() {
    let (tx, rx) = mpsc::channel::<u8>(3);
    last_permit_wakes(&tx, rx, tx.try_reserve_many(2).unwrap(), drop, None);
}

#[test]
fn closed_receiver_is_woken_by_owned_permit() {
    let (tx, rx) = mpsc::channel::<u8>(3);
    let permit = tx.clone().try_reserve_owned().unwrap();
    last_permit_wakes(&tx, rx, permit, drop, None);
    let (tx, rx) = mpsc::channel::<u8>(3);
    let permit = tx.clone().try_reserve_owned().unwrap();
    last_permit_wakes(&tx, rx, permit, |p| drop(p.send(1)), Some(1));
}

#[test]
fn closed_receiver_is_woken_by_release() {
    let (tx, rx) = mpsc::channel::<u8>(3);
    let permit = tx.clone().try_reserve_owned().unwrap();
    last_permit_wakes(&tx, rx, permit, |p| drop(p.release()), None);
}

#[test]
fn closed_receiver_is_woken_when_queued_reservation_ends() {
    for n in [1usize, 2] {
        for cancel in [false, true] {
            let (tx, mut rx) = mpsc::channel::<u8>(2);
            tx.try_send(1).unwrap();
            tx.try_send(2).unwrap();
            let mut waiter = spawn(tx.reserve_many(n));
            assert!(waiter.poll().is_pending());
            assert_eq!(now(rx.recv()), Some(1));
            rx.close();
            assert_eq!(now(rx.recv()), Some(2));
            let mut t = spawn(rx.recv());
            let first = t.poll();
            if !cancel {
                drop(ready(waiter.poll()));
            }
            drop(waiter);
            if first.is_pending() {
                assert!(t.is_woken(), "lost wake-up");
                assert_eq!(ready(t.poll()), None);
            } else {
                assert_eq!(ready(first), None);
            }
            assert_eq!(tx.capacity(), 2);
        }
    }
}

#[test]
fn try_recv_is_empty_while_permit_outlives_close() {
    let (tx, mut rx) = mpsc::channel::<u8>(2);
    let permit = tx.try_reserve().unwrap();
    rx.close();
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    permit.send(1);
    assert_eq!(rx.try_recv(), Ok(1));
}

#[test]
fn value_sent_by_permit_after_receiver_drop_is_freed() {
    let token = Arc::new(());
    let (tx, rx) = mpsc::channel::<Arc<()>>(70);
    let permits = tx.try_reserve_many(70).unwrap();
    drop(rx);
    for p in permits {
        p.send(token.clone());
    }
    drop(tx);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn close_fails_all_blocked_senders() {
    for close in [false, true] {
        let (tx, mut rx) = mpsc::channel::<usize>(1);
        tx.try_send(999).unwrap();
        let mut waiters: Vec<_> = (0..80usize).map(|i| spawn(tx.send(i))).collect();
        for w in &mut waiters {
            assert!(w.poll().is_pending());
        }
        if close {
            rx.close();
            assert_eq!(now(rx.recv()), Some(999));
        } else {
            drop(rx);
        }
        for (i, w) in waiters.iter_mut().enumerate() {
            assert!(w.is_woken());
            assert_eq!(ready(w.poll()), Err(SendError(i)));
        }
    }
}

#[test]
fn recv_many_wakes_one_sender_per_slot() {
    let (tx, mut rx) = mpsc::channel::<usize>(100);
    for i in 0..100 {
        tx.try_send(i).unwrap();
    }
    let mut waiters: Vec<_> = (100..190usize).map(|i| spawn(tx.send(i))).collect();
    for w in &mut waiters {
        assert!(w.poll().is_pending());
    }
    let mut buf = Vec::new();
    assert_eq!(now(rx.recv_many(&mut buf, 70)), 70);
    assert_eq!(tx.try_send(0), Err(TrySendError::Full(0)));
    for (i, w) in waiters.iter_mut().enumerate() {
        assert!(i >= 70 || w.is_woken());
        assert_eq!(w.poll().is_ready(), i < 70);
    }
    drop(waiters);
    assert_eq!(now(rx.recv_many(&mut buf, 500)), 100);
    assert_eq!(buf, (0..170).collect::<Vec<usize>>());
    assert_eq!(tx.capacity(), 100);
}

#[test]
fn blocked_send_updates_waker_and_cancels_cleanly() {
    let token = Arc::new(());
    let (tx, mut rx) = mpsc::channel::<Arc<()>>(1);
    tx.try_send(token.clone()).unwrap();
    let (f1, w1) = flag();
    let (f2, w2) = flag();
    let mut first = Box::pin(tx.send(token.clone()));
    let mut second = spawn(tx.clone().reserve_owned());
    assert!(first.as_mut().poll(&mut Context::from_waker(&w1)).is_pending());
    assert!(second.poll().is_pending());
    assert!(first.as_mut().poll(&mut Context::from_waker(&w2)).is_pending());
    assert!(rx.try_recv().is_ok());
    assert!(f2.take());
    assert!(second.poll().is_pending());
    drop(first);
    assert!(second.is_woken());
    drop(ready(second.poll()).unwrap());
    assert!(rx.is_empty());
    assert_eq!((tx.capacity(), tx.strong_count()), (1, 1));
    assert_eq!(Arc::strong_count(&token), 1);
    assert_eq!((Arc::strong_count(&f1), Arc::strong_count(&f2)), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn send_timeout_outcomes() {
    let second = Duration::from_secs(1);
    let (tx, mut rx) = mpsc::channel::<u8>(1);
    tx.send_timeout(1, Duration::ZERO).await.unwrap();
    let start = tokio::time::Instant::now();
    let res = tx.send_timeout(2, second).await;
    assert!(matches!(res, Err(SendTimeoutError::Timeout(2))));
    assert!(start.elapsed() >= second && start.elapsed() < second * 2);

    let (res, got) = tokio::join!(tx.send_timeout(3, second * 5), async {
        tokio::time::sleep(second).await;
        rx.recv().await
    });
    assert!(res.is_ok());
    assert_eq!(got, Some(1));

    let (res, _) = tokio::join!(tx.send_timeout(4, second * 5), async {
        tokio::time::sleep(second).await;
        rx.close();
    });
    assert!(matches!(res, Err(SendTimeoutError::Closed(4))));
    assert_eq!(rx.try_recv(), Ok(3));
    assert_eq!((tx.capacity(), rx.len()), (1, 0));
}

#[tokio::test]
async fn blocking_send_panics_in_runtime() {
    let (tx, rx) = mpsc::channel::<u8>(1);
    assert!(catch_unwind(AssertUnwindSafe(|| tx.blocking_send(1))).is_err());
    assert_eq!((rx.len(), rx.capacity()), (0, 1));
}

#[tokio::test]
async fn sending_is_cooperative() {
    let (tx, rx) = mpsc::channel::<u8>(2000);
    let sent = (0..2000).take_while(|_| tx.send(0).now_or_never().is_some()).count();
    assert!(sent > 0 && sent < 2000);
    assert_eq!((rx.len(), rx.capacity()), (sent, 2000 - sent));
}

// --------------------------------------------------------- model checking

#[test]
fn random_operations_match_a_fair_queue() {
    watchdog(|| {
        for seed in 0..120usize {
            let mut rng = Rng::new(seed);
            let cap = [1usize, 2, 3, 7, 32, 33, 70][seed % 7];
            let (tx, mut rx) = mpsc::channel::<usize>(cap);
            let mut queue: VecDeque<usize> = VecDeque::new();
            let mut permits: Vec<mpsc::Permit<'_, usize>> = Vec::new();
            let mut owned: Vec<mpsc::OwnedPermit<usize>> = Vec::new();
            let mut waiters = VecDeque::new();

            for v in 0..800usize {
                let free = cap - queue.len() - permits.len() - owned.len();
                let idle = waiters.is_empty();
                match rng.below(12) {
                    0 | 1 => {
                        if idle && free > 0 {
                            tx.try_send(v).unwrap();
                            queue.push_back(v);
                        } else if free == 0 {
                            assert_eq!(tx.try_send(v), Err(TrySendError::Full(v)));
                        }
                    }
                    2 => {
                        let n = 1 + rng.below(cap.min(9));
                        let mut t = spawn(tx.reserve_many(n));
                        if idle && n <= free {
                            permits.extend(ready(t.poll()).unwrap());
                        } else {
                            assert!(t.poll().is_pending());
                            waiters.push_back((n, t));
                        }
                    }
                    3 if !idle => {
                        let i = rng.below(waiters.len());
                        drop(waiters.remove(i));
                    }
                    4 if idle => {
                        let n = rng.below(cap + 2);
                        let res = tx.try_reserve_many(n);
                        assert_eq!(res.is_ok(), n <= free);
                        if let Ok(it) = res {
                            permits.extend(it.take(rng.below(3)));
                        }
                    }
                    5 if idle => {
                        let res = tx.clone().try_reserve_owned();
                        assert_eq!(res.is_ok(), free > 0);
                        if let Ok(p) = res {
                            owned.push(p);
                        }
                    }
                    6 | 7 => {
                        for _ in 0..=rng.below(3) {
                            if let Some(p) = permits.pop() {
                                if rng.below(4) != 0 {
                                    p.send(v);
                                    queue.push_back(v);
                                }
                            }
                        }
                    }
                    8 => {
                        if let Some(p) = owned.pop() {
                            match rng.below(3) {
                                0 => drop(p),
                                1 => drop(p.release()),
                                _ => {
                                    drop(p.send(v));
                                    queue.push_back(v);
                                }
                            }
                        }
                    }
                    9 => assert_eq!(rx.try_recv(), queue.pop_front().ok_or(TryRecvError::Empty)),
                    10 => assert_eq!(rx.recv().now_or_never(), queue.pop_front().map(Some)),
                    11 => {
                        let limit = 1 + rng.below(6);
                        let n = limit.min(queue.len());
                        let mut buf = vec![usize::MAX];
                        let res = rx.recv_many(&mut buf, limit).now_or_never();
                        assert_eq!(res, if n == 0 { None } else { Some(n) });
                        let expected: Vec<usize> = queue.drain(..n).collect();
                        assert_eq!(buf[1..].to_vec(), expected);
                    }
                    _ => {}
                }

                // Waiters that now fit must have been woken, in order.
                while let Some((n, mut t)) = waiters.pop_front() {
                    if n + queue.len() + permits.len() + owned.len() <= cap {
                        assert!(t.is_woken(), "lost wake-up, seed {}", seed);
                        let it = ready(t.poll()).unwrap();
                        assert_eq!(it.len(), n);
                        permits.extend(it);
                    } else {
                        if rng.below(3) == 0 {
                            assert!(t.poll().is_pending());
                        }
                        waiters.push_front((n, t));
                        break;
                    }
                }

                if waiters.is_empty() {
                    let free = cap - queue.len() - permits.len() - owned.len();
                    assert_eq!((tx.capacity(), rx.capacity()), (free, free));
                }
                assert_eq!((tx.max_capacity(), rx.max_capacity()), (cap, cap));
                assert_eq!((rx.len(), rx.is_empty()), (queue.len(), queue.is_empty()));
                assert_eq!(tx.strong_count(), 1 + owned.len());
            }
            drop(waiters);
            drop(permits);
            drop(owned);
            assert_eq!(tx.capacity(), cap - queue.len());
        }
    });
}

// ------------------------------------------------------ bounded races

#[test]
fn race_send_with_freed_slot() {
    rounds(|r| {
        let (tx, mut rx) = mpsc::channel::<u8>(1);
        tx.try_send(1).unwrap();
        let mut t = spawn(tx.send(2));
        let (got, res) = race(r, || rx.try_recv(), || t.poll());
        assert_eq!(got, Ok(1));
        if res.is_pending() {
            assert!(t.is_woken(), "lost wake-up");
            ready(t.poll()).unwrap();
        }
        assert_eq!(rx.try_recv(), Ok(2));
        assert_eq!(tx.capacity(), 1);
    });
}

#[test]
fn race_blocked_send_with_close() {
    rounds(|r| {
        let (tx, mut rx) = mpsc::channel::<u8>(1);
        tx.try_send(1).unwrap();
        let (_, res) = race(r, || rx.close(), || tx.blocking_send(2));
        assert_eq!(res, Err(SendError(2)));
    });
}

#[test]
fn race_cancel_with_freed_slots() {
    rounds(|r| {
        let (tx, _rx) = mpsc::channel::<u8>(3);
        let held = tx.try_reserve_many(2).unwrap();
        let mut first = spawn(tx.reserve_many(3));
        let mut second = spawn(tx.reserve_many(3));
        assert!(first.poll().is_pending());
        assert!(second.poll().is_pending());
        race(r, move || drop(held), move || drop(first));
        assert!(second.is_woken());
        drop(ready(second.poll()).unwrap());
        assert_eq!(tx.capacity(), 3);
    });
}

#[test]
fn race_permit_with_close() {
    rounds(|r| {
        let (tx, mut rx) = mpsc::channel::<u8>(2);
        let permit = tx.try_reserve().unwrap();
        let send = r % 2 == 0;
        let (_, got) = race(
            r,
            move || {
                if send {
                    permit.send(1)
                } else {
                    drop(permit)
                }
            },
            || {
                rx.close();
                rx.blocking_recv()
            },
        );
        assert_eq!(got.is_some(), send);
        assert_eq!(now(rx.recv()), None);
    });
}

#[test]
fn mixed_producers_keep_order_and_capacity() {
    rounds(|r| {
        let cap = [2usize, 3, 33][r % 3];
        let (tx, mut rx) = mpsc::channel::<(usize, usize)>(cap);
        let handles: Vec<_> = (0..4usize)
            .map(|id| {
                let tx = tx.clone();
                thread::spawn(move || {
                    let mut rng = Rng::new(r * 4 + id);
                    for i in 0..200usize {
                        match rng.below(5) {
                            0 => tx.blocking_send((id, i)).unwrap(),
                            1 => block_on(tx.reserve()).unwrap().send((id, i)),
                            2 => {
                                let permit = block_on(tx.clone().reserve_owned()).unwrap();
                                drop(permit.send((id, i)));
                            }
                            3 => {
                                let mut it = block_on(tx.reserve_many(2)).unwrap();
                                it.next().unwrap().send((id, i));
                            }
                            _ => {
                                drop(tx.reserve_many(2).now_or_never());
                                if let Err(e) = tx.try_send((id, i)) {
                                    block_on(tx.send(e.into_inner())).unwrap();
                                }
                            }
                        }
                    }
                })
            })
            .collect();
        let mut rng = Rng::new(r);
        let mut next = [0usize; 4];
        let mut buf = Vec::new();
        while next.iter().sum::<usize>() < 800 {
            assert!(rx.len() <= cap && rx.capacity() <= cap);
            match rng.below(3) {
                0 => buf.push(rx.blocking_recv().unwrap()),
                1 => assert!((1..=5).contains(&rx.blocking_recv_many(&mut buf, 5))),
                _ => buf.extend(rx.try_recv().ok()),
            }
            for (id, i) in buf.drain(..) {
                assert_eq!(next[id], i);
                next[id] += 1;
            }
        }
        for h in handles {
            h.join().unwrap();
        }
        assert_eq!((tx.capacity(), tx.strong_count(), rx.len()), (cap, 1, 0));
    });
}

#[test]
fn clean_shutdown_on_multi_thread_runtime() {
    rounds(|r| {
        let rt = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(3)
            .build()
            .unwrap();
        rt.block_on(async move {
            let (tx, mut rx) = mpsc::channel::<(usize, usize)>(1 + r % 40);
            let mut tasks = Vec::new();
            for id in 0..6usize {
                let tx = tx.clone();
                tasks.push(tokio::spawn(async move {
                    let mut sent = 0usize;
                    while tx.send((id, sent)).await.is_ok() {
                        sent += 1;
                    }
                    sent
                }));
            }
            drop(tx);
            let mut next = [0usize; 6];
            while let Some((id, i)) = rx.recv().await {
                assert_eq!(next[id], i);
                next[id] += 1;
                if next.iter().sum::<usize>() == 300 {
                    rx.close();
                }
            }
            for (id, task) in tasks.into_iter().enumerate() {
                assert_eq!(task.await.unwrap(), next[id]);
            }
            assert_eq!(rx.capacity(), rx.max_capacity());
        });
    });
}
