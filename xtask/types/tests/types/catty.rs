//! catty's oneshot channel.

#[syncpetri::scenarios]
mod oneshot {
    use catty::Disconnected;

    type Sender = catty::Sender<Msg>;
    type Receiver = catty::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        catty::oneshot()
    }
    fn send(tx: Sender, m: Msg) -> Result<(), Msg> {
        tx.send(m)
    }
    fn try_recv(rx: &mut Receiver) -> Result<Option<Msg>, Disconnected> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Result<Msg, Disconnected> {
        rx.await
    }
}
