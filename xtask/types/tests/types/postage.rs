//! postage's channels.

#[syncpetri::scenarios]
mod mpsc {
    use postage::mpsc;
    use postage::sink::{SendError, Sink, TrySendError};
    use postage::stream::{Stream, TryRecvError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        mpsc::channel(1)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &mut Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &mut Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m).await
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Option<Msg> {
        rx.recv().await
    }

    syncpetri::accept! {
        "`send` looks for the receiver before it notes the generation, and so misses its drop";
        scenario dropped_during_a_poll {
            send(sender, m1).await; let f = send(sender, m2); par { { poll f; } { drop receiver; } } poll f?;
        }
    }
    syncpetri::accept! {
        "the notifier's generation is loaded with `Relaxed`, so a poll can miss both a change and its wake-up";
        scenario stale_count {
            try_send(sender, m1); let f = send(sender, m2); par { { drop receiver; } { poll f; } } poll f?;
        }
        scenario stale_count_after_a_send {
            send(sender, m1).await; let f = send(sender, m2); par { { drop receiver; } { poll f; } } poll f?;
        }
        scenario stale_count_of_a_clone {
            let sender2 = clone(sender); let f = send(sender, m1); send(sender2, m2).await;
            par { { drop receiver; } { poll f; } } poll f?;
        }
    }
    syncpetri::accept! {
        "a receiver that has found no message does not look again once it has seen that the senders have gone";
        scenario try_recv_ends_early {
            par { { try_recv(receiver); } { try_send(sender, m1); drop sender; } }
        }
        scenario recv_ends_early {
            par { { recv(receiver).await; } { try_send(sender, m1); drop sender; } }
        }
    }
}

#[syncpetri::scenarios]
mod broadcast {
    use postage::broadcast;
    use postage::sink::{SendError, Sink, TrySendError};
    use postage::stream::{Stream, TryRecvError};

    type Sender = broadcast::Sender<Msg>;
    type Receiver = broadcast::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        broadcast::channel(2)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn subscribe(tx: &mut Sender) -> Receiver {
        tx.subscribe()
    }
    fn try_send(tx: &mut Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &mut Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m).await
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Option<Msg> {
        rx.recv().await
    }

    syncpetri::accept! {
        "no bug: a send looks for receivers and then writes, and may be the last to see one or the first";
        scenario receiver_goes {
            send(sender, m1).await; try_send(sender, m2); par { { try_send(sender, m3); } { drop receiver; } }
        }
        scenario receiver_goes_during_a_wait {
            try_send(sender, m1); try_send(sender, m2); par { { drop receiver; } { send(sender, m3).await; } }
        }
        scenario receiver_comes_during_a_wait {
            drop receiver; let sender2 = clone(sender);
            par { { let receiver2 = subscribe(sender); } { send(sender2, m1).await; } } recv(receiver2).await;
        }
        scenario receiver_comes {
            drop receiver; let sender2 = clone(sender);
            par { { let receiver2 = subscribe(sender2); } { try_send(sender, m1); } } recv(receiver2).await;
        }
    }
    syncpetri::accept! {
        "a receiver that has found no message does not look again once it has seen that the senders have gone";
        scenario try_recv_ends_early {
            par { { try_recv(receiver); } { try_send(sender, m1); drop sender; } }
        }
        scenario recv_ends_early {
            par { { recv(receiver).await; } { try_send(sender, m1); drop sender; } }
        }
    }
    syncpetri::accept! {
        "no bug: `try_send` gives up on a slot while a new receiver is being counted";
        scenario receiver_is_cloned {
            try_send(sender, m1); recv(receiver).await; try_send(sender, m2);
            par { { try_send(sender, m3); } { let receiver2 = rx_clone(receiver); } }
        }
    }
    syncpetri::accept! {
        "a read and a receiver's drop each update one count and load the other, and can both miss the update";
        scenario neither_frees_the_slot {
            let receiver2 = subscribe(sender); try_send(sender, m1); try_send(sender, m2);
            let f = send(sender, m3); poll f; par { { recv(receiver).await; } { drop receiver2; } } poll f?;
        }
    }
}

#[syncpetri::scenarios]
mod watch {
    use postage::sink::{SendError, Sink, TrySendError};
    use postage::stream::{Stream, TryRecvError};
    use postage::watch;

    type Sender = watch::Sender<u8>;
    type Receiver = watch::Receiver<u8>;

    fn new() -> (Sender, Receiver) {
        watch::channel()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn subscribe(tx: &mut Sender) -> Receiver {
        tx.subscribe()
    }
    fn borrow(rx: &Receiver) -> u8 {
        *rx.borrow()
    }
    fn borrow_mut(tx: &mut Sender, value: u8) {
        *tx.borrow_mut() = value
    }
    fn try_send(tx: &mut Sender, value: u8) -> Result<(), TrySendError<u8>> {
        tx.try_send(value)
    }
    async fn send(tx: &mut Sender, value: u8) -> Result<(), SendError<u8>> {
        tx.send(value).await
    }
    fn try_recv(rx: &mut Receiver) -> Result<u8, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Option<u8> {
        rx.recv().await
    }

    syncpetri::accept! {
        "the notifier's generation is loaded with `Relaxed`, so a poll can miss both a change and its wake-up";
        scenario stale_count {
            recv(receiver).await; let f = recv(receiver); par { { drop sender; } { poll f; } } poll f?;
        }
    }
    syncpetri::accept! {
        "a receiver that has found no message does not look again once it has seen that the senders have gone";
        scenario try_recv_ends_early {
            try_recv(receiver); par { { try_recv(receiver); } { try_send(sender, 0); drop sender; } }
        }
    }
}

#[syncpetri::scenarios]
mod oneshot {
    use postage::oneshot;
    use postage::sink::{SendError, Sink, TrySendError};
    use postage::stream::{Stream, TryRecvError};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        oneshot::channel()
    }
    fn try_send(tx: &mut Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &mut Sender, m: Msg) -> Result<(), SendError<Msg>> {
        tx.send(m).await
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Option<Msg> {
        rx.recv().await
    }

    syncpetri::accept! {
        "the notifier's generation is loaded with `Relaxed`, so a poll can miss both a change and its wake-up";
        scenario stale_sender { let f = recv(receiver); par { { poll f; } { drop sender; } } poll f?; }
        scenario stale_value {
            let f = recv(receiver); poll f; poll f?; poll f?; poll f?; poll f?;
            par { { poll f? with new_waker; } { try_send(sender, m1); } } poll f?;
        }
    }
}

mod plain {
    use std::pin::pin;

    use postage::sink::Sink;
    use postage::stream::{Stream, TryRecvError};
    use postage::{broadcast, mpsc, oneshot};

    use field::repeat_race;

    #[test]
    #[ignore = "it fails, and shows a fault of postage's without SyncPetri"]
    fn a_send_notices_that_the_receiver_has_gone() {
        repeat_race(
            || {
                let (mut tx, rx) = mpsc::channel(1);
                tx.try_send(1).unwrap();
                ((Box::pin(async move { tx.send(2).await }), None), Some(rx))
            },
            |(send, polled)| *polled = Some(field::poll(send.as_mut())),
            |rx| *rx = None,
            |(_, polled), _| {
                let (result, waker) = polled.unwrap();
                assert!(result.is_ready() || waker.is_woken(), "it sleeps for ever");
            },
        );
    }

    /// It needs a stale read, which x86 does not make.
    #[syncpetri::test]
    #[ignore = "it fails, and shows a lost wake-up in postage"]
    fn a_recv_notices_that_the_sender_has_gone() {
        let (tx, mut rx) = oneshot::channel::<u8>();
        let mut recv = pin!(rx.recv());
        let ((result, waker), ()) = field::race(|| field::poll(recv.as_mut()), || drop(tx));
        assert!(result.is_ready() || waker.is_woken(), "it sleeps for ever");
    }

    /// This too needs a stale read.
    #[syncpetri::test]
    #[ignore = "it fails, and shows a lost wake-up in postage"]
    fn a_broadcast_notices_that_no_receiver_needs_the_slot() {
        let (mut tx, mut rx) = broadcast::channel(2);
        let other = tx.subscribe();
        tx.try_send(1).unwrap();
        tx.try_send(2).unwrap();
        let mut send = pin!(tx.send(3));
        let waker = field::poll_pending(send.as_mut());
        field::race(|| rx.try_recv().unwrap(), || drop(other));
        assert!(waker.is_woken(), "it sleeps beside a free slot");
    }

    #[test]
    #[ignore = "it fails, and shows a fault of postage's without SyncPetri"]
    fn the_last_message_comes_before_the_end() {
        repeat_race(
            || {
                let (tx, rx) = mpsc::channel(1);
                (rx, Some(tx))
            },
            |rx| {
                assert_ne!(
                    rx.try_recv(),
                    Err(TryRecvError::Closed),
                    "a message was sent"
                )
            },
            |tx| tx.take().unwrap().try_send(1).unwrap(),
            |_, _| (),
        );
    }
}
