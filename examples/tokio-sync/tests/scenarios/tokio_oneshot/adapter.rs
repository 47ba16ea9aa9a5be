syncpetri::cached! {
    format 1;
    by "claude";
    digest "78801217e6ec917c";
    adapter;
}

use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;

type Sender = oneshot::Sender<Msg>;
type Receiver = oneshot::Receiver<Msg>;

fn new() -> (Sender, Receiver) {
    oneshot::channel()
}

fn send(tx: Sender, m: Msg) -> Send {
    match tx.send(m) {
        Ok(()) => Send::Sent,
        Err(m) => Send::Closed(m),
    }
}

fn closed(tx: &mut Sender) -> impl Future<Output = ()> {
    tx.closed()
}

fn poll_closed(tx: &mut Sender) -> impl Future<Output = ()> {
    std::future::poll_fn(move |cx| tx.poll_closed(cx))
}

fn try_recv(rx: &mut Receiver) -> TryRecv {
    match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Empty) => TryRecv::Empty,
        Err(TryRecvError::Closed) => TryRecv::Closed,
    }
}

fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
    rx.outcome(|received| match received {
        Ok(m) => Recv::Got(m),
        Err(_) => Recv::Closed,
    })
}

fn blocking_recv(rx: Receiver) -> BlockingRecv {
    match rx.blocking_recv() {
        Ok(m) => BlockingRecv::Got(m),
        Err(_) => BlockingRecv::Closed,
    }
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
