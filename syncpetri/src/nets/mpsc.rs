//! The channel with many senders, one receiver and a fixed number of slots.

crate::petri_net! {
    // A call that joins the queue if its first poll finds too few slots. They are handed over as
    // they come free, and it keeps them until it ends.
    schema queued {
        $name($params) for $slots { $rules in Queue { $waiting } } => {
            async op $name($params) {
                $rules
                step { otherwise; goto Queue(0); }
                state Queue(got: usize): fifo {
                    $waiting
                    auto { when Open > 0 && got < $slots; take Cap; got += 1; }
                    // A refused call gives back its slots before it ends.
                    may step { when Open == 0 && got > 0; put Cap; got -= 1; }
                }
            }
        }
    }

    /// `tokio::sync::mpsc::channel(CAP)`. Each handle is the type of its name in that module. An
    /// operation is the method of that name on its first argument, less any prefix `rx_`, `weak_`,
    /// `permit_` or `owned_` that tells two types apart.
    pub net mpsc<const CAP: usize> extends super::unbounded {
        handle Permit borrows Sender;
        handle PermitIterator(left: usize) as permits borrows Sender, max 1;
        handle OwnedPermit as owned;
        place Cap = CAP;

        invariant slots: Cap + Buf + Admitted + Permit + OwnedPermit
            + PermitIterator.sum(|p| p.left) + Queue.sum(|w| w.got) == CAP;

        op try_send(&Sender, m: Msg) {
            step { when Open > 0; take Cap; goto Admitted; }
            state Admitted { step { put Buf(m); goto Writing; } }
            state Writing { Sent {} }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
        }
        queued send(&Sender, m: Msg) for 1 {
            step { when Open > 0; take Cap; goto Admitted; }
            state Admitted { step { put Buf(m); goto Writing; } cancel { put Cap; } }
            state Writing { Sent {} }
            in Queue {
                step { when Open > 0 && got == 1; goto Admitted; }
                Closed(m) { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        blocking op blocking_send = send;
        /// The timeout is `ms` milliseconds.
        queued send_timeout(&Sender, m: Msg, ms: 0..=20) for 1 {
            step { when Open > 0; take Cap; goto Admitted; }
            state Admitted { step { put Buf(m); goto Writing; } cancel { put Cap; } }
            state Writing { Sent {} }
            in Queue {
                step { when Open > 0 && got == 1; goto Admitted; }
                Closed(m) { when Open == 0; put Cap * got; }
                after ms Timeout(m) { put Cap * got; }
                cancel { put Cap * got; }
            }
        }

        reserve try_reserve(&Sender) -> Permit { while Open else Closed; from Cap else Full; }
        queued reserve(&Sender) for 1 {
            Reserved(Permit) { when Open > 0; take Cap; }
            in Queue {
                Reserved(Permit) { when Open > 0 && got == 1; }
                Closed { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        /// `Permit::send`.
        op permit_send(Permit, m: Msg) {
            step { put Buf(m); goto Writing; }
            state Writing { Done {} }
            may Done { when Receiver == 0; put Cap; }
        }

        op try_reserve_many(&Sender, n: 0..=CAP + 1) {
            Reserved(PermitIterator(n)) { when Open > 0; take Cap * n; }
            Closed { when Open == 0; }
            Full { when n > CAP || Open > 0 && n > Cap; }
        }
        /// Any error is `Failed`.
        queued reserve_many(&Sender, n: 0..=CAP + 1) for n {
            Reserved(PermitIterator(n)) { when Open > 0; take Cap * n; }
            Failed { when n > CAP; }
            in Queue {
                Reserved(PermitIterator(n)) { when Open > 0 && got == n; }
                Failed { when Open == 0; put Cap * got; }
                cancel { put Cap * got; }
            }
        }
        /// `Iterator::next`. The permit has the iterator's lifetime parameter.
        op next(permits: &mut PermitIterator) {
            Next(Permit) { when permits.left > 0; permits.left -= 1; }
            Exhausted { otherwise; }
        }
        op drop(permits: PermitIterator) { put Cap * permits.left; }

        // An owned permit holds its sender, and lets go of the slot first.
        op try_reserve_owned(Sender) {
            Reserved(OwnedPermit) { when Open > 0; take Cap; }
            Closed(Sender) { when Open == 0; }
            Full(Sender) { otherwise; }
        }
        queued reserve_owned(Sender) for 1 {
            Reserved(OwnedPermit) { when Open > 0; take Cap; }
            cancel { take Strong; goto Leaving; }
            state Released { cancel { take Strong; goto Leaving; } }
            state Leaving { cancel {} }
            in Queue {
                Reserved(OwnedPermit) { when Open > 0 && got == 1; }
                Closed { when Open == 0; put Cap * got; take Strong; }
                cancel { put Cap * got; goto Released; }
            }
        }
        /// `OwnedPermit::send`.
        op owned_send(OwnedPermit, m: Msg) {
            step { put Buf(m); goto Writing; }
            state Writing { Done(Sender) {} }
            may Done(Sender) { when Receiver == 0; put Cap; }
        }
        op release(OwnedPermit) -> Sender { put Cap; }
        op drop(OwnedPermit) {
            step { put Cap; goto Released; }
            state Released { step { take Strong; goto Leaving; } }
            state Leaving { Done {} }
        }

        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); put Cap; }
            Disconnected { when Cap == CAP && (Open == 0 || Strong + Leaving == 0); }
            Empty { otherwise; }
        }
        /// The buffer starts as `[old]` if `reuse`, and otherwise empty. The results are the count
        /// that the call returns, and the messages that follow what the buffer started with.
        batch recv_many until Cap == CAP && (Open == 0 || Strong + Leaving == 0) { take Buf(added) * n; put Cap * n; }
        /// `poll_recv_many` in a `std::future::poll_fn`, with the buffer and results of `recv_many`.
        batch poll_recv_many until Cap == CAP && (Open == 0 || Strong + Leaving == 0) { take Buf(added) * n; put Cap * n; }
        op drop(Receiver) {
            step { Open = 0; goto Draining; }
            state Draining {
                step { take Buf(_); put Cap; }
                Done { when Buf == 0 || Writing.any(|w| w.m == Buf[0]); }
            }
        }

        exact capacity(&Sender) = Cap;
        exact max_capacity(&Sender) = CAP;
        /// `Receiver::capacity`.
        exact rx_capacity(&Receiver) = Cap;
        /// `Receiver::max_capacity`.
        exact rx_max_capacity(&Receiver) = CAP;
        exact len(&Receiver) = Buf;
        exact is_empty(&Receiver) = Buf == 0;
        /// `Iterator::size_hint`, as its lower bound and whether the upper bound is `Some` of that.
        probe size_hint(permits: &PermitIterator) = (permits.left, true);
        /// `OwnedPermit::same_channel`: compares the first permit with the second or, if `foreign`,
        /// with one that it reserves on a new channel, whose receiver must still be alive.
        exact owned_same_channel(&OwnedPermit, &OwnedPermit, foreign: bool) = !foreign;
        /// Compares the permit with the sender or, if `foreign`, with one of a new channel.
        exact same_channel_as_sender(&OwnedPermit, &Sender, foreign: bool) = !foreign;

        /// The example of the paper: a permit taken before `close` still delivers.
        scenario permit_survives_close for mpsc<1> {
            let tx2 = clone(tx);
            reserve_owned(tx2).await => Reserved(p);
            try_send(tx, m1) => Full(m1);
            par {
                { let tx3 = owned_send(p, m2); }
                { close(rx); }
            }
            try_send(tx, m3) => Closed(m3);
            recv(rx).await => Got(m2);
        }
        /// The slot belongs to the waiting `send`, which has yet to fill it.
        scenario full_and_empty_at_once for mpsc<1> {
            try_send(tx, m1);
            let f = send(tx, m2);
            poll f => Pending;
            try_recv(rx) => Got(m1);
            woken f;
            try_send(tx, m3) => Full(m3);
            try_recv(rx) => Empty;
            poll f => Sent;
        }
    }
    /// [`mpsc`] with one slot.
    pub net mpsc_cap1 = mpsc<1>;
}
