#[syncpetri::scenarios(reentrant_wakers = [wake, drop])]
mod channel {
    use tokio::sync::mpsc::{self, error::TryRecvError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;
    type Permit<'a> = mpsc::Permit<'a, Msg>;
    type Buffer = Vec<Msg>;

    fn new() -> (Sender, Receiver, Buffer) { let (tx, rx) = mpsc::channel(2); (tx, rx, Buffer::new()) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn try_send(tx: &Sender, m: Msg) -> bool { tx.try_send(m).is_ok() }
    async fn send(tx: &Sender, m: Msg) -> bool { tx.send(m).await.is_ok() }
    fn try_reserve(tx: &Sender) -> Option<Permit<'_>> { tx.try_reserve().ok() }
    fn permit_send(permit: Permit<'_>, m: Msg) { permit.send(m) }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> { rx.try_recv() }
    async fn recv(rx: &mut Receiver) -> Option<Msg> { rx.recv().await }
    async fn recv_many(rx: &mut Receiver, buffer: &mut Buffer, n: usize) -> usize { rx.recv_many(buffer, n).await }
    fn close(rx: &mut Receiver) { rx.close() }
    fn len(rx: &Receiver) -> usize { rx.len() }
    fn is_empty(rx: &Receiver) -> bool { rx.is_empty() }
}
