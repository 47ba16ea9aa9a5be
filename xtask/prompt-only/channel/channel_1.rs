use super::channel;
use loom::future::block_on;
use loom::thread;
use seeded_channel::{Receiver, Sender, TryRecvError, TrySendError};
use std::collections::VecDeque;
use std::future::Future;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

// ---------------------------------------------------------------- helpers

/// `loom::model`, with bounds on preemptions and time.
fn model(preemptions: usize, f: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 20_000;
    builder.checkpoint_interval = 100;
    builder.max_duration = Some(Duration::from_secs(3));
    builder.check(f);
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future that is polled only when it is new or has been woken.
struct Task<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    flag: Arc<Flag>,
}

impl<'a, T> Task<'a, T> {
    fn new(future: impl Future<Output = T> + 'a) -> Self {
        Task {
            future: Box::pin(future),
            flag: Arc::new(Flag(AtomicBool::new(true))),
        }
    }

    fn pending(future: impl Future<Output = T> + 'a) -> Self {
        let mut task = Self::new(future);
        assert!(task.run().is_none(), "the future should have to wait");
        task
    }

    fn woken(&self) -> bool {
        self.flag.0.load(SeqCst)
    }

    fn run(&mut self) -> Option<T> {
        let waker = Waker::from(self.flag.clone());
        let mut cx = Context::from_waker(&waker);
        while self.flag.0.swap(false, SeqCst) {
            if let Poll::Ready(value) = self.future.as_mut().poll(&mut cx) {
                return Some(value);
            }
        }
        None
    }

    /// The next `run` polls with a new waker, and the old one is ignored.
    fn change_waker(&mut self) {
        self.flag = Arc::new(Flag(AtomicBool::new(true)));
    }
}

/// Runs the tasks until none is woken, and removes those that finish.
fn settle<T>(tasks: &mut Vec<Task<'_, T>>) -> Vec<T> {
    let mut done = Vec::new();
    while let Some(i) = tasks.iter().position(|task| task.woken()) {
        if let Some(value) = tasks[i].run() {
            done.push(value);
            drop(tasks.remove(i));
        }
    }
    done
}

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    let waker = Waker::from(Arc::new(Flag(AtomicBool::new(false))));
    let mut cx = Context::from_waker(&waker);
    future.poll(&mut cx)
}

struct Counted(Arc<AtomicUsize>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

struct Rng(u64);

impl Rng {
    fn below(&mut self, n: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % n
    }
}

fn send(tx: &Sender<usize>, message: usize) {
    block_on(tx.reserve()).expect("closed").send(message);
}

fn drain(rx: &mut Receiver<usize>) -> Vec<usize> {
    let mut got = Vec::new();
    while let Some(message) = block_on(rx.recv()) {
        got.push(message);
        assert!(got.len() < 100, "messages without end");
    }
    got
}

/// The channel is open and empty, and has exactly `capacity` working slots.
fn assert_idle(tx: &Sender<usize>, rx: &mut Receiver<usize>, capacity: usize) {
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    for i in 0..capacity {
        assert_eq!(tx.capacity(), capacity - i);
        assert_eq!(tx.try_send(i), Ok(()));
    }
    assert_eq!(tx.capacity(), 0);
    assert_eq!(tx.try_send(99), Err(TrySendError::Full(99)));
    for i in 0..capacity {
        assert_eq!(rx.try_recv(), Ok(i));
    }
    assert_eq!(tx.capacity(), capacity);
}

// ------------------------------------------------------------- one thread

#[test]
#[should_panic]
fn zero_capacity_panics() {
    loom::model(|| {
        let _ = channel::<usize>(0);
    });
}

#[test]
fn fills_and_empties_repeatedly() {
    for capacity in [1, 2, 3, 5, 8, 33, 70] {
        model(2, move || {
            let (tx, mut rx) = channel(capacity);
            for _ in 0..3 {
                assert_idle(&tx, &mut rx, capacity);
                send(&tx, 7);
                assert_eq!(block_on(rx.recv()), Some(7));
            }
        });
    }
}

#[test]
fn random_operations_match_a_reference() {
    for seed in 0..300u64 {
        model(2, move || {
            let mut rng = Rng(seed);
            let capacity = 1 + rng.below(4);
            let close_at = 10 + rng.below(70);
            let (a, mut rx) = channel::<usize>(capacity);
            let b = a.clone();
            let mut queue = VecDeque::new();
            let mut permits = Vec::new();
            let mut waiters = Vec::new();
            let mut closed = false;

            for step in 0..60 {
                let tx = if rng.below(2) == 0 { &a } else { &b };
                let full = queue.len() + permits.len() == capacity;
                let ended = closed && permits.is_empty();
                let op = if step == close_at { 99 } else { rng.below(10) };
                match op {
                    0 => {
                        let expected = if closed {
                            Err(TrySendError::Closed(step))
                        } else if full {
                            Err(TrySendError::Full(step))
                        } else {
                            queue.push_back(step);
                            Ok(())
                        };
                        assert_eq!(tx.try_send(step), expected);
                    }
                    1 => match tx.try_reserve() {
                        Ok(permit) => {
                            assert!(!closed && !full);
                            permits.push(permit);
                        }
                        Err(TrySendError::Closed(())) => assert!(closed),
                        Err(TrySendError::Full(())) => assert!(full && !closed),
                    },
                    2 | 3 if waiters.len() < 4 => waiters.push(Task::new(tx.reserve())),
                    4 if !permits.is_empty() => {
                        let i = rng.below(permits.len());
                        permits.remove(i).send(step);
                        queue.push_back(step);
                    }
                    5 if !permits.is_empty() => {
                        let i = rng.below(permits.len());
                        drop(permits.remove(i));
                    }
                    6 => {
                        let error = if ended {
                            TryRecvError::Disconnected
                        } else {
                            TryRecvError::Empty
                        };
                        assert_eq!(rx.try_recv(), queue.pop_front().ok_or(error));
                    }
                    7 => {
                        let expected = match queue.pop_front() {
                            Some(message) => Some(Some(message)),
                            None if ended => Some(None),
                            None => None,
                        };
                        assert_eq!(Task::new(rx.recv()).run(), expected);
                    }
                    8 if !waiters.is_empty() => {
                        let i = rng.below(waiters.len());
                        if rng.below(2) == 0 {
                            drop(waiters.remove(i));
                        } else {
                            waiters[i].change_waker();
                        }
                    }
                    99 => {
                        rx.close();
                        closed = true;
                    }
                    _ => drop(tx.clone()),
                }

                for result in settle(&mut waiters) {
                    assert_eq!(result.is_none(), closed, "seed {seed}, step {step}");
                    permits.extend(result);
                }
                let used = queue.len() + permits.len();
                assert!(used <= capacity, "seed {seed}, step {step}: overbooked");
                if closed || used < capacity {
                    assert!(waiters.is_empty(), "seed {seed}, step {step}: not woken");
                }
                if !closed {
                    assert_eq!(tx.capacity(), capacity - used);
                }
            }

            drop(waiters);
            drop(permits);
            drop(a);
            drop(b);
            assert_eq!(drain(&mut rx), Vec::from(queue));
            assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        });
    }
}

#[test]
fn only_the_last_sender_disconnects() {
    model(2, || {
        let (a, mut rx) = channel::<usize>(2);
        let b = a.clone();
        drop(a);
        assert_idle(&b, &mut rx, 2);
        let c = b.clone();
        let mut task = Task::pending(rx.recv());
        drop(b);
        assert_eq!(task.run(), None);
        drop(c);
        assert_eq!(task.run(), Some(None));
        drop(task);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        assert_eq!(block_on(rx.recv()), None);
    });
}

#[test]
fn closing_twice_keeps_messages_and_permits() {
    model(2, || {
        let (tx, mut rx) = channel::<usize>(4);
        tx.try_send(1).unwrap();
        let permit = tx.try_reserve().unwrap();
        for _ in 0..2 {
            rx.close();
            assert_eq!(tx.try_send(9), Err(TrySendError::Closed(9)));
            assert_eq!(tx.clone().try_send(9), Err(TrySendError::Closed(9)));
            assert!(block_on(tx.reserve()).is_none());
        }
        assert_eq!(rx.try_recv(), Ok(1));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        permit.send(2);
        assert_eq!(drain(&mut rx), [2]);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        assert_eq!(tx.try_reserve().err(), Some(TrySendError::Closed(())));
    });
}

#[test]
fn a_closed_receiver_waits_for_every_permit() {
    for sends in [false, true] {
        model(2, move || {
            let (tx, mut rx) = channel::<usize>(3);
            let first = tx.try_reserve().unwrap();
            let second = block_on(tx.reserve()).unwrap();
            rx.close();
            let mut task = Task::pending(rx.recv());
            drop(first);
            assert_eq!(task.run(), None);
            if sends {
                second.send(1);
            } else {
                drop(second);
            }
            assert_eq!(task.run(), Some(sends.then_some(1)));
        });
    }
}

#[test]
fn the_latest_receiver_waker_is_used() {
    for same_future in [false, true] {
        model(2, move || {
            let (tx, mut rx) = channel::<usize>(1);
            for i in 0..3 {
                drop(Task::pending(rx.recv()));
                let mut task = Task::pending(rx.recv());
                if same_future {
                    task.change_waker();
                    assert_eq!(task.run(), None);
                }
                tx.try_send(i).unwrap();
                assert_eq!(task.run(), Some(Some(i)));
            }
        });
    }
}

#[test]
fn cancelled_futures_take_nothing() {
    model(2, || {
        let (tx, mut rx) = channel::<usize>(1);
        drop(tx.reserve());
        let receiving = Task::pending(rx.recv());
        tx.try_send(1).unwrap();
        drop(receiving);
        drop(rx.recv());
        drop(Task::pending(tx.reserve()));
        let reserving = Task::pending(tx.reserve());
        assert_eq!(rx.try_recv(), Ok(1));
        drop(reserving);
        assert_idle(&tx, &mut rx, 1);
    });
}

#[test]
fn a_cancelled_waiter_passes_its_wake_up_on() {
    for survivor in 0..3 {
        for reverse in [false, true] {
            model(2, move || {
                let (tx, mut rx) = channel::<usize>(1);
                tx.try_send(1).unwrap();
                let mut tasks: Vec<_> = (0..3).map(|_| Task::pending(tx.reserve())).collect();
                assert_eq!(rx.try_recv(), Ok(1));
                let mut task = tasks.remove(survivor);
                if reverse {
                    tasks.reverse();
                }
                drop(tasks);
                drop(task.run().expect("lost wake-up").expect("closed"));
                drop(task);
                assert_idle(&tx, &mut rx, 1);
            });
        }
    }
}

#[test]
fn several_free_slots_serve_several_waiters() {
    model(2, || {
        let (tx, mut rx) = channel::<usize>(3);
        tx.try_send(1).unwrap();
        tx.try_send(2).unwrap();
        let permit = tx.try_reserve().unwrap();
        let mut tasks: Vec<_> = (0..4).map(|_| Task::pending(tx.reserve())).collect();
        assert_eq!(rx.try_recv(), Ok(1));
        assert_eq!(block_on(rx.recv()), Some(2));
        drop(permit);
        let done = settle(&mut tasks);
        assert_eq!(done.len(), 3);
        assert!(done.iter().all(|permit| permit.is_some()));
        drop(done);
        assert_eq!(settle(&mut tasks).len(), 1);
        assert_idle(&tx, &mut rx, 3);
    });
}

#[test]
fn a_waiter_whose_slot_is_taken_is_woken_again() {
    model(2, || {
        let (tx, _rx) = channel::<usize>(1);
        let permit = tx.try_reserve().unwrap();
        let mut task = Task::pending(tx.reserve());
        drop(permit);
        for _ in 0..2 {
            if let Ok(taken) = tx.try_reserve() {
                assert!(task.run().is_none());
                drop(taken);
            }
        }
        assert!(matches!(task.run(), Some(Some(_))));
    });
}

#[test]
fn closing_or_dropping_wakes_every_waiter() {
    for count in [1, 3, 40] {
        for close in [false, true] {
            model(2, move || {
                let (tx, mut rx) = channel::<usize>(1);
                let _permit = tx.try_reserve().unwrap();
                let mut tasks: Vec<_> = (0..count).map(|_| Task::pending(tx.reserve())).collect();
                if close {
                    rx.close();
                } else {
                    drop(rx);
                }
                let done = settle(&mut tasks);
                assert!(tasks.is_empty());
                assert!(done.iter().all(|permit| permit.is_none()));
                assert_eq!(tx.try_send(1), Err(TrySendError::Closed(1)));
            });
        }
    }
}

#[test]
fn every_message_is_dropped_once() {
    for receiver_first in [false, true] {
        model(2, move || {
            let drops = Arc::new(AtomicUsize::new(0));
            let message = || Counted(drops.clone());
            let (tx, mut rx) = channel(3);
            for _ in 0..3 {
                assert!(tx.try_send(message()).is_ok());
            }
            let refused = tx.try_send(message());
            let received = rx.try_recv();
            assert!(refused.is_err() && received.is_ok());
            assert_eq!(drops.load(SeqCst), 0);
            drop((refused, received));
            assert_eq!(drops.load(SeqCst), 2);
            let permit = tx.try_reserve().unwrap();
            if receiver_first {
                drop(rx);
                permit.send(message());
                drop(tx);
            } else {
                permit.send(message());
                drop(tx);
                assert_eq!(drops.load(SeqCst), 2);
                drop(rx);
            }
            assert_eq!(drops.load(SeqCst), 5);
        });
    }
}

#[test]
fn wakers_are_not_leaked() {
    model(2, || {
        let (tx, mut rx) = channel::<usize>(1);
        let permit = tx.try_reserve().unwrap();
        let reserving = Task::pending(tx.reserve());
        let receiving = Task::pending(rx.recv());
        let flags = [reserving.flag.clone(), receiving.flag.clone()];
        drop(reserving);
        drop(receiving);
        drop(permit);
        drop(rx);
        drop(tx);
        assert!(flags.iter().all(|flag| Arc::strong_count(flag) == 1));
    });
}

// ------------------------------------------------------------------ races
// Threads return their ends, so that a drop cannot hide a lost wake-up.

#[test]
fn race_stream_keeps_order() {
    for capacity in [1, 2] {
        model(2, move || {
            let (tx, mut rx) = channel(capacity);
            let sender = thread::spawn(move || {
                for i in 0..3 {
                    send(&tx, i);
                }
                tx
            });
            for i in 0..3 {
                assert_eq!(block_on(rx.recv()), Some(i));
            }
            assert_idle(&sender.join().unwrap(), &mut rx, capacity);
        });
    }
}

#[test]
fn race_two_senders_and_a_receiver() {
    for capacity in [1, 2] {
        model(2, move || {
            let (a, mut rx) = channel(capacity);
            let threads = [(a.clone(), 1), (a, 2)].map(|(tx, i)| {
                thread::spawn(move || {
                    send(&tx, i);
                    tx
                })
            });
            let mut got = [block_on(rx.recv()), block_on(rx.recv())];
            got.sort();
            assert_eq!(got, [Some(1), Some(2)]);
            let senders = threads.map(|thread| thread.join().unwrap());
            assert_idle(&senders[0], &mut rx, capacity);
        });
    }
}

#[test]
fn race_try_sends_fill_exactly_the_free_slots() {
    for capacity in [1, 2] {
        model(3, move || {
            let (a, mut rx) = channel::<usize>(capacity);
            let b = a.clone();
            let other = thread::spawn(move || b.try_send(2));
            let mut sent = Vec::new();
            for (i, result) in [(1, a.try_send(1)), (2, other.join().unwrap())] {
                match result {
                    Ok(()) => sent.push(i),
                    Err(error) => assert_eq!(error, TrySendError::Full(i)),
                }
            }
            assert_eq!(sent.len(), capacity);
            let mut got: Vec<_> = (0..capacity).map(|_| rx.try_recv().unwrap()).collect();
            got.sort();
            assert_eq!(got, sent);
            assert_idle(&a, &mut rx, capacity);
        });
    }
}

#[test]
fn race_refused_sends_do_not_disturb_capacity() {
    model(3, || {
        let (a, mut rx) = channel::<usize>(1);
        a.try_send(1).unwrap();
        let b = a.clone();
        let other = thread::spawn(move || b.try_send(2).is_ok());
        assert_eq!(a.capacity(), 0);
        assert_eq!(rx.try_recv(), Ok(1));
        assert!(a.capacity() <= 1);
        if other.join().unwrap() {
            assert_eq!(rx.try_recv(), Ok(2));
        }
        assert_idle(&a, &mut rx, 1);
    });
}

#[test]
fn race_last_message_and_disconnection() {
    for try_first in [false, true] {
        model(3, move || {
            let (tx, mut rx) = channel::<usize>(1);
            let sender = thread::spawn(move || tx.try_send(1).unwrap());
            let mut got = Vec::new();
            if try_first {
                match rx.try_recv() {
                    Ok(message) => got.push(message),
                    Err(error) => assert_eq!(error, TryRecvError::Empty),
                }
            }
            got.extend(drain(&mut rx));
            assert_eq!(got, [1]);
            sender.join().unwrap();
        });
    }
}

#[test]
fn race_senders_clone_and_drop() {
    model(2, || {
        let (a, mut rx) = channel::<usize>(1);
        let b = a.clone();
        let first = thread::spawn(move || {
            let c = a.clone();
            drop(a);
            c.try_send(1).unwrap();
        });
        let second = thread::spawn(move || drop(b));
        assert_eq!(drain(&mut rx), [1]);
        first.join().unwrap();
        second.join().unwrap();
    });
}

#[test]
fn race_close_never_loses_an_accepted_message() {
    for way in 0..4 {
        for try_first in [false, true] {
            model(3, move || {
                let (tx, mut rx) = channel::<usize>(1);
                let sender = thread::spawn(move || {
                    let sent = match way {
                        0 => match tx.try_send(1) {
                            Ok(()) => true,
                            Err(error) => {
                                assert_eq!(error, TrySendError::Closed(1));
                                false
                            }
                        },
                        1 => tx.try_reserve().map(|permit| permit.send(1)).is_ok(),
                        2 => block_on(tx.reserve()).map(|permit| permit.send(1)).is_some(),
                        _ => {
                            drop(tx.try_reserve());
                            false
                        }
                    };
                    (tx, sent)
                });
                rx.close();
                let got = match try_first.then(|| rx.try_recv()) {
                    Some(Ok(message)) => vec![message],
                    Some(Err(TryRecvError::Disconnected)) => Vec::new(),
                    _ => drain(&mut rx),
                };
                let (tx, sent) = sender.join().unwrap();
                assert_eq!(got, if sent { vec![1] } else { Vec::new() });
                assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
                assert_eq!(tx.try_send(2), Err(TrySendError::Closed(2)));
            });
        }
    }
}

#[test]
fn race_permits_end_while_the_receiver_closes() {
    for way in 0..3 {
        model(3, move || {
            let (tx, mut rx) = channel::<usize>(2);
            let first = tx.try_reserve().unwrap();
            let second = tx.try_reserve().unwrap();
            let receiver = thread::spawn(move || {
                rx.close();
                drain(&mut rx)
            });
            let expected = match way {
                0 => {
                    first.send(1);
                    drop(second);
                    vec![1]
                }
                1 => {
                    drop(first);
                    second.send(2);
                    vec![2]
                }
                _ => {
                    drop((first, second));
                    Vec::new()
                }
            };
            assert_eq!(receiver.join().unwrap(), expected);
            assert_eq!(tx.try_send(3), Err(TrySendError::Closed(3)));
        });
    }
}

#[test]
fn race_two_permits_dropped_after_close() {
    model(2, || {
        let (a, mut rx) = channel::<usize>(2);
        let b = a.clone();
        let permit = a.try_reserve().unwrap();
        let other = thread::spawn(move || {
            drop(b.try_reserve());
            b
        });
        let receiver = thread::spawn(move || {
            rx.close();
            block_on(rx.recv())
        });
        drop(permit);
        assert_eq!(receiver.join().unwrap(), None);
        drop(other.join().unwrap());
    });
}

#[test]
fn race_waiter_and_close_or_drop() {
    for close in [false, true] {
        model(3, move || {
            let (a, mut rx) = channel::<usize>(1);
            let b = a.clone();
            let _permit = a.try_reserve().unwrap();
            let waiter = thread::spawn(move || {
                assert!(block_on(b.reserve()).is_none());
            });
            if close {
                rx.close();
            } else {
                drop(rx);
            }
            waiter.join().unwrap();
        });
    }
}

#[test]
fn race_waiter_with_a_free_slot_and_close() {
    model(3, || {
        let (tx, mut rx) = channel::<usize>(1);
        tx.try_send(1).unwrap();
        let waiter = thread::spawn(move || {
            let sent = block_on(tx.reserve()).map(|permit| permit.send(2)).is_some();
            (tx, sent)
        });
        assert_eq!(rx.try_recv(), Ok(1));
        rx.close();
        let got = drain(&mut rx);
        let (_tx, sent) = waiter.join().unwrap();
        assert_eq!(got, if sent { vec![2] } else { Vec::new() });
    });
}

#[test]
fn race_dropped_permit_wakes_waiters() {
    for count in [1, 2] {
        model(2, move || {
            let (tx, mut rx) = channel::<usize>(1);
            let permit = tx.try_reserve().unwrap();
            let mut threads = Vec::new();
            for _ in 0..count {
                let tx = tx.clone();
                threads.push(thread::spawn(move || {
                    assert!(block_on(tx.reserve()).is_some());
                }));
            }
            drop(permit);
            for thread in threads {
                thread.join().unwrap();
            }
            assert_idle(&tx, &mut rx, 1);
        });
    }
}

#[test]
fn race_two_slots_freed_at_once() {
    model(3, || {
        let (tx, mut rx) = channel::<usize>(2);
        tx.try_send(1).unwrap();
        let permit = tx.try_reserve().unwrap();
        let mut tasks: Vec<_> = (0..2).map(|_| Task::pending(tx.reserve())).collect();
        let receiver = thread::spawn(move || {
            assert_eq!(rx.try_recv(), Ok(1));
            rx
        });
        drop(permit);
        let mut done = settle(&mut tasks);
        let mut rx = receiver.join().unwrap();
        done.extend(settle(&mut tasks));
        assert_eq!(done.len(), 2);
        assert!(done.iter().all(|permit| permit.is_some()));
        drop(done);
        assert_idle(&tx, &mut rx, 2);
    });
}

#[test]
fn race_cancellation_and_a_free_slot() {
    for survivor in 0..2 {
        model(3, move || {
            let (tx, mut rx) = channel::<usize>(1);
            tx.try_send(1).unwrap();
            let mut tasks: Vec<_> = (0..2).map(|_| Task::pending(tx.reserve())).collect();
            let mut task = tasks.remove(survivor);
            let receiver = thread::spawn(move || {
                assert_eq!(rx.try_recv(), Ok(1));
                rx
            });
            drop(tasks);
            let mut rx = receiver.join().unwrap();
            drop(task.run().expect("lost wake-up").expect("closed"));
            drop(task);
            assert_idle(&tx, &mut rx, 1);
        });
    }
}

#[test]
fn race_changing_wakers() {
    model(3, || {
        let (tx, mut rx) = channel::<usize>(1);
        tx.try_send(1).unwrap();
        let sender = thread::spawn(move || {
            {
                let mut future = pin!(tx.reserve());
                let permit = match poll_once(future.as_mut()) {
                    Poll::Ready(permit) => permit,
                    Poll::Pending => block_on(future),
                };
                permit.unwrap().send(2);
            }
            tx
        });
        assert_eq!(rx.try_recv(), Ok(1));
        {
            let mut future = pin!(rx.recv());
            let message = match poll_once(future.as_mut()) {
                Poll::Ready(message) => message,
                Poll::Pending => block_on(future),
            };
            assert_eq!(message, Some(2));
        }
        assert_idle(&sender.join().unwrap(), &mut rx, 1);
    });
}

#[test]
fn race_a_message_publishes_earlier_writes() {
    model(3, || {
        use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        let data = Arc::new(AtomicUsize::new(0));
        let shared = data.clone();
        let (tx, mut rx) = channel::<usize>(1);
        let sender = thread::spawn(move || {
            let permit = tx.try_reserve().unwrap();
            shared.store(7, Relaxed);
            permit.send(1);
            tx
        });
        assert_eq!(block_on(rx.recv()), Some(1));
        assert_eq!(data.load(Relaxed), 7);
        drop(sender.join().unwrap());
    });
}

#[test]
fn race_send_and_receiver_drop_leaks_nothing() {
    for reserve in [false, true] {
        model(3, move || {
            let drops = Arc::new(AtomicUsize::new(0));
            let (tx, rx) = channel(2);
            assert!(tx.try_send(Counted(drops.clone())).is_ok());
            let message = Counted(drops.clone());
            let sender = thread::spawn(move || {
                if !reserve {
                    assert!(!matches!(tx.try_send(message), Err(TrySendError::Full(_))));
                } else if let Ok(permit) = tx.try_reserve() {
                    permit.send(message);
                }
                drop(tx);
            });
            drop(rx);
            sender.join().unwrap();
            assert_eq!(drops.load(SeqCst), 2);
        });
    }
}
