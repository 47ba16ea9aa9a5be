//! `frees_wakers` and `unwind_safe`, on a channel whose receiver can be careless when it goes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::child::{self, is_chosen};

const LAPSE: &str = "RECEIVER_LAPSE";

#[derive(Debug)]
enum Lapse {
    KeepsWaker,
    ClosesAfterClearing,
    LeaksAfterPanic,
}

struct Shared<T> {
    queue: VecDeque<T>,
    waker: Option<Waker>,
    closed: bool,
}

struct Sender<T>(Arc<Mutex<Shared<T>>>);
struct Receiver<T>(Sender<T>);

fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let shared = Arc::new(Mutex::new(Shared {
        queue: VecDeque::new(),
        waker: None,
        closed: false,
    }));
    (Sender(Arc::clone(&shared)), Receiver(Sender(shared)))
}

impl<T> Sender<T> {
    fn shared(&self) -> MutexGuard<'_, Shared<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, message: T) -> bool {
        let mut shared = self.shared();
        if !shared.closed {
            shared.queue.push_back(message);
            shared.waker.iter().for_each(Waker::wake_by_ref);
        }
        !shared.closed
    }
}

impl<T> Receiver<T> {
    fn poll_recv(&mut self, cx: &Context<'_>) -> Poll<T> {
        let mut shared = self.0.shared();
        shared.waker = Some(cx.waker().clone());
        shared.queue.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let has = |lapse| is_chosen(LAPSE, lapse);
        let mut shared = self.0.shared();
        shared.waker.take_if(|_| !has(Lapse::KeepsWaker));
        shared.closed = !has(Lapse::ClosesAfterClearing);
        if has(Lapse::LeaksAfterPanic) {
            let mut rest = std::mem::ManuallyDrop::new(std::mem::take(&mut shared.queue));
            while rest.pop_front().is_some() {}
            rest.shrink_to_fit();
        }
        shared.queue.clear();
        shared.closed = true;
    }
}

syncpetri::petri_net! {
    net pipe {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        place Buf: fifo<Msg>;

        op send(&Sender, m: Msg) {
            Sent { when Receiver > 0; put Buf(m); }
            Closed { otherwise; }
        }
        async op recv(&mut Receiver) { Got(m) { take Buf(m); } }
    }
}

macro_rules! pipe_suite {
    ($name:ident($($promises:tt)*)) => {
        #[syncpetri::scenarios(model = pipe, budget = 400, $($promises)*)]
        mod $name {
            type Sender = super::Sender<Msg>;
            type Receiver = super::Receiver<Msg>;

            fn new() -> (Sender, Receiver) {
                super::channel()
            }
            fn send(tx: &Sender, m: Msg) -> net::Send {
                if tx.send(m) { net::Send::Sent } else { net::Send::Closed }
            }
            fn recv(rx: &mut Receiver) -> impl Future<Output = Msg> {
                std::future::poll_fn(|cx| rx.poll_recv(cx))
            }

            syncpetri::scenario! {
                scenario goes_with_a_message for pipe {
                    send(tx, m1);
                    drop rx;
                    send(tx, m2);
                }
            }
        }
    };
}

pipe_suite!(promising(
    frees_wakers = [Receiver],
    unwind_safe = [Receiver]
));
pipe_suite!(modest());

fn with(lapses: &[Lapse], filter: &str) -> child::Child {
    let names = Vec::from_iter(lapses.iter().map(|lapse| format!("{lapse:?}")));
    child::tests(filter).env(LAPSE, &names.join(","))
}

#[test]
fn a_waker_that_outlives_its_handle_is_a_leak() {
    let output = with(&[Lapse::KeepsWaker], "promising::explore").fails();
    output
        .says("drop rx`, the library still holds a waker of `")
        .never_says("destructor")
        .blames_only_the_library();
}

#[test]
fn a_drop_that_a_panic_cuts_short_is_found_and_the_panic_is_named() {
    for tests in ["promising::explore", "promising::goes_with"] {
        with(&[Lapse::ClosesAfterClearing], tests)
            .fails()
            .says("`3: send(tx, m2)` gave `Sent`")
            .says("the destructor of m1 was made to panic in `2: drop rx`")
            .blames_only_the_library();
    }
}

#[test]
fn messages_behind_the_one_that_panics_must_still_be_dropped() {
    with(&[Lapse::LeaksAfterPanic], "promising::explore")
        .fails()
        .says("m2 or a clone of it was never dropped")
        .says("the destructor of m1 was made to panic")
        .blames_only_the_library();
}

#[test]
fn a_library_is_held_only_to_what_its_suite_promises() {
    use Lapse::*;
    with(
        &[KeepsWaker, ClosesAfterClearing, LeaksAfterPanic],
        "modest::",
    )
    .passes();
}
