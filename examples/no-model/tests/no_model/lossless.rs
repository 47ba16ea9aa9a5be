//! `keeps_messages`, on tokio's channel.

#[syncpetri::scenarios(budget = 160, keeps_messages = [Receiver])]
mod channel {
    use tokio::sync::mpsc::{self, error::TrySendError};

    use crate::faulty::Fault;

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        mpsc::channel(1)
    }
    fn try_send(tx: &Sender, m: Msg) -> Option<Msg> {
        match tx.try_send(m) {
            Err(TrySendError::Full(_)) if Fault::DiscardsWhenFull.is_on() => None,
            sent => sent.err().map(TrySendError::into_inner),
        }
    }
    async fn send(tx: &Sender, m: Msg) -> Option<Msg> {
        tx.send(m).await.err().map(|error| error.0)
    }
    fn try_recv(rx: &mut Receiver) -> Option<Msg> {
        rx.try_recv().ok()
    }

    syncpetri::scenario! {
        scenario a_cancelled_send_and_the_receivers_drop_may_drop_messages {
            try_send(sender, m1);
            let f = send(sender, m2);
            poll f;
            drop f?;
            drop receiver;
        }
    }
}
