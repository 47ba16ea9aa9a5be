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

        scenario names {
            let p = try_resrve(tx);
            commit(p, m1);
            try_recv(rx2);
            try_recv(rx) => Emtpy;
        }
        scenario arguments {
            try_reserve(rx);
            let p = try_reserve(tx, 1);
            commit(p, m1);
            commit(p, m1);
        }
        scenario forms {
            2: let t = clone_sender(tx);
            recv(rx);
            poll tx;
            let x = try_recv(rx);
            par { { try_recv(rx); } }
        }
        scenario elsewhere for queue<1> {}
    }
}

fn main() {}
