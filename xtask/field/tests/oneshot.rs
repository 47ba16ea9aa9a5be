//! The crate oneshot, whose receiver blocks until it is turned into a future.

syncpetri::petri_net! {
    net once_only {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1, !Sync;
        handle AsyncReceiver(done: bool) as awaiter, !Sync;
        place Value: fifo<Msg>;

        op send(Sender, m: Msg) {
            Sent { when Receiver + AsyncReceiver > 0; put Value(m); }
            Closed(m) { otherwise; }
        }
        op try_recv(&mut Receiver) {
            Got(m) { take Value(m); }
            Empty { otherwise; when Sender > 0; }
            Closed { otherwise; }
        }
        blocking op recv_ref = try_recv waits Empty;
        blocking op recv_timeout = try_recv waits Empty for ms: 0..=20;
        blocking op recv(Receiver) {
            Got(m) { take Value(m); }
            Closed { otherwise; when Sender == 0; }
        }
        op into_future(Receiver) -> AsyncReceiver(false) {}
        async op wait(rx: &mut AsyncReceiver) requires !rx.done {
            Got(m) { take Value(m); rx.done = true; }
            Closed { otherwise; when Sender == 0; rx.done = true; }
        }

        probe is_closed(&Sender) = Receiver + AsyncReceiver == 0;
        probe has_message(&mut Receiver) = Value > 0;
    }
}

#[syncpetri::scenarios(model = once_only)]
mod oneshot_channel {
    use oneshot::{RecvTimeoutError, TryRecvError};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;
    type AsyncReceiver = oneshot::AsyncReceiver<Msg>;

    fn new() -> (Sender, Receiver) {
        oneshot::channel()
    }
    fn send(tx: Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.into_inner()), |()| Send::Sent)
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Closed,
        }
    }
    fn recv_ref(rx: &Receiver) -> RecvRef {
        rx.recv_ref().map_or(RecvRef::Closed, RecvRef::Got)
    }
    fn recv_timeout(rx: &Receiver, ms: usize) -> RecvTimeout {
        match rx.recv_timeout(std::time::Duration::from_millis(ms as u64)) {
            Ok(m) => RecvTimeout::Got(m),
            Err(RecvTimeoutError::Timeout) => RecvTimeout::Timeout,
            Err(RecvTimeoutError::Disconnected) => RecvTimeout::Closed,
        }
    }
    fn recv(rx: Receiver) -> Recv {
        rx.recv().map_or(Recv::Closed, Recv::Got)
    }
    fn into_future(rx: Receiver) -> AsyncReceiver {
        std::future::IntoFuture::into_future(rx)
    }
    fn wait(rx: &mut AsyncReceiver) -> impl Future<Output = Wait> {
        rx.outcome(|m| m.map_or(Wait::Closed, Wait::Got))
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn has_message(rx: &Receiver) -> bool {
        rx.has_message()
    }

    syncpetri::accept! {
        "a polled receiver that is dropped frees the channel while the sender takes its waker";
        scenario dropped_during_send {
            let awaiter = into_future(rx); let f = wait(awaiter); poll f; drop f;
            par { { drop awaiter; } { send(tx, m1); } }
        }
        scenario dropped_during_drop {
            let awaiter = into_future(rx); let f = wait(awaiter); poll f; drop f;
            par { { drop tx; } { drop awaiter; } }
        }
    }
}

/// The drop swaps `DISCONNECTED` in for `UNPARKING`, and then waits for the sender to store a final
/// state. It takes its own for that, and frees the channel.
#[syncpetri::test]
#[ignore = "it fails, and shows a use after free in oneshot"]
fn plain_a_polled_receiver_can_be_dropped_during_a_send() {
    let (tx, rx) = oneshot::channel();
    let mut rx = rx.into_future();
    field::poll_pending(std::pin::Pin::new(&mut rx));
    field::race(move || drop(rx), move || drop(tx.send(1)));
}
