//! The stock `mpmc` net. kanal drops a message that it refuses, so the adapter sends a clone.
#[syncpetri::scenarios(model = syncpetri::nets::mpmc<{1, 2}>)]
mod channel {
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
        tx.send(m.clone()).outcome(move |r| {
            if r.is_ok() {
                Send::Sent
            } else {
                Send::Closed(m)
            }
        })
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => m.map_or(TryRecv::Empty, TryRecv::Got),
            Err(_) => TryRecv::Closed,
        }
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
