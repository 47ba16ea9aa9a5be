//! The three kinds of channel in `std::sync::mpsc`, which have one receiver and no probes.

#[syncpetri::scenarios(model = syncpetri::nets::blocking_unbounded)]
mod std_unbounded {
    use std::sync::mpsc::{RecvTimeoutError, TryRecvError};

    type Sender = std::sync::mpsc::Sender<Msg>;
    type Receiver = std::sync::mpsc::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        std::sync::mpsc::channel()
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Disconnected(error.0), |()| Send::Sent)
    }
    fn recv(rx: &Receiver) -> Recv {
        rx.recv().map_or(Recv::Disconnected, Recv::Got)
    }
    fn recv_timeout(rx: &Receiver, ms: usize) -> RecvTimeout {
        match rx.recv_timeout(std::time::Duration::from_millis(ms as u64)) {
            Ok(m) => RecvTimeout::Got(m),
            Err(RecvTimeoutError::Timeout) => RecvTimeout::Timeout,
            Err(RecvTimeoutError::Disconnected) => RecvTimeout::Disconnected,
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

#[syncpetri::scenarios(model = syncpetri::nets::blocking_bounded<{1, 2}>)]
mod std_bounded {
    use std::sync::mpsc::{RecvTimeoutError, TryRecvError, TrySendError};

    type Sender = std::sync::mpsc::SyncSender<Msg>;
    type Receiver = std::sync::mpsc::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        std::sync::mpsc::sync_channel(cap)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Disconnected(error.0), |()| Send::Sent)
    }
    fn recv(rx: &Receiver) -> Recv {
        rx.recv().map_or(Recv::Disconnected, Recv::Got)
    }
    fn recv_timeout(rx: &Receiver, ms: usize) -> RecvTimeout {
        match rx.recv_timeout(std::time::Duration::from_millis(ms as u64)) {
            Ok(m) => RecvTimeout::Got(m),
            Err(RecvTimeoutError::Timeout) => RecvTimeout::Timeout,
            Err(RecvTimeoutError::Disconnected) => RecvTimeout::Disconnected,
        }
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(m)) => TrySend::Disconnected(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::rendezvous)]
mod std_rendezvous {
    use std::sync::mpsc::{RecvTimeoutError, TryRecvError, TrySendError};

    type Sender = std::sync::mpsc::SyncSender<Msg>;
    type Receiver = std::sync::mpsc::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        std::sync::mpsc::sync_channel(0)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn send(tx: &Sender, m: Msg) -> Send {
        tx.send(m)
            .map_or_else(|error| Send::Disconnected(error.0), |()| Send::Sent)
    }
    fn recv(rx: &Receiver) -> Recv {
        rx.recv().map_or(Recv::Disconnected, Recv::Got)
    }
    fn recv_timeout(rx: &Receiver, ms: usize) -> RecvTimeout {
        match rx.recv_timeout(std::time::Duration::from_millis(ms as u64)) {
            Ok(m) => RecvTimeout::Got(m),
            Err(RecvTimeoutError::Timeout) => RecvTimeout::Timeout,
            Err(RecvTimeoutError::Disconnected) => RecvTimeout::Disconnected,
        }
    }
    fn try_recv(rx: &Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(m)) => TrySend::Disconnected(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
}
