syncpetri::petri_net! {
    schema unbound {
        $name; => { op $name(&$handle) {} }
    }
    schema forever {
        $name; => { forever $name; }
    }

    net misuse {
        color Msg: fresh;
        handle Sender = 1;
        handle Permit;
        place Open = 1;
        place Cap = 1;
        place Buf: fifo<Msg>;

        reserve a(&Sender) -> Permit { while Open else Closed; form Cap else Full; }
        consume commit(Permit, m: Msg) { into Cap; }
        close shut(&Sender) { Buf }
        clone copy(Open);
        reserve b(&Sender) -> Permit { from Cap else Full; }
        reserve c(&Sender) -> Permit { from Open else Full; }
        unbound quiet;
    }

    net endless {
        forever young;
    }
}

fn main() {}
