#[syncpetri::scenarios(keeps_messages = [Receiver])]
mod channel {
    use crate::{TryRecvError, TrySendError};

    type Sender = crate::Sender<Msg>;
    type Receiver = crate::Receiver<Msg>;
    type Permit<'a> = crate::Permit<'a, Msg>;

    fn new() -> (Sender, Receiver) { crate::channel(2, super::faults::chosen()) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> { tx.try_send(m) }
    fn try_reserve(tx: &Sender) -> Result<Permit<'_>, TrySendError<()>> { tx.try_reserve() }
    async fn reserve(tx: &Sender) -> Option<Permit<'_>> { tx.reserve().await }
    fn commit(permit: Permit<'_>, m: Msg) { permit.send(m) }
    fn capacity(tx: &Sender) -> usize { tx.capacity() }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> { rx.try_recv() }
    async fn recv(rx: &mut Receiver) -> Option<Msg> { rx.recv().await }
    fn close(rx: &mut Receiver) { rx.close() }
}
