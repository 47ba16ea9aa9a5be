use futures::executor::block_on;
use futures::FutureExt;
use std::cell::RefCell;
use std::future::Future;
use std::hint::spin_loop;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio_test::{assert_pending, assert_ready, task};

// ---------------------------------------------------------------- helpers

/// Runs a test body on its own thread, so that a deadlock becomes a failure.
fn guarded(body: fn()) {
    let (done, wait) = mpsc::channel::<()>();
    let handle = thread::spawn(move || {
        body();
        let _ = done.send(());
    });
    if let Err(mpsc::RecvTimeoutError::Timeout) = wait.recv_timeout(Duration::from_secs(10)) {
        panic!("timed out: deadlock or lost wake-up");
    }
    if let Err(payload) = handle.join() {
        resume_unwind(payload);
    }
}

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {
        $(
            #[test]
            fn $name() {
                fn body() $body
                guarded(body);
            }
        )*
    };
}

struct Rng(u64);

impl Rng {
    fn new(seed: u64) -> Self {
        Rng(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    fn below(&mut self, n: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 33) as usize % n
    }
}

fn spin_until(mut cond: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !cond() {
        if spins < 500 {
            spins += 1;
            spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

fn delay(n: usize) {
    for _ in 0..n {
        spin_loop();
    }
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct RaceState {
    job: Mutex<Option<Job>>,
    phase: AtomicUsize,
    stop: AtomicBool,
    failed: AtomicBool,
}

/// Runs two closures at nearly the same instant, with varying skew.
struct Racer {
    state: Arc<RaceState>,
    rng: Rng,
}

impl Racer {
    fn new() -> Self {
        let state = Arc::new(RaceState::default());
        let s = state.clone();
        thread::spawn(move || loop {
            spin_until(|| s.phase.load(SeqCst) == 1 || s.stop.load(SeqCst));
            if s.stop.load(SeqCst) {
                return;
            }
            let job = s.job.lock().unwrap().take().unwrap();
            s.phase.store(2, SeqCst);
            if catch_unwind(AssertUnwindSafe(job)).is_err() {
                s.failed.store(true, SeqCst);
            }
            s.phase.store(3, SeqCst);
        });
        Racer { state, rng: Rng::new(7) }
    }

    /// Returns the result of `local` once both closures have finished.
    fn run<R>(&mut self, remote: impl FnOnce() + Send + 'static, local: impl FnOnce() -> R) -> R {
        let range = [4, 16, 64, 256][self.rng.below(4)];
        let (a, b) = (self.rng.below(range), self.rng.below(range));
        let job: Job = Box::new(move || {
            delay(a);
            remote();
        });
        let s = &self.state;
        *s.job.lock().unwrap() = Some(job);
        s.phase.store(1, SeqCst);
        spin_until(|| s.phase.load(SeqCst) >= 2);
        delay(b);
        let out = local();
        spin_until(|| s.phase.load(SeqCst) == 3);
        assert!(!s.failed.load(SeqCst), "the racing thread panicked");
        out
    }
}

impl Drop for Racer {
    fn drop(&mut self) {
        self.state.stop.store(true, SeqCst);
    }
}

fn races(mut round: impl FnMut(&mut Racer, usize)) {
    let mut racer = Racer::new();
    let start = Instant::now();
    for i in 0..200_000 {
        round(&mut racer, i);
        if start.elapsed() > Duration::from_millis(600) {
            break;
        }
    }
}

/// Races a first poll against an action which must complete the future.
fn race_poll<F: Future>(
    racer: &mut Racer,
    fut: F,
    action: impl FnOnce() + Send + 'static,
) -> F::Output {
    let mut t = task::spawn(fut);
    let first = racer.run(action, || t.poll());
    match first {
        Poll::Ready(out) => out,
        Poll::Pending => {
            assert!(t.is_woken(), "lost wake-up");
            ready(t.poll())
        }
    }
}

#[track_caller]
fn ready<T>(poll: Poll<T>) -> T {
    match poll {
        Poll::Ready(out) => out,
        Poll::Pending => panic!("expected the future to be ready"),
    }
}

/// One poll of `changed`: `None` is pending, `Some(false)` is an error.
fn try_changed<T>(rx: &mut watch::Receiver<T>) -> Option<bool> {
    rx.changed().now_or_never().map(|r| r.is_ok())
}

async fn wait_value(rx: &mut watch::Receiver<u64>, f: impl FnMut(&u64) -> bool) -> Option<u64> {
    let out = rx.wait_for(f).await.ok().map(|r| *r);
    out
}

/// Publishes `v` through one of the four sending methods.
fn publish(tx: &watch::Sender<u64>, how: usize, v: u64) {
    match how % 4 {
        0 => tx.send(v).unwrap(),
        1 => tx.send_modify(|x| *x = v),
        2 => {
            tx.send_replace(v);
        }
        _ => assert!(tx.send_if_modified(|x| {
            *x = v;
            true
        })),
    }
}

struct OnWake(Box<dyn Fn() + Send + Sync>);

impl Wake for OnWake {
    fn wake(self: Arc<Self>) {
        (self.0)();
    }
}

fn waker_fn(f: impl Fn() + Send + Sync + 'static) -> Waker {
    Waker::from(Arc::new(OnWake(Box::new(f))))
}

fn local_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

// ------------------------------------------------------ sequential behaviour

tests! {
    fn initial_state() {
        let (tx, mut rx) = watch::channel(7u64);
        assert_eq!((*tx.borrow(), tx.sender_count(), tx.receiver_count()), (7, 1, 1));
        assert_eq!(*rx.borrow(), 7);
        assert!(!tx.is_closed() && !rx.is_closed());
        assert!(!rx.has_changed().unwrap());
        assert!(!rx.borrow().has_changed());
        assert_eq!(try_changed(&mut rx), None);
    }

    fn sender_without_receivers() {
        for tx in [watch::Sender::new(0u64), watch::Sender::<u64>::default()] {
            assert!(tx.is_closed());
            assert_eq!((tx.sender_count(), tx.receiver_count()), (1, 0));
            assert!(tx.closed().now_or_never().is_some());
            assert_eq!(tx.send(3), Err(watch::error::SendError(3)));
            assert_eq!(*tx.borrow(), 0);
            for how in 1..4usize {
                publish(&tx, how, how as u64);
                let mut rx = tx.subscribe();
                assert_eq!(*rx.borrow(), how as u64);
                assert_eq!(try_changed(&mut rx), None);
                assert!(tx.closed().now_or_never().is_none());
            }
        }
    }

    fn same_channel_and_traits() {
        fn thread_safe<T: Send + Sync>(_: &T) {}
        fn is_error<E: std::error::Error>(e: E) {
            assert!(!format!("{}", e).is_empty());
            assert!(!format!("{:?}", e).is_empty());
        }
        let (tx, rx) = watch::channel(());
        let (other_tx, other_rx) = watch::channel(());
        thread_safe(&tx);
        thread_safe(&rx);
        tx.send(()).unwrap();
        assert!(tx.same_channel(&tx.clone()) && !tx.same_channel(&other_tx));
        assert!(rx.same_channel(&rx.clone()) && rx.same_channel(&tx.subscribe()));
        assert!(!rx.same_channel(&other_rx));
        drop(tx);
        assert!(rx.same_channel(&rx.clone()));
        is_error(watch::error::SendError(1));
        is_error(rx.has_changed().unwrap_err());
    }

    fn every_send_wakes_every_waiter() {
        for n in [1usize, 2, 9, 33, 600] {
            let (tx, rx) = watch::channel(0u64);
            let mut rxs = vec![rx; n];
            // Five events: the four sending methods, with an equal value, then closing.
            let mut tx = Some(tx);
            for how in 0..5 {
                let mut ts: Vec<_> = rxs.iter_mut().map(|r| task::spawn(r.changed())).collect();
                for t in ts.iter_mut() {
                    assert_pending!(t.poll());
                }
                // Cancel some waiters in the middle of the queue.
                let mut k = 0;
                let mut spare = rxs_filter(ts, || {
                    k += 1;
                    k % 3 != 2
                });
                if how < 4 {
                    publish(tx.as_ref().unwrap(), how, 0);
                } else {
                    drop(tx.take());
                }
                for t in spare.iter_mut() {
                    assert!(t.is_woken());
                    assert_eq!(ready(t.poll()).is_ok(), how < 4);
                }
                drop(spare);
                for (i, r) in rxs.iter_mut().enumerate() {
                    assert_eq!(r.borrow_and_update().has_changed(), how < 4 && i % 3 == 1);
                }
            }
        }
    }

    fn only_last_sender_closes() {
        let (tx, mut rx) = watch::channel(0u64);
        let tx2 = tx.clone();
        let mut t = task::spawn(rx.changed());
        assert_pending!(t.poll());
        drop(tx);
        assert_pending!(t.poll());
        assert_eq!(tx2.sender_count(), 1);
        drop(tx2);
        assert!(t.is_woken());
        assert!(ready(t.poll()).is_err());
    }

    fn unseen_value_survives_close() {
        let (tx, mut rx) = watch::channel(0u64);
        let mut t = task::spawn(rx.changed());
        assert_pending!(t.poll());
        tx.send(1).unwrap();
        drop(tx);
        assert!(ready(t.poll()).is_ok());
        drop(t);
        assert!(rx.has_changed().is_err());
        assert_eq!(*rx.borrow(), 1);
        assert_eq!(try_changed(&mut rx), Some(false));
        rx.mark_changed();
        assert!(rx.has_changed().is_err());
        assert_eq!(try_changed(&mut rx), Some(true));
        assert_eq!(try_changed(&mut rx), Some(false));
    }

    fn versions_do_not_alias() {
        for n in [1u64, 2, 3, 127, 128, 256, 32_768, 65_536] {
            let (tx, mut rx) = watch::channel(0u64);
            for i in 1..=n {
                tx.send(i).unwrap();
            }
            assert!(rx.has_changed().unwrap());
            assert_eq!(try_changed(&mut rx), Some(true));
            assert_eq!(try_changed(&mut rx), None);
            for _ in 0..n {
                rx.mark_changed();
                assert!(rx.has_changed().unwrap());
            }
            tx.send(0).unwrap();
            assert_eq!(try_changed(&mut rx), Some(true));
            assert_eq!(try_changed(&mut rx), None);
        }
    }

    fn silent_modification_does_not_notify() {
        let (tx, mut rx) = watch::channel(0u64);
        let mut t = task::spawn(rx.changed());
        assert_pending!(t.poll());
        assert!(!tx.send_if_modified(|v| {
            *v = 1;
            false
        }));
        assert!(!t.is_woken());
        assert_pending!(t.poll());
        drop(t);
        assert_eq!(*rx.borrow(), 1);
        assert!(!rx.has_changed().unwrap());
    }

    fn panicking_modify_neither_notifies_nor_poisons() {
        for conditional in [false, true] {
            let (tx, mut rx) = watch::channel(0u64);
            let rx2 = rx.clone();
            let mut t = task::spawn(rx.changed());
            assert_pending!(t.poll());
            let result = catch_unwind(AssertUnwindSafe(|| {
                if conditional {
                    tx.send_if_modified(|v| {
                        *v = 5;
                        resume_unwind(Box::new(42u8))
                    });
                } else {
                    tx.send_modify(|v| {
                        *v = 5;
                        resume_unwind(Box::new(42u8))
                    });
                }
            }));
            assert_eq!(result.unwrap_err().downcast_ref::<u8>(), Some(&42));
            assert!(!t.is_woken());
            assert_pending!(t.poll());
            assert_eq!(*rx2.borrow(), 5);
            assert!(!rx2.has_changed().unwrap());
            assert_eq!(tx.send_replace(6), 5);
            assert!(t.is_woken());
            assert!(ready(t.poll()).is_ok());
        }
    }

    fn panicking_predicate_does_not_poison() {
        let (tx, mut rx) = watch::channel(0u64);
        let result = catch_unwind(AssertUnwindSafe(|| {
            block_on(wait_value(&mut rx, |_| resume_unwind(Box::new(()))))
        }));
        assert!(result.is_err());
        tx.send(1).unwrap();
        assert_eq!(try_changed(&mut rx), Some(true));
        assert_eq!(block_on(wait_value(&mut rx, |v| *v == 1)), Some(1));
    }

    fn handles_dropped_while_unwinding_still_close() {
        let (tx, mut rx) = watch::channel(0u64);
        let (tx2, rx2) = watch::channel(0u64);
        let mut changed = task::spawn(rx.changed());
        let mut closed = task::spawn(tx2.closed());
        assert_pending!(changed.poll());
        assert_pending!(closed.poll());
        let result = catch_unwind(AssertUnwindSafe(move || {
            let _held = (tx, rx2);
            resume_unwind(Box::new(()));
        }));
        assert!(result.is_err());
        assert!(changed.is_woken() && closed.is_woken());
        assert!(ready(changed.poll()).is_err());
        assert_ready!(closed.poll());
    }

    fn wait_for_sees_latest_values() {
        for last in [4u64, 10] {
            let (tx, mut rx) = watch::channel(0u64);
            let calls = RefCell::new(Vec::<u64>::new());
            let mut t = task::spawn(wait_value(&mut rx, |v| {
                calls.borrow_mut().push(*v);
                *v == 10
            }));
            assert_pending!(t.poll());
            assert_pending!(t.poll());
            tx.send(1).unwrap();
            assert!(t.is_woken());
            assert_pending!(t.poll());
            tx.send(10).unwrap();
            tx.send(3).unwrap();
            assert!(t.is_woken());
            assert_pending!(t.poll());
            tx.send(last).unwrap();
            drop(tx);
            assert!(t.is_woken());
            assert_eq!(ready(t.poll()), if last == 10 { Some(10) } else { None });
            drop(t);
            assert_eq!(*calls.borrow(), vec![0, 1, 3, last]);
            assert_eq!(try_changed(&mut rx), Some(false));
        }
    }

    fn cancelled_wait_for_keeps_match_unseen() {
        let (tx, mut rx) = watch::channel(0u64);
        let mut t = task::spawn(wait_value(&mut rx, |v| *v == 1));
        assert_pending!(t.poll());
        tx.send(1).unwrap();
        drop(t);
        assert!(rx.has_changed().unwrap());
        drop(rx.changed());
        drop(rx.wait_for(|_| true));
        assert!(rx.has_changed().unwrap());
    }

    fn closed_wakes_all_in_every_cycle() {
        let tx = watch::Sender::new(0u64);
        for n in [1usize, 2, 40, 100] {
            let rx = tx.subscribe();
            let rx2 = rx.clone();
            let txs = vec![tx.clone(); n];
            let mut ts: Vec<_> = txs.iter().map(|s| task::spawn(s.closed())).collect();
            for t in ts.iter_mut() {
                assert_pending!(t.poll());
            }
            drop(rx);
            tx.send(1).unwrap();
            for t in ts.iter_mut() {
                assert_pending!(t.poll());
            }
            drop(rx2);
            for t in ts.iter_mut() {
                assert!(t.is_woken());
                assert_ready!(t.poll());
            }
        }
    }

    fn closed_survives_brief_reopening() {
        let (tx, mut rx) = watch::channel(0u64);
        let mut t = task::spawn(tx.closed());
        assert_pending!(t.poll());
        for _ in 0..3 {
            drop(rx);
            rx = tx.subscribe();
            if t.poll().is_ready() {
                return; // Allowed by the documentation.
            }
        }
        drop(rx);
        assert!(t.is_woken());
        assert_ready!(t.poll());
    }

    fn latest_waker_is_used() {
        let (tx, mut rx) = watch::channel(0u64);
        let (tx2, rx2) = watch::channel(0u64);
        let old = waker_fn(|| {});
        let mut changed = Box::pin(rx.changed());
        let mut closed = Box::pin(tx2.closed());
        assert!(changed.as_mut().poll(&mut Context::from_waker(&old)).is_pending());
        assert!(closed.as_mut().poll(&mut Context::from_waker(&old)).is_pending());
        let mut changed = task::spawn(changed);
        let mut closed = task::spawn(closed);
        assert_pending!(changed.poll());
        assert_pending!(closed.poll());
        tx.send(1).unwrap();
        drop(rx2);
        assert!(changed.is_woken() && closed.is_woken());
    }

    fn cancelled_futures_release_wakers() {
        let (tx, mut rx) = watch::channel(0u64);
        let inner = Arc::new(OnWake(Box::new(|| {})));
        let waker = Waker::from(inner.clone());
        let mut cx = Context::from_waker(&waker);
        for _ in 0..100 {
            assert!(Box::pin(rx.changed()).as_mut().poll(&mut cx).is_pending());
            assert!(Box::pin(rx.wait_for(|_| false)).as_mut().poll(&mut cx).is_pending());
            assert!(Box::pin(tx.closed()).as_mut().poll(&mut cx).is_pending());
        }
        assert_eq!(Arc::strong_count(&inner), 2);
    }

    fn state_is_published_before_waking() {
        for how in 0..5usize {
            let (tx, mut rx) = watch::channel(0u64);
            let probe = rx.clone();
            let log = Arc::new(Mutex::new(Vec::<(u64, Option<bool>)>::new()));
            let log2 = log.clone();
            let waker = waker_fn(move || {
                let value = *probe.borrow();
                log2.lock().unwrap().push((value, probe.has_changed().ok()));
            });
            let mut fut = Box::pin(rx.changed());
            assert!(fut.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            let expected: (u64, Option<bool>) = if how < 4 {
                publish(&tx, how, 1);
                (1, Some(true))
            } else {
                drop(tx);
                (0, None)
            };
            let last = log.lock().unwrap().last().copied();
            assert_eq!(last, Some(expected));
        }
    }

    fn values_are_dropped_exactly_once() {
        for sender_first in [false, true] {
            let (a, b) = (Arc::new(()), Arc::new(()));
            let (tx, rx) = watch::channel(a.clone());
            tx.send(b.clone()).unwrap();
            assert_eq!((Arc::strong_count(&a), Arc::strong_count(&b)), (1, 2));
            assert!(Arc::ptr_eq(&tx.send_replace(a.clone()), &b));
            assert_eq!((Arc::strong_count(&a), Arc::strong_count(&b)), (2, 1));
            drop((tx.clone(), rx.clone(), tx.subscribe()));
            if sender_first {
                drop(tx);
                assert_eq!(Arc::strong_count(&a), 2);
                drop(rx);
            } else {
                drop(rx);
                assert!(Arc::ptr_eq(&tx.send(b.clone()).unwrap_err().0, &b));
                assert_eq!(Arc::strong_count(&a), 2);
                drop(tx);
            }
            assert_eq!((Arc::strong_count(&a), Arc::strong_count(&b)), (1, 1));
        }
    }

    fn random_operations_match_model() {
        for seed in 1..=400u64 {
            let mut rng = Rng::new(seed);
            let (tx, rx) = watch::channel(0u64);
            let mut txs = vec![tx];
            // Each receiver is paired with whether the value is unseen by it.
            let mut rxs = vec![(rx, false)];
            let mut value = 0u64;
            for step in 1..=250u64 {
                let op = rng.below(17);
                let closed = txs.is_empty();
                if op < 8 && !closed {
                    let i = rng.below(txs.len());
                    match op {
                        0 if rxs.is_empty() => assert_eq!(txs[i].send(step).unwrap_err().0, step),
                        0..=3 => {
                            publish(&txs[i], op, step);
                            value = step;
                            for r in rxs.iter_mut() {
                                r.1 = true;
                            }
                        }
                        4 => {
                            assert!(!txs[i].send_if_modified(|v| {
                                *v = step;
                                false
                            }));
                            value = step;
                        }
                        5 => rxs.push((txs[i].subscribe(), false)),
                        6 => {
                            let copy = txs[i].clone();
                            txs.push(copy);
                        }
                        _ => {
                            if txs.len() > 1 || step > 150 {
                                drop(txs.swap_remove(i));
                            }
                        }
                    }
                } else if op >= 8 && !rxs.is_empty() {
                    let i = rng.below(rxs.len());
                    let (mut rx, mut unseen) = rxs.swap_remove(i);
                    match op {
                        8 => rxs.push((rx.clone(), unseen)),
                        9 => {
                            rx.mark_changed();
                            unseen = true;
                        }
                        10 => {
                            rx.mark_unchanged();
                            unseen = false;
                        }
                        11 => {
                            let r = rx.borrow_and_update();
                            assert_eq!((*r, r.has_changed()), (value, unseen));
                            unseen = false;
                        }
                        12 => {
                            let expected = if unseen || closed { Some(unseen) } else { None };
                            assert_eq!(try_changed(&mut rx), expected);
                            unseen = false;
                        }
                        13 => {
                            let r = rx.wait_for(|_| true).now_or_never().unwrap().unwrap();
                            assert_eq!((*r, r.has_changed()), (value, unseen));
                            unseen = false;
                        }
                        14 => {
                            let mut last = None;
                            let got = wait_value(&mut rx, |v| {
                                last = Some(*v);
                                false
                            })
                            .now_or_never();
                            assert_eq!(got, if closed { Some(None) } else { None });
                            assert_eq!(last, Some(value));
                            rx.mark_unchanged();
                            unseen = false;
                        }
                        _ => {}
                    }
                    if op < 15 {
                        rxs.push((rx, unseen));
                    }
                }
                let closed = txs.is_empty();
                for tx in txs.iter() {
                    assert_eq!(tx.sender_count(), txs.len());
                    assert_eq!(tx.receiver_count(), rxs.len());
                    assert_eq!(tx.is_closed(), rxs.is_empty());
                    assert_eq!(tx.closed().now_or_never().is_some(), rxs.is_empty());
                    let r = tx.borrow();
                    assert_eq!((*r, r.has_changed()), (value, false));
                }
                for (rx, unseen) in rxs.iter() {
                    assert_eq!(rx.is_closed(), closed);
                    assert_eq!(rx.has_changed().ok(), if closed { None } else { Some(*unseen) });
                    let r = rx.borrow();
                    assert_eq!((*r, r.has_changed()), (value, *unseen));
                }
            }
        }
    }
}

fn rxs_filter<T>(mut items: Vec<T>, mut keep: impl FnMut() -> bool) -> Vec<T> {
    items.retain(|_| keep());
    items
}

// -------------------------------------------------------------------- races

tests! {
    fn race_changed_with_send() {
        races(|racer, i| {
            let (tx, mut rx) = watch::channel(0u64);
            let tx2 = tx.clone();
            assert!(race_poll(racer, rx.changed(), move || publish(&tx2, i, 1)).is_ok());
            assert!(!rx.has_changed().unwrap());
            assert_eq!(*rx.borrow(), 1);
        });
    }

    fn race_changed_with_close() {
        races(|racer, _| {
            let (tx, mut rx) = watch::channel(0u64);
            assert!(race_poll(racer, rx.changed(), move || drop(tx)).is_err());
        });
    }

    fn race_changed_with_send_then_close() {
        races(|racer, i| {
            let (tx, mut rx) = watch::channel(0u64);
            assert!(race_poll(racer, rx.changed(), move || publish(&tx, i, 1)).is_ok());
            assert_eq!(try_changed(&mut rx), Some(false));
        });
    }

    fn race_wait_for_with_send() {
        races(|racer, i| {
            let (tx, mut rx) = watch::channel(0u64);
            let _keep_open = if i % 3 == 0 { Some(tx.clone()) } else { None };
            let got = race_poll(racer, wait_value(&mut rx, |v| *v == 2), move || {
                if i % 5 < 2 {
                    publish(&tx, i, 1);
                }
                publish(&tx, i, 2);
            });
            assert_eq!(got, Some(2));
            assert!(!rx.borrow().has_changed());
        });
    }

    fn race_closed_with_receiver_drop() {
        races(|racer, _| {
            let (tx, rx) = watch::channel(0u64);
            race_poll(racer, tx.closed(), move || drop(rx));
            assert!(tx.is_closed());
        });
    }

    fn race_last_two_senders() {
        races(|racer, _| {
            let (tx, mut rx) = watch::channel(0u64);
            let tx2 = tx.clone();
            let mut t = task::spawn(rx.changed());
            assert_pending!(t.poll());
            racer.run(move || drop(tx), move || drop(tx2));
            assert!(t.is_woken());
            assert!(ready(t.poll()).is_err());
        });
    }

    fn race_last_two_receivers() {
        races(|racer, _| {
            let (tx, rx) = watch::channel(0u64);
            let rx2 = rx.clone();
            let mut t = task::spawn(tx.closed());
            assert_pending!(t.poll());
            racer.run(move || drop(rx), move || drop(rx2));
            assert!(t.is_woken());
            assert_ready!(t.poll());
        });
    }

    fn race_subscribe_with_last_drop() {
        races(|racer, _| {
            let (tx, rx) = watch::channel(0u64);
            let mut fresh = racer.run(move || drop(rx), || tx.subscribe());
            assert_eq!(tx.receiver_count(), 1);
            assert!(!tx.is_closed());
            assert!(tx.closed().now_or_never().is_none());
            tx.send(1).unwrap();
            assert_eq!(try_changed(&mut fresh), Some(true));
        });
    }

    fn race_subscribe_with_send() {
        races(|racer, i| {
            let tx = watch::Sender::new(0u64);
            let tx2 = tx.clone();
            let (rx, seen) = racer.run(
                move || publish(&tx2, 1 + i % 3, 1),
                || {
                    let rx = tx.subscribe();
                    let seen = *rx.borrow();
                    (rx, seen)
                },
            );
            assert!(seen == 1 || rx.has_changed().unwrap());
        });
    }

    fn race_borrow_and_update_with_send() {
        races(|racer, i| {
            let (tx, mut rx) = watch::channel(0u64);
            let tx2 = tx.clone();
            let (seen, flag) = racer.run(
                move || publish(&tx2, i, 1),
                || {
                    let r = rx.borrow_and_update();
                    (*r, r.has_changed())
                },
            );
            assert_eq!(flag, seen == 1);
            assert_eq!(rx.has_changed().unwrap(), seen == 0);
        });
    }

    fn value_and_version_stay_in_step() {
        let (tx, rx) = watch::channel(0u64);
        let readers: Vec<_> = (0..3)
            .map(|kind| {
                let mut rx = rx.clone();
                thread::spawn(move || {
                    let mut last = 0u64;
                    while !rx.is_closed() {
                        {
                            let r = rx.borrow();
                            assert_eq!(r.has_changed(), *r != last);
                        }
                        if kind == 0 {
                            let got = block_on(wait_value(&mut rx, |_| true)).unwrap();
                            assert!(got >= last);
                            last = got;
                        } else {
                            let flagged = rx.has_changed().unwrap_or(false);
                            let r = rx.borrow_and_update();
                            assert!(*r >= last);
                            assert_eq!(r.has_changed(), *r != last);
                            assert!(!flagged || *r > last);
                            last = *r;
                        }
                    }
                })
            })
            .collect();
        let start = Instant::now();
        let mut n = 0u64;
        while start.elapsed() < Duration::from_millis(600) {
            n += 1;
            publish(&tx, n as usize, n);
        }
        drop(tx);
        for h in readers {
            h.join().unwrap();
        }
    }

    fn concurrent_writers_lose_nothing() {
        const N: u64 = 5_000;
        let (tx, rx) = watch::channel((0u64, 0u64));
        let returned = Mutex::new(Vec::<u64>::new());
        thread::scope(|s| {
            for id in 0..4u64 {
                let (tx, returned) = (tx.clone(), &returned);
                s.spawn(move || {
                    for _ in 0..N {
                        tx.send_modify(|v| {
                            v.0 += 1;
                            delay(2);
                            v.1 += id;
                        });
                    }
                    returned.lock().unwrap().push(id);
                });
            }
        });
        assert_eq!(*rx.borrow(), (4 * N, 6 * N));

        returned.lock().unwrap().clear();
        let (tx, rx) = watch::channel(0u64);
        thread::scope(|s| {
            for id in 0..4u64 {
                let (tx, returned) = (tx.clone(), &returned);
                s.spawn(move || {
                    let old: Vec<u64> = (1..=N).map(|i| tx.send_replace(id * N + i)).collect();
                    returned.lock().unwrap().extend(old);
                });
            }
        });
        let mut all = returned.into_inner().unwrap();
        all.push(*rx.borrow());
        all.sort_unstable();
        assert!(all.into_iter().eq(0..=4 * N));
    }

    fn counts_do_not_drift() {
        let (tx, rx) = watch::channel(0u64);
        thread::scope(|s| {
            for _ in 0..4 {
                s.spawn(|| {
                    for _ in 0..30_000 {
                        let handles = (tx.clone(), rx.clone(), tx.subscribe());
                        assert!(!tx.is_closed() && !rx.is_closed());
                        drop(handles);
                    }
                });
            }
        });
        assert_eq!((tx.sender_count(), tx.receiver_count()), (1, 1));
        assert!(!rx.has_changed().unwrap());
    }

    fn borrow_blocks_writers_only() {
        for how in 0..4usize {
            let (tx, rx) = watch::channel(0u64);
            let held = rx.borrow();
            thread::scope(|s| {
                s.spawn(|| {
                    let mut other = tx.subscribe();
                    assert_eq!(*other.borrow_and_update(), 0);
                    assert_eq!(*tx.borrow(), 0);
                    assert_eq!(block_on(wait_value(&mut other, |_| true)), Some(0));
                });
            });
            let done = Arc::new(AtomicBool::new(false));
            let (tx2, done2) = (tx.clone(), done.clone());
            let writer = thread::spawn(move || {
                publish(&tx2, how, 1);
                done2.store(true, SeqCst);
            });
            thread::sleep(Duration::from_millis(40));
            assert!(!done.load(SeqCst));
            assert!(!rx.has_changed().unwrap());
            assert_eq!(*held, 0);
            drop(held);
            writer.join().unwrap();
            assert_eq!(*rx.borrow(), 1);
            assert!(rx.has_changed().unwrap());
        }
    }
}

// ---------------------------------------------------------- inside a runtime

tests! {
    fn lockstep_broadcast() {
        const TASKS: u64 = 24;
        let rt = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
        rt.block_on(async {
            let (tx, rx) = watch::channel(0u64);
            let (ack_tx, mut ack_rx) = watch::channel(0u64);
            let total = Arc::new(AtomicU64::new(0));
            let mut handles = Vec::new();
            for _ in 0..TASKS {
                let (mut rx, ack, total) = (rx.clone(), ack_tx.clone(), total.clone());
                handles.push(tokio::spawn(async move {
                    while rx.changed().await.is_ok() {
                        total.fetch_add(*rx.borrow_and_update(), SeqCst);
                        ack.send_modify(|n| *n += 1);
                    }
                }));
            }
            drop(ack_tx);
            let start = Instant::now();
            let mut round = 0u64;
            while start.elapsed() < Duration::from_millis(600) {
                round += 1;
                publish(&tx, round as usize, round);
                let got = wait_value(&mut ack_rx, |n| *n >= round * TASKS).await;
                assert_eq!(got, Some(round * TASKS));
            }
            drop(tx);
            for h in handles {
                h.await.unwrap();
            }
            assert_eq!(total.load(SeqCst), TASKS * round * (round + 1) / 2);
            assert!(ack_rx.changed().await.is_err());
        });
    }

    fn always_ready_loops_yield() {
        for kind in 0..4 {
            local_runtime().block_on(async move {
                let (tx, mut rx) = watch::channel(0u64);
                let (_, mut dead) = watch::channel(0u64);
                let lonely = watch::Sender::new(0u64);
                let busy = async {
                    for _ in 0..10_000 {
                        match kind {
                            0 => {
                                tx.send(1).unwrap();
                                rx.changed().await.unwrap();
                            }
                            1 => assert!(wait_value(&mut rx, |_| true).await.is_some()),
                            2 => assert!(dead.changed().await.is_err()),
                            _ => lonely.closed().await,
                        }
                    }
                };
                assert!(busy.now_or_never().is_none(), "loop {} never yielded", kind);
            });
        }
    }

    fn forced_yield_does_not_consume_a_change() {
        for use_wait_for in [false, true] {
            local_runtime().block_on(async move {
                let (tx, mut rx) = watch::channel(0u64);
                for i in 1..=1_000u64 {
                    tx.send(i).unwrap();
                    let finished = if use_wait_for {
                        wait_value(&mut rx, |v| *v == i).now_or_never().is_some()
                    } else {
                        try_changed(&mut rx).is_some()
                    };
                    assert_eq!(rx.has_changed().unwrap(), !finished);
                    if !finished {
                        tokio::task::yield_now().await;
                    }
                }
            });
        }
    }
}
