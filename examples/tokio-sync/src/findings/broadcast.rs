use plain_threads::race_until;
use tokio::sync::broadcast::{self, error::TryRecvError};

#[syncpetri::scenarios(model = syncpetri::nets::broadcast<1>, budget = 200)]
mod stock_broadcast {
    use super::{TryRecvError, broadcast};

    type Sender = broadcast::Sender<Msg>;
    type Receiver = broadcast::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        broadcast::channel(cap)
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Closed(error.0), Send::Sent)
    }
    fn is_closed(rx: &Receiver) -> bool {
        rx.is_closed()
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Lagged(count)) => TryRecv::Lagged(count as usize),
            Err(TryRecvError::Closed) => TryRecv::Closed,
            Err(TryRecvError::Empty) => TryRecv::Empty,
        }
    }

    syncpetri::accept! {
        "`is_closed` reads the count of senders, which falls before the last one closes the channel";
        scenario closed_yet_empty for broadcast<1> {
            par { { drop tx; } { is_closed(rx); try_recv(rx); } }
        }
    }
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn closed_yet_empty_on_plain_threads() {
    race_until(
        || {
            let (tx, rx) = broadcast::channel::<()>(1);
            (Some(tx), (rx, false))
        },
        |tx| *tx = None,
        |(rx, seen)| *seen = rx.is_closed() && rx.try_recv() == Err(TryRecvError::Empty),
        |_, (_, seen)| seen,
    );
}
