//! Calls that give up, and calls that are not atomic, on a counter of tickets.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::child::{self, is_chosen};

const LAPSE: &str = "TICKETS_LAPSE";

#[derive(Debug)]
enum Lapse {
    WaitsHalf,
    WaitsForEver,
    /// A waiter is not woken, and does not look again at its time limit.
    Oversleeps,
    /// `try_take` does not wait for the lock.
    Shy,
    /// No fault: a waiter looks once, sleeps until its limit, and gives up.
    Naps,
}

#[derive(Default)]
struct Tickets(Mutex<usize>, Condvar);

impl Tickets {
    fn add(&self) {
        *self.0.lock().unwrap() += 1;
        if !is_chosen(LAPSE, Lapse::Oversleeps) {
            self.1.notify_all();
        }
    }

    fn take(&self, mut limit: Duration) -> bool {
        if is_chosen(LAPSE, Lapse::WaitsHalf) {
            limit /= 2;
        } else if is_chosen(LAPSE, Lapse::WaitsForEver) {
            limit = Duration::MAX;
        }
        if is_chosen(LAPSE, Lapse::Naps) {
            let got = self.try_take();
            std::thread::sleep(if got { Duration::ZERO } else { limit });
            return got;
        }
        let mut count = self.0.lock().unwrap();
        while *count == 0 {
            let (guard, waited) = self.1.wait_timeout(count, limit).unwrap();
            if waited.timed_out() {
                return false;
            }
            count = guard;
        }
        *count -= 1;
        true
    }

    fn try_take(&self) -> bool {
        let count = if is_chosen(LAPSE, Lapse::Shy) {
            self.0.try_lock().ok()
        } else {
            self.0.lock().ok()
        };
        count.filter(|it| **it > 0).map(|mut it| *it -= 1).is_some()
    }
}

syncpetri::petri_net! {
    net tickets {
        handle Tickets = 1;
        place Left;

        op add(&Tickets) { put Left; }
        op try_take(&Tickets) { Got { take Left; } Empty { otherwise; } }
        blocking op take_within(&Tickets, ms: 0..=20) {
            Got { take Left; }
            after ms Timeout { otherwise; }
        }
    }
}

#[syncpetri::scenarios(model = tickets, budget = 400)]
mod timed_desk {
    type Tickets = super::Tickets;

    fn new() -> Tickets {
        Tickets::default()
    }
    fn add(tickets: &Tickets) {
        tickets.add();
    }
    fn try_take(tickets: &Tickets) -> TryTake {
        if tickets.try_take() {
            TryTake::Got
        } else {
            TryTake::Empty
        }
    }
    fn take_within(tickets: &Tickets, ms: usize) -> TakeWithin {
        if tickets.take(std::time::Duration::from_millis(ms as u64)) {
            TakeWithin::Got
        } else {
            TakeWithin::Timeout
        }
    }

    syncpetri::scenario! { scenario waits_alone for tickets { take_within(tickets, 20); } }
}

fn with(lapse: Lapse, filter: &str, engine: &str) -> child::Child {
    child::tests(filter)
        .env(LAPSE, &format!("{lapse:?}"))
        .env("SYNCPETRI_ENGINE", engine)
        .env("SYNCPETRI_FAIL_FAST", "1")
}

#[test]
fn exploration_finds_each_misuse_of_a_time_limit() {
    for (lapse, words) in [
        (Lapse::WaitsHalf, "it gave up before its time limit"),
        (
            Lapse::WaitsForEver,
            "the net requires it to end with `Timeout`",
        ),
        (Lapse::Oversleeps, "though it could have gone on before"),
    ] {
        with(lapse, "timed_desk::explore_1", "preempt")
            .fails()
            .says(words)
            .blames_only_the_library();
    }
}

#[test]
fn a_plain_sleep_misses_no_wake_up() {
    with(Lapse::Naps, "timed_desk::explore_1", "preempt").passes();
}

#[test]
fn on_real_threads_the_clock_is_real() {
    let test = child::tests("timed_desk::waits_alone");
    test.env("SYNCPETRI_ENGINE", "threads").passes();
}

#[test]
fn a_call_that_is_only_not_atomic_is_shown_the_line_that_allows_it() {
    with(Lapse::Shy, "timed_desk::explore_1", "preempt")
        .fails()
        .says("was only not atomic")
        .says("add to `op try_take`: `contended Empty {}`");
    with(Lapse::Oversleeps, "timed_desk::explore_1", "preempt")
        .fails()
        .never_says("not atomic");
}
