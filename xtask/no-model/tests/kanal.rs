#[syncpetri::scenarios]
mod channel {
    type Sender = kanal::AsyncSender<Msg>;
    type Receiver = kanal::AsyncReceiver<Msg>;

    fn new() -> (Sender, Receiver) { kanal::bounded_async(1) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn try_send(tx: &Sender, m: Msg) -> Option<bool> { tx.try_send(m).ok() }
    async fn send(tx: &Sender, m: Msg) -> bool { tx.send(m).await.is_ok() }
    fn try_recv(rx: &Receiver) -> Option<Option<Msg>> { rx.try_recv().ok() }
    async fn recv(rx: &Receiver) -> Option<Msg> { rx.recv().await.ok() }
}
