//! futures-channel's channels. Its mpsc has a net of its own, since each sender adds a slot.

syncpetri::petri_net! {
    net channel<const BUFFER: usize> {
        color Msg: fresh;
        // Whether its last message found the shared slots taken, and so used the sender's own.
        handle Sender(in_own_slot: bool) as tx = [Sender(false)], max 3;
        handle Receiver as rx = 1;
        place Open = 1;
        place Slots = BUFFER + 1;
        place Buf: fifo<Msg>;

        op clone(&Sender) -> Sender(false) { put Slots; }
        op drop(Sender) { if Sender == 1 { Open = 0; } }
        close close(&mut Receiver) { Open }
        close close_channel(&mut Sender) { Open }
        op drop(Receiver) {
            step { Open = 0; goto Draining; }
            state Draining { Done {} }
        }

        // A message has its slot before it can be received, and until it has been.
        op try_send(tx: &mut Sender, m: Msg) {
            step {
                when Open > 0 && Buf + Arriving < Slots;
                tx.in_own_slot = Buf + Arriving + Leaving >= BUFFER;
                goto Arriving;
            }
            state Arriving { Sent { put Buf(m); } }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
            may Full(m) { when tx.in_own_slot && Buf + Arriving + Leaving > 0; }
        }
        /// `poll_ready` in a `std::future::poll_fn`.
        async op ready(tx: &mut Sender) {
            Ready {
                when Open > 0 && (!tx.in_own_slot || Buf + Arriving + Leaving == 0);
                tx.in_own_slot = false;
            }
            may Ready { when Open > 0; tx.in_own_slot = false; }
            contended Ready { tx.in_own_slot = false; }
            Closed { when Open == 0; }
        }
        op try_recv(&mut Receiver) {
            step { take Buf(m); goto Leaving(m); }
            state Leaving(m: Msg) { Got(m) {} }
            Empty { when Buf == 0 && (Open > 0 || Arriving > 0); }
            Closed { otherwise; }
        }
        async op recv(&mut Receiver) {
            step { take Buf(m); goto Leaving(m); }
            state Leaving(m: Msg) { Got(m) {} }
            Closed { when Buf == 0 && Open == 0 && Arriving == 0; }
        }
        probe is_closed(&Sender) = Open == 0;
    }
}

#[syncpetri::scenarios(model = channel<{0, 1, 2}>)]
mod futures_mpsc {
    use futures_channel::mpsc::{self, TryRecvError};

    type Sender = mpsc::Sender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;

    fn new(buffer: usize) -> (Sender, Receiver) {
        mpsc::channel(buffer)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn close(rx: &mut Receiver) {
        rx.close()
    }
    fn close_channel(tx: &mut Sender) {
        tx.close_channel()
    }
    fn try_send(tx: &mut Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(error) if error.is_full() => TrySend::Full(error.into_inner()),
            Err(error) => TrySend::Closed(error.into_inner()),
        }
    }
    fn ready(tx: &mut Sender) -> impl Future<Output = Ready> {
        std::future::poll_fn(|cx| tx.poll_ready(cx))
            .outcome(|it| it.map_or(Ready::Closed, |()| Ready::Ready))
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Closed) => TryRecv::Closed,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv().outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }

    syncpetri::accept! {
        "`close_channel` wakes no parked sender";
        scenario parked for channel<0> {
            let tx2 = clone(tx); try_send(tx, m1); let f = ready(tx); poll f; close_channel(tx2);
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of futures-channel's without SyncPetri"]
fn plain_close_channel_wakes_a_parked_sender() {
    let (mut tx, _rx) = futures_channel::mpsc::channel(0);
    let mut closer = tx.clone();
    tx.try_send(1).unwrap();
    let mut ready = std::pin::pin!(std::future::poll_fn(|cx| tx.poll_ready(cx)));
    let waker = field::poll_pending(ready.as_mut());
    closer.close_channel();
    assert!(field::poll(ready).0.is_ready());
    assert!(waker.is_woken(), "it sleeps, although a poll would end it");
}
