#[syncpetri::scenarios(reentrant_wakers = [wake, drop])]
mod channel {
    use tokio::sync::oneshot::{self, error::TryRecvError};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;

    fn new() -> (Sender, Receiver) { oneshot::channel() }
    fn send(tx: Sender, m: Msg) -> Result<(), Msg> { tx.send(m) }
    fn is_closed(tx: &Sender) -> bool { tx.is_closed() }
    async fn closed(tx: &mut Sender) { tx.closed().await }
    fn close(rx: &mut Receiver) { rx.close() }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> { rx.try_recv() }
}
