//! loole's channel, with a buffer and without.

#[syncpetri::scenarios]
mod bounded {
    use loole::{RecvError, SendError, TryRecvError, TrySendError};

    type Sender = loole::Sender<Msg>;
    type Receiver = loole::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        loole::bounded(1)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send_async(tx: &Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send_async(m).await
    }
    #[blocking]
    fn send(tx: &Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m)
    }
    fn close(tx: &Sender) -> bool {
        tx.close()
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn try_recv(rx: &Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv_async(rx: &Receiver) -> Result<Msg, RecvError> {
        rx.recv_async().await
    }
    #[blocking]
    fn recv(rx: &Receiver) -> Result<Msg, RecvError> {
        rx.recv()
    }
    fn drain(rx: &Receiver) -> Vec<Msg> {
        rx.drain().collect()
    }
    fn is_disconnected(rx: &Receiver) -> bool {
        rx.is_disconnected()
    }

    syncpetri::accept! {
        "a false alarm: the message is for a future that was woken, and that the scenario does not poll";
        scenario behind_a_future {
            let f = recv_async(receiver); poll f; par { { recv(receiver); } { try_send(sender, m1); } }
        }
        scenario behind_a_future_with_send {
            let f = recv_async(receiver); poll f; par { { send(sender, m1); } { recv(receiver); } }
        }
    }
}

#[syncpetri::scenarios]
mod rendezvous {
    use loole::{RecvError, SendError, TryRecvError, TrySendError};

    type Sender = loole::Sender<Msg>;
    type Receiver = loole::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        loole::bounded(0)
    }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send_async(tx: &Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send_async(m).await
    }
    #[blocking]
    fn send(tx: &Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m)
    }
    fn close(tx: &Sender) -> bool {
        tx.close()
    }
    fn try_recv(rx: &Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv_async(rx: &Receiver) -> Result<Msg, RecvError> {
        rx.recv_async().await
    }
    #[blocking]
    fn recv(rx: &Receiver) -> Result<Msg, RecvError> {
        rx.recv()
    }
    fn drain(rx: &Receiver) -> Vec<Msg> {
        rx.drain().collect()
    }

    syncpetri::accept! {
        "a false alarm: the message is for a future that was woken, and that the scenario does not poll";
        scenario behind_a_future {
            let f = recv_async(receiver); poll f; par { { try_send(sender, m1); } { recv(receiver); } }
        }
        scenario behind_a_future_with_send {
            let f = recv_async(receiver); poll f; par { { recv(receiver); } { send(sender, m1); } }
        }
    }
    syncpetri::accept! {
        "a false alarm: the blocking call has waited, which no sequential run shows";
        scenario send_returns_first { par { { try_recv(receiver); } { send(sender, m1); } } }
        scenario recv_returns_first { par { { recv(receiver); } { try_send(sender, m1); } } }
    }
}
