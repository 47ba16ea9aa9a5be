#[syncpetri::scenarios]
mod channel {
    use async_channel::{TryRecvError, TrySendError};

    type Sender = async_channel::Sender<Msg>;
    type Receiver = async_channel::Receiver<Msg>;
    type WeakSender = async_channel::WeakSender<Msg>;

    fn new() -> (Sender, Receiver) { async_channel::bounded(1) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> { tx.try_send(m) }
    fn try_recv(rx: &Receiver) -> Result<Msg, TryRecvError> { rx.try_recv() }
    async fn recv(rx: &Receiver) -> Option<Msg> { rx.recv().await.ok() }
    fn close(tx: &Sender) -> bool { tx.close() }
    fn downgrade(tx: &Sender) -> WeakSender { tx.downgrade() }
    fn upgrade(weak: &WeakSender) -> Option<Sender> { weak.upgrade() }
}
