//! The channel that keeps only its latest value.

crate::petri_net! {
    schema exact { $name($params) = $value; => { probe $name($params) = $value in ($value)..=($value); } }

    /// `tokio::sync::watch::channel(m0)`. Each handle is the type of its name in that module. An
    /// operation is the method of that name on its first argument, less any prefix `rx_`. A `Ref`
    /// is dropped at once: it stands as a clone of its value, then its `has_changed`.
    pub net watch {
        color Msg: fresh + Clone;

        handle Sender as tx = 1;
        handle Receiver(unseen: bool) as rx = [Receiver(false)], max 3;
        place Value: fifo<Msg> = [m0];

        effect announce {
            for rx in Receiver { rx.unseen = true; }
            for call in Subscribing { call.unseen = true; }
        }

        /// Drops both handles, and starts over with `Sender::new(m)`.
        op tx_new(Sender, Receiver, m: Msg) -> Sender requires Sender + Receiver == 2 {
            take Value(_);
            put Value(m);
        }
        clone clone(Sender);
        clone rx_clone(Receiver);
        // It reads the version before it counts as a receiver.
        op subscribe(&Sender) {
            step { goto Subscribing(false); }
            state Subscribing(unseen: bool) { Done(Receiver(unseen)) {} }
        }

        // It looks for a receiver before it stores.
        op send(&Sender, m: Msg) {
            step { when Receiver > 0; goto Storing; }
            state Storing { Sent { take Value(_); put Value(m); announce; } }
            Closed(m) { otherwise; }
        }
        op send_replace(&Sender, m: Msg) -> old { take Value(old); put Value(m); announce; }
        /// The closure swaps `m` with the value. The result is what it swapped out.
        op send_modify(&Sender, m: Msg) -> old { take Value(old); put Value(m); announce; }
        /// The closure swaps `m` with the value, and returns `modified`. The results are what it
        /// swapped out, and what the call returns.
        op send_if_modified(&Sender, m: Msg, modified: bool) -> (old, modified) {
            take Value(old);
            put Value(m);
            if modified { announce; }
        }
        // It need not notice that there was no receiver for a while.
        async op closed(&Sender) {
            Done { when Receiver == 0; }
            step { otherwise; goto Watching(false); }
            state Watching(was_closed: bool): fifo {
                auto { when Receiver == 0 && !was_closed; was_closed = true; }
                Done { when Receiver == 0; }
                may Done { when was_closed; }
            }
        }

        op borrow(&Sender) -> (Value[0], false) {}
        op rx_borrow(rx: &Receiver) -> (Value[0], rx.unseen) {}
        op borrow_and_update(rx: &mut Receiver) -> (Value[0], rx.unseen) { rx.unseen = false; }
        op mark_changed(rx: &mut Receiver) { rx.unseen = true; }
        op mark_unchanged(rx: &mut Receiver) { rx.unseen = false; }
        /// `Ok` is `Open`, with its value.
        op has_changed(rx: &Receiver) {
            Open(rx.unseen) { when Sender > 0; }
            Closed { otherwise; }
        }
        async op changed(rx: &mut Receiver) {
            Changed { when rx.unseen; rx.unseen = false; }
            Closed { when !rx.unseen && Sender == 0; }
        }
        /// The closure returns false the first `skip` times that it is called, and then true.
        /// `Matched` has the `Ref`, and `Closed` has how often the closure was called.
        async op wait_for(rx: &mut Receiver, skip: 0..=2) {
            step { goto Looking(0); }
            state Looking(calls: usize) {
                Matched(Value[0], rx.unseen) { when calls == skip; rx.unseen = false; }
                step { otherwise; rx.unseen = false; goto Waiting(calls + 1); }
            }
            state Waiting(calls: usize) {
                step { when rx.unseen; goto Looking(calls); }
                Closed(calls) { when !rx.unseen && Sender == 0; }
            }
        }

        /// A clone of the value in the `Ref` from `borrow`.
        probe ref_deref(&Receiver) = Value[0];
        /// `has_changed` of the `Ref` from `borrow`.
        exact ref_has_changed(rx: &Receiver) = rx.unseen;
        exact is_closed(&Sender) = Receiver == 0;
        exact rx_is_closed(&Receiver) = Sender == 0;
        exact receiver_count(&Sender) = Receiver;
        exact sender_count(&Sender) = Sender;
        /// Compares the first with the second or, if `foreign`, with the sender of a new channel
        /// that starts with a clone of the value.
        exact same_channel(&Sender, &Sender, foreign: bool) = !foreign;
        /// Compares the first with the second or, if `foreign`, with the receiver of a new channel
        /// that starts with a clone of the value.
        exact rx_same_channel(&Receiver, &Receiver, foreign: bool) = !foreign;

        scenario the_last_change_outlives_the_sender {
            send(tx, m1) => Sent;
            drop tx;
            has_changed(rx) => Closed;
            changed(rx).await => Changed;
            changed(rx).await => Closed;
        }
    }
}
