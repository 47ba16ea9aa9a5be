//! `panicking_wakers` and `panicking_messages`, on a cell that can be careless about unwinding.

#![allow(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::child::{self, is_chosen};

const LAPSE: &str = "CELL_LAPSE";

#[derive(Debug)]
enum Lapse {
    /// A wake-up that panics leaves the cell marked as busy.
    StaysBusy,
    /// So does a clone of the message that panics.
    Lends,
    /// The old message is dropped in place, before the new one is written.
    DropsInPlace,
}

struct Inner<T> {
    value: Option<T>,
    waker: Option<Waker>,
    is_busy: bool,
}

struct Cell<T>(Mutex<Inner<T>>);

impl<T: Clone> Cell<T> {
    fn new() -> Self {
        Self(Mutex::new(Inner {
            value: None,
            waker: None,
            is_busy: false,
        }))
    }

    fn inner(&self) -> MutexGuard<'_, Inner<T>> {
        let inner = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        assert!(!inner.is_busy, "it is busy");
        inner
    }

    fn set(&self, value: T) {
        let mut inner = self.inner();
        if is_chosen(LAPSE, Lapse::DropsInPlace) {
            // SAFETY: it is written again at once, unless the drop panics, which is the lapse.
            unsafe {
                std::ptr::drop_in_place(&mut inner.value);
                std::ptr::write(&mut inner.value, Some(value));
            }
        } else {
            inner.value = Some(value);
        }
        inner.is_busy = is_chosen(LAPSE, Lapse::StaysBusy);
        inner.waker.iter().for_each(Waker::wake_by_ref);
        inner.is_busy = false;
    }

    fn poll(&self, cx: &Context<'_>) -> Poll<T> {
        let mut inner = self.inner();
        inner.waker = Some(cx.waker().clone());
        inner.is_busy = is_chosen(LAPSE, Lapse::Lends);
        let value = inner.value.clone();
        inner.is_busy = false;
        value.map_or(Poll::Pending, Poll::Ready)
    }
}

syncpetri::petri_net! {
    net latest {
        color Msg: fresh;
        handle Writer as writer = 1;
        handle Reader as reader = 1;
        place Value: fifo<Msg>;

        op set(&Writer, m: Msg) { if Value > 0 { take Value(_); } put Value(m); }
        async op get(&mut Reader) { Got(Value[0]) { when Value > 0; } }
    }
}

macro_rules! cell_suite {
    ($name:ident($($promises:tt)*)) => {
        #[syncpetri::scenarios(model = latest, budget = 160, $($promises)*)]
        mod $name {
            type Writer = std::sync::Arc<super::Cell<Msg>>;
            type Reader = Writer;

            fn new() -> (Writer, Reader) {
                let cell = Writer::new(super::Cell::new());
                (cell.clone(), cell)
            }
            fn set(cell: &Writer, m: Msg) {
                cell.set(m);
            }
            fn get(cell: &mut Reader) -> impl Future<Output = Msg> {
                std::future::poll_fn(|cx| cell.poll(cx))
            }

            syncpetri::scenario! {
                scenario is_woken_in_a_race for latest {
                    let f = get(reader);
                    poll f;
                    par { { set(writer, m1); } { set(writer, m2); } }
                    f.await;
                }
            }
        }
    };
}

cell_suite!(hardened(
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [clone, drop]
));
cell_suite!(wary_of_waker_drops(
    panicking_wakers = [drop],
    engines = [steps]
));

fn with(lapse: Lapse, filter: &str) -> child::Child {
    child::tests(filter).env(LAPSE, &format!("{lapse:?}"))
}

#[test]
fn exploration_names_the_callback_that_breaks_the_library() {
    for (lapse, symptom, callback) in [
        (Lapse::StaysBusy, "it is busy", "calls `wake` on the waker"),
        (Lapse::Lends, "it is busy", "calls `clone` on m1"),
        (Lapse::DropsInPlace, "dropped 2 times", "calls `drop` on m1"),
    ] {
        with(lapse, "hardened::explore_1")
            .env("SYNCPETRI_ENGINE", "steps")
            .fails()
            .says(symptom)
            .says(callback)
            .says("-> unwinds")
            .blames_only_the_library();
    }
}

#[test]
fn a_callback_panics_inside_a_race_on_every_engine() {
    let has_twin = cfg!(all(target_os = "linux", target_env = "gnu"));
    let engines = ["steps", "loom", "threads", "preempt"];
    for engine in &engines[..3 + usize::from(has_twin)] {
        with(Lapse::StaysBusy, "hardened::is_woken_in_a_race")
            .env("SYNCPETRI_ENGINE", engine)
            .fails()
            .says("it is busy")
            .says("calls `wake` on the waker of `1: get(reader)`, which panics")
            .blames_only_the_library();
    }
}

#[test]
fn only_the_listed_methods_panic() {
    child::tests("wary_of_waker_drops::")
        .env(LAPSE, "StaysBusy,Lends,DropsInPlace")
        .passes();
}
