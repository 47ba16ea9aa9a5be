//! The channel with many senders and one receiver, and no bound.
//!
//! Some calls take steps, which other calls can see only under an engine that switches inside a
//! call. A send is `Admitted`, then takes its place in the order, and is `Writing` until its
//! message can be read. A dropped sender is `Leaving` from when it no longer counts until the
//! receiver can tell.

crate::petri_net! {
    // A probe that is one atomic read, and so is exact even in a race.
    schema exact {
        $name($params) = $value; => {
            probe $name($params) = $value in ($value)..=($value);
        }
    }

    // Receives what can be read, up to a limit. It stops short only at a message being written.
    schema batch {
        $name until $ended { $taken } => {
            async op $name(&mut Receiver, limit: 0..=3, reuse: bool, old: Msg) {
                step { when Buf > 0 || limit == 0 || $ended; goto Counting(min(1, min(limit, Buf))); }
                state Counting(n: usize) {
                    step { when n < min(limit, Buf); n += 1; }
                    step { when n == min(limit, Buf) || Writing.any(|w| w.m == Buf[n]); goto Taking(n); }
                }
                state Taking(n: usize) { Done(n, added) { $taken } }
            }
        }
    }

    /// `tokio::sync::mpsc::unbounded_channel()`. The handles are `UnboundedSender`,
    /// `UnboundedReceiver` and `WeakUnboundedSender`. An operation is the method of that name on
    /// its first argument, less any prefix `rx_` or `weak_` that tells two types apart.
    pub net unbounded {
        color Msg: fresh;

        handle Sender as tx = 1, max 3;
        handle Receiver as rx = 1;
        handle WeakSender as weak;
        place Open = 1;
        place Strong = 1;
        place Buf: fifo<Msg>;

        op clone(&Sender) -> Sender { put Strong; }
        op drop(Sender) {
            step { take Strong; goto Leaving; }
            state Leaving { Done {} }
        }
        op send(&Sender, m: Msg) {
            step { when Open > 0; goto Admitted; }
            state Admitted { step { put Buf(m); goto Writing; } }
            state Writing { Sent {} }
            Closed(m) { otherwise; }
        }
        async op closed(&Sender) { when Open == 0; }

        op downgrade(&Sender) -> WeakSender {}
        /// `WeakSender::clone`.
        clone weak_clone(WeakSender);
        op upgrade(&WeakSender) {
            Upgraded(Sender) { when Strong > 0; put Strong; }
            Gone { otherwise; }
        }

        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); }
            Disconnected { when Buf + Admitted == 0 && (Open == 0 || Strong + Leaving == 0); }
            Empty { otherwise; when Admitted == 0; }
        }
        /// `None` is `Disconnected`.
        async op recv = try_recv waits Empty;
        /// `poll_recv` in a `std::future::poll_fn`. `None` is `Disconnected`.
        async op poll_recv = try_recv waits Empty;
        /// The buffer starts as `[old]` if `reuse`, and otherwise empty. The results are the count
        /// that the call returns, and the messages that follow what the buffer started with.
        batch recv_many until Admitted == 0 && (Open == 0 || Strong + Leaving == 0) { take Buf(added) * n; }
        /// `poll_recv_many` in a `std::future::poll_fn`, with the buffer and results of `recv_many`.
        batch poll_recv_many until Admitted == 0 && (Open == 0 || Strong + Leaving == 0) { take Buf(added) * n; }
        /// `None` is `Disconnected`.
        blocking op blocking_recv = recv;
        /// With the buffer and results of `recv_many`.
        blocking op blocking_recv_many = recv_many;
        close close(&mut Receiver) { Open }
        op drop(Receiver) { Open = 0; take Buf(_) * Buf; }

        exact is_closed(&Sender) = Open == 0;
        exact strong_count(&Sender) = Strong;
        exact weak_count(&Sender) = WeakSender;
        /// Compares the first sender with the second or, if `foreign`, with one of a new channel.
        exact same_channel(&Sender, &Sender, foreign: bool) = !foreign;
        /// `WeakSender::strong_count`.
        exact weak_strong_count(&WeakSender) = Strong;
        /// `WeakSender::weak_count`.
        exact weak_weak_count(&WeakSender) = WeakSender;
        exact len(&Receiver) = Buf + Admitted;
        exact is_empty(&Receiver) = Buf + Admitted == 0;
        /// `Receiver::is_closed`.
        exact rx_is_closed(&Receiver) = Open == 0 || Strong + Leaving == 0;
        exact sender_strong_count(&Receiver) = Strong;
        exact sender_weak_count(&Receiver) = WeakSender;

        /// A weak sender does not keep the channel open.
        scenario last_sender_disconnects {
            let weak = downgrade(tx);
            let f = recv(rx);
            poll f => Pending;
            drop tx;
            woken f;
            poll f => Disconnected;
            upgrade(weak) => Gone;
        }
    }
}
