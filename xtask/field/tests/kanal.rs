//! kanal's channel, on the stock net. It drops a message that it refuses, so the adapter sends a clone.
//! `close` is left out, as it discards the messages that the net keeps.

use std::pin::pin;
use std::time::Duration;

#[syncpetri::scenarios(model = syncpetri::nets::blocking_bounded<{1, 2}>)]
mod kanal_blocking {
    use std::time::Duration;

    use kanal::{ReceiveErrorTimeout, SendErrorTimeout};

    type Sender = kanal::Sender<Msg>;
    type Receiver = kanal::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        kanal::bounded(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m.clone()) {
            Ok(true) => TrySend::Sent,
            Ok(false) => TrySend::Full(m),
            Err(_) => TrySend::Disconnected(m),
        }
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m.clone())
            .map_or(Send::Disconnected(m), |()| Send::Sent)
    }
    fn send_timeout(tx: &Sender, m: Msg, ms: usize) -> SendTimeout {
        match tx.send_timeout(m.clone(), Duration::from_millis(ms as u64)) {
            Ok(()) => SendTimeout::Sent,
            Err(SendErrorTimeout::Timeout) => SendTimeout::Timeout(m),
            Err(_) => SendTimeout::Disconnected(m),
        }
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        rx.try_recv().map_or(TryRecv::Disconnected, |m| {
            m.map_or(TryRecv::Empty, TryRecv::Got)
        })
    }
    fn recv(rx: &Receiver) -> Recv {
        rx.recv().map_or(Recv::Disconnected, Recv::Got)
    }
    fn recv_timeout(rx: &Receiver, ms: usize) -> RecvTimeout {
        match rx.recv_timeout(Duration::from_millis(ms as u64)) {
            Ok(m) => RecvTimeout::Got(m),
            Err(ReceiveErrorTimeout::Timeout) => RecvTimeout::Timeout,
            Err(_) => RecvTimeout::Disconnected,
        }
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }

    syncpetri::accept! {
        "a message whose send times out is leaked";
        scenario times_out for blocking_bounded<1> { send_timeout(tx, m1, 0); send_timeout(tx, m2, 0); }
    }
    syncpetri::accept! {
        "`recv_timeout` looks at the clock before it looks for senders";
        scenario late for blocking_bounded<1> {
            let rx2 = rx_clone(rx); drop tx; par { { recv_timeout(rx, 0); } { recv_timeout(rx2, 0); } }
        }
        scenario late_beside_another_call for blocking_bounded<1> {
            let rx2 = rx_clone(rx); drop tx; par { { try_recv(rx); } { recv_timeout(rx2, 0); } }
        }
    }
    syncpetri::accept! {
        "a call that times out as the channel closes leaves its stack frame after a `Relaxed` load";
        scenario receiver_leaves for blocking_bounded<1> { par { { drop tx; } { recv_timeout(rx, 2); } } }
        scenario sender_leaves for blocking_bounded<1> {
            send_timeout(tx, m1, 0); par { { drop rx; } { send_timeout(tx, m2, 2); } }
        }
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::mpmc<{1, 2}>)]
mod kanal_async {
    type Sender = kanal::AsyncSender<Msg>;
    type Receiver = kanal::AsyncReceiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        kanal::bounded_async(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m.clone()) {
            Ok(true) => TrySend::Sent,
            Ok(false) => TrySend::Full(m),
            Err(_) => TrySend::Closed(m),
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send(m.clone())
            .outcome(move |sent| sent.map_or(Send::Closed(m), |()| Send::Sent))
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        rx.try_recv()
            .map_or(TryRecv::Closed, |m| m.map_or(TryRecv::Empty, TryRecv::Got))
    }
    fn recv(rx: &Receiver) -> impl Future<Output = Recv> {
        rx.recv().outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn sender_count(tx: &Sender) -> usize {
        tx.sender_count() as usize
    }
    fn receiver_count(tx: &Sender) -> usize {
        tx.receiver_count() as usize
    }

    syncpetri::scenario! {
        scenario hands_over_on_both_sides for mpmc<1> {
            let f = recv(rx); poll f; send(tx, m1).await; try_send(tx, m2);
            let f2 = send(tx, m3); poll f2; recv(rx).await; try_recv(rx);
        }
    }

    syncpetri::accept! {
        "the docs allow a cancelled `recv` to lose its message";
        scenario cancelled for mpmc<1> { let f = recv(rx); poll f; send(tx, m1).await; drop f; len(tx); }
        scenario cancelled_as_a_sender_moves_up for mpmc<1> {
            let f = recv(rx); poll f; send(tx, m1).await; send(tx, m2).await;
            let f2 = send(tx, m3); poll f2; try_recv(rx); drop f; drop rx; len(tx); poll f2;
        }
    }
    syncpetri::accept! {
        "a `send` keeps its first waker";
        scenario send_moves for mpmc<1> {
            send(tx, m1).await; let f = send(tx, m2); poll f; poll f with new_waker; recv(rx).await;
        }
        scenario second_send_moves for mpmc<2> {
            try_send(tx, m1); send(tx, m2).await;
            let f = send(tx, m3); poll f; let f2 = send(tx, m4); poll f2; poll f2 with new_waker;
            recv(rx).await; recv(rx).await; send(tx, m5).await;
        }
    }
    syncpetri::accept! {
        "a `recv` replaces its waker outside the lock";
        scenario recv_moves for mpmc<1> {
            let f = recv(rx); poll f; par { { poll f with new_waker; } { send(tx, m1).await; } }
        }
        scenario recv_moves_at_the_end for mpmc<1> {
            let f = recv(rx); poll f; par { { poll f with new_waker; } { drop tx; } }
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of kanal's without SyncPetri"]
fn plain_a_send_that_times_out_drops_its_message() {
    let (tx, _rx) = kanal::bounded(0);
    let message = std::sync::Arc::new(());
    tx.send_timeout(message.clone(), Duration::ZERO)
        .unwrap_err();
    assert_eq!(std::sync::Arc::strong_count(&message), 1);
}

#[test]
#[ignore = "it fails, and shows a fault of kanal's without SyncPetri"]
fn plain_a_recv_with_no_time_notices_that_the_senders_have_gone() {
    let (tx, rx) = kanal::bounded::<u8>(1);
    drop(tx);
    let received = rx.recv_timeout(Duration::ZERO);
    assert_eq!(received, Err(kanal::ReceiveErrorTimeout::SendClosed));
}

#[test]
#[ignore = "it fails, and shows a fault of kanal's without SyncPetri"]
fn plain_a_send_wakes_its_latest_waker() {
    let (tx, rx) = kanal::bounded_async(0);
    let mut send = pin!(tx.send(1));
    field::poll_pending(send.as_mut());
    let latest = field::poll_pending(send.as_mut());
    assert_eq!(rx.try_recv(), Ok(Some(1)));
    assert!(latest.is_woken());
}

/// `poll` drops the channel's guard at the end of its `if` condition, and then writes the waker.
#[syncpetri::test]
#[ignore = "it fails, and shows a data race in kanal"]
fn plain_a_recv_changes_its_waker_safely() {
    let (tx, rx) = kanal::bounded_async(1);
    let mut recv = pin!(rx.recv());
    field::poll_pending(recv.as_mut());
    field::race(
        || drop(field::poll(recv.as_mut())),
        || tx.try_send(1).unwrap(),
    );
}

/// `is_terminated` loads with `Relaxed`, so nothing orders the sender's accesses to the waiter
/// before the end of the stack frame that holds it.
#[syncpetri::test]
#[ignore = "it fails, and shows a data race in kanal"]
fn plain_a_recv_times_out_safely_as_the_sender_goes() {
    let (tx, rx) = kanal::bounded::<u8>(1);
    field::race(
        || drop(tx),
        || rx.recv_timeout(Duration::from_millis(2)).unwrap_err(),
    );
}
