//! Channels whose calls wait on their thread.

crate::petri_net! {
    /// An unbounded channel between threads, such as `std::sync::mpsc::channel` or
    /// `crossbeam_channel::unbounded`. An operation is the method of that name on its first argument,
    /// less any prefix `rx_`. Tasks receive through receivers of their own, which need not be `Sync`.
    pub net blocking_unbounded {
        color Msg: fresh;

        handle Sender as tx = 1;
        handle Receiver as rx = 1, !Sync;
        place Buf: fifo<Msg>;

        clone clone(Sender);
        /// `Receiver::clone`.
        clone rx_clone(Receiver);

        op send(&Sender, m: Msg) {
            Sent { when Receiver > 0; put Buf(m); }
            Disconnected(m) { otherwise; }
        }
        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); }
            Empty { when Buf == 0 && Sender > 0; }
            Disconnected { otherwise; }
        }
        // Not `waits`, which would let a message be set aside for a waiter.
        blocking op recv(&mut Receiver) {
            Got(m) { take Buf(m); }
            Disconnected { when Buf == 0 && Sender == 0; }
        }
        /// The timeout is `ms` milliseconds.
        blocking op recv_timeout(&mut Receiver, ms: 0..=20) {
            Got(m) { take Buf(m); }
            Disconnected { when Buf == 0 && Sender == 0; }
            after ms Timeout { otherwise; }
        }

        op len(&Sender) {
            Len(Buf) {}
            // Messages that nobody can receive may have been discarded.
            may Len(0) { when Receiver == 0; }
        }
        /// `Receiver::len`.
        probe rx_len(&Receiver) = Buf;
        /// `Receiver::is_empty`.
        probe rx_is_empty(&Receiver) = Buf == 0;

        scenario last_message_comes_before_disconnection {
            par {
                { recv(rx) => Got(m1); recv(rx) => Disconnected; }
                { send(tx, m1) => Sent; drop tx; }
            }
        }
    }

    /// A channel between threads that holds `CAP` messages, at least one, such as
    /// `std::sync::mpsc::sync_channel` or `crossbeam_channel::bounded`. An operation is the method of
    /// that name on its first argument, less any prefix `rx_`.
    pub net blocking_bounded<const CAP: usize> extends blocking_unbounded {
        op try_send(&Sender, m: Msg) {
            Sent { when Receiver > 0; when Buf < CAP; put Buf(m); }
            Disconnected(m) { when Receiver == 0; }
            Full(m) { otherwise; }
        }
        blocking op send = try_send waits Full;
        /// The timeout is `ms` milliseconds.
        blocking op send_timeout = try_send waits Full for ms: 0..=20;

        /// `Receiver::is_full`.
        probe rx_is_full(&Receiver) = Buf >= CAP;
    }

    /// A channel between threads that holds no message, so that each send meets a receive, such as
    /// `std::sync::mpsc::sync_channel(0)` or `crossbeam_channel::bounded(0)`. An operation is the
    /// method of that name on its first argument, less any prefix `rx_`.
    pub net rendezvous extends blocking_bounded<0> {
        /// The messages of the senders that wait.
        place Offers: bag<Msg>;

        op try_send(&Sender, m: Msg) {
            Sent { when Listening > 0; for w in first Listening { w.goto Served(m); } }
            Disconnected(m) { when Receiver == 0; }
            Full(m) { otherwise; }
        }
        blocking op send(&Sender, m: Msg) {
            Sent { when Listening > 0; for w in first Listening { w.goto Served(m); } }
            Disconnected(m) { when Receiver == 0; }
            step { otherwise; put Offers(m); goto Offering; }
            state Offering: fifo { Disconnected(m) { when Receiver == 0; } }
            state Taken { Sent {} }
        }
        /// The timeout is `ms` milliseconds.
        blocking op send_timeout(&Sender, m: Msg, ms: 0..=20) {
            Sent { when Listening > 0; for w in first Listening { w.goto Served(m); } }
            Disconnected(m) { when Receiver == 0; }
            step { otherwise; put Offers(m); goto Offering; }
            state Offering: fifo {
                Disconnected(m) { when Receiver == 0; }
                after ms Timeout(m) { otherwise; take Offers(m); }
            }
            state Taken { Sent {} }
        }

        op try_recv(&mut Receiver) {
            Got(m) { take Offers(m); for w in first Offering { when w.m == m; w.goto Taken; } }
            Empty { when Offers == 0 && Sender > 0; }
            Disconnected { otherwise; }
        }
        blocking op recv(&mut Receiver) {
            Got(m) { take Offers(m); for w in first Offering { when w.m == m; w.goto Taken; } }
            Disconnected { when Sender == 0; }
            step { otherwise; goto Listening; }
            state Listening: fifo { Disconnected { when Sender == 0; } }
            state Served(m: Msg) { Got(m) {} }
        }
        /// The timeout is `ms` milliseconds.
        blocking op recv_timeout(&mut Receiver, ms: 0..=20) {
            Got(m) { take Offers(m); for w in first Offering { when w.m == m; w.goto Taken; } }
            Disconnected { when Sender == 0; }
            step { otherwise; goto Listening; }
            state Listening: fifo {
                Disconnected { when Sender == 0; }
                after ms Timeout { otherwise; }
            }
            state Served(m: Msg) { Got(m) {} }
        }

        scenario try_recv_meets_only_a_sender_that_waits {
            par {
                { send(tx, m1) => Sent | Disconnected(m1); }
                { try_recv(rx) => Got(m1) | Empty; drop rx; }
            }
        }
    }
}
