//! `frees_messages`, on a channel that can be left with a message when its receivers have gone.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::child::{self, is_chosen};

const LAPSE: &str = "QUEUE_LAPSE";

#[derive(Debug)]
enum Lapse {
    NeverClears,
    /// A send lets go of the lock between finding a receiver and queueing its message.
    QueuesLate,
}

struct Shared<T> {
    queue: VecDeque<T>,
    receivers: usize,
}

struct Sender<T>(Arc<Mutex<Shared<T>>>);
struct Receiver<T>(Sender<T>);

impl<T> Sender<T> {
    fn new() -> Self {
        Self(Arc::new(Mutex::new(Shared {
            queue: VecDeque::new(),
            receivers: 0,
        })))
    }

    fn shared(&self) -> MutexGuard<'_, Shared<T>> {
        self.0.lock().unwrap()
    }

    fn receiver(&self) -> Receiver<T> {
        self.shared().receivers += 1;
        Receiver(Self(Arc::clone(&self.0)))
    }

    fn send(&self, message: T) -> Result<(), T> {
        let mut shared = self.shared();
        if shared.receivers == 0 {
            return Err(message);
        }
        if is_chosen(LAPSE, Lapse::QueuesLate) {
            drop(shared);
            shared = self.shared();
        }
        shared.queue.push_back(message);
        Ok(())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let mut shared = self.0.shared();
        shared.receivers -= 1;
        if shared.receivers == 0 && !is_chosen(LAPSE, Lapse::NeverClears) {
            shared.queue.clear();
        }
    }
}

syncpetri::petri_net! {
    net drain {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;

        clone rx_clone(Receiver);
        op try_send(&Sender, m: Msg) { Sent { when Receiver > 0; } Closed(m) { otherwise; } }
        async op send(&Sender, m: Msg) { Sent { when Receiver > 0; } Closed(m) { otherwise; } }
    }
}

#[syncpetri::scenarios(model = drain, budget = 160, frees_messages = [Receiver])]
mod clearing {
    type Sender = super::Sender<Msg>;
    type Receiver = super::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        let tx = Sender::new();
        let rx = tx.receiver();
        (tx, rx)
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.0.receiver()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        tx.send(m).map_or_else(TrySend::Closed, |()| TrySend::Sent)
    }
    #[expect(clippy::manual_async_fn, reason = "a step cannot be an `async fn`")]
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = net::Send> {
        async move {
            tx.send(m)
                .map_or_else(net::Send::Closed, |()| net::Send::Sent)
        }
    }

    syncpetri::scenario! {
        scenario the_callers_messages_do_not_count for drain {
            let rx2 = rx_clone(rx);
            try_send(tx, m1);
            let unpolled = send(tx, m2);
            drop rx;
            drop rx2;
            try_send(tx, m3);
            drop unpolled;
        }
        scenario a_send_meets_the_drop for drain {
            par { { try_send(tx, m1); } { drop rx; } }
            drop tx;
        }
    }
}

fn with(lapse: Lapse, filter: &str) -> child::Child {
    child::tests(filter).env(LAPSE, &format!("{lapse:?}"))
}

#[test]
fn a_message_that_outlives_the_last_receiver_is_a_leak() {
    with(Lapse::NeverClears, "clearing::explore_1")
        .fails()
        .says("after `2: drop rx`, the library still holds the message m1")
        .blames_only_the_library();
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn so_is_one_that_a_racing_send_leaves() {
    with(Lapse::QueuesLate, "clearing::a_send_meets_the_drop")
        .env("SYNCPETRI_ENGINE", "preempt")
        .fails()
        .says("(invariant layer, race bug): after `2: drop rx`, the library still holds the message m1")
        .blames_only_the_library();
}
