syncpetri::petri_net! {
    schema flag {
        $set / $get ($handle) { $place } => {
            place $place;
            close $set(&$handle) { $place }
            probe $get(&$handle) = $place > 0;
        }
    }
    /// Uses each construct once.
    pub net everything<const CAP: u32> {
        const TWICE = HALF * 4;
        const HALF = CAP / 2;
        color Entry: (Mode, Msg);
        color Msg: fresh + Clone;
        color Mode: enum { Fast, Slow };
        handle Sender(sent: u32) as tx = [Sender(0)], max 2;
        handle Guard borrows Sender, !Send, !Sync;
        place Cap = CAP;
        place Latest: fifo<Msg> = [m0];
        place Pool: bag<Entry>;

        clone clone_sender(Sender);
        reserve lock(&Sender) -> Guard { from Cap else Full; }
        consume publish(Guard, m: Msg) { into Latest; }
        flag lower / is_up (Sender) { Up }

        /// Adds an entry.
        op push(s: &mut Sender, entry: Entry) requires Pool < 2 {
            if entry.0 == Mode::Fast { s.sent = 1; } else if Up > 0 { s.sent = 0; }
            put Pool(entry);
        }
        op try_pop(&Sender, mode: Mode) {
            Got(m) { take Pool((mode, m)); }
            may stale Empty { when !Pool.all(|e| e.0 == mode); }
            Empty { otherwise; }
        }
        op drain(&Sender) { Drained(ms, ms.len()) { let k = min(Latest, TWICE); take Latest(ms) * k; } }
        op peek(&Sender) { Seen(Latest[0]) { when Latest > 0; } Panics { otherwise; } }
        async op pop = try_pop waits Empty;
        async op turn(&Sender) {
            create { goto Queue(false); }
            state Queue(ready: bool): fifo {
                may auto { when !ready; ready = true; }
                Done { when ready; }
                cancel { for w in first Queue { w.goto Queue(true); } }
            }
        }
        probe free(&Sender) = if Up > 0 { 0 } else { Cap } in 0..=CAP;
        invariant slots: Cap + Guard <= CAP;

        concurrent scenario race for everything<2> {
            1: let tx2 = clone_sender(tx);
            par {
                { push(tx2, (Mode::Fast, m1)); }
                { try_pop(tx, Mode::Fast) => Got(m1) | Empty; }
            }
            drain(tx) => Drained([m0], _);
            let f = turn(tx);
            poll f with new_waker => Pending | Done;
            drop f?;
        }
    }
    net smaller<const N: u32> extends everything<N> {
        op drop(Guard) {}
    }
}
