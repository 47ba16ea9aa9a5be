syncpetri::petri_net! {
    net ownership {
        color Msg: fresh;
        handle Sender = 1;
        handle Permit borrows Sender;
        handle Guard = 1 borrows Sender;
        place Cap = 1;

        op send(&Sender, m: &Msg) {}
        op reserve_owned(Sender) -> Permit {}
        op conjure(&Sender) { put Permit; }
        op same(s: &Sender) -> s {}
        op drop(&Sender) {}
        op drop(Permit) { put Cap; }
        async op commit(Permit) {}
        probe capacity(Sender) = Cap;
    }
}

fn main() {}
