syncpetri::petri_net! {
    net typos<const CAP: u32> {
        color Msg: fresh;
        color Mode: enum { Fast, Slow };
        handle Sender(sent: u32) = [Sender(0)];
        handle Permit borrows Sendr;
        place Cap = CPA;
        place Buf: fifo<Msg>;
        plaec Open = 1;

        op send(s: &mut Sender, m: Mesg) { put Bfu(m); s.snet += 1; }
        op tune(&Sender, mode: Mode) { when mode == Mode::Fats && Buf.lne() == 0; }
        op close(&Sender) { tkae Open; }
        op try_recv(&Sender) { Got(m) { take Buf(m); } Empty { otherwise; } }
        async op recv = try_recv waits Emtpy;
        async op peek = try_rcv waits Empty;
        async op wait(&Sender) {
            step { goto Qeueu; }
            state Queue { Done {} }
        }
    }
}

fn main() {}
