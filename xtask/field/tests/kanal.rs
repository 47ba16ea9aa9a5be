//! kanal's channel, on the stock net. It drops a message that it refuses, so the adapter sends a clone.
//! `close` is left out, as it discards the messages that the net keeps.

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
}
