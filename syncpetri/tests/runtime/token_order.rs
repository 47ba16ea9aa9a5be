//! `ordered`, on primitives that keep no data of their own, so that no data race can show a weak ordering.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::child;

const LAPSE: &str = "ORDER_LAPSE";

#[derive(Debug)]
enum Lapse {
    RelaxedGive,
    RelaxedTake,
    RelaxedOpen,
    /// Each side raises its flag and looks at the other's, with no `SeqCst` to order the two.
    NoStoreLoadOrder,
}

/// Each constructor reads it. In a call, the lock on the environment would synchronize the tasks.
static CHOSEN: LazyLock<String> = LazyLock::new(|| std::env::var(LAPSE).unwrap_or_default());

fn unless(lapse: Lapse, right: Ordering, weak: Ordering) -> Ordering {
    if *CHOSEN == format!("{lapse:?}") {
        weak
    } else {
        right
    }
}

syncpetri::petri_net! {
    net unordered<const START: usize> {
        handle Jar = 1;
        place Coins = START;

        op give(&Jar) { put Coins; }
        op try_take(&Jar) { Got { take Coins; } Empty { otherwise; } }
        probe coins(&Jar) = Coins;
    }
    net coins<const START: usize> extends unordered<START> {
        place Coins = START, ordered;
    }

    net gate {
        handle Gate = 1;

        op open(&Gate) { for w in wait::New { w.goto Released; } }
        async op wait(&Gate) { state Released: ordered { Done {} } }
    }

    net turnstile {
        handle Side(is_inside: bool) = [Side(false), Side(false)];
        place Free = 1, ordered;

        op try_enter(side: &mut Side) requires !side.is_inside {
            Entered { take Free; side.is_inside = true; }
            Busy { otherwise; }
            contended Busy {}
        }
    }
}

macro_rules! jar {
    ($name:ident: $net:ident) => {
        #[syncpetri::scenarios(model = $net<{0, 1}>, budget = 240, engines = [preempt])]
        mod $name {
            use super::*;

            type Jar = AtomicUsize;

            fn new(start: usize) -> Jar {
                LazyLock::force(&CHOSEN);
                Jar::new(start)
            }
            fn give(jar: &Jar) {
                jar.fetch_add(1, unless(Lapse::RelaxedGive, Release, Relaxed));
            }
            fn try_take(jar: &Jar) -> TryTake {
                let order = unless(Lapse::RelaxedTake, Acquire, Relaxed);
                let taken = jar.fetch_update(order, Relaxed, |coins| coins.checked_sub(1));
                taken.map_or(TryTake::Empty, |_| TryTake::Got)
            }
            fn coins(jar: &Jar) -> usize {
                jar.load(Relaxed)
            }

            syncpetri::scenario! {
                scenario a_coin_was_there_before for $net<1> {
                    par { { give(jar); } { try_take(jar); } }
                }
            }
        }
    };
}

jar!(ordered_jar: coins);
jar!(plain_jar: unordered);

#[syncpetri::scenarios(model = gate, budget = 160, engines = [preempt])]
mod polled_gate {
    use std::sync::Mutex;
    use std::task::{Poll, Waker};

    use super::*;

    /// How often it has been opened, and who waits.
    type Gate = (AtomicUsize, Mutex<Vec<Waker>>);

    fn new() -> Gate {
        LazyLock::force(&CHOSEN);
        Gate::default()
    }
    fn open((openings, wakers): &Gate) {
        let mut wakers = wakers.lock().unwrap();
        openings.fetch_add(1, unless(Lapse::RelaxedOpen, Release, Relaxed));
        wakers.drain(..).for_each(Waker::wake);
    }
    fn wait(gate: &Gate) -> impl Future<Output = ()> {
        let (openings, wakers) = gate;
        let before = openings.load(Acquire);
        std::future::poll_fn(move |cx| {
            if openings.load(Acquire) == before {
                let mut wakers = wakers.lock().unwrap();
                if openings.load(Acquire) == before {
                    wakers.push(cx.waker().clone());
                    return Poll::Pending;
                }
            }
            Poll::Ready(())
        })
    }
}

#[syncpetri::scenarios(model = turnstile, budget = 80, engines = [preempt])]
mod two_flags {
    use std::sync::Arc;

    use super::*;

    /// Its own flag, and the other side's.
    type Side = [Arc<AtomicBool>; 2];

    fn new() -> (Side, Side) {
        LazyLock::force(&CHOSEN);
        let [left, right] = Side::default();
        ([left.clone(), right.clone()], [right, left])
    }
    fn try_enter(side: &mut Side) -> TryEnter {
        let [own, other] = side;
        own.store(true, unless(Lapse::NoStoreLoadOrder, SeqCst, Release));
        if other.load(unless(Lapse::NoStoreLoadOrder, SeqCst, Acquire)) {
            own.store(false, SeqCst);
            return TryEnter::Busy;
        }
        TryEnter::Entered
    }
}

fn with(lapse: Lapse, filter: &str) -> child::Child {
    child::tests(filter)
        .env(LAPSE, &format!("{lapse:?}"))
        .env("SYNCPETRI_FAIL_FAST", "1")
}

#[test]
fn a_token_must_be_released_and_acquired() {
    for lapse in [Lapse::RelaxedGive, Lapse::RelaxedTake] {
        let output = with(lapse, "ordered_jar::explore").fails();
        output
            .says("try_take(jar)` gave `Got` without synchronizing")
            .blames_only_the_library();
        assert_eq!(output.witnesses()[0].len(), 2, "{}", output.text);
    }
}

#[test]
fn a_call_that_could_have_had_another_token_need_not_synchronize() {
    with(Lapse::RelaxedGive, "ordered_jar::a_coin_was_there_before").passes();
}

#[test]
fn only_an_ordered_place_is_checked() {
    with(Lapse::RelaxedGive, "plain_jar::").passes();
}

#[test]
fn a_waiter_synchronizes_with_the_call_that_moves_it_on() {
    with(Lapse::RelaxedOpen, "polled_gate::explore")
        .fails()
        .says("gave `Done` without synchronizing")
        .blames_only_the_library();
}

#[test]
fn stale_reads_do_not_excuse_a_token_that_is_taken_twice() {
    with(Lapse::NoStoreLoadOrder, "two_flags::explore")
        .fails()
        .says("gave `Entered` where no order of the tasks' calls allows it")
        .says("stale read:")
        .blames_only_the_library();
}
