use std::future::Future;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Mutex};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot::error::{RecvError, TryRecvError};
use tokio::sync::oneshot::{self, Receiver, Sender};

// ---------------------------------------------------------------- helpers

/// Runs `f` on its own thread and turns a hang into a failure.
fn watchdog(f: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel();
    thread::spawn(move || {
        let _ = done.send(catch_unwind(AssertUnwindSafe(f)));
    });
    match wait.recv_timeout(Duration::from_secs(8)) {
        Ok(Ok(())) => {}
        Ok(Err(panic)) => resume_unwind(panic),
        Err(_) => panic!("deadlock or lost wake-up"),
    }
}

fn current_thread() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
}

/// Counts wake-ups and live waker clones.
#[derive(Default)]
struct Probe(AtomicUsize);

impl Wake for Probe {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

fn probe() -> Arc<Probe> {
    Arc::new(Probe::default())
}

fn wakes(p: &Arc<Probe>) -> usize {
    p.0.load(SeqCst)
}

fn held(p: &Arc<Probe>) -> usize {
    Arc::strong_count(p) - 1
}

/// Polls the receiver, again if woken meanwhile (spurious `Pending` is legal).
fn poll_rx<T>(rx: &mut Receiver<T>, p: &Arc<Probe>) -> Poll<Result<T, RecvError>> {
    let waker = Waker::from(p.clone());
    for _ in 0..1000 {
        let before = wakes(p);
        let res = Pin::new(&mut *rx).poll(&mut Context::from_waker(&waker));
        if res.is_ready() || wakes(p) == before {
            return res;
        }
    }
    panic!("the receiver wakes itself for ever");
}

fn poll_tx<T>(tx: &mut Sender<T>, p: &Arc<Probe>) -> Poll<()> {
    let waker = Waker::from(p.clone());
    tx.poll_closed(&mut Context::from_waker(&waker))
}

/// A message that counts its drops.
#[derive(Debug)]
struct Msg(usize, Arc<AtomicUsize>);

impl Drop for Msg {
    fn drop(&mut self) {
        self.1.fetch_add(1, SeqCst);
    }
}

fn msg(id: usize) -> (Msg, Arc<AtomicUsize>) {
    let drops = Arc::new(AtomicUsize::new(0));
    (Msg(id, drops.clone()), drops)
}

// ------------------------------------------------- exhaustive model check

#[derive(Clone, Copy, Debug)]
enum Op {
    Send,
    DropTx,
    PollClosed(usize),
    Close,
    DropRx,
    TryRecv,
    Recv(usize),
}

const OPS: [Op; 9] = [
    Op::Send,
    Op::DropTx,
    Op::PollClosed(0),
    Op::PollClosed(1),
    Op::Close,
    Op::DropRx,
    Op::TryRecv,
    Op::Recv(0),
    Op::Recv(1),
];

/// Replays `ops` against a model. Returns false if the sequence is not legal.
fn replay(ops: &[Op]) -> bool {
    let (tx, rx) = oneshot::channel::<Msg>();
    let (mut tx, mut rx) = (Some(tx), Some(rx));
    let rx_probes = [probe(), probe()];
    let tx_probes = [probe(), probe()];
    let drops = Arc::new(AtomicUsize::new(0));
    let (mut created, mut stored, mut closed, mut finished) = (false, false, false, false);
    let mut rx_waiter: Option<usize> = None;
    let mut tx_waiter: Option<usize> = None;

    for &op in ops {
        let rx_before = [wakes(&rx_probes[0]), wakes(&rx_probes[1])];
        let tx_before = [wakes(&tx_probes[0]), wakes(&tx_probes[1])];

        match op {
            Op::Send | Op::DropTx => {
                let Some(t) = tx.take() else { return false };
                if matches!(op, Op::Send) {
                    created = true;
                    match t.send(Msg(7, drops.clone())) {
                        Ok(()) => {
                            assert!(!closed, "sent on a closed channel: {ops:?}");
                            stored = true;
                        }
                        Err(m) => {
                            assert!(closed, "send failed on an open channel: {ops:?}");
                            assert_eq!(m.0, 7, "{ops:?}");
                            assert_eq!(drops.load(SeqCst), 0, "{ops:?}");
                        }
                    }
                } else {
                    drop(t);
                }
                if let (Some(i), false) = (rx_waiter.take(), closed) {
                    assert!(wakes(&rx_probes[i]) > rx_before[i], "rx not woken: {ops:?}");
                    assert_eq!(wakes(&rx_probes[1 - i]), rx_before[1 - i], "stale: {ops:?}");
                }
                tx_waiter = None;
            }
            Op::PollClosed(i) => {
                let Some(t) = tx.as_mut() else { return false };
                assert_eq!(poll_tx(t, &tx_probes[i]).is_ready(), closed, "{ops:?}");
                if !closed {
                    tx_waiter = Some(i);
                    assert_eq!(wakes(&tx_probes[i]), tx_before[i], "busy loop: {ops:?}");
                    assert_eq!(held(&tx_probes[i]), 1, "{ops:?}");
                    assert_eq!(held(&tx_probes[1 - i]), 0, "old waker kept: {ops:?}");
                }
            }
            Op::Close | Op::DropRx => {
                let Some(r) = rx.as_mut() else { return false };
                if matches!(op, Op::Close) {
                    r.close();
                } else {
                    rx = None;
                    stored = false;
                }
                closed = true;
                if let Some(i) = tx_waiter.take() {
                    assert!(wakes(&tx_probes[i]) > tx_before[i], "tx not woken: {ops:?}");
                    assert_eq!(wakes(&tx_probes[1 - i]), tx_before[1 - i], "stale: {ops:?}");
                }
            }
            Op::TryRecv => {
                let Some(r) = rx.as_mut() else { return false };
                let want = if stored {
                    Ok(7)
                } else if closed || tx.is_none() {
                    Err(TryRecvError::Closed)
                } else {
                    Err(TryRecvError::Empty)
                };
                assert_eq!(r.try_recv().map(|m| m.0), want, "{ops:?}");
                finished |= want != Err(TryRecvError::Empty);
                stored = false;
            }
            Op::Recv(i) => {
                let Some(r) = rx.as_mut() else { return false };
                if finished {
                    return false;
                }
                let want: Poll<Result<usize, ()>> = if stored {
                    Poll::Ready(Ok(7))
                } else if closed || tx.is_none() {
                    Poll::Ready(Err(()))
                } else {
                    Poll::Pending
                };
                let got = poll_rx(r, &rx_probes[i]).map(|res| res.map(|m| m.0).map_err(|_| ()));
                assert_eq!(got, want, "{ops:?}");
                if want.is_ready() {
                    finished = true;
                    stored = false;
                } else {
                    rx_waiter = Some(i);
                    assert_eq!(held(&rx_probes[i]), 1, "{ops:?}");
                    assert_eq!(held(&rx_probes[1 - i]), 0, "old waker kept: {ops:?}");
                }
            }
        }

        if let Some(t) = &tx {
            assert_eq!(t.is_closed(), closed, "is_closed: {ops:?}");
        }
        if let Some(r) = &rx {
            assert_eq!(r.is_empty(), !stored, "is_empty: {ops:?}");
            assert_eq!(r.is_terminated(), finished, "is_terminated: {ops:?}");
        }
        assert_eq!(drops.load(SeqCst), usize::from(created && !stored), "drops: {ops:?}");
    }

    drop(tx);
    drop(rx);
    assert_eq!(drops.load(SeqCst), usize::from(created), "final drops: {ops:?}");
    for p in rx_probes.iter().chain(tx_probes.iter()) {
        assert_eq!(held(p), 0, "waker leaked: {ops:?}");
    }
    true
}

fn explore(ops: &mut Vec<Op>) {
    if !replay(ops) || ops.len() == 5 {
        return;
    }
    for op in OPS {
        ops.push(op);
        explore(ops);
        ops.pop();
    }
}

#[test]
fn every_short_sequence_matches_the_model() {
    watchdog(|| explore(&mut Vec::new()));
}

#[test]
fn long_sequences_match_the_model() {
    watchdog(|| {
        let quiet = [Op::PollClosed(0), Op::PollClosed(1), Op::TryRecv, Op::Recv(0), Op::Recv(1)];
        let mut seed = 0x9e37_79b9_7f4a_7c15u64;
        let mut next = move || {
            seed ^= seed << 13;
            seed ^= seed >> 7;
            seed ^= seed << 17;
            (seed >> 33) as usize
        };
        for round in 0..400 {
            let len = if round % 100 == 0 { 600 } else { next() % 30 };
            let mut ops: Vec<Op> = (0..len).map(|_| quiet[next() % quiet.len()]).collect();
            for _ in 0..12 {
                ops.push(OPS[next() % OPS.len()]);
                if !replay(&ops) {
                    ops.pop();
                }
            }
        }
    });
}

// ------------------------------------------------------- directed checks

#[test]
fn auto_traits_and_formatting() {
    fn check<T: Send + Sync + Unpin>() {}
    check::<Sender<i32>>();
    check::<Receiver<i32>>();

    let (tx, mut rx) = oneshot::channel::<i32>();
    assert!(!format!("{tx:?} {rx:?}").is_empty());
    drop(tx);
    let Poll::Ready(Err(e)) = poll_rx(&mut rx, &probe()) else {
        panic!("expected an error")
    };
    assert!(!e.to_string().is_empty());
    assert_ne!(TryRecvError::Empty.to_string(), TryRecvError::Closed.to_string());
}

#[test]
fn unusual_payloads() {
    fn round_trip<T: Clone + PartialEq + std::fmt::Debug>(v: T) {
        let (tx, mut rx) = oneshot::channel();
        tx.send(v.clone()).unwrap();
        assert!(!rx.is_empty());
        assert_eq!(rx.try_recv(), Ok(v.clone()));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));

        let (tx, mut rx) = oneshot::channel();
        rx.close();
        assert_eq!(tx.send(v.clone()), Err(v));
        assert!(rx.is_empty());
    }
    round_trip(());
    round_trip(None::<u8>);
    round_trip([0xabu8; 4096]);
    round_trip(std::rc::Rc::new(String::from("not Send")));
}

#[test]
fn polling_a_terminated_receiver_panics() {
    let (tx, mut rx) = oneshot::channel();
    let p = probe();
    tx.send(1).unwrap();
    assert_eq!(poll_rx(&mut rx, &p), Poll::Ready(Ok(1)));
    assert!(catch_unwind(AssertUnwindSafe(|| poll_rx(&mut rx, &p))).is_err());
}

#[test]
fn closed_future_can_be_cancelled_and_repeated() {
    for explicit in [false, true] {
        let (mut tx, mut rx) = oneshot::channel::<u8>();
        for _ in 0..5 {
            assert!(tokio_test::task::spawn(tx.closed()).poll().is_pending());
        }
        assert!(!tx.is_closed());
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        {
            let mut fut = tokio_test::task::spawn(tx.closed());
            assert!(fut.poll().is_pending());
            assert!(!fut.is_woken());
            if explicit {
                rx.close();
            } else {
                drop(rx);
            }
            assert!(fut.is_woken());
            assert!(fut.poll().is_ready());
        }
        assert!(tokio_test::task::spawn(tx.closed()).poll().is_ready());
        assert_eq!(tx.send(1), Err(1));
    }
}

#[test]
fn handles_dropped_by_a_panic_notify_the_peer() {
    let p = probe();
    let (tx, mut rx) = oneshot::channel::<u8>();
    assert!(poll_rx(&mut rx, &p).is_pending());
    let _ = thread::spawn(move || {
        let _tx = tx;
        panic!("expected");
    })
    .join();
    assert!(wakes(&p) > 0);
    assert!(matches!(poll_rx(&mut rx, &p), Poll::Ready(Err(_))));

    let p = probe();
    let (mut tx, rx) = oneshot::channel::<u8>();
    assert!(poll_tx(&mut tx, &p).is_pending());
    let _ = thread::spawn(move || {
        let _rx = rx;
        panic!("expected");
    })
    .join();
    assert!(wakes(&p) > 0);
    assert!(tx.is_closed());
}

// ------------------------------- deterministic races through waker hooks

/// Runs an action on another thread at the n-th waker clone, drop or wake.
struct Hook {
    countdown: AtomicUsize,
    action: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    worker: Mutex<Option<thread::JoinHandle<()>>>,
}

impl Hook {
    fn new(nth: usize, action: impl FnOnce() + Send + 'static) -> Arc<Hook> {
        let action: Box<dyn FnOnce() + Send> = Box::new(action);
        Arc::new(Hook {
            countdown: AtomicUsize::new(nth),
            action: Mutex::new(Some(action)),
            worker: Mutex::new(None),
        })
    }

    fn tick(&self) {
        if self.countdown.fetch_sub(1, SeqCst) == 1 {
            self.fire();
        }
    }

    fn fire(&self) {
        let action = self.action.lock().unwrap().take();
        if let Some(action) = action {
            let (done, wait) = mpsc::channel();
            let worker = thread::spawn(move || {
                action();
                let _ = done.send(());
            });
            let _ = wait.recv_timeout(Duration::from_millis(100));
            *self.worker.lock().unwrap() = Some(worker);
        }
    }

    /// Makes sure that the action has run to its end.
    fn finish(&self) {
        self.fire();
        let worker = self.worker.lock().unwrap().take();
        if let Some(worker) = worker {
            worker.join().unwrap();
        }
    }
}

struct Hooked(Arc<Hook>, Arc<Probe>);

static HOOKED: RawWakerVTable = RawWakerVTable::new(hk_clone, hk_wake, hk_wake_ref, hk_drop);

unsafe fn hk_clone(p: *const ()) -> RawWaker {
    Arc::increment_strong_count(p as *const Hooked);
    let this = &*(p as *const Hooked);
    this.0.tick();
    RawWaker::new(p, &HOOKED)
}

unsafe fn hk_wake(p: *const ()) {
    hk_wake_ref(p);
    hk_drop(p);
}

unsafe fn hk_wake_ref(p: *const ()) {
    let this = &*(p as *const Hooked);
    Wake::wake(this.1.clone());
    this.0.tick();
}

unsafe fn hk_drop(p: *const ()) {
    let this = Arc::from_raw(p as *const Hooked);
    this.0.tick();
}

fn hooked(hook: &Arc<Hook>, p: &Arc<Probe>) -> Waker {
    let data = Arc::into_raw(Arc::new(Hooked(hook.clone(), p.clone())));
    unsafe { Waker::from_raw(RawWaker::new(data as *const (), &HOOKED)) }
}

#[test]
fn sender_finishes_in_the_middle_of_a_poll() {
    watchdog(|| {
        for nth in 1..=6 {
            for send in [true, false] {
                let (tx, mut rx) = oneshot::channel::<u8>();
                let hook = Hook::new(nth, move || {
                    if send {
                        tx.send(9).unwrap();
                    }
                });
                let probes = [probe(), probe(), probe()];
                let wakers: Vec<Waker> = probes.iter().map(|p| hooked(&hook, p)).collect();
                let mut res = Poll::Pending;
                for w in &wakers {
                    if res.is_pending() {
                        res = Pin::new(&mut rx).poll(&mut Context::from_waker(w));
                    }
                }
                hook.finish();
                if res.is_pending() {
                    assert!(wakes(&probes[2]) > 0, "lost wake-up at step {nth}");
                    res = poll_rx(&mut rx, &probe());
                }
                assert_eq!(res.map(Result::ok), Poll::Ready(send.then_some(9u8)));
                assert!(rx.is_terminated());
                drop(rx);
                drop(wakers);
                assert!(probes.iter().all(|p| held(p) == 0), "leak at step {nth}");
            }
        }
    });
}

#[test]
fn receiver_leaves_in_the_middle_of_poll_closed() {
    watchdog(|| {
        for nth in 1..=6 {
            let (mut tx, rx) = oneshot::channel::<u8>();
            let hook = Hook::new(nth, move || drop(rx));
            let probes = [probe(), probe(), probe()];
            let wakers: Vec<Waker> = probes.iter().map(|p| hooked(&hook, p)).collect();
            let mut ready = false;
            for w in &wakers {
                ready = ready || tx.poll_closed(&mut Context::from_waker(w)).is_ready();
            }
            hook.finish();
            assert!(ready || wakes(&probes[2]) > 0, "lost wake-up at step {nth}");
            assert_eq!(tx.send(1), Err(1));
            drop(wakers);
            assert!(probes.iter().all(|p| held(p) == 0), "leak at step {nth}");
        }
    });
}

struct OnWake<F>(F);

impl<F: Fn() + Send + Sync + 'static> Wake for OnWake<F> {
    fn wake(self: Arc<Self>) {
        (self.0)()
    }
}

#[test]
fn state_is_published_before_the_wake_up() {
    watchdog(|| {
        for send in [true, false] {
            let (tx, rx) = oneshot::channel::<u8>();
            let rx = Arc::new(Mutex::new(rx));
            let seen = Arc::new(Mutex::new(Vec::new()));
            let (rx2, seen2) = (rx.clone(), seen.clone());
            let waker = Waker::from(Arc::new(OnWake(move || {
                let res = rx2.lock().unwrap().try_recv();
                seen2.lock().unwrap().push(res);
            })));
            let res = Pin::new(&mut *rx.lock().unwrap()).poll(&mut Context::from_waker(&waker));
            assert!(res.is_pending());
            let want = if send {
                tx.send(4).unwrap();
                Ok(4)
            } else {
                drop(tx);
                Err(TryRecvError::Closed)
            };
            assert_eq!(seen.lock().unwrap().first(), Some(&want));
        }

        let (tx, mut rx) = oneshot::channel::<u8>();
        let tx = Arc::new(Mutex::new(Some(tx)));
        let refused = Arc::new(AtomicBool::new(false));
        let (tx2, refused2) = (tx.clone(), refused.clone());
        let waker = Waker::from(Arc::new(OnWake(move || {
            let taken = tx2.lock().unwrap().take();
            if let Some(t) = taken {
                refused2.store(t.is_closed() && t.send(1).is_err(), SeqCst);
            }
        })));
        let mut cx = Context::from_waker(&waker);
        let res = tx.lock().unwrap().as_mut().unwrap().poll_closed(&mut cx);
        assert!(res.is_pending());
        rx.close();
        assert!(refused.load(SeqCst));
    });
}

// ---------------------------------------------------- real-thread races

fn lockstep<I, O>(
    items: Vec<I>,
    mine: &AtomicUsize,
    other: &AtomicUsize,
    period: usize,
    deadline: Instant,
    f: fn(I) -> O,
) -> Vec<O> {
    let mut out = Vec::with_capacity(items.len());
    for (i, item) in items.into_iter().enumerate() {
        mine.store(i + 1, SeqCst);
        let mut spins = 0u32;
        while other.load(SeqCst) <= i {
            spins += 1;
            if spins > 300 {
                if Instant::now() > deadline {
                    return out;
                }
                thread::yield_now();
            }
        }
        for n in 0..i % period {
            std::hint::black_box(n);
        }
        out.push(f(item));
    }
    out
}

/// Runs `left` against `right` many times; `check` runs after both have ended.
fn race<A, B, C, X, Y>(
    setup: fn(usize) -> (A, B, C),
    left: fn(A) -> X,
    right: fn(B) -> Y,
    check: fn(X, Y, C),
) where
    A: Send + 'static,
    B: Send + 'static,
    C: 'static,
    X: Send + 'static,
    Y: Send + 'static,
{
    static SERIAL: Mutex<()> = Mutex::new(());
    let _serial = SERIAL.lock().unwrap_or_else(|e| e.into_inner());
    watchdog(move || {
        let deadline = Instant::now() + Duration::from_millis(400);
        while Instant::now() < deadline {
            let (mut ls, mut rs, mut cs) = (Vec::new(), Vec::new(), Vec::new());
            for i in 0..2000 {
                let (a, b, c) = setup(i);
                ls.push(a);
                rs.push(b);
                cs.push(c);
            }
            let (l, r) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
            let (xs, ys) = thread::scope(|s| {
                let x = s.spawn(move || lockstep(ls, l, r, 37, deadline, left));
                let y = s.spawn(move || lockstep(rs, r, l, 41, deadline, right));
                (x.join().unwrap(), y.join().unwrap())
            });
            for ((x, y), c) in xs.into_iter().zip(ys).zip(cs) {
                check(x, y, c);
            }
        }
    });
}

#[test]
fn race_send_against_close() {
    race(
        |i| {
            let (tx, mut rx) = oneshot::channel::<Box<usize>>();
            let p = probe();
            if i % 2 == 0 {
                assert!(poll_rx(&mut rx, &p).is_pending());
            }
            ((tx, Box::new(i)), rx, (i, p))
        },
        |(tx, v)| tx.send(v),
        |mut rx| {
            rx.close();
            (rx.is_empty(), rx.try_recv())
        },
        |sent, (empty, got), (i, p)| {
            assert_eq!(empty, sent.is_err());
            match sent {
                Ok(()) => assert_eq!(got, Ok(Box::new(i))),
                Err(v) => {
                    assert_eq!(*v, i);
                    assert_eq!(got, Err(TryRecvError::Closed));
                }
            }
            assert_eq!(held(&p), 0);
        },
    );
}

#[test]
fn race_send_against_receiver_drop() {
    race(
        |i| {
            let (mut tx, mut rx) = oneshot::channel::<Msg>();
            let (m, drops) = msg(i);
            let p = probe();
            if i % 2 == 0 {
                assert!(poll_rx(&mut rx, &p).is_pending());
            }
            if i % 3 == 0 {
                assert!(poll_tx(&mut tx, &p).is_pending());
            }
            ((tx, m), rx, (drops, p))
        },
        |(tx, m)| (tx.is_closed(), tx.send(m)),
        |rx| drop(rx),
        |(was_closed, sent), (), (drops, p)| {
            assert!(!(was_closed && sent.is_ok()));
            assert_eq!(drops.load(SeqCst), usize::from(sent.is_ok()));
            drop(sent);
            assert_eq!(drops.load(SeqCst), 1);
            assert_eq!(held(&p), 0);
        },
    );
}

#[test]
fn race_completion_against_poll() {
    race(
        |i| {
            let (tx, mut rx) = oneshot::channel::<usize>();
            let (old, new) = (probe(), probe());
            match i % 4 {
                0 => {}
                1 => assert!(poll_rx(&mut rx, &new).is_pending()),
                _ => assert!(poll_rx(&mut rx, &old).is_pending()),
            }
            let value = (i % 3 != 0).then_some(i);
            ((tx, value), (rx, Waker::from(new.clone())), (value, old, new))
        },
        |(tx, value)| {
            if let Some(v) = value {
                tx.send(v).unwrap();
            }
        },
        |(mut rx, waker)| {
            let res = Pin::new(&mut rx).poll(&mut Context::from_waker(&waker));
            (rx, res)
        },
        |(), (mut rx, mut res), (value, old, new)| {
            if res.is_pending() {
                assert!(wakes(&new) > 0, "lost wake-up");
                res = poll_rx(&mut rx, &new);
            }
            assert_eq!(res.map(Result::ok), Poll::Ready(value));
            assert!(rx.is_terminated() && rx.is_empty());
            drop(rx);
            assert_eq!((held(&old), held(&new)), (0, 0));
        },
    );
}

#[test]
fn race_close_against_poll_closed() {
    race(
        |i| {
            let (mut tx, rx) = oneshot::channel::<usize>();
            let (old, new) = (probe(), probe());
            match i % 4 {
                0 => {}
                1 => assert!(poll_tx(&mut tx, &new).is_pending()),
                _ => assert!(poll_tx(&mut tx, &old).is_pending()),
            }
            ((tx, Waker::from(new.clone())), (rx, i % 3 == 0), (old, new))
        },
        |(mut tx, waker)| {
            let res = tx.poll_closed(&mut Context::from_waker(&waker));
            (tx, res)
        },
        |(mut rx, keep)| {
            if keep {
                rx.close();
                Some(rx)
            } else {
                drop(rx);
                None
            }
        },
        |(mut tx, res), rx, (old, new)| {
            assert!(res.is_ready() || wakes(&new) > 0, "lost wake-up");
            assert!(poll_tx(&mut tx, &new).is_ready());
            assert_eq!(tx.send(1), Err(1));
            drop(rx);
            assert_eq!((held(&old), held(&new)), (0, 0));
        },
    );
}

#[test]
fn race_send_against_try_recv() {
    race(
        |i| {
            let (tx, rx) = oneshot::channel::<[usize; 32]>();
            ((tx, i), rx, i)
        },
        |(tx, i)| tx.send([i; 32]).unwrap(),
        |mut rx| {
            let mut res = Err(TryRecvError::Empty);
            for _ in 0..8 {
                let empty = rx.is_empty();
                res = rx.try_recv();
                assert!(empty || res.is_ok(), "not empty, yet nothing to receive");
                if res != Err(TryRecvError::Empty) {
                    break;
                }
            }
            (rx, res)
        },
        |(), (mut rx, mut res), i| {
            if res == Err(TryRecvError::Empty) {
                res = rx.try_recv();
            }
            assert_eq!(res, Ok([i; 32]));
            assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
        },
    );
}

#[test]
fn race_completion_against_blocking_recv() {
    race(
        |i| {
            let (tx, rx) = oneshot::channel::<usize>();
            let value = (i % 3 != 0).then_some(i);
            ((tx, value), rx, value)
        },
        |(tx, value)| {
            if let Some(v) = value {
                tx.send(v).unwrap();
            }
        },
        |rx| rx.blocking_recv().ok(),
        |(), got, value| assert_eq!(got, value),
    );
}

// ------------------------------------------------------------- runtimes

#[test]
fn blocking_recv_waits_and_respects_close() {
    watchdog(|| {
        for send in [true, false] {
            let (tx, rx) = oneshot::channel::<u8>();
            let t = thread::spawn(move || {
                // A stray unpark must not end the wait.
                thread::current().unpark();
                rx.blocking_recv().ok()
            });
            thread::sleep(Duration::from_millis(50));
            assert!(!t.is_finished());
            assert!(!tx.is_closed());
            if send {
                tx.send(3).unwrap();
            } else {
                drop(tx);
            }
            assert_eq!(t.join().unwrap(), send.then_some(3u8));
        }

        let (tx, mut rx) = oneshot::channel();
        tx.send(1).unwrap();
        rx.close();
        assert_eq!(rx.blocking_recv(), Ok(1));

        let (_tx, mut rx) = oneshot::channel::<u8>();
        rx.close();
        assert!(rx.blocking_recv().is_err());
    });
}

#[test]
fn blocking_recv_panics_only_in_async_context() {
    watchdog(|| {
        current_thread().block_on(async {
            let (tx, rx) = oneshot::channel();
            tx.send(1).unwrap();
            assert!(catch_unwind(AssertUnwindSafe(move || rx.blocking_recv())).is_err());

            let (tx, rx) = oneshot::channel();
            let task = tokio::task::spawn_blocking(move || rx.blocking_recv());
            tx.send(2).unwrap();
            assert_eq!(task.await.unwrap(), Ok(2));
        })
    });
}

#[test]
fn receiving_is_cancel_safe() {
    watchdog(|| {
        current_thread().block_on(async {
            let (tx, mut rx) = oneshot::channel();
            for _ in 0..300 {
                tokio::select! {
                    biased;
                    _ = &mut rx => panic!("nothing was sent"),
                    _ = tokio::task::yield_now() => {}
                }
            }
            assert!(!tx.is_closed());
            let task = tokio::spawn(rx);
            tokio::task::yield_now().await;
            tx.send(5).unwrap();
            assert_eq!(task.await.unwrap(), Ok(5));
        })
    });
}

#[test]
fn always_ready_channels_do_not_starve_other_tasks() {
    watchdog(|| {
        for mode in 0..4 {
            current_thread().block_on(async move {
                let ran = Arc::new(AtomicBool::new(false));
                let ran2 = ran.clone();
                tokio::spawn(async move { ran2.store(true, SeqCst) });
                for i in 0..2000 {
                    let (mut tx, mut rx) = oneshot::channel();
                    match mode {
                        0 => {
                            tx.send(i).unwrap();
                            assert_eq!(rx.await, Ok(i));
                        }
                        1 => {
                            drop(tx);
                            assert!(rx.await.is_err());
                        }
                        2 => {
                            rx.close();
                            assert!(rx.await.is_err());
                        }
                        _ => {
                            drop(rx);
                            tx.closed().await;
                        }
                    }
                }
                assert!(ran.load(SeqCst), "mode {mode} never yielded");
            });
        }
    });
}

#[test]
fn pending_polls_and_try_recv_do_not_depend_on_the_budget() {
    watchdog(|| {
        current_thread().block_on(async {
            let (mut tx, mut rx) = oneshot::channel::<u8>();
            for _ in 0..1000 {
                assert!(futures::poll!(&mut rx).is_pending());
                assert!(poll_tx(&mut tx, &probe()).is_pending());
            }
            rx.close();
            assert!(poll_tx(&mut tx, &probe()).is_ready());

            // Exhaust the budget: a delayed message must stay available.
            for i in 0..1000 {
                let (tx, mut rx) = oneshot::channel();
                tx.send(i).unwrap();
                match futures::poll!(&mut rx) {
                    Poll::Ready(v) => assert_eq!(v, Ok(i)),
                    Poll::Pending => {
                        assert!(!rx.is_terminated() && !rx.is_empty());
                        assert_eq!(rx.try_recv(), Ok(i));
                    }
                }
            }
        })
    });
}

#[test]
fn many_tasks_on_a_multi_thread_runtime() {
    watchdog(|| {
        let rt = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(4)
            .build()
            .unwrap();
        rt.block_on(async {
            let mut tasks = Vec::new();
            for i in 0..4000usize {
                let (mut tx, mut rx) = oneshot::channel::<usize>();
                tasks.push(tokio::spawn(async move {
                    match i % 4 {
                        0 => tx.send(i).unwrap(),
                        1 => drop(tx),
                        _ => {
                            tx.closed().await;
                            assert_eq!(tx.send(i), Err(i));
                        }
                    }
                }));
                tasks.push(tokio::spawn(async move {
                    match i % 4 {
                        0 => assert_eq!(rx.await, Ok(i)),
                        1 => assert!(rx.await.is_err()),
                        2 => drop(rx),
                        _ => {
                            rx.close();
                            assert!(rx.await.is_err());
                        }
                    }
                }));
            }
            for task in tasks {
                task.await.unwrap();
            }
        });
    });
}
