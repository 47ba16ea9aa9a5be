//! The channel for one message.

crate::petri_net! {
    /// `tokio::sync::oneshot::channel()`. Each handle is the type of its name in that module, and an
    /// operation is the method of that name on its first argument. Every call is atomic.
    pub net oneshot {
        color Msg: fresh;

        handle Sender as tx = 1;
        handle Receiver(done: bool) as rx = [Receiver(false)];
        place Open = 1;
        place Value: fifo<Msg>;

        op send(Sender, m: Msg) {
            Sent { when Open > 0; put Value(m); }
            Closed(m) { otherwise; }
        }
        async op closed(&mut Sender) { when Open == 0; }
        /// `poll_closed` in a `std::future::poll_fn`.
        async op poll_closed(&mut Sender) { when Open == 0; }

        op try_recv(rx: &mut Receiver) {
            Got(m) { take Value(m); rx.done = true; }
            Empty { when Open > 0 && Sender > 0; }
            Closed { otherwise; rx.done = true; }
        }
        /// Awaits the receiver by reference: `&mut Receiver` is the future. An error is `Closed`.
        async op recv(rx: &mut Receiver) {
            Got(m) { take Value(m); rx.done = true; }
            Panics { when rx.done; }
            Closed { otherwise; when Open == 0 || Sender == 0; rx.done = true; }
        }
        /// An error is `Closed`.
        blocking op blocking_recv(rx: Receiver) {
            Got(m) { take Value(m); }
            Panics { when rx.done; }
            Closed { otherwise; when Open == 0 || Sender == 0; }
        }
        close close(&mut Receiver) { Open }
        op drop(Receiver) { Open = 0; take Value(_) * Value; }

        probe is_closed(&Sender) = Open == 0 in (Open == 0)..=(Open == 0);
        probe is_empty(&Receiver) = Value == 0 in (Value == 0)..=(Value == 0);
        probe is_terminated(rx: &Receiver) = rx.done in rx.done..=rx.done;

        /// Closing refuses later messages only.
        scenario value_survives_close {
            send(tx, m1) => Sent;
            close(rx);
            recv(rx).await => Got(m1);
            try_recv(rx) => Closed;
        }
    }
}
