//! Correct types that do in a race what they never do in a sequential run. None may raise an alarm.

/// `Cell` is not `Sync`, so two tasks may not share it, even one after the other.
#[syncpetri::scenarios(budget = 800)]
mod not_sync {
    type Counter = std::cell::Cell<u8>;
    fn new() -> Counter {
        Counter::new(0)
    }
    fn replace(counter: &Counter, value: u8) -> u8 {
        counter.replace(value)
    }
}

/// The blocking call has waited, and returns before the call that released it.
#[syncpetri::scenarios(budget = 800, engines = [preempt])]
mod waiter_returns_first {
    use std::sync::mpsc;
    type Sender = mpsc::SyncSender<u8>;
    type Receiver = mpsc::Receiver<u8>;
    fn new() -> (Sender, Receiver) {
        mpsc::sync_channel(0)
    }
    // The yield only lets the receiver return first.
    fn try_send(tx: &Sender) -> bool {
        let sent = tx.try_send(0).is_ok();
        std::thread::yield_now();
        sent
    }
    #[blocking]
    fn recv(rx: &mut Receiver) -> Option<u8> {
        rx.recv().ok()
    }
    syncpetri::scenario! { scenario case { par { { recv(receiver); } { try_send(sender); } } } }
}

#[derive(Default)]
pub struct Tokens {
    count: usize,
    waker: Option<std::task::Waker>,
}

/// A token wakes one waiter, the future if there is one. The scenario does not poll it, so the thread stays blocked.
#[syncpetri::scenarios(budget = 800, engines = [preempt])]
mod behind_a_woken_future {
    use std::sync::{Arc, Condvar, Mutex};
    use std::task::Poll;
    type Shared = Arc<(Mutex<super::Tokens>, Condvar)>;
    struct Task(Arc<(Mutex<super::Tokens>, Condvar)>);
    fn new() -> (Shared, Task) {
        let shared = Shared::default();
        (shared.clone(), Task(shared))
    }
    fn give(shared: &Shared) {
        let mut tokens = shared.0.lock().unwrap();
        tokens.count += 1;
        match tokens.waker.take() {
            Some(waker) => waker.wake(),
            None => shared.1.notify_one(),
        }
    }
    #[blocking]
    fn take(shared: &Shared) {
        shared
            .1
            .wait_while(shared.0.lock().unwrap(), |tokens| tokens.count == 0)
            .unwrap()
            .count -= 1
    }
    async fn take_async(task: &mut Task) {
        let _pass_on = super::PassOn(&task.0);
        std::future::poll_fn(|cx| {
            let mut tokens = task.0.0.lock().unwrap();
            if tokens.count == 0 {
                tokens.waker = Some(cx.waker().clone());
                return Poll::Pending;
            }
            tokens.count -= 1;
            Poll::Ready(())
        })
        .await
    }
    syncpetri::scenario! { scenario case { let f = take_async(task); poll f; par { { take(shared); } { give(shared); } } } }
}

struct PassOn<'a>(&'a (std::sync::Mutex<Tokens>, std::sync::Condvar));
impl Drop for PassOn<'_> {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().waker = None;
        self.0.1.notify_all()
    }
}

/// `done` reads a stale 0 and so comes before `add`, as weak memory allows. Then `wait` rightly blocks.
#[syncpetri::scenarios(budget = 800, engines = [preempt])]
mod blocked_after_a_stale_read {
    use std::sync::atomic::{AtomicUsize, Ordering::*};
    use std::sync::{Condvar, Mutex};
    type Count = (AtomicUsize, Mutex<()>, Condvar);
    fn new() -> Count {
        Count::default()
    }
    fn add(count: &Count) {
        count.0.fetch_add(1, AcqRel);
    }
    fn done(count: &Count) {
        _ = count
            .0
            .fetch_update(AcqRel, Acquire, |count| count.checked_sub(1));
        drop(count.1.lock());
        count.2.notify_all();
    }
    #[blocking]
    fn wait(count: &Count) {
        drop(
            count
                .2
                .wait_while(count.1.lock().unwrap(), |()| count.0.load(Acquire) != 0),
        );
    }
    syncpetri::scenario! { scenario case { par { { add(count); } { done(count); } } wait(count); } }
}

/// One poll starts to wait and is then served. In sequence that takes two polls, `Pending` and `Ready`.
#[syncpetri::scenarios(budget = 800, engines = [preempt])]
mod one_poll_for_two {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::task::Poll;
    #[derive(Default)]
    struct Event(AtomicUsize, std::sync::Mutex<Vec<std::task::Waker>>);
    fn new() -> Event {
        Event::default()
    }
    fn notify_all(event: &Event) {
        event.0.fetch_add(1, SeqCst);
        event
            .1
            .lock()
            .unwrap()
            .drain(..)
            .for_each(|waker| waker.wake())
    }
    async fn wait(event: &Event) {
        let start = event.0.load(SeqCst);
        std::future::poll_fn(|cx| {
            event.1.lock().unwrap().push(cx.waker().clone());
            if event.0.load(SeqCst) == start {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await
    }
    syncpetri::scenario! {
        scenario polled { let f = wait(event); par { { notify_all(event); } { poll f; } } }
        scenario awaited { par { { notify_all(event); } { wait(event).await; } } }
    }
}

/// A lock that hands itself to the waiter that came last, whether that is a future or a thread.
mod newest_first {
    use std::future::poll_fn;
    use std::sync::{Arc, Condvar, Mutex};
    use std::task::{Poll, Waker};

    #[derive(Default)]
    pub struct Lock {
        /// The last ticket holds the lock, and the one before it is next.
        tickets: Mutex<Vec<(Arc<()>, Option<Waker>)>>,
        handed_over: Condvar,
    }

    pub struct Ticket<'a>(&'a Lock, Arc<()>);

    impl Lock {
        fn ticket(&self) -> Ticket<'_> {
            let id = Arc::new(());
            let mut tickets = self.tickets.lock().unwrap();
            let next = tickets.len().saturating_sub(1);
            tickets.insert(next, (Arc::clone(&id), None));
            Ticket(self, id)
        }

        pub async fn lock(&self) -> Ticket<'_> {
            let ticket = self.ticket();
            poll_fn(|cx| {
                let mut tickets = self.tickets.lock().unwrap();
                let position = ticket.position(&tickets);
                if position + 1 == tickets.len() {
                    return Poll::Ready(());
                }
                tickets[position].1 = Some(cx.waker().clone());
                Poll::Pending
            })
            .await;
            ticket
        }

        pub fn blocking_lock(&self) -> Ticket<'_> {
            let ticket = self.ticket();
            let tickets = self.tickets.lock().unwrap();
            let waits = |all: &mut Vec<_>| ticket.position(all) + 1 < all.len();
            drop(self.handed_over.wait_while(tickets, waits));
            ticket
        }
    }

    impl Ticket<'_> {
        fn position(&self, tickets: &[(Arc<()>, Option<Waker>)]) -> usize {
            let is_own = |(id, _): &(_, _)| Arc::ptr_eq(id, &self.1);
            tickets.iter().position(is_own).unwrap()
        }
    }

    impl Drop for Ticket<'_> {
        fn drop(&mut self) {
            let mut tickets = self.0.tickets.lock().unwrap();
            let position = self.position(&tickets);
            tickets.remove(position);
            if let Some(waker) = tickets.last_mut().and_then(|last| last.1.take()) {
                waker.wake();
            }
            self.0.handed_over.notify_all();
        }
    }
}

#[syncpetri::scenarios(budget = 80)]
mod overtaken_future {
    type Lock = super::newest_first::Lock;
    type Guard<'a> = super::newest_first::Ticket<'a>;

    fn new() -> Lock {
        Lock::default()
    }
    async fn lock(lock: &Lock) -> Guard<'_> {
        lock.lock().await
    }
    #[blocking]
    fn blocking_lock(lock: &Lock) -> Guard<'_> {
        lock.blocking_lock()
    }

    syncpetri::scenario! {
        scenario the_blocked_thread_is_served {
            let guard = lock(lock).await; let f = lock(lock); let guard2 = poll f;
            par { { drop guard; } { let guard3 = blocking_lock(lock); } }
        }
    }
}
