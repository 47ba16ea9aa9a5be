use std::sync::Arc;

use plain_threads::{Task, race_until};
use tokio::sync::mpsc::{self, error::TryRecvError};

#[syncpetri::scenarios(model = syncpetri::nets::unbounded, budget = 200)]
mod stock_unbounded {
    use super::{TryRecvError, mpsc};

    type Sender = mpsc::UnboundedSender<Msg>;
    type Receiver = mpsc::UnboundedReceiver<Msg>;

    fn new() -> (Sender, Receiver) {
        mpsc::unbounded_channel()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.0), |()| Send::Sent)
    }
    fn rx_is_closed(rx: &Receiver) -> bool {
        rx.is_closed()
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }

    syncpetri::accept! {
        "`is_closed` reads the count of senders, which falls before the last one closes the queue";
        scenario closed_yet_empty {
            par { { drop tx; } { rx_is_closed(rx); try_recv(rx); } }
        }
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::mpsc<2>, budget = 200)]
mod stock_mpsc {
    use super::mpsc::{self, error::TrySendError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;
    type PermitIterator<'a> = mpsc::PermitIterator<'a, Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        mpsc::channel(cap)
    }
    fn try_reserve_many(tx: &Sender, n: usize) -> TryReserveMany<PermitIterator<'_>> {
        match tx.try_reserve_many(n) {
            Ok(permits) => TryReserveMany::Reserved(permits),
            Err(TrySendError::Closed(())) => TryReserveMany::Closed,
            Err(TrySendError::Full(())) => TryReserveMany::Full,
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send(m)
            .outcome(|sent| sent.map_or_else(|error| Send::Closed(error.0), |()| Send::Sent))
    }

    syncpetri::accept! {
        "a waiter that is polled while it is being served takes its slots twice, for a moment";
        scenario full_with_a_slot_free for mpsc<2> {
            let Reserved(permits) = try_reserve_many(tx, 2);
            let f = send(tx, m1);
            poll f;
            par { { poll f; } { drop permits; let Reserved(p) = try_reserve_many(tx, 1); } }
        }
    }
}

/// The docs say that dropping the receiver drops all unread messages.
#[syncpetri::scenarios(model = syncpetri::nets::mpsc<2>, budget = 400, frees_messages = [Receiver])]
mod draining_mpsc {
    use super::mpsc::{self, error::TrySendError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;
    type Permit<'a> = mpsc::Permit<'a, Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        mpsc::channel(cap)
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Closed(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn try_reserve(tx: &Sender) -> TryReserve<Permit<'_>> {
        match tx.try_reserve() {
            Ok(permit) => TryReserve::Reserved(permit),
            Err(TrySendError::Closed(())) => TryReserve::Closed,
            Err(TrySendError::Full(())) => TryReserve::Full,
        }
    }
    fn permit_send(permit: Permit<'_>, m: Msg) {
        permit.send(m);
    }

    syncpetri::accept! {
        "a message that is queued after the receiver has drained the channel stays until the last sender goes";
        scenario a_permit_outlives_the_receiver for mpsc<2> {
            let Reserved(permit) = try_reserve(tx);
            drop rx;
            permit_send(permit, m1);
        }
    }
    syncpetri::accept! {
        "the same, for a send that has got its slot when the receiver is dropped";
        scenario a_send_meets_the_drop for mpsc<2> {
            par { { try_send(tx, m1); } { drop rx; } }
        }
    }
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn a_permit_outlives_the_receiver_in_plain_calls() {
    let message = Arc::new(());
    let (tx, rx) = mpsc::channel(1);
    let permit = tx.try_reserve().unwrap();
    drop(rx);
    permit.send(Arc::clone(&message));
    assert_eq!(Arc::strong_count(&message), 1, "nobody can read it");
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn a_send_meets_the_drop_on_plain_threads() {
    race_until(
        || {
            let (tx, rx) = mpsc::channel(1);
            ((tx, Arc::new(())), Some(rx))
        },
        |(tx, message)| drop(tx.try_send(Arc::clone(message))),
        |rx| *rx = None,
        |(_tx, message), _| Arc::strong_count(&message) > 1,
    );
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn closed_yet_empty_on_plain_threads() {
    race_until(
        || {
            let (tx, rx) = mpsc::unbounded_channel::<()>();
            (Some(tx), (rx, false))
        },
        |tx| *tx = None,
        |(rx, seen)| *seen = rx.is_closed() && rx.try_recv() == Err(TryRecvError::Empty),
        |_, (_, seen)| seen,
    );
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn full_with_a_slot_free_on_plain_threads() {
    race_until(
        || {
            let (tx, rx) = mpsc::channel(2);
            let permits = [(); 2].map(|()| tx.clone().try_reserve_owned().unwrap());
            let waiter = tx.clone();
            let waiter = Task::waiting(async move { waiter.send(()).await });
            (waiter, (tx, rx, Some(permits), false))
        },
        Task::poll,
        |(tx, _, permits, refused)| {
            *permits = None;
            *refused = tx.try_send(()).is_err();
        },
        |_, (.., refused)| refused,
    );
}
