use std::collections::VecDeque;
use std::future::Future;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use tokio::sync::futures::{Notified, OwnedNotified};
use tokio::sync::Notify;

// ---------------------------------------------------------------- helpers

type N = &'static Arc<Notify>;

fn fresh() -> N {
    Box::leak(Box::new(Arc::new(Notify::new())))
}

/// Runs `f` for borrowed and for owned futures; a hang becomes a failure.
fn check(f: fn(bool)) {
    let (tx, rx) = mpsc::channel();
    let handle = thread::spawn(move || {
        f(false);
        f(true);
        let _ = tx.send(());
    });
    if let Err(mpsc::RecvTimeoutError::Timeout) = rx.recv_timeout(Duration::from_secs(8)) {
        panic!("deadlock or lost wake-up");
    }
    if let Err(e) = handle.join() {
        resume_unwind(e);
    }
}

trait Fut: Future<Output = ()> + Send {
    fn arm(self: Pin<&mut Self>) -> bool;
}

impl Fut for Notified<'static> {
    fn arm(self: Pin<&mut Self>) -> bool {
        self.enable()
    }
}

impl Fut for OwnedNotified {
    fn arm(self: Pin<&mut Self>) -> bool {
        self.enable()
    }
}

fn make(n: N, owned: bool) -> Pin<Box<dyn Fut>> {
    if owned {
        Box::pin(Arc::clone(n).notified_owned())
    } else {
        Box::pin(n.notified())
    }
}

#[derive(Default)]
struct Count(AtomicUsize);

impl Wake for Count {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

struct OnWake(Box<dyn Fn() + Send + Sync>);

impl Wake for OnWake {
    fn wake(self: Arc<Self>) {
        (self.0)()
    }
}

fn on_wake(f: impl Fn() + Send + Sync + 'static) -> Waker {
    Waker::from(Arc::new(OnWake(Box::new(f))))
}

struct OnDrop(Box<dyn Fn() + Send + Sync>);

impl Wake for OnDrop {
    fn wake(self: Arc<Self>) {}
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        (self.0)()
    }
}

fn on_drop(f: impl Fn() + Send + Sync + 'static) -> Waker {
    Waker::from(Arc::new(OnDrop(Box::new(f))))
}

struct W {
    fut: Pin<Box<dyn Fut>>,
    count: Arc<Count>,
}

impl W {
    fn new(n: N, owned: bool) -> W {
        W {
            fut: make(n, owned),
            count: Arc::default(),
        }
    }

    fn waiting(n: N, owned: bool) -> W {
        let mut w = W::new(n, owned);
        assert!(!w.poll(), "ready without a notification");
        w
    }

    fn poll_with(&mut self, waker: &Waker) -> bool {
        let mut cx = Context::from_waker(waker);
        self.fut.as_mut().poll(&mut cx).is_ready()
    }

    fn poll(&mut self) -> bool {
        let waker = Waker::from(self.count.clone());
        self.poll_with(&waker)
    }

    fn poll_new_waker(&mut self) -> bool {
        self.count = Arc::default();
        self.poll()
    }

    fn enable(&mut self) -> bool {
        self.fut.as_mut().arm()
    }

    fn woken(&self) -> bool {
        self.count.0.load(SeqCst) > 0
    }

    #[track_caller]
    fn assert_notified(&mut self) {
        assert!(self.woken(), "lost wake-up");
        assert!(self.poll(), "woken but not ready");
    }

    #[track_caller]
    fn assert_waiting(&mut self) {
        assert!(!self.woken(), "wrong waiter woken");
        assert!(!self.poll(), "ready without a notification");
    }
}

fn many(n: N, owned: bool, k: usize) -> Vec<W> {
    (0..k).map(|_| W::waiting(n, owned)).collect()
}

fn take_permit(n: N) -> bool {
    W::new(n, false).poll()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    One,
    Last,
    All,
}

const SINGLE: [Op; 2] = [Op::One, Op::Last];
const OPS: [Op; 3] = [Op::One, Op::Last, Op::All];

impl Op {
    fn on(self, n: &Notify) {
        match self {
            Op::One => n.notify_one(),
            Op::Last => n.notify_last(),
            Op::All => n.notify_waiters(),
        }
    }
}

struct Rng(u64);

impl Rng {
    fn below(&mut self, k: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % k
    }
}

// ------------------------------------------------------------- sequential

#[test]
fn auto_traits() {
    fn shared<T: Send + Sync>() {}
    fn unwind<T: UnwindSafe + RefUnwindSafe>() {}
    shared::<Notify>();
    shared::<Notified<'static>>();
    shared::<OwnedNotified>();
    unwind::<Notify>();
}

#[test]
fn constructors_start_empty_and_one_permit_is_stored() {
    check(|o| {
        for notify in [Notify::new(), Notify::const_new(), Notify::default()] {
            let n: N = Box::leak(Box::new(Arc::new(notify)));
            assert!(!take_permit(n));
            for op in SINGLE {
                for times in 1..6 {
                    for _ in 0..times {
                        op.on(n);
                    }
                    drop(W::new(n, o));
                    assert!(W::new(n, o).poll());
                    assert!(!take_permit(n));
                }
            }
        }
    });
}

#[test]
fn queue_order_follows_registration_and_survives_repolls() {
    check(|o| {
        for op in SINGLE {
            let n = fresh();
            let mut ws: Vec<W> = (0..70).map(|_| W::new(n, o)).collect();
            ws.reverse();
            for w in &mut ws {
                assert!(!w.poll());
            }
            while !ws.is_empty() {
                for w in ws.iter_mut().rev() {
                    w.assert_waiting();
                    assert!(!w.poll_new_waker());
                    assert!(!w.enable());
                }
                op.on(n);
                let i = if op == Op::One { 0 } else { ws.len() - 1 };
                assert!(!take_permit(n));
                ws.remove(i).assert_notified();
            }
            assert!(!take_permit(n));
            op.on(n);
            assert!(take_permit(n));
        }
    });
}

#[test]
fn broadcast_reaches_everyone_and_stores_nothing() {
    check(|o| {
        let n = fresh();
        for k in (0..70).chain([95, 96, 97, 128, 129, 1025]) {
            let mut unpolled = W::new(n, o);
            let mut ws = many(n, o, k);
            n.notify_waiters();
            let mut late = W::waiting(n, o);
            for w in &mut ws {
                w.assert_notified();
            }
            assert!(unpolled.enable());
            late.assert_waiting();
            n.notify_one();
            late.assert_notified();
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn broadcast_keeps_a_stored_permit() {
    check(|o| {
        let n = fresh();
        let mut early = W::new(n, o);
        n.notify_one();
        n.notify_waiters();
        assert!(take_permit(n));
        assert!(!take_permit(n));
        assert!(early.poll());
    });
}

#[test]
fn broadcast_generation_does_not_wrap_early() {
    check(|o| {
        for k in [1, 2, 4, 64, 256, 1 << 14, 1 << 16] {
            let n = fresh();
            let mut w = W::new(n, o);
            for _ in 0..k {
                n.notify_waiters();
            }
            assert!(w.poll(), "missed {} broadcasts", k);
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn completed_futures_are_fused_and_inert() {
    check(|o| {
        for op in OPS {
            let n = fresh();
            let mut w = W::new(n, o);
            assert!(!w.enable());
            op.on(n);
            assert!(w.enable());
            assert!(w.poll());
            n.notify_one();
            assert!(w.poll());
            assert!(w.enable());
            assert!(take_permit(n));
            assert!(w.poll());
            drop(w);
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn cancellation_forwards_in_the_same_direction() {
    check(|o| {
        for op in SINGLE {
            let n = fresh();
            let mut ws = many(n, o, 6);
            if op == Op::Last {
                ws.reverse();
            }
            op.on(n);
            while !ws.is_empty() {
                assert!(ws[0].woken());
                for w in &mut ws[1..] {
                    w.assert_waiting();
                }
                drop(ws.remove(0));
            }
            assert!(take_permit(n));
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn cancellation_does_not_forward_a_broadcast() {
    check(|o| {
        let n = fresh();
        let mut ws = many(n, o, 40);
        n.notify_waiters();
        ws.pop();
        let mut late = W::waiting(n, o);
        drop(ws);
        late.assert_waiting();
        drop(late);
        assert!(!take_permit(n));
    });
}

#[test]
fn wakers_and_arcs_are_released() {
    check(|o| {
        for op in [None, Some(Op::One), Some(Op::Last), Some(Op::All)] {
            for finish in [false, true] {
                let n = fresh();
                let mut w = W::waiting(n, o);
                let old = w.count.clone();
                assert!(!w.poll_new_waker());
                assert_eq!(Arc::strong_count(&old), 1);
                let new = w.count.clone();
                if let Some(op) = op {
                    op.on(n);
                    assert!(w.woken());
                }
                if finish {
                    assert_eq!(w.poll(), op.is_some());
                }
                drop(w);
                assert_eq!(old.0.load(SeqCst), 0);
                assert_eq!(Arc::strong_count(&new), 1);
                assert_eq!(Arc::strong_count(n), 1);
            }
        }
    });
}

#[test]
fn owned_future_keeps_the_notify_alive() {
    check(|_| {
        let n = Arc::new(Notify::new());
        let weak = Arc::downgrade(&n);
        let mut f = Box::pin(n.notified_owned());
        assert!(!f.as_mut().enable());
        let t = thread::spawn(move || block_on(f));
        weak.upgrade().unwrap().notify_one();
        t.join().unwrap();
        assert!(weak.upgrade().is_none());
    });
}

// ------------------------------------------------------------------ model

#[derive(Clone, Copy, Debug, PartialEq)]
enum St {
    Empty,
    Init,
    InitBroadcast,
    Queued,
    Got(Op),
    Done,
}

struct Model {
    st: Vec<St>,
    queue: VecDeque<usize>,
    permit: bool,
}

impl Model {
    fn notify(&mut self, op: Op) {
        let next = match op {
            Op::One => self.queue.pop_front(),
            Op::Last => self.queue.pop_back(),
            Op::All => {
                self.queue.clear();
                for s in &mut self.st {
                    *s = match *s {
                        St::Init => St::InitBroadcast,
                        St::Queued => St::Got(Op::All),
                        other => other,
                    };
                }
                return;
            }
        };
        match next {
            Some(i) => self.st[i] = St::Got(op),
            None => self.permit = true,
        }
    }

    fn poll(&mut self, i: usize) -> bool {
        let s = self.st[i];
        match s {
            St::Queued => return false,
            St::Init if self.permit => self.permit = false,
            St::Init => {
                self.st[i] = St::Queued;
                self.queue.push_back(i);
                return false;
            }
            _ => {}
        }
        self.st[i] = St::Done;
        true
    }

    fn cancel(&mut self, i: usize) {
        self.queue.retain(|&j| j != i);
        if let St::Got(op) = std::mem::replace(&mut self.st[i], St::Empty) {
            if op != Op::All {
                self.notify(op);
            }
        }
    }
}

#[test]
fn random_operations_match_a_model() {
    check(|o| {
        for seed in 0..300usize {
            let mut rng = Rng(seed as u64 * 2 + o as u64);
            let size = [1, 2, 3, 5, 8, 20][seed % 6];
            let n = fresh();
            let mut m = Model {
                st: vec![St::Empty; size],
                queue: VecDeque::new(),
                permit: false,
            };
            let mut ws: Vec<Option<W>> = (0..size).map(|_| None).collect();
            let mut has_waker = vec![false; size];
            for step in 0..400 {
                let i = rng.below(size);
                if rng.below(4 + seed % 11) == 0 {
                    let op = [Op::One, Op::One, Op::Last, Op::Last, Op::All][rng.below(5)];
                    op.on(n);
                    m.notify(op);
                } else if m.st[i] == St::Empty {
                    ws[i] = Some(W::new(n, rng.below(2) == 0));
                    has_waker[i] = false;
                    m.st[i] = St::Init;
                } else if rng.below(if m.st[i] == St::Done { 2 } else { 4 }) == 0 {
                    let count = ws[i].take().unwrap().count.clone();
                    assert_eq!(Arc::strong_count(&count), 1, "waker leaked");
                    m.cancel(i);
                } else if m.st[i] == St::InitBroadcast && m.permit {
                    // It is unspecified whether this future would take the permit.
                    assert!(take_permit(n), "seed {} step {}", seed, step);
                    m.permit = false;
                } else {
                    let w = ws[i].as_mut().unwrap();
                    let how = rng.below(3);
                    let ready = match how {
                        0 => w.enable(),
                        1 => w.poll(),
                        _ => w.poll_new_waker(),
                    };
                    has_waker[i] |= how != 0;
                    assert_eq!(ready, m.poll(i), "seed {} step {}", seed, step);
                }
                for (j, w) in ws.iter().enumerate() {
                    let expected = match m.st[j] {
                        St::Queued => false,
                        St::Got(_) => has_waker[j],
                        _ => continue,
                    };
                    let woken = w.as_ref().unwrap().woken();
                    assert_eq!(woken, expected, "seed {} step {}", seed, step);
                }
            }
            for (i, w) in ws.iter_mut().enumerate() {
                *w = None;
                m.cancel(i);
            }
            assert_eq!(take_permit(n), m.permit, "seed {}", seed);
            assert!(!take_permit(n));
            assert_eq!(Arc::strong_count(n), 1);
        }
    });
}

// ------------------------------------------ re-entrant and panicking wakers

#[test]
fn waker_may_notify() {
    check(|o| {
        for op in OPS {
            for inner in OPS {
                let n = fresh();
                let mut w = W::new(n, o);
                assert!(!w.poll_with(&on_wake(move || inner.on(n))));
                op.on(n);
                assert!(w.poll());
                assert_eq!(take_permit(n), inner != Op::All);
            }
        }
    });
}

#[test]
fn waker_of_a_forwarded_notification_may_notify() {
    check(|o| {
        for op in SINGLE {
            let n = fresh();
            let first = W::waiting(n, o);
            op.on(n);
            let mut w = W::new(n, o);
            assert!(!w.poll_with(&on_wake(move || n.notify_waiters())));
            let mut witness = W::new(n, o);
            drop(first);
            assert!(w.poll());
            assert!(witness.poll());
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn waker_destructor_may_notify() {
    check(|o| {
        for action in 0..5 {
            let n = fresh();
            let mut w = W::new(n, o);
            assert!(!w.poll_with(&on_drop(move || n.notify_waiters())));
            match action {
                0..=2 => OPS[action].on(n),
                3 => {
                    w.poll();
                    assert!(w.poll());
                }
                _ => {}
            }
            drop(w);
            let mut next = W::new(n, o);
            n.notify_one();
            assert!(next.poll());
        }
    });
}

#[test]
fn waiter_added_during_a_broadcast_is_not_part_of_it() {
    check(|o| {
        for pos in [0, 31, 32, 50, 99] {
            let n = fresh();
            let late = Arc::new(Mutex::new(Vec::<W>::new()));
            let late2 = late.clone();
            let mut ws = many(n, o, 100);
            let waker = on_wake(move || late2.lock().unwrap().push(W::waiting(n, o)));
            assert!(!ws[pos].poll_with(&waker));
            n.notify_waiters();
            assert!(ws.iter_mut().all(|w| w.poll()));
            let mut w = late.lock().unwrap().pop().unwrap();
            w.assert_waiting();
            n.notify_one();
            w.assert_notified();
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn notification_during_a_broadcast_is_not_absorbed() {
    check(|o| {
        for op in OPS {
            for pos in [0, 40, 99] {
                let n = fresh();
                let mut ws = many(n, o, 100);
                assert!(!ws[pos].poll_with(&on_wake(move || op.on(n))));
                n.notify_waiters();
                ws.remove(pos);
                for w in &mut ws {
                    w.assert_notified();
                }
                assert_eq!(take_permit(n), op != Op::All);
            }
        }
    });
}

#[test]
fn waiters_may_be_polled_or_dropped_during_a_broadcast() {
    check(|o| {
        for mode in 0..4 {
            let n = fresh();
            let mut first = W::new(n, o);
            let rest = Arc::new(Mutex::new(Vec::<W>::new()));
            let rest2 = rest.clone();
            assert!(!first.poll_with(&on_wake(move || {
                let mut ws = rest2.lock().unwrap();
                match mode {
                    0 => ws.clear(),
                    1 => assert!(ws.iter_mut().rev().all(|w| w.poll())),
                    2 => assert!(ws.iter_mut().all(|w| w.enable())),
                    _ => {
                        let mut i = 0;
                        ws.retain(|_| {
                            i += 1;
                            i % 2 == 0
                        });
                    }
                }
            })));
            *rest.lock().unwrap() = many(n, o, 100);
            let kept = many(n, o, 5);
            n.notify_waiters();
            assert!(first.poll());
            for mut w in kept {
                w.assert_notified();
            }
            for mut w in rest.lock().unwrap().drain(..) {
                assert!(mode != 3 || w.woken());
                assert!(w.poll());
            }
            assert!(!take_permit(n));
        }
    });
}

#[test]
fn panicking_waker_leaves_the_notify_usable() {
    check(|o| {
        for op in OPS {
            let n = fresh();
            let mut ws = many(n, o, 100);
            let pos = if op == Op::Last { 99 } else { 0 };
            assert!(!ws[pos].poll_with(&on_wake(|| panic!("expected waker panic"))));
            let _ = catch_unwind(AssertUnwindSafe(|| op.on(n)));
            for (i, mut w) in ws.into_iter().enumerate() {
                if i == pos || i % 2 == 0 {
                    assert_eq!(w.poll(), i == pos || op == Op::All);
                }
            }
            let mut w = W::waiting(n, o);
            n.notify_one();
            w.assert_notified();
            assert!(!take_permit(n));
        }
    });
}

// ------------------------------------------------------------------ races

fn spin_until(mut f: impl FnMut() -> bool) {
    let mut spins = 0u64;
    while !f() {
        spins += 1;
        if spins > 2000 {
            thread::yield_now();
        } else {
            std::hint::spin_loop();
        }
    }
}

fn delay(k: usize) {
    for i in 0..k {
        std::hint::black_box(i);
    }
}

type Job = Box<dyn FnOnce() + Send>;

struct Racer {
    jobs: mpsc::Sender<Job>,
    rng: Rng,
}

impl Racer {
    /// Runs both closures at about the same moment, on two threads.
    fn run<A: Send + 'static, B>(
        &mut self,
        a: impl FnOnce() -> A + Send + 'static,
        b: impl FnOnce() -> B,
    ) -> (A, B) {
        let range = [4, 40, 200][self.rng.below(3)];
        let (da, db) = (self.rng.below(range), self.rng.below(range));
        let gate = Arc::new(AtomicUsize::new(0));
        let gate2 = gate.clone();
        let (tx, rx) = mpsc::channel();
        let job: Job = Box::new(move || {
            gate2.fetch_add(1, SeqCst);
            spin_until(|| gate2.load(SeqCst) == 2);
            delay(da);
            let _ = tx.send(a());
        });
        assert!(self.jobs.send(job).is_ok());
        gate.fetch_add(1, SeqCst);
        spin_until(|| gate.load(SeqCst) == 2);
        delay(db);
        let rb = b();
        (rx.recv().expect("the racing thread panicked"), rb)
    }
}

/// Repeats `round` on one `Notify`, which each round must leave empty.
fn race(mut round: impl FnMut(&mut Racer, N, usize)) {
    let (jobs, rx) = mpsc::channel::<Job>();
    let worker = thread::spawn(move || {
        for job in rx {
            job();
        }
    });
    let mut racer = Racer { jobs, rng: Rng(7) };
    let n = fresh();
    let start = Instant::now();
    let mut i = 0;
    while i < 12 || start.elapsed() < Duration::from_millis(400) {
        round(&mut racer, n, i);
        assert!(!take_permit(n), "stray permit after round {}", i);
        i += 1;
    }
    drop(racer);
    worker.join().unwrap();
}

#[test]
fn race_poll_with_notification() {
    check(|o| {
        race(|r, n, i| {
            let op = OPS[i % 3];
            let mut w = W::new(n, o);
            match i / 3 % 4 {
                0 => assert!(!w.poll()),
                1 => assert!(!w.enable()),
                _ => {}
            }
            let (_, ready) = r.run(move || op.on(n), || w.poll_new_waker());
            if !ready {
                w.assert_notified();
            }
        })
    });
}

#[test]
fn race_cancellation_with_notification() {
    check(|o| {
        race(|r, n, i| {
            let op = SINGLE[i % 2];
            let mut ws = many(n, o, 1 + i / 2 % 2);
            let victim = ws.remove(if op == Op::One { 0 } else { ws.len() - 1 });
            r.run(move || op.on(n), move || drop(victim));
            match ws.pop() {
                Some(mut w) => w.assert_notified(),
                None => assert!(take_permit(n), "notification lost"),
            }
        })
    });
}

#[test]
fn race_cancellation_with_registration() {
    check(|o| {
        race(|r, n, i| {
            let victim = W::waiting(n, o);
            if i % 2 == 0 {
                n.notify_one();
            }
            let mut w = W::new(n, o);
            let (_, ready) = r.run(move || drop(victim), || w.poll());
            if i % 2 == 1 {
                assert!(!ready);
                n.notify_one();
            }
            if !ready {
                w.assert_notified();
            }
        })
    });
}

#[test]
fn race_two_futures_for_one_permit() {
    check(|o| {
        race(|r, n, _| {
            n.notify_one();
            let (mut a, mut b) = (W::new(n, o), W::new(n, o));
            let ((ra, mut a), rb) = r.run(move || (a.poll(), a), || b.poll());
            assert_ne!(ra, rb, "exactly one future takes the permit");
            n.notify_one();
            if ra {
                b.assert_notified();
            } else {
                a.assert_notified();
            }
        })
    });
}

#[test]
fn race_two_notifiers() {
    check(|o| {
        race(|r, n, i| {
            let k = i % 3;
            let op = SINGLE[i % 2];
            let mut ws = many(n, o, k);
            r.run(move || op.on(n), || n.notify_one());
            for w in &mut ws {
                w.assert_notified();
            }
            assert_eq!(take_permit(n), k < 2);
        })
    });
}

#[test]
fn race_broadcast_with_storing_a_permit() {
    check(|o| {
        race(|r, n, i| {
            let mut early = W::new(n, o);
            r.run(move || n.notify_waiters(), || SINGLE[i % 2].on(n));
            assert!(take_permit(n), "permit lost");
            assert!(early.poll(), "broadcast lost");
        })
    });
}

#[test]
fn race_broadcast_with_taking_a_permit() {
    check(|o| {
        race(|r, n, _| {
            let mut early = W::new(n, o);
            n.notify_one();
            let mut w = W::new(n, o);
            let (_, ready) = r.run(move || n.notify_waiters(), || w.poll());
            assert!(ready);
            // The broadcast may have completed `w`, leaving the permit.
            take_permit(n);
            assert!(early.poll(), "broadcast lost");
        })
    });
}

#[test]
fn race_broadcast_with_notify_one_on_a_waiter() {
    check(|o| {
        race(|r, n, i| {
            let mut ws = many(n, o, 1 + i % 2);
            let mut early = W::new(n, o);
            r.run(move || n.notify_waiters(), || n.notify_one());
            for w in &mut ws {
                w.assert_notified();
            }
            take_permit(n);
            assert!(early.poll());
        })
    });
}

#[test]
fn race_broadcast_is_atomic_and_tolerates_drops() {
    check(|o| {
        race(|r, n, i| {
            let mut ws = many(n, o, 70);
            if i % 2 == 0 {
                ws.reverse();
            }
            let doomed: Vec<W> = ws.drain(30..45).collect();
            let (_, ready) = r.run(
                move || n.notify_waiters(),
                || {
                    drop(doomed);
                    ws.iter_mut().map(|w| w.poll()).collect::<Vec<bool>>()
                },
            );
            assert!(ready.windows(2).all(|p| !p[0] || p[1]), "partial broadcast");
            for (w, ready) in ws.iter_mut().zip(ready) {
                if !ready {
                    w.assert_notified();
                }
            }
        })
    });
}

// ----------------------------------------------------------------- stress

#[test]
fn ping_pong_publishes_writes() {
    check(|o| {
        use std::sync::atomic::Ordering::Relaxed;
        let (ping, pong) = (fresh(), fresh());
        let (value, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
        let mut stale = false;
        thread::scope(|s| {
            s.spawn(|| loop {
                block_on(make(ping, o));
                if stop.load(SeqCst) {
                    break;
                }
                value.fetch_add(1, Relaxed);
                pong.notify_last();
            });
            let start = Instant::now();
            let mut rounds = 0;
            while start.elapsed() < Duration::from_millis(300) {
                rounds += 1;
                ping.notify_one();
                block_on(make(pong, o));
                stale |= value.load(Relaxed) != rounds;
            }
            stop.store(true, SeqCst);
            ping.notify_one();
        });
        assert!(!stale);
    });
}

#[test]
fn single_token_is_neither_lost_nor_duplicated() {
    check(|o| {
        let n = fresh();
        let held = AtomicBool::new(false);
        let start = Instant::now();
        n.notify_one();
        thread::scope(|s| {
            for t in 0..4 {
                let held = &held;
                s.spawn(move || {
                    let mut rng = Rng(t);
                    while start.elapsed() < Duration::from_millis(400) {
                        let mut f = make(n, o);
                        if rng.below(2) == 0 && !f.as_mut().arm() {
                            delay(rng.below(100));
                            continue;
                        }
                        block_on(f);
                        assert!(!held.swap(true, SeqCst), "token duplicated");
                        delay(rng.below(50));
                        held.store(false, SeqCst);
                        SINGLE[rng.below(2)].on(n);
                    }
                });
            }
        });
        assert!(take_permit(n), "token lost");
        assert!(!take_permit(n));
    });
}

#[test]
fn tasks_take_turns_through_broadcasts() {
    check(|o| {
        const TASKS: usize = 40;
        let rt = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(4)
            .build()
            .unwrap();
        let n = fresh();
        let turn = Arc::new(AtomicUsize::new(0));
        let mut handles = Vec::new();
        for id in 0..TASKS {
            let turn = turn.clone();
            handles.push(rt.spawn(async move {
                for round in 0..15 {
                    loop {
                        let f = make(n, o);
                        if turn.load(SeqCst) == round * TASKS + id {
                            break;
                        }
                        f.await;
                    }
                    turn.fetch_add(1, SeqCst);
                    n.notify_waiters();
                }
            }));
        }
        for h in handles {
            rt.block_on(h).unwrap();
        }
        assert_eq!(turn.load(SeqCst), 15 * TASKS);
        assert!(!take_permit(n));
    });
}

#[test]
fn documented_mpmc_channel_delivers_everything() {
    check(|o| {
        const EACH: usize = 1000;
        let n = fresh();
        let queue = Mutex::new(VecDeque::<usize>::new());
        let got = Mutex::new(Vec::<usize>::new());
        thread::scope(|s| {
            for t in 0..3 {
                let (queue, got) = (&queue, &got);
                s.spawn(move || {
                    for _ in 0..EACH {
                        loop {
                            let mut f = make(n, o);
                            f.as_mut().arm();
                            let msg = queue.lock().unwrap().pop_front();
                            if let Some(msg) = msg {
                                got.lock().unwrap().push(msg);
                                break;
                            }
                            block_on(f);
                        }
                    }
                });
                s.spawn(move || {
                    for i in 0..EACH {
                        queue.lock().unwrap().push_back(t * EACH + i);
                        n.notify_one();
                        delay(i % 200);
                    }
                });
            }
        });
        let mut got = got.into_inner().unwrap();
        got.sort_unstable();
        assert_eq!(got, (0..3 * EACH).collect::<Vec<usize>>());
    });
}
