//! async-broadcast's channel, without overflow.

syncpetri::petri_net! {
    net backpressure<const CAP: usize> {
        color Msg: fresh + Clone;
        handle Sender as tx = 1;
        handle Receiver(unread: usize) as rx = [Receiver(0)], max 3;
        handle Inactive as idle, max 2;
        place Open = 1;
        place Room = CAP;
        place Spare = 3 - CAP;
        place Buf: fifo<Msg>;

        effect forget_what_all_have_read {
            let read = Buf - Receiver.max(|r| r.unread);
            take Buf(_) * read;
            put Room * read;
        }

        clone clone(Sender);
        clone rx_clone(Receiver);
        op new_receiver(&Sender) -> Receiver(0) {}
        op drop(Sender) { if Sender == 1 { Open = 0; } }
        op drop(rx: Receiver) {
            rx.unread = 0;
            forget_what_all_have_read;
            if Receiver + Inactive == 1 { Open = 0; }
        }
        op deactivate(rx: Receiver) -> Inactive { rx.unread = 0; forget_what_all_have_read; }
        op activate(Inactive) -> Receiver(0) {}
        op drop(Inactive) { if Receiver + Inactive == 1 { Open = 0; } }
        /// `set_capacity(3)`
        op grow(&mut Sender) { put Room * Spare; Spare = 0; }
        op close(&Sender) -> Open > 0 { Open = 0; }

        op try_broadcast(&Sender, m: Msg) {
            Sent { when Open > 0 && Receiver > 0; take Room; put Buf(m); for r in Receiver { r.unread += 1; } }
            Closed(m) { when Open == 0; }
            /// Or no receiver is active.
            Full(m) { otherwise; }
        }
        async op broadcast = try_broadcast waits Full;
        op try_recv(rx: &mut Receiver) {
            Got(Buf[Buf - rx.unread]) { when rx.unread > 0; rx.unread -= 1; forget_what_all_have_read; }
            Empty { otherwise; when Open > 0; }
            Closed { otherwise; }
        }
        async op recv(rx: &mut Receiver) {
            Got(Buf[Buf - rx.unread]) { when rx.unread > 0; rx.unread -= 1; forget_what_all_have_read; }
            Closed { otherwise; when Open == 0; }
        }

        probe len(&Sender) = Buf;
        probe is_closed(&Sender) = Open == 0;
        probe receiver_count(&Sender) = Receiver;
    }
}

#[syncpetri::scenarios(model = backpressure<{1, 2}>)]
mod async_broadcast_channel {
    use async_broadcast::{TryRecvError, TrySendError};

    type Sender = async_broadcast::Sender<Msg>;
    type Receiver = async_broadcast::Receiver<Msg>;
    type Inactive = async_broadcast::InactiveReceiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        async_broadcast::broadcast(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn new_receiver(tx: &Sender) -> Receiver {
        tx.new_receiver()
    }
    fn deactivate(rx: Receiver) -> Inactive {
        rx.deactivate()
    }
    fn activate(idle: Inactive) -> Receiver {
        idle.activate()
    }
    fn grow(tx: &mut Sender) {
        tx.set_capacity(3)
    }
    fn close(tx: &Sender) -> bool {
        tx.close()
    }
    fn try_broadcast(tx: &Sender, m: Msg) -> TryBroadcast {
        match tx.try_broadcast(m) {
            Ok(_) => TryBroadcast::Sent,
            Err(TrySendError::Full(m) | TrySendError::Inactive(m)) => TryBroadcast::Full(m),
            Err(TrySendError::Closed(m)) => TryBroadcast::Closed(m),
        }
    }
    fn broadcast(tx: &Sender, m: Msg) -> impl Future<Output = Broadcast> {
        tx.broadcast_direct(m)
            .outcome(|sent| sent.map_or_else(|it| Broadcast::Closed(it.0), |_| Broadcast::Sent))
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(_) => TryRecv::Closed,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv_direct()
            .outcome(|m| m.map_or(Recv::Closed, Recv::Got))
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn receiver_count(tx: &Sender) -> usize {
        tx.receiver_count()
    }

    syncpetri::accept! {
        "`set_capacity` wakes no sender";
        scenario grows for backpressure<1> {
            broadcast(tx, m1).await; let f = broadcast(tx, m2); poll f; let tx2 = clone(tx); grow(tx2);
        }
    }
    syncpetri::accept! {
        "`new_receiver` wakes no sender";
        scenario gets_a_receiver for backpressure<1> {
            let idle = deactivate(rx); let f = broadcast(tx, m1); poll f; let rx2 = new_receiver(tx);
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of async-broadcast's without SyncPetri"]
fn plain_more_capacity_wakes_a_sender() {
    let (tx, mut rx) = async_broadcast::broadcast(1);
    tx.try_broadcast(1).unwrap();
    let mut send = std::pin::pin!(tx.broadcast_direct(2));
    let sender = field::poll_pending(send.as_mut());
    rx.set_capacity(2);
    assert!(sender.is_woken(), "it sleeps beside a free slot");
}

#[test]
#[ignore = "it fails, and shows a fault of async-broadcast's without SyncPetri"]
fn plain_a_new_receiver_wakes_a_sender_that_waits_for_one() {
    let (tx, rx) = async_broadcast::broadcast(1);
    let _inactive = rx.deactivate();
    let mut send = std::pin::pin!(tx.broadcast_direct(1));
    let sender = field::poll_pending(send.as_mut());
    let _rx = tx.new_receiver();
    assert!(sender.is_woken(), "it sleeps beside an active receiver");
}
