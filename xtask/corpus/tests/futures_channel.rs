//! The unbounded channel. Its receiver's drop closes it and drains it, so no message outlives that.

syncpetri::petri_net! {
    net unbounded {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        place Open = 1;
        place Buf: fifo<Msg>;

        clone clone(Sender);
        close close(&mut Receiver) { Open }
        op drop(Sender) { if Sender == 1 { Open = 0; } }
        op drop(Receiver) { Open = 0; }

        // A message is admitted before it is in the queue, and the channel does not end meanwhile.
        op send(&Sender, m: Msg) {
            step { when Open > 0; goto Admitted; }
            Closed(m) { when Open == 0; }
            state Admitted { Sent { put Buf(m); } }
        }
        op try_next(&mut Receiver) {
            Got(m) { take Buf(m); }
            Empty { when Buf == 0 && (Open > 0 || Admitted > 0); }
            Ended { otherwise; }
        }
    }
}

#[syncpetri::scenarios(model = unbounded, frees_messages = [Receiver])]
mod mpsc {
    use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender};

    type Sender = UnboundedSender<Msg>;

    /// With whether it has ended, after which it must not be asked again.
    struct Receiver(UnboundedReceiver<Msg>, bool);

    fn new() -> (Sender, Receiver) {
        let (tx, rx) = futures_channel::mpsc::unbounded();
        (tx, Receiver(rx, false))
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn close(rx: &mut Receiver) {
        rx.0.close()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.unbounded_send(m)
            .map_or_else(|error| Send::Closed(error.into_inner()), |()| Send::Sent)
    }
    fn try_next(rx: &mut Receiver) -> TryNext {
        if rx.1 {
            return TryNext::Ended;
        }
        let next = rx.0.try_next();
        rx.1 = matches!(next, Ok(None));
        next.map_or(TryNext::Empty, |m| m.map_or(TryNext::Ended, TryNext::Got))
    }
}
