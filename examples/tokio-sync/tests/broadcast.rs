//! tokio's broadcast channel.

#[syncpetri::scenarios(model = syncpetri::nets::broadcast<{1, 2, 3}>)]
mod tokio_broadcast {
    use tokio::sync::broadcast;
    use tokio::sync::broadcast::error::{RecvError, TryRecvError};

    type Sender = broadcast::Sender<Msg>;
    type Receiver = broadcast::Receiver<Msg>;
    type WeakSender = broadcast::WeakSender<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        broadcast::channel(cap)
    }
    fn tx_new(_: Sender, _: Receiver, cap: usize) -> Sender {
        Sender::new(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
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
    fn subscribe(tx: &Sender) -> Receiver {
        tx.subscribe()
    }
    fn resubscribe(rx: &Receiver) -> Receiver {
        rx.resubscribe()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.0), Send::Sent)
    }
    fn closed(tx: &Sender) -> impl Future<Output = ()> {
        tx.closed()
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Lagged(n)) => TryRecv::Lagged(n as usize),
            Err(TryRecvError::Closed) => TryRecv::Closed,
            Err(TryRecvError::Empty) => TryRecv::Empty,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv().outcome(|received| match received {
            Ok(m) => Recv::Got(m),
            Err(RecvError::Lagged(n)) => Recv::Lagged(n as usize),
            Err(RecvError::Closed) => Recv::Closed,
        })
    }
    fn blocking_recv(rx: &mut Receiver) -> BlockingRecv {
        match rx.blocking_recv() {
            Ok(m) => BlockingRecv::Got(m),
            Err(RecvError::Lagged(n)) => BlockingRecv::Lagged(n as usize),
            Err(RecvError::Closed) => BlockingRecv::Closed,
        }
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn is_empty(tx: &Sender) -> bool {
        tx.is_empty()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
    fn is_closed(rx: &Receiver) -> bool {
        rx.is_closed()
    }
    fn receiver_count(tx: &Sender) -> usize {
        tx.receiver_count()
    }
    fn strong_count(tx: &Sender) -> usize {
        tx.strong_count()
    }
    fn weak_count(tx: &Sender) -> usize {
        tx.weak_count()
    }
    fn sender_strong_count(rx: &Receiver) -> usize {
        rx.sender_strong_count()
    }
    fn sender_weak_count(rx: &Receiver) -> usize {
        rx.sender_weak_count()
    }
    fn weak_strong_count(weak: &WeakSender) -> usize {
        weak.strong_count()
    }
    fn weak_weak_count(weak: &WeakSender) -> usize {
        weak.weak_count()
    }
    fn same_channel(tx: &Sender, other: &Sender, foreign: bool) -> bool {
        let (stranger, _) = broadcast::channel(1);
        tx.same_channel(if foreign { &stranger } else { other })
    }
    fn rx_same_channel(rx: &Receiver, other: &Receiver, foreign: bool) -> bool {
        let (_, stranger) = broadcast::channel(1);
        rx.same_channel(if foreign { &stranger } else { other })
    }
}
