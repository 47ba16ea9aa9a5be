syncpetri::petri_net! {
    net channel<const CAP: u32> {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        handle Permit borrows Sender;
        place Cap = CAP;
        place Buf: fifo<Msg>;

        clone clone_sender(Sender);
        reserve try_reserve(&Sender) -> Permit { from Cap else Full; }
        consume commit(Permit, m: Msg) { into Buf; }
        op try_recv(&mut Receiver) { Got(m) { take Buf(m); put Cap; } Empty { otherwise; } }
        async op recv = try_recv waits Empty;

        scenario wrong_outcome for channel<1> {
            try_recv(rx) => Got(m1);
        }
        scenario use_after_drop for channel<1> {
            drop rx;
            try_recv(rx);
        }
        scenario still_borrowed for channel<1> {
            let p = try_reserve(tx);
            drop tx;
        }
        scenario two_tasks_one_receiver for channel<1> {
            par { { try_recv(rx); } { try_recv(rx); } }
        }
        scenario not_woken for channel<1> {
            let f = recv(rx);
            poll f => Pending;
            woken f;
        }
        scenario only_fits_some_instances {
            let p = try_reserve(tx);
            commit(p, m1);
        }
    }
    net rendezvous = channel<0>;
}

fn main() {}
