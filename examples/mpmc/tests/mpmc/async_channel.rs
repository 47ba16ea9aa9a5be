//! async-channel, which has no `drain`.

#[syncpetri::scenarios(model = syncpetri::nets::mpmc<{1, 2}>)]
mod async_channel_mpmc {
    use async_channel::{TryRecvError, TrySendError};

    type Sender = async_channel::Sender<Msg>;
    type Receiver = async_channel::Receiver<Msg>;
    type WeakSender = async_channel::WeakSender<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        async_channel::bounded(cap)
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
            Err(TrySendError::Closed(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send(m)
            .outcome(|sent| sent.map_or_else(|error| Send::Closed(error.0), |()| Send::Sent))
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Closed) => TryRecv::Closed,
        }
    }
    fn recv(rx: &Receiver) -> impl Future<Output = Recv> {
        rx.recv().outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn force_send(tx: &Sender, m: Msg) -> ForceSend {
        match tx.force_send(m) {
            Ok(oldest) => oldest.map_or(ForceSend::Sent, ForceSend::Replaced),
            Err(error) => ForceSend::Closed(error.0),
        }
    }
    fn close(tx: &Sender) -> bool {
        tx.close()
    }
    fn rx_close(rx: &Receiver) -> bool {
        rx.close()
    }
    fn closed(tx: &Sender) -> impl Future<Output = ()> {
        tx.closed()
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
        tx.is_closed()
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
        rx.is_closed()
    }

    syncpetri::accept! {
        "its queue, concurrent-queue 2.5.0, lets a `force_send` on a full channel undo a racing close";
        scenario lost_close for mpmc<2> {
            force_send(tx, m1); force_send(tx, m2);
            par { { force_send(tx, m3); } { close(tx); } }
            is_closed(tx);
        }
    }
    syncpetri::accept! {
        "its queue, concurrent-queue 2.5.0, refuses a message for its one slot while a receive that has emptied it still runs";
        scenario empty_and_full_at_once for mpmc<1> {
            try_send(tx, m1);
            par { { try_recv(rx); } { try_recv(rx); try_send(tx, m2); } }
        }
        scenario empty_and_full_under_recv for mpmc<1> {
            try_send(tx, m1);
            par { { try_recv(rx); try_send(tx, m2); } { recv(rx).await; } }
        }
        scenario empty_and_full_beside_a_waiting_sender for mpmc<1> {
            send(tx, m1).await; let f = send(tx, m2); poll f;
            par { { try_recv(rx); try_send(tx, m3); } { try_recv(rx); } }
            try_recv(rx);
        }
    }
}
