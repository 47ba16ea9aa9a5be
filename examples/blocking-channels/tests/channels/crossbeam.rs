//! The three kinds of channel in crossbeam-channel.

#[syncpetri::scenarios(model = syncpetri::nets::blocking_unbounded)]
mod crossbeam_unbounded {
    use crossbeam_channel::{RecvTimeoutError, TryRecvError};

    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        crossbeam_channel::unbounded()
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
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::blocking_bounded<{1, 2}>)]
mod crossbeam_bounded {
    use crossbeam_channel::{RecvTimeoutError, SendTimeoutError, TryRecvError, TrySendError};

    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new(cap: usize) -> (Sender, Receiver) {
        crossbeam_channel::bounded(cap)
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
    fn send_timeout(tx: &Sender, m: Msg, ms: usize) -> SendTimeout {
        match tx.send_timeout(m, std::time::Duration::from_millis(ms as u64)) {
            Ok(()) => SendTimeout::Sent,
            Err(SendTimeoutError::Timeout(m)) => SendTimeout::Timeout(m),
            Err(SendTimeoutError::Disconnected(m)) => SendTimeout::Disconnected(m),
        }
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(m)) => TrySend::Disconnected(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
    fn rx_is_full(rx: &Receiver) -> bool {
        rx.is_full()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::rendezvous)]
mod crossbeam_rendezvous {
    use crossbeam_channel::{RecvTimeoutError, SendTimeoutError, TryRecvError, TrySendError};

    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        crossbeam_channel::bounded(0)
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
    fn send_timeout(tx: &Sender, m: Msg, ms: usize) -> SendTimeout {
        match tx.send_timeout(m, std::time::Duration::from_millis(ms as u64)) {
            Ok(()) => SendTimeout::Sent,
            Err(SendTimeoutError::Timeout(m)) => SendTimeout::Timeout(m),
            Err(SendTimeoutError::Disconnected(m)) => SendTimeout::Disconnected(m),
        }
    }
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Disconnected(m)) => TrySend::Disconnected(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn len(tx: &Sender) -> usize {
        tx.len()
    }
    fn rx_len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn rx_is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
    fn rx_is_full(rx: &Receiver) -> bool {
        rx.is_full()
    }
}
