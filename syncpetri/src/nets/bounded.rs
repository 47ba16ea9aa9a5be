//! The bounded channel with many senders and one receiver.

crate::petri_net! {
    // A call that queues from its first poll. Slots are handed over as they come free, and it keeps
    // them until it ends.
    schema queued {
        $name($params) for $slots { $cases } => {
            async op $name($params) {
                step { goto Queue(0); }
                state Queue(got: usize): fifo {
                    $cases
                    auto { when Open > 0 && got < $slots && $slots <= CAP; take Cap; got += 1; }
                    cancel { put Cap * got; }
                }
            }
        }
    }

    /// `tokio::sync::mpsc::channel(CAP)`.
    pub net mpsc<const CAP: usize> {
        color Msg: fresh;

        handle Sender as tx = 1, max 3;
        handle Receiver as rx = 1;
        handle WeakSender as weak;
        handle Permit borrows Sender;
        handle PermitIterator(left: usize) as permits borrows Sender, max 1;
        // It counts as a sender.
        handle OwnedPermit as owned;
        place Open = 1;
        place Cap = CAP;
        place Buf: fifo<Msg>;

        invariant slots:
            Cap + Buf + Permit + OwnedPermit + PermitIterator.sum(|p| p.left) + Queue.sum(|w| w.got) == CAP;

        clone clone(Sender);
        op try_send(&Sender, m: Msg) {
            Sent { when Open > 0; take Cap; put Buf(m); }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
        }
        queued send(&Sender, m: Msg) for 1 {
            Sent { when Open > 0 && got == 1; put Buf(m); }
            Closed(m) { when Open == 0; put Cap * got; }
        }
        async op closed(&Sender) { when Open == 0; }

        reserve try_reserve(&Sender) -> Permit { while Open else Closed; from Cap else Full; }
        queued reserve(&Sender) for 1 {
            Reserved(Permit) { when Open > 0 && got == 1; }
            Closed { when Open == 0; put Cap * got; }
        }
        /// `Permit::send`.
        op permit_send(Permit, m: Msg) {
            Done { put Buf(m); }
            may Done { when Receiver == 0; put Cap; }
        }

        op try_reserve_many(&Sender, n: 0..=CAP + 1) {
            Reserved(PermitIterator(n)) { when Open > 0; take Cap * n; }
            Closed { when Open == 0; }
            Full { when n > CAP || Open > 0 && n > Cap; }
        }
        queued reserve_many(&Sender, n: 0..=CAP + 1) for n {
            Reserved(PermitIterator(n)) { when Open > 0 && got == n; }
            Failed { when Open == 0 || n > CAP; put Cap * got; }
            Pending { when Open > 0 && n == 0 && Cap == 0 && Queue > 1; }
        }
        /// `PermitIterator::next`.
        op next(permits: &mut PermitIterator) {
            Next(Permit) { when permits.left > 0; permits.left -= 1; }
            Exhausted { otherwise; }
        }
        op drop(permits: PermitIterator) { put Cap * permits.left; }

        op try_reserve_owned(Sender) {
            Reserved(OwnedPermit) { when Open > 0; take Cap; }
            Closed(Sender) { when Open == 0; }
            Full(Sender) { otherwise; }
        }
        queued reserve_owned(Sender) for 1 {
            Reserved(OwnedPermit) { when Open > 0 && got == 1; }
            Closed { when Open == 0; put Cap * got; }
        }
        /// `OwnedPermit::send`.
        op owned_send(OwnedPermit, m: Msg) {
            Done(Sender) { put Buf(m); }
            may Done(Sender) { when Receiver == 0; put Cap; }
        }
        /// `OwnedPermit::release`.
        op release(OwnedPermit) -> Sender { put Cap; }
        op drop(OwnedPermit) { put Cap; }

        op downgrade(&Sender) -> WeakSender {}
        clone weak_clone(WeakSender);
        op upgrade(&WeakSender) {
            Upgraded(Sender) { when Sender + OwnedPermit > 0; }
            Gone { otherwise; }
        }

        op try_recv(&mut Receiver) {
            Got(m) { take Buf(m); put Cap; }
            Disconnected { when Cap == CAP && (Open == 0 || Sender + OwnedPermit == 0); }
            Empty { otherwise; }
        }
        async op recv = try_recv waits Empty;
        /// Receives into a buffer that is empty or, if `reuse`, holds `old`. The results are the
        /// count that it returns and the messages that it added.
        async op recv_many(&mut Receiver, limit: 0..=3, reuse: bool, old: Msg) -> (n, added) {
            let n = min(limit, Buf);
            when n > 0 || limit == 0 || Cap == CAP && (Open == 0 || Sender + OwnedPermit == 0);
            take Buf(added) * n;
            put Cap * n;
        }
        close close(&mut Receiver) { Open }
        op drop(Receiver) { Open = 0; put Cap * Buf; take Buf(_) * Buf; }

        probe capacity(&Sender) = Cap in 0..=CAP;
        probe max_capacity(&Sender) = CAP;
        probe is_closed(&Sender) = Open == 0;
        probe strong_count(&Sender) = Sender + OwnedPermit;
        probe weak_count(&Sender) = WeakSender;
        probe len(&Receiver) = Buf in 0..=CAP;
        probe is_empty(&Receiver) = Buf == 0;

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
    }
    /// [`mpsc`] with one slot.
    pub net mpsc_cap1 = mpsc<1>;
}
