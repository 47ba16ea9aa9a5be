//! The channel's net, and an adapter that needs no LLM.

mod faults;

syncpetri::petri_net! {
    net bounded<const CAP: usize> {
        color Msg: fresh;

        handle Sender as tx = 1, max 3;
        handle Receiver as rx = 1;
        handle Permit borrows Sender;
        place Open = 1;
        place Cap = CAP;
        place Buf: fifo<Msg>;

        clone clone_sender(Sender);
        reserve try_reserve(&Sender) -> Permit { while Open else Closed; from Cap else Full; }
        consume commit(Permit, m: Msg) { into Buf; }
        close close(&mut Receiver) { Open }
        op drop(Receiver) { Open = 0; }

        op try_send(&Sender, m: Msg) {
            Sent { when Open > 0; take Cap; put Buf(m); }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
        }
        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); put Cap; }
            Empty { when Buf == 0 && (Permit > 0 || Open > 0 && Sender > 0); }
            Disconnected { otherwise; }
        }
        async op reserve = try_reserve waits Full;
        async op recv = try_recv waits Empty;

        probe capacity(&Sender) = Cap in 0..=CAP;
        invariant slots: Cap + Permit + Buf == CAP;

        scenario permit_survives_close for bounded<1> {
            try_reserve(tx) => Reserved(p);
            par {
                { commit(p, m1); }
                { close(rx); }
            }
            recv(rx).await => Got(m1);
        }
    }
}

#[syncpetri::scenarios(model = bounded<{1, 2}>)]
mod channel {
    use crate::{TryRecvError, TrySendError};

    type Sender = crate::Sender<Msg>;
    type Receiver = crate::Receiver<Msg>;
    type Permit<'a> = crate::Permit<'a, Msg>;

    fn new(capacity: usize) -> (Sender, Receiver) {
        crate::channel(capacity, super::faults::chosen())
    }

    fn clone_sender(tx: &Sender) -> Sender {
        tx.clone()
    }

    fn try_reserve(tx: &Sender) -> TryReserve<Permit<'_>> {
        match tx.try_reserve() {
            Ok(permit) => TryReserve::Reserved(permit),
            Err(TrySendError::Closed(())) => TryReserve::Closed,
            Err(TrySendError::Full(())) => TryReserve::Full,
        }
    }

    fn reserve(tx: &Sender) -> impl Future<Output = Reserve<Permit<'_>>> {
        tx.reserve()
            .outcome(|permit| permit.map_or(Reserve::Closed, Reserve::Reserved))
    }

    fn commit(permit: Permit<'_>, m: Msg) {
        permit.send(m);
    }

    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Closed(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }

    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }

    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv()
            .outcome(|m| m.map_or(Recv::Disconnected, Recv::Got))
    }

    fn close(rx: &mut Receiver) {
        rx.close();
    }

    fn capacity(tx: &Sender) -> usize {
        tx.capacity()
    }
}
