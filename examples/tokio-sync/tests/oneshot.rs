//! tokio's channel for one message.

#[syncpetri::scenarios(model = syncpetri::nets::oneshot)]
mod tokio_oneshot {
    use std::future::poll_fn;

    use tokio::sync::oneshot::{self, error::TryRecvError};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        oneshot::channel()
    }
    fn send(tx: Sender, m: Msg) -> Send {
        tx.send(m).map_or_else(Send::Closed, |()| Send::Sent)
    }
    fn closed(tx: &mut Sender) -> impl Future<Output = ()> {
        tx.closed()
    }
    fn poll_closed(tx: &mut Sender) -> impl Future<Output = ()> {
        poll_fn(|cx| tx.poll_closed(cx))
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Closed) => TryRecv::Closed,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn blocking_recv(rx: Receiver) -> BlockingRecv {
        rx.blocking_recv()
            .map_or(BlockingRecv::Closed, BlockingRecv::Got)
    }
    fn close(rx: &mut Receiver) {
        rx.close()
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
    fn is_terminated(rx: &Receiver) -> bool {
        rx.is_terminated()
    }
}
