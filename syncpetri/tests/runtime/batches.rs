//! A call that releases a crowd of waiters in batches, and lets go of its lock in between.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use crate::child::{self, is_chosen};

const LAPSE: &str = "BELL_LAPSE";

#[derive(Debug)]
enum Lapse {
    Batches,
}

#[derive(Default)]
struct Waiter {
    is_released: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

#[derive(Default)]
struct Waiters {
    queue: VecDeque<Arc<Waiter>>,
    /// Whether `ring_one` has found nobody, so that the next wait need not.
    is_stored: bool,
}

#[derive(Default)]
struct Bell(Mutex<Waiters>);

/// Takes its waiter out of the queue when the future is dropped.
struct Ticket<'a>(&'a Bell, Arc<Waiter>);

impl Waiter {
    fn release(self: Arc<Self>) {
        self.is_released.store(true, SeqCst);
        let waker = self.waker.lock().unwrap().take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Bell {
    fn ring_all(&self) {
        let is_batched = is_chosen(LAPSE, Lapse::Batches);
        let batch = if is_batched { 32 } else { usize::MAX };
        loop {
            let queue = &mut self.0.lock().unwrap().queue;
            let count = queue.len().min(batch);
            queue.drain(..count).for_each(Waiter::release);
            if queue.is_empty() {
                return;
            }
        }
    }

    fn ring_one(&self) {
        let mut waiters = self.0.lock().unwrap();
        match waiters.queue.pop_front() {
            Some(waiter) => waiter.release(),
            None => waiters.is_stored = true,
        }
    }

    fn wait(&self) -> impl Future<Output = ()> {
        let mut ticket = None;
        std::future::poll_fn(move |cx| {
            let mut waiters = self.0.lock().unwrap();
            if ticket.is_none() && std::mem::take(&mut waiters.is_stored) {
                return Poll::Ready(());
            }
            let Ticket(_, waiter) = ticket.get_or_insert_with(|| {
                waiters.queue.push_back(Arc::default());
                Ticket(self, Arc::clone(waiters.queue.back().unwrap()))
            });
            if waiter.is_released.load(SeqCst) {
                return Poll::Ready(());
            }
            *waiter.waker.lock().unwrap() = Some(cx.waker().clone());
            Poll::Pending
        })
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let queue = &mut self.0.0.lock().unwrap().queue;
        queue.retain(|waiter| !Arc::ptr_eq(waiter, &self.1));
    }
}

syncpetri::petri_net! {
    net signal {
        handle Bell = 1;
        place Stored;

        op ring_all(&Bell) { for w in Queue { w.goto Released; } }
        op ring_one(&Bell) {
            if Queue > 0 { for w in first Queue { w.goto Released; } } else { Stored = 1; }
        }
        async op wait(&Bell) {
            Done { take Stored; }
            step { otherwise; goto Queue; }
            state Queue: fifo {}
            state Released { Done {} }
        }
    }
}

#[syncpetri::scenarios(model = signal, budget = 200, engines = [preempt])]
mod bell {
    type Bell = super::Bell;

    fn new() -> Bell {
        Bell::default()
    }
    fn ring_all(bell: &Bell) {
        bell.ring_all();
    }
    fn ring_one(bell: &Bell) {
        bell.ring_one();
    }
    fn wait(bell: &Bell) -> impl Future<Output = ()> {
        bell.wait()
    }
}

#[test]
fn a_task_that_has_seen_the_first_batch_meets_the_rest_still_waiting() {
    let output = child::tests("batches::bell::explore_1")
        .env(LAPSE, "Batches")
        .env("SYNCPETRI_BUDGET", "24000")
        .env("SYNCPETRI_FAIL_FAST", "1")
        .fails();
    output
        .says("let f33 = wait(bell)")
        .blames_only_the_library();
}

/// With no other call to meet the rest, and since a poll may give `Pending`, nothing else shows it.
#[syncpetri::scenarios(model = signal, budget = 200, engines = [preempt])]
mod bare_bell {
    type Bell = super::Bell;

    fn new() -> Bell {
        Bell::default()
    }
    fn ring_all(bell: &Bell) {
        bell.ring_all();
    }
    fn wait(bell: &Bell) -> impl Future<Output = ()> {
        bell.wait()
    }
}

#[test]
fn a_waiter_that_comes_after_the_first_batch_is_released_with_the_last() {
    let output = child::tests("batches::bare_bell::explore_1")
        .env(LAPSE, "Batches")
        .env("SYNCPETRI_BUDGET", "10000")
        .env("SYNCPETRI_FAIL_FAST", "1")
        .fails();
    output
        .says("let f33 = wait(bell)")
        .blames_only_the_library();
}
