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
        "a receive lets a waiting `send` into a channel that is closed";
        scenario sent_after_close {
            try_send(sender, m1); par { { send(sender, m2); } { close(sender); drain(receiver); } }
        }
        scenario sent_after_close_by_try_recv {
            send_async(sender, m1).await; par { { send(sender, m2); } { close(sender); try_recv(receiver); } }
        }
    }
    syncpetri::accept! {
        "a receive that lets a blocked `send` in wakes no other receiver";
        scenario second_receiver_sleeps {
            let f = recv_async(receiver); poll f; let f2 = recv_async(receiver); poll f2; send_async(sender, m1).await;
            par { { poll f?; } { send(sender, m2); } } poll f2?;
        }
    }
    syncpetri::accept! {
        "the last sender sets the flag that `is_disconnected` reads before it closes the channel";
        scenario disconnected_but_empty {
            par { { drop sender; } { is_disconnected(receiver); try_recv(receiver); } }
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
}

mod plain {
    #[test]
    #[ignore = "it fails, and shows a fault of loole's without SyncPetri"]
    fn a_closed_channel_stays_drained() {
        let (tx, rx) = loole::bounded(1);
        tx.send(1).unwrap();
        let mut send = std::pin::pin!(tx.send_async(2));
        field::poll_pending(send.as_mut());
        tx.close();
        assert_eq!(Vec::from_iter(rx.drain()), [1]);
        assert!(rx.is_empty(), "a message has come in since the close");
    }

    #[test]
    #[ignore = "it fails, and shows a fault of loole's without SyncPetri"]
    fn each_message_wakes_a_receiver() {
        let (tx, rx) = loole::bounded(1);
        let mut first = std::pin::pin!(rx.recv_async());
        let mut second = std::pin::pin!(rx.recv_async());
        field::poll_pending(first.as_mut());
        let waker = field::poll_pending(second.as_mut());
        tx.send(1).unwrap();
        field::race(
            || tx.send(2).unwrap(),
            || {
                // The send must be blocked by now.
                std::thread::sleep(std::time::Duration::from_millis(200));
                assert!(field::poll(first).0.is_ready());
            },
        );
        assert!(waker.is_woken(), "it sleeps beside the second message");
    }

    #[test]
    #[ignore = "it fails, and shows a fault of loole's without SyncPetri"]
    fn a_disconnected_channel_is_not_just_empty() {
        field::repeat_race(
            || {
                let (tx, rx) = loole::bounded::<u8>(1);
                (rx, Some(tx))
            },
            |rx| {
                if rx.is_disconnected() {
                    assert_eq!(rx.try_recv(), Err(loole::TryRecvError::Disconnected));
                }
            },
            |tx| *tx = None,
            |_, _| (),
        );
    }
}
