syncpetri::cached! {
    format 1;
    by "claude";
    digest "27e92618af6e48f3";
    adapter;
}

use tokio::sync::broadcast;
use tokio::sync::broadcast::error::{RecvError, SendError, TryRecvError};

type Sender = broadcast::Sender<Msg>;
type Receiver = broadcast::Receiver<Msg>;
type WeakSender = broadcast::WeakSender<Msg>;

fn new(cap: usize) -> (Sender, Receiver) {
    broadcast::channel(cap)
}

fn tx_new(tx: Sender, rx: Receiver, cap: usize) -> Sender {
    drop(tx);
    drop(rx);
    Sender::new(cap)
}

fn clone(original: &Sender) -> Sender {
    original.clone()
}

fn downgrade(tx: &Sender) -> WeakSender {
    tx.downgrade()
}

fn weak_clone(original: &WeakSender) -> WeakSender {
    original.clone()
}

fn upgrade(weak: &WeakSender) -> Upgrade<Sender> {
    match weak.upgrade() {
        Some(tx) => Upgrade::Upgraded(tx),
        None => Upgrade::Gone,
    }
}

fn subscribe(tx: &Sender) -> Receiver {
    tx.subscribe()
}

fn resubscribe(rx: &Receiver) -> Receiver {
    rx.resubscribe()
}

fn send(tx: &Sender, m: Msg) -> Send {
    match tx.send(m) {
        Ok(count) => Send::Sent(count),
        Err(SendError(m)) => Send::Closed(m),
    }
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
    rx.recv().outcome(|result| match result {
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

fn same_channel(tx: &Sender, tx2: &Sender, foreign: bool) -> bool {
    if foreign {
        let (other, _rx) = broadcast::channel::<Msg>(1);
        tx.same_channel(&other)
    } else {
        tx.same_channel(tx2)
    }
}

fn rx_same_channel(rx: &Receiver, rx2: &Receiver, foreign: bool) -> bool {
    if foreign {
        let (_tx, other) = broadcast::channel::<Msg>(1);
        rx.same_channel(&other)
    } else {
        rx.same_channel(rx2)
    }
}
