//! The stock net for an unbounded channel between threads.
#[syncpetri::scenarios(model = syncpetri::nets::blocking_unbounded)]
mod unbounded {
    use crossbeam_channel::TryRecvError;

    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        crossbeam_channel::unbounded()
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|e| Send::Disconnected(e.0), |()| Send::Sent)
    }
    fn recv(rx: &Receiver) -> Recv {
        rx.recv().map_or(Recv::Disconnected, Recv::Got)
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
}
