//! flume, which has no `force_send`, and closes only when one side has gone.

#[syncpetri::scenarios(model = syncpetri::nets::mpmc<{1, 2}>)]
mod flume_mpmc {
    use flume::{TryRecvError, TrySendError};

    type Sender = flume::Sender<Msg>;
    type Receiver = flume::Receiver<Msg>;
    type WeakSender = flume::WeakSender<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        flume::bounded(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send_async(m)
            .outcome(|sent| sent.map_or_else(|error| Send::Closed(error.0), |()| Send::Sent))
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Closed,
        }
    }
    fn recv(rx: &Receiver) -> impl Future<Output = Recv> {
        rx.recv_async()
            .outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn drain(rx: &Receiver) -> Vec<Msg> {
        rx.drain().collect()
    }
    fn downgrade(tx: &Sender) -> WeakSender {
        tx.downgrade()
    }
    fn weak_clone(weak: &WeakSender) -> WeakSender {
        weak.clone()
    }
    fn upgrade(weak: &WeakSender) -> Upgrade<Sender> {
        weak.upgrade().map_or(Upgrade::Gone, Upgrade::Upgraded)
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn is_empty(tx: &Sender) -> bool {
        tx.is_empty()
    }
    fn is_full(tx: &Sender) -> bool {
        tx.is_full()
    }
    fn capacity(tx: &Sender) -> usize {
        tx.capacity().unwrap_or(0)
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_disconnected()
    }
    fn sender_count(tx: &Sender) -> usize {
        tx.sender_count()
    }
    fn receiver_count(tx: &Sender) -> usize {
        tx.receiver_count()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_closed(rx: &Receiver) -> bool {
        rx.is_disconnected()
    }

    syncpetri::accept! {
        "flume 0.12.0 empties the channel in `drain` without waking a sender that waits for room";
        scenario drain_leaves_a_sender_waiting for mpmc<1> {
            send(tx, m1).await;
            let f = send(tx, m2);
            poll f;
            drain(rx);
        }
    }
    syncpetri::accept! {
        "flume 0.12.0 lists a receiver again only after it has found nothing, and misses a send in between";
        scenario a_receiver_sleeps_beside_a_message for mpmc<1> {
            let f = recv(rx);
            poll f;
            send(tx, m1).await;
            try_recv(rx);
            par { { try_send(tx, m2); } { poll f; } }
        }
    }
    syncpetri::accept! {
        "flume 0.12.0 can list a receiver twice, then overfills, and `is_full` compares with `==`";
        scenario an_overfull_channel_is_not_full for mpmc<1> {
            let f = recv(rx);
            poll f;
            try_send(tx, m1);
            drain(rx);
            poll f with new_waker;
            try_send(tx, m2);
            try_send(tx, m3);
            is_full(tx);
        }
        scenario the_same_with_one_waker for mpmc<1> {
            let f = recv(rx);
            poll f;
            send(tx, m1).await;
            drain(rx);
            poll f;
            poll f?;
            send(tx, m2).await;
            send(tx, m3).await;
            is_full(tx);
        }
    }
    syncpetri::accept! {
        "flume 0.12.0 keeps what it took for a receiver that is cancelled, and `is_full` compares with `==`";
        scenario a_cancelled_receiver_leaves_it_overfull for mpmc<1> {
            let f = recv(rx);
            poll f;
            let f2 = recv(rx);
            poll f2;
            try_send(tx, m1);
            try_send(tx, m2);
            drop f2;
            is_full(tx);
        }
    }
}
