syncpetri::cached! {
    format 1;
    by "claude";
    digest "181b85338f02db9b";
    adapter;
}

use tokio::sync::mpsc;
use tokio::sync::mpsc::error::{SendError, TryRecvError};

type Sender = mpsc::UnboundedSender<Msg>;
type Receiver = mpsc::UnboundedReceiver<Msg>;
type WeakSender = mpsc::WeakUnboundedSender<Msg>;

fn new() -> (Sender, Receiver) {
    mpsc::unbounded_channel()
}

fn clone(tx: &Sender) -> Sender {
    tx.clone()
}

fn send(tx: &Sender, m: Msg) -> Send {
    match tx.send(m) {
        Ok(()) => Send::Sent,
        Err(SendError(m)) => Send::Closed(m),
    }
}

fn closed(tx: &Sender) -> impl Future<Output = ()> {
    tx.closed()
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

fn try_recv(rx: &mut Receiver) -> TryRecv {
    match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    }
}

fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
    rx.recv().outcome(|received| match received {
        Some(m) => Recv::Got(m),
        None => Recv::Disconnected,
    })
}

fn poll_recv(rx: &mut Receiver) -> impl Future<Output = PollRecv> {
    std::future::poll_fn(move |cx| rx.poll_recv(cx)).outcome(|received| match received {
        Some(m) => PollRecv::Got(m),
        None => PollRecv::Disconnected,
    })
}

fn recv_many(
    rx: &mut Receiver,
    limit: usize,
    reuse: bool,
    old: Msg,
) -> impl Future<Output = (usize, Vec<Msg>)> {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    async move {
        let count = rx.recv_many(&mut buffer, limit).await;
        (count, buffer.split_off(start))
    }
}

fn poll_recv_many(
    rx: &mut Receiver,
    limit: usize,
    reuse: bool,
    old: Msg,
) -> impl Future<Output = (usize, Vec<Msg>)> {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    async move {
        let count = std::future::poll_fn(|cx| rx.poll_recv_many(cx, &mut buffer, limit)).await;
        (count, buffer.split_off(start))
    }
}

fn blocking_recv(rx: &mut Receiver) -> BlockingRecv {
    match rx.blocking_recv() {
        Some(m) => BlockingRecv::Got(m),
        None => BlockingRecv::Disconnected,
    }
}

fn blocking_recv_many(rx: &mut Receiver, limit: usize, reuse: bool, old: Msg) -> (usize, Vec<Msg>) {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    let count = rx.blocking_recv_many(&mut buffer, limit);
    (count, buffer.split_off(start))
}

fn close(rx: &mut Receiver) {
    rx.close()
}

fn is_closed(tx: &Sender) -> bool {
    tx.is_closed()
}

fn strong_count(tx: &Sender) -> usize {
    tx.strong_count()
}

fn weak_count(tx: &Sender) -> usize {
    tx.weak_count()
}

fn same_channel(tx: &Sender, tx2: &Sender, foreign: bool) -> bool {
    if foreign {
        let (other, _rx) = mpsc::unbounded_channel::<Msg>();
        tx.same_channel(&other)
    } else {
        tx.same_channel(tx2)
    }
}

fn weak_strong_count(weak: &WeakSender) -> usize {
    weak.strong_count()
}

fn weak_weak_count(weak: &WeakSender) -> usize {
    weak.weak_count()
}

fn len(rx: &Receiver) -> usize {
    rx.len()
}

fn is_empty(rx: &Receiver) -> bool {
    rx.is_empty()
}

fn rx_is_closed(rx: &Receiver) -> bool {
    rx.is_closed()
}

fn sender_strong_count(rx: &Receiver) -> usize {
    rx.sender_strong_count()
}

fn sender_weak_count(rx: &Receiver) -> usize {
    rx.sender_weak_count()
}
