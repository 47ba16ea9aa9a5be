//! The example of `docs/suites.md`.

syncpetri::petri_net! {
    net queue<const CAP: usize> {
        color Msg: fresh;
        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        place Buf: fifo<Msg>;

        clone clone(Sender);
        op try_send(&Sender, m: Msg) {
            Sent { when Receiver > 0 && Buf < CAP; put Buf(m); }
            Closed { when Receiver == 0; }
            Full { otherwise; }
        }
        op try_recv(&Receiver) {
            Got(m) { take Buf(m); }
            Empty { when Buf == 0 && Sender > 0; }
            Disconnected { otherwise; }
        }
    }
}

#[syncpetri::scenarios(model = queue<{1, 2}>, budget = 1000)]
mod std_channel {
    use std::sync::mpsc::{self, TryRecvError, TrySendError};

    type Sender = mpsc::SyncSender<Msg>;
    type Receiver = mpsc::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        mpsc::sync_channel(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(_)) => TrySend::Closed,
            Err(TrySendError::Full(_)) => TrySend::Full,
        }
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
}

#[test]
fn the_manual_shows_this_suite() {
    let manual = include_str!("../../../docs/suites.md").replace('\r', "");
    let (_, example) = manual.split_once("```rust\n").unwrap();
    let (example, _) = example.split_once("```").unwrap();
    assert!(
        include_str!("manual.rs")
            .replace('\r', "")
            .contains(example)
    );
}
