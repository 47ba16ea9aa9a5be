//! The net language. The `=>` and `woken` lines pin its meaning, since they are checked at compile time.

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

    net two = smaller<2>;

    net gate<const INIT: u32> {
        color Amount: 1..=INIT;
        handle Gate = 1;
        handle Pass(n: u32) borrows Gate;
        place Free = INIT;
        place Returns;

        effect count_return { Returns = 1; }
        async op enter(&Gate, n: Amount) {
            step { goto Queue(0); }
            state Queue(got: u32): fifo {
                auto { when got < n; take Free; got += 1; }
                Got(Pass(n)) { when got == n; }
                cancel { put Free * got; }
            }
        }
        blocking op blocking_enter = enter;
        op drop(p: Pass) { put Free * p.n; count_return; }
        op held(&Gate) -> Pass.sum(|p| p.n) {}
        probe has_returns(&Gate) = Returns > 0;

        scenario cancelling_serves_the_next for gate<2> {
            let Got(first) = enter(gate, 1).await;
            let big = enter(gate, 2);
            poll big => Pending;
            let small = enter(gate, 1);
            poll small => Pending;
            drop big;
            woken small;
            poll small => Got(second);
            held(gate) => 2;
            has_returns(gate) => false;
            drop first;
            has_returns(gate) => true;
        }
        scenario a_return_ends_the_wait for gate<1> {
            let Got(first) = enter(gate, 1).await;
            par {
                { blocking_enter(gate, 1) => Got(second); }
                { drop first; }
            }
        }
    }
}

#[test]
fn the_generated_module_keeps_its_names() {
    let reserved: everything::Lock<&str> = everything::Lock::Reserved("guard");
    assert_eq!(reserved.reserved(), Some("guard"));
    assert_eq!(two::Lock::<()>::Full.reserved(), None);
    assert_eq!(gate::Enter::Got(7).got(), Some(7));
    let _: fn(everything::Msg) -> everything::Entry = |m| (everything::Mode::Slow, m);
    let _: fn(Vec<syncpetri::Message>, usize) -> everything::Drain = everything::Drain::Drained;
}
