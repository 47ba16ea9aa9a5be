use std::cell::Cell;
use std::collections::VecDeque;
use std::future::Future;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::FutureExt;
use tokio::sync::broadcast::error::{RecvError, SendError, TryRecvError};
use tokio::sync::broadcast::{channel, Receiver, Sender, WeakSender};
use tokio_test::{assert_pending, assert_ready, task};

// ---------- helpers ----------

/// Turns a hang into a failure.
fn guarded(f: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel::<()>();
    let handle = thread::spawn(move || {
        let _done = done;
        f();
    });
    if wait.recv_timeout(Duration::from_secs(8)) == Err(mpsc::RecvTimeoutError::Timeout) {
        panic!("timed out: deadlock or lost wake-up");
    }
    if let Err(e) = handle.join() {
        resume_unwind(e);
    }
}

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {
        $(#[test] fn $name() { guarded(|| $body); })*
    };
}

struct Rng(u64);

impl Rng {
    fn new(seed: usize) -> Self {
        Rng((seed as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    fn below(&mut self, n: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 33) as usize % n
    }
}

/// Repeats `f` for a bounded time.
fn rounds(mut f: impl FnMut(usize)) {
    let start = Instant::now();
    let mut i = 0;
    while start.elapsed() < Duration::from_millis(700) {
        f(i);
        i += 1;
    }
}

/// Runs two closures at nearly the same moment, with a varying offset.
fn race<A: Send, B>(seed: usize, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    let mut rng = Rng::new(seed);
    let range = 4usize << rng.below(7);
    let (da, db) = (rng.below(range), rng.below(range));
    let arrived = AtomicUsize::new(0);
    let gate = |delay: usize| {
        arrived.fetch_add(1, SeqCst);
        let mut spins = 0u64;
        while arrived.load(SeqCst) < 2 {
            spins += 1;
            if spins > 20_000 {
                thread::yield_now();
            }
        }
        for i in 0..delay {
            std::hint::black_box(i);
        }
    };
    thread::scope(|s| {
        let handle = s.spawn(|| {
            gate(da);
            a()
        });
        gate(db);
        let rb = b();
        (handle.join().unwrap(), rb)
    })
}

#[derive(Default)]
struct Counter(AtomicUsize);

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

fn counter() -> (Arc<Counter>, Waker) {
    let c = Arc::new(Counter::default());
    (c.clone(), Waker::from(c))
}

struct OnWake(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Wake for OnWake {
    fn wake(self: Arc<Self>) {
        let f = self.0.lock().unwrap().take();
        if let Some(f) = f {
            f();
        }
    }
}

fn on_wake(f: impl FnOnce() + Send + 'static) -> Waker {
    Waker::from(Arc::new(OnWake(Mutex::new(Some(Box::new(f))))))
}

fn poll_with<F: Future>(f: &mut Pin<Box<F>>, waker: &Waker) -> Poll<F::Output> {
    f.as_mut().poll(&mut Context::from_waker(waker))
}

fn receivers<T>(tx: &Sender<T>, n: usize) -> Vec<Receiver<T>> {
    (0..n).map(|_| tx.subscribe()).collect()
}

fn widen(e: RecvError) -> TryRecvError {
    match e {
        RecvError::Closed => TryRecvError::Closed,
        RecvError::Lagged(n) => TryRecvError::Lagged(n),
    }
}

/// Receives until closed, by try_recv or blocking_recv.
fn next_of<T: Clone>(rx: &mut Receiver<T>, spin: bool) -> Result<T, RecvError> {
    if !spin {
        return rx.blocking_recv();
    }
    loop {
        match rx.try_recv() {
            Ok(v) => return Ok(v),
            Err(TryRecvError::Empty) => thread::yield_now(),
            Err(TryRecvError::Closed) => return Err(RecvError::Closed),
            Err(TryRecvError::Lagged(n)) => return Err(RecvError::Lagged(n)),
        }
    }
}

/// Random operations, with all observable state compared against a model.
fn run_model(seed: usize) {
    let mut rng = Rng::new(seed);
    let requested = [1usize, 2, 3, 4, 5, 8, 9, 16][rng.below(8)];
    let cap = requested.next_power_of_two();
    let mut rxs: Vec<(Receiver<Arc<usize>>, usize)> = Vec::new();
    let mut txs: Vec<Sender<Arc<usize>>> = Vec::new();
    if rng.below(2) == 0 {
        txs.push(Sender::new(requested));
    } else {
        let (tx, rx) = channel(requested);
        txs.push(tx);
        rxs.push((rx, 0));
    }
    let mut weaks: Vec<WeakSender<Arc<usize>>> = Vec::new();
    let mut sent: Vec<std::sync::Weak<usize>> = Vec::new();
    let send_weight = 1 + rng.below(10);

    for step in 0..300 {
        let tail = sent.len();
        let (t, r, w) = (
            rng.below(txs.len().max(1)),
            rng.below(rxs.len().max(1)),
            rng.below(weaks.len().max(1)),
        );
        match rng.below(18 + send_weight) {
            0 if !txs.is_empty() && rxs.len() < 5 => rxs.push((txs[t].subscribe(), tail)),
            1 if !rxs.is_empty() && rxs.len() < 5 => {
                let rx = rxs[r].0.resubscribe();
                rxs.push((rx, tail));
            }
            2 if !rxs.is_empty() => drop(rxs.swap_remove(r)),
            3 if !txs.is_empty() && txs.len() < 3 => {
                let tx = txs[t].clone();
                txs.push(tx);
            }
            4 | 5 if txs.len() > 1 || (txs.len() == 1 && step > 220) => drop(txs.swap_remove(t)),
            6 if !txs.is_empty() && weaks.len() < 3 => weaks.push(txs[t].downgrade()),
            7 if !weaks.is_empty() && weaks.len() < 4 => {
                let weak = weaks[w].clone();
                weaks.push(weak);
            }
            8 if !weaks.is_empty() => drop(weaks.swap_remove(w)),
            9 if !weaks.is_empty() => {
                let up = weaks[w].upgrade();
                assert_eq!(up.is_some(), !txs.is_empty(), "seed {seed} step {step}");
                txs.extend(up);
            }
            10..=17 if !rxs.is_empty() => {
                let (rx, next) = &mut rxs[r];
                let want = if tail - *next > cap {
                    let missed = tail - cap - *next;
                    *next += missed;
                    Err(TryRecvError::Lagged(missed as u64))
                } else if *next < tail {
                    *next += 1;
                    Ok(*next - 1)
                } else if txs.is_empty() {
                    Err(TryRecvError::Closed)
                } else {
                    Err(TryRecvError::Empty)
                };
                let got = if rng.below(2) == 0 {
                    rx.try_recv()
                } else {
                    match rx.recv().now_or_never() {
                        Some(res) => res.map_err(widen),
                        None => Err(TryRecvError::Empty),
                    }
                };
                assert_eq!(got.map(|v| *v), want, "seed {seed} step {step}");
            }
            op if op >= 18 && !txs.is_empty() => {
                let value = Arc::new(tail);
                let probe = Arc::downgrade(&value);
                match txs[t].send(value) {
                    Ok(n) => {
                        assert!(n > 0);
                        assert_eq!(n, rxs.len(), "seed {seed} step {step}");
                        sent.push(probe);
                    }
                    Err(SendError(v)) => {
                        assert!(rxs.is_empty(), "seed {seed} step {step}");
                        assert_eq!((*v, Arc::strong_count(&v)), (tail, 1));
                    }
                }
            }
            _ => {}
        }

        let at = format!("seed {seed} step {step}");
        let tail = sent.len();
        let slowest = rxs.iter().map(|r| r.1).min().unwrap_or(tail);
        let oldest = slowest.max(tail.saturating_sub(cap));
        for (i, v) in sent.iter().enumerate() {
            assert_eq!(v.strong_count(), usize::from(i >= oldest), "value {i}, {at}");
        }
        let counts = (txs.len(), weaks.len());
        for tx in &txs {
            assert_eq!(tx.len(), tail - oldest, "{at}");
            assert_eq!(tx.is_empty(), tail == oldest, "{at}");
            assert_eq!(tx.receiver_count(), rxs.len(), "{at}");
            assert_eq!((tx.strong_count(), tx.weak_count()), counts, "{at}");
            assert_eq!(tx.closed().now_or_never().is_some(), rxs.is_empty(), "{at}");
        }
        for weak in &weaks {
            assert_eq!((weak.strong_count(), weak.weak_count()), counts, "{at}");
        }
        for (rx, next) in &rxs {
            assert_eq!(rx.len(), tail - *next, "{at}");
            assert_eq!(rx.is_empty(), tail == *next, "{at}");
            assert_eq!(rx.is_closed(), txs.is_empty(), "{at}");
            assert_eq!((rx.sender_strong_count(), rx.sender_weak_count()), counts, "{at}");
        }
    }
    drop(rxs);
    assert!(sent.iter().all(|v| v.strong_count() == 0), "seed {seed}");
}

// ---------- sequential behaviour ----------

tests! {
    fn matches_model() {
        rounds(run_model);
    }

    fn invalid_capacities_panic() {
        for cap in [0, usize::MAX / 2 + 1, usize::MAX] {
            assert!(catch_unwind(|| drop(channel::<u8>(cap))).is_err());
            assert!(catch_unwind(|| drop(Sender::<u8>::new(cap))).is_err());
        }
    }

    fn traits_and_formatting() {
        fn send_sync<T: Send + Sync>() {}
        fn is_send<T: Send>(_: T) {}
        fn describes(e: impl std::error::Error) {
            assert!(!e.to_string().is_empty());
        }
        send_sync::<Sender<Cell<u8>>>();
        send_sync::<WeakSender<Cell<u8>>>();
        send_sync::<Receiver<Cell<u8>>>();
        let (tx, mut rx) = channel::<u8>(1);
        is_send(rx.recv());
        is_send(tx.closed());
        assert!(format!("{tx:?}").contains("Sender"));
        assert!(format!("{rx:?}").contains("Receiver"));
        assert!(format!("{:?}", tx.downgrade()).contains("WeakSender"));
        describes(SendError(1));
        describes(RecvError::Closed);
        describes(TryRecvError::Closed);
        describes(TryRecvError::Empty);
        assert!(RecvError::Lagged(37).to_string().contains("37"));
        assert!(TryRecvError::Lagged(37).to_string().contains("37"));
    }

    fn channel_identity() {
        let (tx, rx) = channel::<()>(1);
        let (other_tx, other_rx) = channel::<()>(1);
        assert!(tx.same_channel(&tx.clone()));
        assert!(tx.same_channel(&tx.downgrade().upgrade().unwrap()));
        assert!(!tx.same_channel(&other_tx));
        assert!(rx.same_channel(&tx.subscribe()));
        assert!(rx.same_channel(&rx.resubscribe()));
        assert!(!rx.same_channel(&other_rx));
    }

    fn lag_boundaries() {
        for requested in [1usize, 2, 3, 4, 7, 10, 33, 100, 1025] {
            let cap = requested.next_power_of_two();
            for n in [cap - 1, cap, cap + 1, 2 * cap, 2 * cap + 1, 5 * cap + 3] {
                for close in [false, true] {
                    let (tx, mut rx) = channel(requested);
                    for i in 0..n {
                        assert_eq!(tx.send(i).unwrap(), 1);
                    }
                    assert_eq!(tx.len(), n.min(cap));
                    let _tx = if close { drop(tx); None } else { Some(tx) };
                    assert_eq!(rx.len(), n);
                    let lost = n.saturating_sub(cap);
                    if lost > 0 {
                        assert_eq!(rx.blocking_recv(), Err(RecvError::Lagged(lost as u64)));
                    }
                    for i in lost..n {
                        assert_eq!(rx.len(), n - i);
                        assert_eq!(rx.try_recv(), Ok(i));
                    }
                    let end = if close { TryRecvError::Closed } else { TryRecvError::Empty };
                    for _ in 0..3 {
                        assert_eq!(rx.try_recv(), Err(end.clone()));
                        assert_eq!(rx.len(), 0);
                    }
                }
            }
        }
    }

    fn long_runs_do_not_drift() {
        let (tx, mut fast) = channel(4);
        let mut slow = tx.subscribe();
        for i in 0..70_000u64 {
            assert_eq!(tx.send(i).unwrap(), 2);
            assert_eq!(fast.try_recv(), Ok(i));
        }
        assert_eq!(slow.len(), 70_000);
        assert_eq!(slow.try_recv(), Err(TryRecvError::Lagged(69_996)));
        assert_eq!(slow.try_recv(), Ok(69_996));
        assert_eq!(tx.len(), 3);
    }

    fn many_receivers_release_value() {
        let tx = Sender::new(1);
        let mut rxs = receivers(&tx, 70_000);
        let v = Arc::new(());
        assert_eq!(tx.send(v.clone()).unwrap(), 70_000);
        for rx in &mut rxs {
            assert_eq!(Arc::strong_count(&v), 2);
            rx.try_recv().unwrap();
        }
        assert_eq!(Arc::strong_count(&v), 1);
    }

    fn resubscribe_after_close_is_closed() {
        let (tx, mut rx) = channel(2);
        let weak = tx.downgrade();
        tx.send(1).unwrap();
        drop(tx);
        let mut late = rx.resubscribe();
        assert_eq!(late.try_recv(), Err(TryRecvError::Closed));
        assert_eq!(rx.try_recv(), Ok(1));
        drop(rx);
        assert!(weak.upgrade().is_none());
        assert_eq!(late.resubscribe().blocking_recv(), Err(RecvError::Closed));
    }

    fn panicking_clone_leaves_channel_usable() {
        struct Bomb(u32, Arc<AtomicBool>);
        impl Clone for Bomb {
            fn clone(&self) -> Self {
                assert!(!self.1.swap(false, SeqCst), "intentional panic");
                Bomb(self.0, self.1.clone())
            }
        }
        let armed = Arc::new(AtomicBool::new(true));
        let (tx, mut a) = channel(2);
        let mut b = tx.subscribe();
        assert!(tx.send(Bomb(0, armed.clone())).is_ok());
        assert!(catch_unwind(AssertUnwindSafe(|| a.try_recv().is_ok())).is_err());
        assert_eq!(b.try_recv().map(|v| v.0), Ok(0));
        drop(a);
        assert_eq!(Arc::strong_count(&armed), 1);
        for i in 1..6 {
            assert!(tx.send(Bomb(i, armed.clone())).is_ok());
            assert_eq!(b.try_recv().map(|v| v.0), Ok(i));
        }
    }

    fn blocking_recv_panics_in_async_context() {
        let rt = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let (tx, mut rx) = channel(1);
        tx.send(1).unwrap();
        let res = catch_unwind(AssertUnwindSafe(|| rt.block_on(async { rx.blocking_recv() })));
        assert!(res.is_err());
    }
}

// ---------- wake-ups and cancellation ----------

tests! {
    fn send_and_close_wake_every_waiter() {
        for n in [1, 2, 31, 32, 33, 63, 64, 65, 200] {
            let tx = Sender::new(1);
            let _weak = tx.downgrade();
            let mut rxs = receivers(&tx, n);
            let mut tx = Some(tx);
            for want in [Ok(1), Ok(2), Err(RecvError::Closed)] {
                let mut futs: Vec<_> = rxs.iter_mut().map(|rx| task::spawn(rx.recv())).collect();
                for f in &mut futs {
                    assert_pending!(f.poll());
                }
                match want {
                    Ok(v) => assert_eq!(tx.as_ref().unwrap().send(v).unwrap(), n),
                    Err(_) => drop(tx.take()),
                }
                for f in &mut futs {
                    assert!(f.is_woken());
                    assert_eq!(assert_ready!(f.poll()), want);
                }
            }
        }
    }

    fn only_last_sender_closes() {
        let (tx, mut rx) = channel::<u8>(1);
        let up = tx.downgrade().upgrade().unwrap();
        let mut f = task::spawn(rx.recv());
        assert_pending!(f.poll());
        drop(tx);
        assert_pending!(f.poll());
        drop(up);
        assert!(f.is_woken());
        assert_eq!(assert_ready!(f.poll()), Err(RecvError::Closed));
    }

    fn latest_waker_is_used_and_all_are_released() {
        let (tx, mut rx) = channel(1);
        let (old, w1) = counter();
        let (new, w2) = counter();
        let mut f = Box::pin(rx.recv());
        for w in [&w1, &w1, &w2, &w1, &w2, &w2] {
            assert_pending!(poll_with(&mut f, w));
        }
        tx.send(1).unwrap();
        assert!(new.0.load(SeqCst) > 0);
        assert_eq!(poll_with(&mut f, &w2), Poll::Ready(Ok(1)));
        drop(f);
        drop((w1, w2));
        assert_eq!((Arc::strong_count(&old), Arc::strong_count(&new)), (1, 1));
    }

    fn cancelled_recv_releases_waker() {
        let (tx, mut rx) = channel(1);
        let (c, w) = counter();
        for _ in 0..100 {
            assert_pending!(poll_with(&mut Box::pin(rx.recv()), &w));
        }
        drop(w);
        assert_eq!(Arc::strong_count(&c), 1);
        tx.send(1).unwrap();
        assert_eq!(c.0.load(SeqCst), 0);
        drop(rx.recv());
        assert_eq!(rx.try_recv(), Ok(1));
    }

    fn cancelling_any_subset_preserves_the_rest() {
        for mask in 0..32usize {
            for after_send in [false, true] {
                let tx = Sender::new(2);
                let mut rxs = receivers(&tx, 5);
                let mut futs: Vec<_> =
                    rxs.iter_mut().map(|rx| Some(task::spawn(rx.recv()))).collect();
                for f in futs.iter_mut().flatten() {
                    assert_pending!(f.poll());
                }
                if after_send {
                    tx.send(7).unwrap();
                }
                for (i, f) in futs.iter_mut().enumerate() {
                    if mask & (1 << i) != 0 {
                        *f = None;
                    }
                }
                if !after_send {
                    tx.send(7).unwrap();
                }
                for f in futs.iter_mut().flatten() {
                    assert!(f.is_woken());
                    assert_eq!(assert_ready!(f.poll()), Ok(7));
                }
                drop(futs);
                for (i, rx) in rxs.iter_mut().enumerate() {
                    if mask & (1 << i) != 0 {
                        assert_eq!(rx.try_recv(), Ok(7));
                    }
                    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                }
                assert!(tx.is_empty());
            }
        }
    }

    fn waiter_can_lag_before_it_is_polled() {
        let (tx, mut rx) = channel(2);
        let mut f = task::spawn(rx.recv());
        assert_pending!(f.poll());
        for i in 0..5 {
            tx.send(i).unwrap();
        }
        drop(tx);
        assert!(f.is_woken());
        assert_eq!(assert_ready!(f.poll()), Err(RecvError::Lagged(3)));
        drop(f);
        assert_eq!(rx.try_recv(), Ok(3));
        assert_eq!(rx.try_recv(), Ok(4));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
    }

    fn waker_may_send() {
        for n in [1, 40, 100] {
            let tx = Sender::new(128);
            let mut rxs = receivers(&tx, n);
            let mut futs: Vec<_> = rxs.iter_mut().map(|rx| Box::pin(rx.recv())).collect();
            for f in &mut futs {
                let tx = tx.clone();
                let w = on_wake(move || {
                    tx.send(2).unwrap();
                });
                assert_pending!(poll_with(f, &w));
            }
            tx.send(1).unwrap();
            assert_eq!(tx.len(), n + 1);
            for f in futs {
                assert_eq!(f.now_or_never(), Some(Ok(1)));
            }
        }
    }

    fn waker_may_cancel_other_waiters() {
        let tx = Sender::<u8>::new(2);
        let all = Arc::new(Mutex::new(Vec::new()));
        for mut rx in receivers(&tx, 100) {
            let mut f = async move { rx.recv().await }.boxed();
            let shared = all.clone();
            let w = on_wake(move || {
                let futs = std::mem::take(&mut *shared.lock().unwrap());
                drop(futs);
            });
            assert_pending!(f.as_mut().poll(&mut Context::from_waker(&w)));
            all.lock().unwrap().push(f);
        }
        assert_eq!(tx.send(1).unwrap(), 100);
        assert_eq!(tx.receiver_count(), 0);
        assert!(tx.is_empty());
    }

    fn replaced_waker_may_own_the_last_sender() {
        let (tx, mut rx) = channel::<u8>(1);
        let mut f = Box::pin(rx.recv());
        let w = on_wake(move || drop(tx));
        assert_pending!(poll_with(&mut f, &w));
        drop(w);
        let (c, w) = counter();
        let mut res = poll_with(&mut f, &w);
        if res.is_pending() {
            assert!(c.0.load(SeqCst) > 0);
            res = poll_with(&mut f, &w);
        }
        assert_eq!(res, Poll::Ready(Err(RecvError::Closed)));
    }

    fn closed_wakes_everyone_on_each_cycle() {
        let tx = Sender::<u8>::new(2);
        for _ in 0..3 {
            let (a, b) = (tx.subscribe(), tx.subscribe());
            tx.send(1).unwrap();
            let mut futs: Vec<_> = (0..70).map(|_| task::spawn(tx.closed())).collect();
            for f in &mut futs {
                assert_pending!(f.poll());
            }
            drop(a);
            for f in &mut futs {
                assert_pending!(f.poll());
            }
            drop(futs.remove(3));
            drop(b);
            for f in &mut futs {
                assert!(f.is_woken());
                assert_ready!(f.poll());
            }
            assert_eq!(tx.send(9).unwrap_err().0, 9);
        }
    }

    fn closed_survives_reopening() {
        let (tx, rx) = channel::<u8>(1);
        let mut f = task::spawn(tx.closed());
        assert_pending!(f.poll());
        drop(rx);
        let mut rx = tx.subscribe();
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        assert!(tx.closed().now_or_never().is_none());
        // The first future may or may not report the transient zero.
        if f.poll().is_pending() {
            drop(rx);
            assert!(f.is_woken());
            assert_ready!(f.poll());
        }
    }
}

// ---------- races ----------

tests! {
    fn race_poll_with_send_or_close() {
        rounds(|i| {
            let (tx, mut rx) = channel(1);
            let _keep = (i % 3 == 0).then(|| tx.clone());
            let send = i % 3 != 2;
            let mut f = Box::pin(rx.recv());
            if i % 2 == 0 {
                assert_pending!(poll_with(&mut f, &counter().1));
            }
            let (c, w) = counter();
            let act = move || {
                if send {
                    tx.send(1).unwrap();
                }
                drop(tx);
            };
            let (_, mut res) = race(i, act, || poll_with(&mut f, &w));
            if res.is_pending() {
                assert!(c.0.load(SeqCst) > 0, "lost wake-up");
                res = poll_with(&mut f, &w);
            }
            assert_eq!(res, Poll::Ready(if send { Ok(1) } else { Err(RecvError::Closed) }));
        });
    }

    fn race_closed_with_receiver_drop() {
        rounds(|i| {
            let (tx, rx) = channel::<u8>(1);
            let mut f = task::spawn(tx.closed());
            let (_, res) = race(i, move || drop(rx), || f.poll());
            if res.is_pending() {
                assert!(f.is_woken(), "lost wake-up");
                assert_ready!(f.poll());
            }
        });
    }

    fn race_last_two_handles() {
        rounds(|i| {
            let (tx, mut a) = channel::<u8>(1);
            if i % 2 == 0 {
                let tx2 = tx.clone();
                let mut f = task::spawn(a.recv());
                assert_pending!(f.poll());
                race(i, move || drop(tx), move || drop(tx2));
                assert!(f.is_woken());
                assert_eq!(assert_ready!(f.poll()), Err(RecvError::Closed));
            } else {
                let b = tx.subscribe();
                tx.send(1).unwrap();
                let mut f = task::spawn(tx.closed());
                assert_pending!(f.poll());
                race(i, move || drop(a), move || drop(b));
                assert!(f.is_woken());
                assert_ready!(f.poll());
                assert!(tx.is_empty());
            }
        });
    }

    fn race_upgrade_with_last_drop() {
        rounds(|i| {
            let (tx, mut rx) = channel(1);
            let weak = tx.downgrade();
            let (_, up) = race(i, move || drop(tx), || {
                for _ in 0..i % 8 {
                    drop(weak.upgrade());
                }
                weak.upgrade()
            });
            if let Some(tx) = up {
                assert!(!rx.is_closed());
                assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                tx.send(1).unwrap();
                assert_eq!(rx.try_recv(), Ok(1));
            }
            assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
            assert_eq!(weak.strong_count(), 0);
            assert!(weak.upgrade().is_none());
        });
    }

    fn race_subscribe_with_last_receiver_drop() {
        rounds(|i| {
            let (tx, rx) = channel(2);
            tx.send(0).unwrap();
            let (_, mut rx) = race(i, move || drop(rx), || tx.subscribe());
            assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
            assert!(tx.closed().now_or_never().is_none());
            assert_eq!(tx.send(1).unwrap(), 1);
            assert_eq!(rx.try_recv(), Ok(1));
            assert!(tx.is_empty());
        });
    }

    fn race_subscribe_with_send() {
        rounds(|i| {
            let (tx, first) = channel(2);
            let (n, mut rx) = race(i, || tx.send(1).unwrap(), || {
                if i % 2 == 0 { tx.subscribe() } else { first.resubscribe() }
            });
            assert_eq!(rx.try_recv(), if n == 2 { Ok(1) } else { Err(TryRecvError::Empty) });
            assert_eq!(tx.len(), 1);
            drop(first);
            assert_eq!(tx.len(), 0);
        });
    }

    fn race_receiver_drop_with_sends() {
        rounds(|i| {
            let (tx, doomed) = channel(4);
            let mut keeper = tx.subscribe();
            let v = Arc::new(());
            let (before, during) = (i % 7, 1 + i % 5);
            for _ in 0..before {
                tx.send(v.clone()).unwrap();
            }
            race(i, move || drop(doomed), || {
                for _ in 0..during {
                    tx.send(v.clone()).unwrap();
                }
            });
            let total = before + during;
            assert_eq!(Arc::strong_count(&v), 1 + total.min(4));
            if total > 4 {
                assert_eq!(keeper.try_recv(), Err(TryRecvError::Lagged(total as u64 - 4)));
            }
            for _ in 0..total.min(4) {
                keeper.try_recv().unwrap();
            }
            assert_eq!(keeper.try_recv(), Err(TryRecvError::Empty));
            assert_eq!(Arc::strong_count(&v), 1);
            assert!(tx.is_empty());
        });
    }

    fn race_cancellation_with_send() {
        rounds(|i| {
            let tx = Sender::new(2);
            let mut rxs = receivers(&tx, 100);
            let (mut kept, mut doomed) = (Vec::new(), Vec::new());
            for (k, rx) in rxs.iter_mut().enumerate() {
                let mut f = task::spawn(rx.recv());
                assert_pending!(f.poll());
                if k % 2 == 0 { kept.push(f) } else { doomed.push(f) }
            }
            race(i, || tx.send(1).unwrap(), move || drop(doomed));
            for mut f in kept {
                assert!(f.is_woken());
                assert_eq!(assert_ready!(f.poll()), Ok(1));
            }
            for rx in rxs.iter_mut().skip(1).step_by(2) {
                assert_eq!(rx.try_recv(), Ok(1));
            }
            assert!(tx.is_empty());
        });
    }

    fn concurrent_handle_churn_keeps_counts() {
        let (tx, mut rx) = channel::<u8>(1);
        let weak = tx.downgrade();
        let churn = || {
            for _ in 0..20_000 {
                let up = weak.clone().upgrade().expect("a sender is alive");
                drop((up.clone(), up.downgrade(), up.subscribe()));
            }
        };
        thread::scope(|s| {
            for _ in 0..4 {
                s.spawn(&churn);
            }
        });
        assert_eq!((tx.strong_count(), tx.weak_count(), tx.receiver_count()), (1, 1, 1));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    }

    fn non_sync_values_are_never_cloned_concurrently() {
        struct Exclusive(Arc<AtomicBool>, std::marker::PhantomData<Cell<()>>);
        impl Clone for Exclusive {
            fn clone(&self) -> Self {
                assert!(!self.0.swap(true, SeqCst), "a !Sync value was shared");
                thread::sleep(Duration::from_micros(200));
                self.0.store(false, SeqCst);
                Exclusive(self.0.clone(), self.1)
            }
        }
        rounds(|i| {
            let (tx, mut a) = channel(1);
            let mut b = tx.subscribe();
            assert!(tx.send(Exclusive(Arc::default(), std::marker::PhantomData)).is_ok());
            assert_eq!(race(i, || a.try_recv().is_ok(), || b.try_recv().is_ok()), (true, true));
        });
    }

    fn producers_yield_one_total_order() {
        const N: usize = 3_000;
        let tx = Sender::<(usize, usize)>::new(4 * N);
        let mut readers = Vec::new();
        for (k, mut rx) in receivers(&tx, 3).into_iter().enumerate() {
            readers.push(thread::spawn(move || {
                let mut log = Vec::new();
                loop {
                    match next_of(&mut rx, k == 0) {
                        Ok(v) => log.push(v),
                        Err(e) => {
                            assert_eq!(e, RecvError::Closed);
                            return log;
                        }
                    }
                }
            }));
        }
        thread::scope(|s| {
            for p in 0..4 {
                let tx = &tx;
                s.spawn(move || {
                    for i in 0..N {
                        assert_eq!(tx.send((p, i)).unwrap(), 3);
                    }
                });
            }
        });
        drop(tx);
        let logs: Vec<_> = readers.into_iter().map(|h| h.join().unwrap()).collect();
        assert!(logs.iter().all(|log| *log == logs[0]));
        let mut next = [0usize; 4];
        for &(p, i) in &logs[0] {
            assert_eq!(i, next[p]);
            next[p] += 1;
        }
        assert_eq!(next, [N; 4]);
    }

    fn lag_counts_are_exact_under_contention() {
        const N: u64 = 10_000;
        for cap in [1, 2, 8] {
            let token = Arc::new(());
            let tx = Sender::<(u64, Arc<()>)>::new(cap);
            let weak = tx.downgrade();
            thread::scope(|s| {
                for (k, mut rx) in receivers(&tx, 3).into_iter().enumerate() {
                    s.spawn(move || {
                        let mut next = 0;
                        loop {
                            match next_of(&mut rx, k == 0) {
                                Ok((v, _)) => {
                                    assert_eq!(v, next);
                                    next += 1;
                                }
                                Err(RecvError::Lagged(n)) => {
                                    assert!(n > 0);
                                    next += n;
                                }
                                Err(RecvError::Closed) => break,
                            }
                            assert!(next + rx.len() as u64 <= N);
                        }
                        assert_eq!(next, N);
                    });
                }
                s.spawn(|| {
                    let mut extra = VecDeque::new();
                    for _ in 0..5_000 {
                        let Some(tx) = weak.upgrade() else { break };
                        assert!(tx.len() <= cap);
                        let _ = tx.is_empty();
                        extra.push_back(tx.subscribe());
                        if extra.len() > 3 {
                            extra.pop_front();
                        }
                    }
                });
                let tx = tx;
                for i in 0..N {
                    tx.send((i, token.clone())).unwrap();
                }
                drop(tx);
            });
            assert_eq!(Arc::strong_count(&token), 1);
        }
    }

    fn ping_pong_between_threads() {
        let (ping, mut ping_rx) = channel::<usize>(1);
        let (pong, mut pong_rx) = channel::<usize>(1);
        let echo = thread::spawn(move || {
            while let Ok(v) = ping_rx.blocking_recv() {
                pong.send(v).unwrap();
            }
        });
        rounds(|i| {
            ping.send(i).unwrap();
            assert_eq!(block_on(pong_rx.recv()), Ok(i));
        });
        drop(ping);
        assert_eq!(pong_rx.blocking_recv(), Err(RecvError::Closed));
        echo.join().unwrap();
    }

    fn lockstep_tasks_with_select_cancellation() {
        const TASKS: usize = 70;
        let rt = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
        let tx = Sender::<usize>::new(1);
        let (ack, acks) = mpsc::channel::<usize>();
        let mut handles = Vec::new();
        for (k, mut rx) in receivers(&tx, TASKS).into_iter().enumerate() {
            let ack = ack.clone();
            handles.push(rt.spawn(async move {
                loop {
                    let early = tokio::select! {
                        res = rx.recv() => Some(res),
                        _ = tokio::task::yield_now(), if k % 2 == 0 => None,
                    };
                    let res = match early {
                        Some(res) => res,
                        None => rx.recv().await,
                    };
                    match res {
                        Ok(v) => ack.send(v).unwrap(),
                        Err(e) => {
                            assert_eq!(e, RecvError::Closed);
                            break;
                        }
                    }
                }
            }));
        }
        drop(ack);
        rounds(|i| {
            assert_eq!(tx.send(i).unwrap(), TASKS);
            for _ in 0..TASKS {
                assert_eq!(acks.recv().unwrap(), i);
            }
            assert!(tx.is_empty());
        });
        drop(tx);
        for h in handles {
            rt.block_on(h).unwrap();
        }
    }
}
