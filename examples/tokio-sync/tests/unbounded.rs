//! tokio's unbounded channel.

#[syncpetri::scenarios(model = syncpetri::nets::unbounded)]
mod tokio_unbounded {
    use std::future::poll_fn;

    use tokio::sync::mpsc::{self, error::TryRecvError};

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
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.0), |()| Send::Sent)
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
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv()
            .outcome(|m| m.map_or(Recv::Disconnected, Recv::Got))
    }
    fn poll_recv(rx: &mut Receiver) -> impl Future<Output = PollRecv> {
        poll_fn(|cx| rx.poll_recv(cx)).outcome(|m| m.map_or(PollRecv::Disconnected, PollRecv::Got))
    }
    fn recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> impl Future<Output = (usize, Vec<Msg>)> {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        async move {
            let count = rx.recv_many(&mut buffer, limit).await;
            (count, buffer.split_off(reuse.into()))
        }
    }
    fn poll_recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> impl Future<Output = (usize, Vec<Msg>)> {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        poll_fn(move |cx| {
            let count = rx.poll_recv_many(cx, &mut buffer, limit);
            count.map(|count| (count, buffer.split_off(reuse.into())))
        })
    }
    fn blocking_recv(rx: &mut Receiver) -> BlockingRecv {
        rx.blocking_recv()
            .map_or(BlockingRecv::Disconnected, BlockingRecv::Got)
    }
    fn blocking_recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> (usize, Vec<Msg>) {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        let count = rx.blocking_recv_many(&mut buffer, limit);
        (count, buffer.split_off(reuse.into()))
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
    fn same_channel(tx: &Sender, other: &Sender, foreign: bool) -> bool {
        tx.same_channel(
            foreign
                .then(|| mpsc::unbounded_channel().0)
                .as_ref()
                .unwrap_or(other),
        )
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
}
