//! The channel that gives every message to every receiver.

crate::petri_net! {
    schema exact { $name($params) = $value; => { probe $name($params) = $value in ($value)..=($value); } }

    /// `tokio::sync::broadcast::channel(CAP)`. Each handle is the type of its name in that module.
    /// An operation is the method of that name on its first argument, less any prefix `rx_` or `weak_`.
    pub net broadcast<const CAP: usize> {
        const SLOTS = CAP.next_power_of_two();
        color Msg: fresh + Clone;

        handle Sender as tx = 1;
        handle Receiver(behind: usize) as rx = [Receiver(0)], max 3;
        handle WeakSender as weak;
        place Ring: fifo<Msg>;
        /// How far back in the ring a receiver that has been dropped left a message unseen.
        place Abandoned;

        /// Drops both handles, and starts over with `Sender::new(cap)`.
        op tx_new(Sender, Receiver, cap: CAP..=CAP) -> Sender requires Sender + Receiver + WeakSender == 2 {
            take Ring(_) * Ring;
            Abandoned = 0;
        }
        clone clone(Sender);
        // The last sender stops counting before it closes the channel.
        op drop(Sender) {
            Done { when Sender > 1; }
            step { otherwise; goto Closing; }
            state Closing { Done {} }
        }
        op drop(rx: Receiver) { Abandoned = max(Abandoned, min(SLOTS, rx.behind)); }
        op downgrade(&Sender) -> WeakSender {}
        clone weak_clone(WeakSender);
        op upgrade(&WeakSender) {
            Upgraded(Sender) { when Sender > Closing; }
            Gone { otherwise; }
        }
        op subscribe(&Sender) -> Receiver(0) {}
        op resubscribe(&Receiver) -> Receiver(0) {}

        /// `Sent` has the count that it returns.
        op send(&Sender, m: Msg) {
            Sent(Receiver.len()) {
                when Receiver > 0;
                if Ring == SLOTS { take Ring(_); }
                put Ring(m);
                if Abandoned > 0 && Abandoned < SLOTS { put Abandoned; }
                for rx in Receiver { rx.behind += 1; }
            }
            Closed(m) { otherwise; }
        }
        async op closed(&Sender) { when Receiver == 0; }
        op try_recv(rx: &mut Receiver) {
            Got(Ring[Ring - rx.behind]) { when rx.behind > 0 && rx.behind <= SLOTS; rx.behind -= 1; }
            Lagged(rx.behind - SLOTS) { when rx.behind > SLOTS; rx.behind = SLOTS; }
            Closed { when rx.behind == 0 && Sender == 0; }
            Empty { otherwise; }
        }
        async op recv = try_recv waits Empty;
        blocking op blocking_recv = recv;

        // The docs do not say how soon a dropped receiver lets go of its messages.
        probe len(&Sender) = min(SLOTS, Receiver.max(|rx| rx.behind))
            in min(SLOTS, Receiver.max(|rx| rx.behind))..=max(Abandoned, min(SLOTS, Receiver.max(|rx| rx.behind)));
        probe is_empty(&Sender) = Receiver.all(|rx| rx.behind == 0)
            in (Abandoned == 0 && Receiver.all(|rx| rx.behind == 0))..=Receiver.all(|rx| rx.behind == 0);
        exact rx_len(rx: &Receiver) = rx.behind;
        exact rx_is_empty(rx: &Receiver) = rx.behind == 0;
        exact is_closed(&Receiver) = Sender == 0;
        exact receiver_count(&Sender) = Receiver;
        exact strong_count(&Sender) = Sender;
        exact weak_count(&Sender) = WeakSender;
        exact sender_strong_count(&Receiver) = Sender - Closing;
        exact sender_weak_count(&Receiver) = WeakSender;
        exact weak_strong_count(&WeakSender) = Sender - Closing;
        exact weak_weak_count(&WeakSender) = WeakSender;
        /// Compares the first with the second or, if `foreign`, with the sender of a new channel.
        exact same_channel(&Sender, &Sender, foreign: bool) = !foreign;
        /// Compares the first with the second or, if `foreign`, with the receiver of a new channel.
        exact rx_same_channel(&Receiver, &Receiver, foreign: bool) = !foreign;

        scenario a_slow_receiver_lags for broadcast<1> {
            send(tx, m1) => Sent(1);
            send(tx, m2) => Sent(1);
            len(tx) => 1;
            rx_len(rx) => 2;
            try_recv(rx) => Lagged(1);
            recv(rx).await => Got(m2);
        }
    }
}
