#[syncpetri::scenarios(reentrant_wakers = [wake, drop], reentrant_messages = [drop])]
mod channel {
    use tokio::sync::broadcast;

    type Sender = broadcast::Sender<Msg>;
    type Receiver = broadcast::Receiver<Msg>;

    fn new() -> (Sender, Receiver) { broadcast::channel(1) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn subscribe(tx: &Sender) -> Receiver { tx.subscribe() }
    fn resubscribe(rx: &Receiver) -> Receiver { rx.resubscribe() }
    fn send(tx: &Sender, m: Msg) -> Option<usize> { tx.send(m).ok() }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, String> { rx.try_recv().map_err(|error| error.to_string()) }
    async fn recv(rx: &mut Receiver) -> Result<Msg, String> { rx.recv().await.map_err(|error| error.to_string()) }
}
