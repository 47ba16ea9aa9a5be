use super::channel;
use loom::future::block_on;
use loom::thread;
use seeded_channel::{Receiver, Sender, TryRecvError, TrySendError};
use std::collections::VecDeque;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

// ---------- helpers ----------

/// `loom::model`, with limits that keep the search short.
fn bounded(preemptions: usize, f: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 20_000;
    builder.checkpoint_interval = 200;
    builder.max_duration = Some(Duration::from_secs(2));
    builder.check(f);
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future that is polled by hand, with a fresh waker each time.
struct Task<F> {
    future: Pin<Box<F>>,
    flag: Arc<Flag>,
}

impl<F: Future> Task<F> {
    fn new(future: F) -> Self {
        Task {
            future: Box::pin(future),
            flag: Arc::new(Flag(AtomicBool::new(false))),
        }
    }

    fn waiting(future: F) -> Self {
        let mut task = Task::new(future);
        assert!(task.poll().is_pending(), "should have to wait");
        task
    }

    fn poll(&mut self) -> Poll<F::Output> {
        self.flag = Arc::new(Flag(AtomicBool::new(false)));
        let waker = Waker::from(self.flag.clone());
        self.future.as_mut().poll(&mut Context::from_waker(&waker))
    }

    fn woken(&self) -> bool {
        self.flag.0.load(SeqCst)
    }

    /// The task must have been woken, and must now complete.
    fn finish(mut self) -> F::Output {
        for _ in 0..8 {
            assert!(self.woken(), "lost wake-up");
            if let Poll::Ready(output) = self.poll() {
                return output;
            }
        }
        panic!("never completes");
    }
}

/// Runs a future that has nothing to wait for.
fn now<F: Future>(future: F) -> F::Output {
    let mut task = Task::new(future);
    match task.poll() {
        Poll::Ready(output) => output,
        Poll::Pending => task.finish(),
    }
}

fn send<T>(tx: &Sender<T>, message: T) {
    block_on(tx.reserve()).expect("channel is open").send(message);
}

fn drain<T>(rx: &mut Receiver<T>) -> Vec<T> {
    let mut got = Vec::new();
    while let Some(message) = block_on(rx.recv()) {
        got.push(message);
        assert!(got.len() < 100, "endless messages");
    }
    assert!(matches!(rx.try_recv(), Err(TryRecvError::Disconnected)));
    got
}

/// Checks that an open, idle channel has exactly `capacity` usable slots.
fn assert_idle(tx: &Sender<usize>, rx: &mut Receiver<usize>, capacity: usize) {
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    for i in 0..capacity {
        assert_eq!(tx.capacity(), capacity - i);
        assert_eq!(tx.try_send(i), Ok(()));
    }
    assert_eq!(tx.capacity(), 0);
    assert_eq!(tx.try_send(99), Err(TrySendError::Full(99)));
    assert!(matches!(tx.try_reserve(), Err(TrySendError::Full(()))));
    for i in 0..capacity {
        assert_eq!(rx.try_recv(), Ok(i));
        assert_eq!(tx.capacity(), i + 1);
    }
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
}

fn shut<T>(mut rx: Receiver<T>, by_drop: bool) -> Option<Receiver<T>> {
    if by_drop {
        drop(rx);
        None
    } else {
        rx.close();
        Some(rx)
    }
}

// ---------- one thread ----------

#[test]
#[should_panic]
fn zero_capacity_panics() {
    loom::model(|| {
        let _ = channel::<usize>(0);
    });
}

#[test]
fn fills_and_empties_repeatedly() {
    for capacity in [1, 2, 3, 4, 5, 7, 8, 17, 33, 70] {
        bounded(1, move || {
            let (tx, mut rx) = channel(capacity);
            for _ in 0..3 {
                assert_idle(&tx, &mut rx, capacity);
            }
        });
    }
}

#[test]
fn long_stream_keeps_order_and_capacity() {
    bounded(1, || {
        let (tx, mut rx) = channel::<usize>(3);
        tx.try_send(0).unwrap();
        tx.try_send(1).unwrap();
        for i in 0..270 {
            tx.try_send(i + 2).unwrap();
            assert_eq!(rx.try_recv(), Ok(i));
            assert_eq!(tx.capacity(), 1);
        }
    });
}

#[test]
fn zero_sized_messages() {
    loom::model(|| {
        let (tx, mut rx) = channel::<()>(2);
        tx.try_send(()).unwrap();
        tx.try_send(()).unwrap();
        assert_eq!(tx.try_send(()), Err(TrySendError::Full(())));
        drop(tx);
        assert_eq!(drain(&mut rx).len(), 2);
    });
}

#[test]
fn order_is_that_of_sending_not_reserving() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(3);
        let a = tx.try_reserve().ok().unwrap();
        let b = now(tx.reserve()).unwrap();
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        tx.try_send(1).unwrap();
        b.send(2);
        assert_eq!(tx.capacity(), 0);
        assert_eq!(rx.try_recv(), Ok(1));
        a.send(3);
        assert_eq!(now(rx.recv()), Some(2));
        assert_eq!(now(rx.recv()), Some(3));
        assert_idle(&tx, &mut rx, 3);
    });
}

#[test]
fn only_the_last_sender_disconnects() {
    loom::model(|| {
        let (a, mut rx) = channel::<usize>(2);
        let b = a.clone();
        let c = b.clone();
        drop(a);
        assert_idle(&b, &mut rx, 2);
        let mut task = Task::waiting(rx.recv());
        drop(c);
        assert!(task.poll().is_pending());
        drop(b);
        assert_eq!(task.finish(), None);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        assert_eq!(now(rx.recv()), None);
    });
}

#[test]
fn closed_channel_refuses_everything() {
    for by_drop in [false, true] {
        for buffered in 0..=2 {
            loom::model(move || {
                let (tx, rx) = channel::<usize>(2);
                for i in 0..buffered {
                    tx.try_send(i).unwrap();
                }
                let rx = shut(rx, by_drop);
                let late = tx.clone();
                for s in [&tx, &late] {
                    assert_eq!(s.try_send(9), Err(TrySendError::Closed(9)));
                    assert!(matches!(s.try_reserve(), Err(TrySendError::Closed(()))));
                    assert!(now(s.reserve()).is_none());
                }
                if let Some(mut rx) = rx {
                    rx.close();
                    for i in 0..buffered {
                        assert_eq!(rx.try_recv(), Ok(i));
                        assert_eq!(tx.try_send(9), Err(TrySendError::Closed(9)));
                    }
                    assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
                    assert_eq!(now(rx.recv()), None);
                }
            });
        }
    }
}

#[test]
fn closed_receiver_waits_for_every_permit() {
    for first_sends in [false, true] {
        for last_sends in [false, true] {
            loom::model(move || {
                let (tx, mut rx) = channel::<usize>(3);
                let a = tx.try_reserve().ok().unwrap();
                let b = now(tx.reserve()).unwrap();
                rx.close();
                assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                let mut task = Task::waiting(rx.recv());
                if first_sends {
                    a.send(1);
                    assert_eq!(task.finish(), Some(1));
                } else {
                    drop(a);
                    assert!(task.poll().is_pending());
                    drop(task);
                }
                assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                let task = Task::waiting(rx.recv());
                if last_sends {
                    b.send(2);
                    assert_eq!(task.finish(), Some(2));
                } else {
                    drop(b);
                    assert_eq!(task.finish(), None);
                }
                assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
                assert_eq!(now(rx.recv()), None);
            });
        }
    }
}

#[test]
fn recv_wakes_its_latest_waker_and_can_be_cancelled() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(1);
        drop(Task::waiting(rx.recv()));
        for i in 0..3 {
            let mut task = Task::waiting(rx.recv());
            assert!(task.poll().is_pending());
            if i == 1 {
                now(tx.reserve()).unwrap().send(i);
            } else {
                tx.try_send(i).unwrap();
            }
            assert_eq!(task.finish(), Some(i));
        }
        let task = Task::waiting(rx.recv());
        tx.try_send(7).unwrap();
        drop(task);
        assert_eq!(rx.try_recv(), Ok(7));
        assert_idle(&tx, &mut rx, 1);
    });
}

#[test]
fn closing_wakes_every_waiter() {
    for by_drop in [false, true] {
        for count in [1, 2, 5, 40] {
            bounded(1, move || {
                let (tx, rx) = channel::<usize>(1);
                let _held = tx.try_reserve().ok().unwrap();
                let tasks: Vec<_> = (0..count).map(|_| Task::waiting(tx.reserve())).collect();
                let _rx = shut(rx, by_drop);
                for task in tasks {
                    assert!(task.finish().is_none());
                }
            });
        }
    }
}

#[test]
fn several_freed_slots_wake_as_many_waiters() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(3);
        tx.try_send(0).unwrap();
        tx.try_send(1).unwrap();
        let held = tx.try_reserve().ok().unwrap();
        let mut tasks: Vec<_> = (0..3).map(|_| Task::waiting(tx.reserve())).collect();
        assert_eq!(rx.try_recv(), Ok(0));
        assert_eq!(now(rx.recv()), Some(1));
        drop(held);
        let mut permits = Vec::new();
        while !tasks.is_empty() {
            let i = tasks.iter().position(|t| t.woken()).expect("lost wake-up");
            permits.push(tasks.remove(i).finish().unwrap());
        }
        assert_eq!(tx.capacity(), 0);
        drop(permits);
        assert_idle(&tx, &mut rx, 3);
    });
}

#[test]
fn cancelled_waiter_does_not_swallow_a_wake_up() {
    for victim in 0..2 {
        for before in [false, true] {
            loom::model(move || {
                let (tx, mut rx) = channel::<usize>(1);
                tx.try_send(0).unwrap();
                let mut tasks = vec![Task::waiting(tx.reserve()), Task::waiting(tx.reserve())];
                if before {
                    drop(tasks.remove(victim));
                }
                assert_eq!(rx.try_recv(), Ok(0));
                if !before {
                    drop(tasks.remove(victim));
                }
                drop(tasks.remove(0).finish().unwrap());
                assert_idle(&tx, &mut rx, 1);
            });
        }
    }
}

#[test]
fn waiter_that_loses_its_slot_is_woken_again() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(1);
        tx.try_send(0).unwrap();
        let mut task = Task::waiting(tx.reserve());
        assert!(task.poll().is_pending());
        assert_eq!(rx.try_recv(), Ok(0));
        for i in 1..4 {
            assert!(task.woken());
            if tx.try_send(i).is_err() {
                break;
            }
            assert!(task.poll().is_pending());
            assert_eq!(rx.try_recv(), Ok(i));
        }
        drop(task.finish().unwrap());
        assert_idle(&tx, &mut rx, 1);
    });
}

#[test]
fn woken_waiter_cancelled_after_close_lets_the_receiver_finish() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(1);
        tx.try_send(0).unwrap();
        let waiter = Task::waiting(tx.reserve());
        assert_eq!(rx.try_recv(), Ok(0));
        rx.close();
        let mut task = Task::new(rx.recv());
        let first = task.poll();
        drop(waiter);
        match first {
            Poll::Ready(got) => assert_eq!(got, None),
            Poll::Pending => assert_eq!(task.finish(), None),
        }
    });
}

#[test]
fn messages_are_dropped_exactly_once() {
    for receiver_first in [false, true] {
        for close in [false, true] {
            loom::model(move || {
                let token = Arc::new(());
                let (tx, mut rx) = channel(4);
                for _ in 0..3 {
                    tx.try_send(token.clone()).unwrap();
                }
                drop(rx.try_recv().unwrap());
                assert_eq!(Arc::strong_count(&token), 3);
                let permit = tx.try_reserve().ok().unwrap();
                if close {
                    rx.close();
                    assert_eq!(Arc::strong_count(&token), 3);
                }
                if receiver_first {
                    drop(rx);
                    permit.send(token.clone());
                    drop(tx);
                } else {
                    permit.send(token.clone());
                    drop(tx);
                    assert_eq!(Arc::strong_count(&token), 4);
                    drop(rx);
                }
                assert_eq!(Arc::strong_count(&token), 1);
            });
        }
    }
}

#[test]
fn wakers_are_not_leaked() {
    loom::model(|| {
        let (tx, mut rx) = channel::<usize>(1);
        let held = tx.try_reserve().ok().unwrap();
        let mut flags = Vec::new();
        let mut reserving = Task::new(tx.reserve());
        let mut receiving = Task::new(rx.recv());
        for _ in 0..3 {
            assert!(reserving.poll().is_pending());
            assert!(receiving.poll().is_pending());
            flags.push(reserving.flag.clone());
            flags.push(receiving.flag.clone());
        }
        drop(reserving);
        drop(receiving);
        drop(held);
        drop(tx);
        drop(rx);
        for flag in &flags {
            assert_eq!(Arc::strong_count(flag), 1);
        }
    });
}

fn random_run(seed: u64) {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mut below = move |n: usize| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize % n
    };
    let capacity = 1 + below(4);
    let close_at = 10 + below(80);
    let (tx, mut rx) = channel::<usize>(capacity);
    let mut queue = VecDeque::new();
    let mut permits = Vec::new();
    let mut waiters = Vec::new();
    let mut closed = false;

    for step in 0..70usize {
        if step == close_at {
            rx.close();
            closed = true;
        } else {
            let full = queue.len() + permits.len() == capacity;
            let ended = closed && permits.is_empty();
            match below(9) {
                0 => {
                    let got = tx.clone().try_send(step);
                    if closed {
                        assert_eq!(got, Err(TrySendError::Closed(step)));
                    } else if full {
                        assert_eq!(got, Err(TrySendError::Full(step)));
                    } else {
                        assert_eq!(got, Ok(()));
                        queue.push_back(step);
                    }
                }
                1 => match tx.try_reserve() {
                    Ok(permit) => {
                        assert!(!closed && !full);
                        permits.push(permit);
                    }
                    Err(TrySendError::Closed(())) => assert!(closed),
                    Err(TrySendError::Full(())) => assert!(!closed && full),
                },
                2 | 3 if waiters.len() < 4 => {
                    if closed {
                        assert!(now(tx.reserve()).is_none());
                    } else if full {
                        waiters.push(Task::waiting(tx.reserve()));
                    } else {
                        permits.push(now(tx.reserve()).unwrap());
                    }
                }
                4 if !permits.is_empty() => {
                    let i = below(permits.len());
                    permits.remove(i).send(step);
                    queue.push_back(step);
                }
                5 if !permits.is_empty() => {
                    let i = below(permits.len());
                    drop(permits.remove(i));
                }
                6 => {
                    let expected = queue.pop_front().ok_or(if ended {
                        TryRecvError::Disconnected
                    } else {
                        TryRecvError::Empty
                    });
                    assert_eq!(rx.try_recv(), expected);
                }
                7 => {
                    if queue.is_empty() && !ended {
                        drop(Task::waiting(rx.recv()));
                    } else {
                        assert_eq!(now(rx.recv()), queue.pop_front());
                    }
                }
                _ => {}
            }
        }

        // Sometimes cancel a waiter, which may just have been woken.
        if !waiters.is_empty() && below(6) == 0 {
            let i = below(waiters.len());
            drop(waiters.remove(i));
        }
        // Poll those that were woken, and sometimes one that was not.
        let mut spurious = if !waiters.is_empty() && below(4) == 0 {
            Some(below(waiters.len()))
        } else {
            None
        };
        for _ in 0..32 {
            let next = spurious.take().or(waiters.iter().position(|w| w.woken()));
            let Some(i) = next else { break };
            if let Poll::Ready(result) = waiters[i].poll() {
                drop(waiters.remove(i));
                assert_eq!(result.is_none(), closed);
                permits.extend(result);
            }
        }

        let used = queue.len() + permits.len();
        assert!(used <= capacity, "too many slots given out");
        if closed || used < capacity {
            assert!(waiters.is_empty(), "lost wake-up: seed {seed}, step {step}");
        }
        if !closed {
            assert_eq!(tx.capacity(), capacity - used);
        }
    }

    drop(waiters);
    drop(permits);
    drop(tx);
    for message in queue {
        assert_eq!(rx.try_recv(), Ok(message));
    }
    assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn random_operations_match_a_model() {
    for seed in 0..200 {
        bounded(1, move || random_run(seed));
    }
}

// ---------- races ----------

#[test]
fn race_send_wakes_recv() {
    bounded(4, || {
        let (tx, mut rx) = channel::<usize>(1);
        let t = thread::spawn(move || {
            tx.try_send(1).unwrap();
            tx
        });
        assert_eq!(block_on(rx.recv()), Some(1));
        let tx = t.join().unwrap();
        assert_idle(&tx, &mut rx, 1);
    });
}

#[test]
fn race_last_message_with_sender_drop() {
    for try_first in [false, true] {
        bounded(4, move || {
            let (tx, mut rx) = channel::<usize>(1);
            let t = thread::spawn(move || tx.try_send(1).unwrap());
            let mut got = Vec::new();
            if try_first {
                match rx.try_recv() {
                    Ok(message) => got.push(message),
                    Err(error) => assert_eq!(error, TryRecvError::Empty),
                }
            }
            got.extend(drain(&mut rx));
            assert_eq!(got, [1]);
            t.join().unwrap();
        });
    }
}

#[test]
fn race_senders_dropping() {
    bounded(3, || {
        let (a, mut rx) = channel::<usize>(1);
        let b = a.clone();
        let ta = thread::spawn(move || drop(a));
        let tb = thread::spawn(move || drop(b));
        assert_eq!(block_on(rx.recv()), None);
        ta.join().unwrap();
        tb.join().unwrap();
    });
}

#[test]
fn race_clone_with_clone_and_drop() {
    bounded(3, || {
        let (a, mut rx) = channel::<usize>(1);
        let b = a.clone();
        let t = thread::spawn(move || {
            let c = b.clone();
            drop(b);
            c
        });
        let d = a.clone();
        drop(a);
        let c = t.join().unwrap();
        drop(d);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        drop(c);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
    });
}

#[test]
fn race_for_slots() {
    for capacity in 1..=2usize {
        bounded(4, move || {
            let (tx, mut rx) = channel::<usize>(capacity);
            let other = tx.clone();
            let t = thread::spawn(move || other.try_send(1));
            let mine = tx.try_send(2);
            let theirs = t.join().unwrap();
            let mut sent = Vec::new();
            for (message, result) in [(1, theirs), (2, mine)] {
                match result {
                    Ok(()) => sent.push(message),
                    Err(error) => assert_eq!(error, TrySendError::Full(message)),
                }
            }
            assert_eq!(sent.len(), capacity);
            assert_eq!(tx.capacity(), 0);
            let mut got: Vec<_> = (0..capacity).map(|_| rx.try_recv().unwrap()).collect();
            got.sort();
            assert_eq!(got, sent);
            assert_idle(&tx, &mut rx, capacity);
        });
    }
}

#[test]
fn race_refused_send_with_recv() {
    bounded(4, || {
        let (tx, mut rx) = channel::<usize>(1);
        tx.try_send(0).unwrap();
        let t = thread::spawn(move || {
            assert_eq!(rx.try_recv(), Ok(0));
            rx
        });
        let sent = tx.try_send(1);
        assert!(tx.capacity() <= 1);
        let mut rx = t.join().unwrap();
        match sent {
            Ok(()) => assert_eq!(rx.try_recv(), Ok(1)),
            Err(error) => assert_eq!(error, TrySendError::Full(1)),
        }
        assert_idle(&tx, &mut rx, 1);
    });
}

#[test]
fn race_slot_accounting() {
    bounded(3, || {
        let (tx, mut rx) = channel::<usize>(3);
        tx.try_send(0).unwrap();
        let held = tx.try_reserve().ok().unwrap();
        let other = tx.clone();
        let t = thread::spawn(move || {
            assert_eq!(rx.try_recv(), Ok(0));
            drop(other.try_reserve().ok().unwrap());
            rx
        });
        drop(held);
        drop(tx.try_reserve().ok().unwrap());
        let mut rx = t.join().unwrap();
        assert_idle(&tx, &mut rx, 3);
    });
}

#[test]
fn race_back_pressure() {
    for capacity in 1..=2 {
        bounded(2, move || {
            let (tx, mut rx) = channel::<usize>(capacity);
            let t = thread::spawn(move || {
                for i in 0..3 {
                    send(&tx, i);
                }
            });
            assert_eq!(drain(&mut rx), [0, 1, 2]);
            t.join().unwrap();
        });
    }
}

#[test]
fn race_two_blocking_senders() {
    for capacity in 1..=2 {
        bounded(2, move || {
            let (a, mut rx) = channel::<usize>(capacity);
            let keep = a.clone();
            let b = a.clone();
            let ta = thread::spawn(move || send(&a, 1));
            let tb = thread::spawn(move || send(&b, 2));
            let mut got = [block_on(rx.recv()), block_on(rx.recv())];
            got.sort();
            assert_eq!(got, [Some(1), Some(2)]);
            ta.join().unwrap();
            tb.join().unwrap();
            assert_eq!(keep.capacity(), capacity);
        });
    }
}

#[test]
fn race_freed_slot_wakes_reserve() {
    for how in 0..3 {
        bounded(4, move || {
            let (tx, mut rx) = channel::<usize>(1);
            let held = tx.try_reserve().ok().unwrap();
            let other = tx.clone();
            let t = thread::spawn(move || send(&other, 1));
            if how == 0 {
                drop(held);
            } else {
                held.send(0);
                if how == 1 {
                    assert_eq!(rx.try_recv(), Ok(0));
                } else {
                    assert_eq!(now(rx.recv()), Some(0));
                }
            }
            t.join().unwrap();
            assert_eq!(rx.try_recv(), Ok(1));
            assert_idle(&tx, &mut rx, 1);
        });
    }
}

#[test]
fn race_cancellation_with_freed_slot() {
    for victim in 0..2 {
        bounded(3, move || {
            let (tx, mut rx) = channel::<usize>(1);
            tx.try_send(0).unwrap();
            let mut tasks = vec![Task::waiting(tx.reserve()), Task::waiting(tx.reserve())];
            let t = thread::spawn(move || {
                assert_eq!(rx.try_recv(), Ok(0));
                rx
            });
            drop(tasks.remove(victim));
            let mut rx = t.join().unwrap();
            drop(tasks.remove(0).finish().unwrap());
            assert_idle(&tx, &mut rx, 1);
        });
    }
}

#[test]
fn race_new_waker_with_send() {
    bounded(4, || {
        let (tx, mut rx) = channel::<usize>(1);
        let mut task = Task::waiting(rx.recv());
        let t = thread::spawn(move || {
            tx.try_send(1).unwrap();
            tx
        });
        let polled = task.poll();
        let _tx = t.join().unwrap();
        match polled {
            Poll::Ready(got) => assert_eq!(got, Some(1)),
            Poll::Pending => assert_eq!(task.finish(), Some(1)),
        }
    });
}

#[test]
fn race_close_wakes_reserve() {
    for by_drop in [false, true] {
        for buffered in [false, true] {
            bounded(4, move || {
                let (tx, rx) = channel::<usize>(1);
                let mut held = Some(tx.try_reserve().ok().unwrap());
                if buffered {
                    held.take().unwrap().send(0);
                }
                let other = tx.clone();
                let t = thread::spawn(move || block_on(other.reserve()).is_none());
                let _rx = shut(rx, by_drop);
                assert!(t.join().unwrap());
            });
        }
    }
}

#[test]
fn race_close_with_send() {
    for how in 0..3 {
        for try_first in [false, true] {
            bounded(3, move || {
                let (tx, mut rx) = channel::<usize>(1);
                // The sender is handed back, so that its drop cannot hide a lost wake-up.
                let t = thread::spawn(move || {
                    let sent = match how {
                        0 => match tx.try_send(1) {
                            Ok(()) => true,
                            Err(error) => {
                                assert_eq!(error, TrySendError::Closed(1));
                                false
                            }
                        },
                        1 => block_on(tx.reserve()).map(|p| p.send(1)).is_some(),
                        _ => {
                            drop(tx.try_reserve());
                            false
                        }
                    };
                    (tx, sent)
                });
                rx.close();
                let mut got = Vec::new();
                let mut ended = false;
                if try_first {
                    match rx.try_recv() {
                        Ok(message) => got.push(message),
                        Err(error) => ended = error == TryRecvError::Disconnected,
                    }
                }
                while !ended {
                    match block_on(rx.recv()) {
                        Some(message) => got.push(message),
                        None => ended = true,
                    }
                    assert!(got.len() <= 1);
                }
                let (tx, sent) = t.join().unwrap();
                assert_eq!(got, if sent { vec![1] } else { vec![] });
                assert_eq!(tx.try_send(2), Err(TrySendError::Closed(2)));
                assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
            });
        }
    }
}

#[test]
fn race_permit_with_closing_receiver() {
    for sends in [false, true] {
        bounded(4, move || {
            let (tx, mut rx) = channel::<usize>(2);
            let permit = tx.try_reserve().ok().unwrap();
            let t = thread::spawn(move || {
                rx.close();
                drain(&mut rx)
            });
            if sends {
                permit.send(1);
            } else {
                drop(permit);
            }
            assert_eq!(t.join().unwrap(), if sends { vec![1] } else { vec![] });
        });
    }
}

#[test]
fn race_two_permits_after_close() {
    for sends in [false, true] {
        bounded(2, move || {
            let (tx, mut rx) = channel::<usize>(2);
            let mine = tx.try_reserve().ok().unwrap();
            let other = tx.clone();
            let t = thread::spawn(move || {
                let theirs = other.try_reserve().ok().unwrap();
                rx.close();
                let receiver = thread::spawn(move || drain(&mut rx));
                drop(theirs);
                receiver.join().unwrap()
            });
            if sends {
                mine.send(1);
            } else {
                drop(mine);
            }
            assert_eq!(t.join().unwrap(), if sends { vec![1] } else { vec![] });
        });
    }
}

#[test]
fn race_receiver_drop_leaks_nothing() {
    for with_permit in [false, true] {
        bounded(4, move || {
            let token = Arc::new(());
            let (tx, rx) = channel(2);
            tx.try_send(token.clone()).unwrap();
            let permit = if with_permit { tx.try_reserve().ok() } else { None };
            let t = thread::spawn(move || drop(rx));
            if let Some(permit) = { permit } {
                permit.send(token.clone());
            } else {
                let result = tx.try_send(token.clone());
                assert!(!matches!(result, Err(TrySendError::Full(_))));
            }
            drop(tx);
            t.join().unwrap();
            assert_eq!(Arc::strong_count(&token), 1);
        });
    }
}

struct Shared(loom::cell::UnsafeCell<usize>);

// SAFETY: the channel orders the accesses, which is what loom checks below.
unsafe impl Sync for Shared {}

#[test]
fn race_message_publishes_earlier_writes() {
    bounded(3, || {
        let shared = Arc::new(Shared(loom::cell::UnsafeCell::new(0)));
        let (tx, mut rx) = channel::<Arc<Shared>>(1);
        let t = thread::spawn(move || {
            shared.0.with_mut(|p| unsafe { *p = 42 });
            assert!(tx.try_send(shared).is_ok());
        });
        let got = block_on(rx.recv()).unwrap();
        assert_eq!(got.0.with(|p| unsafe { *p }), 42);
        t.join().unwrap();
    });
}
