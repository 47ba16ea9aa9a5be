//! tachyonix's bounded channel.

#[syncpetri::scenarios]
mod channel {
    use tachyonix::{RecvError, SendError, TryRecvError, TrySendError};

    type Sender = tachyonix::Sender<Msg>;
    type Receiver = tachyonix::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        tachyonix::channel(1)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m).await
    }
    fn close(tx: &Sender) {
        tx.close()
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    // A sender claims its slot and then writes it. In between, the slot is neither free nor full.
    #[not_atomic]
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Result<Msg, RecvError> {
        rx.recv().await
    }
    fn rx_close(rx: &Receiver) {
        rx.close()
    }
}
