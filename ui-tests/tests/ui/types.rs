syncpetri::petri_net! {
    net colors {
        color Msg: fresh;
        handle Sender = 1;
        place Open = 1;
        place Cap = Open;
        place Buf: fifo<Msg>;
        place Pool: bag<bool> = [1];

        op number(&Sender, n: 0..=3) { put Buf(n); }
        op guard(&Sender) { when Open; }
        op plain(&Sender) { put Open(2); put Buf; Buf = 0; }
        op unbounded(&Sender, n: u32) {}
        op mixed(&Sender, m: Msg) { Got(m) { when Open > 0; } Got(1) { otherwise; } }
        op pair(&Sender) { take Buf((a, b)); when a == b; }
    }

    net arity<const N: u32> {
        handle Sem = 1;
        handle Permit(n: u32);

        op acquire(&Sem) -> Permit {}
        op least(&Sem) -> min(1) {}
        async op wait(&Sem) {
            step { goto Queue; }
            state Queue(got: u32) { Done {} }
        }
    }

    net generic<const N: u32> {}
    net too_many = generic<1, 2>;
    net not_a_number = generic<N>;
}

fn main() {}
