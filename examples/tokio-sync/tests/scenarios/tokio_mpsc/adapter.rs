syncpetri::cached! {
    format 1;
    by "claude";
    digest "4ca5be7b2f4bf2cb";
    adapter;
}

use tokio::sync::mpsc;
use tokio::sync::mpsc::error::{SendError, TryRecvError, TrySendError};

type Sender = mpsc::Sender<Msg>;
type Receiver = mpsc::Receiver<Msg>;
type WeakSender = mpsc::WeakSender<Msg>;
type Permit<'a> = mpsc::Permit<'a, Msg>;
type PermitIterator<'a> = mpsc::PermitIterator<'a, Msg>;
type OwnedPermit = mpsc::OwnedPermit<Msg>;

fn new(cap: usize) -> (Sender, Receiver) {
    mpsc::channel(cap)
}

fn clone(tx: &Sender) -> Sender {
    tx.clone()
}

fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
    tx.send(m).outcome(|result| match result {
        Ok(()) => Send::Sent,
        Err(SendError(m)) => Send::Closed(m),
    })
}

fn closed(tx: &Sender) -> impl Future<Output = ()> {
    tx.closed()
}

fn downgrade(tx: &Sender) -> WeakSender {
    tx.downgrade()
}

fn weak_clone(original: &WeakSender) -> WeakSender {
    original.clone()
}

fn upgrade(weak: &WeakSender) -> Upgrade<Sender> {
    match weak.upgrade() {
        Some(tx) => Upgrade::Upgraded(tx),
        None => Upgrade::Gone,
    }
}

fn try_recv(rx: &mut Receiver) -> TryRecv {
    match rx.try_recv() {
        Ok(m) => TryRecv::Got(m),
        Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        Err(TryRecvError::Empty) => TryRecv::Empty,
    }
}

fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
    rx.recv().outcome(|result| match result {
        Some(m) => Recv::Got(m),
        None => Recv::Disconnected,
    })
}

fn poll_recv(rx: &mut Receiver) -> impl Future<Output = PollRecv> {
    std::future::poll_fn(move |cx| rx.poll_recv(cx)).outcome(|result| match result {
        Some(m) => PollRecv::Got(m),
        None => PollRecv::Disconnected,
    })
}

fn recv_many(
    rx: &mut Receiver,
    limit: usize,
    reuse: bool,
    old: Msg,
) -> impl Future<Output = (usize, Vec<Msg>)> {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    async move {
        let count = rx.recv_many(&mut buffer, limit).await;
        (count, buffer.into_iter().skip(start).collect::<Vec<Msg>>())
    }
}

fn poll_recv_many(
    rx: &mut Receiver,
    limit: usize,
    reuse: bool,
    old: Msg,
) -> impl Future<Output = (usize, Vec<Msg>)> {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    async move {
        let count = std::future::poll_fn(|cx| rx.poll_recv_many(cx, &mut buffer, limit)).await;
        (count, buffer.into_iter().skip(start).collect::<Vec<Msg>>())
    }
}

fn blocking_recv(rx: &mut Receiver) -> BlockingRecv {
    match rx.blocking_recv() {
        Some(m) => BlockingRecv::Got(m),
        None => BlockingRecv::Disconnected,
    }
}

fn blocking_recv_many(rx: &mut Receiver, limit: usize, reuse: bool, old: Msg) -> (usize, Vec<Msg>) {
    let mut buffer = if reuse { vec![old] } else { Vec::new() };
    let start = buffer.len();
    let count = rx.blocking_recv_many(&mut buffer, limit);
    (count, buffer.into_iter().skip(start).collect())
}

fn close(rx: &mut Receiver) {
    rx.close()
}

fn is_closed(tx: &Sender) -> bool {
    tx.is_closed()
}

fn strong_count(tx: &Sender) -> usize {
    tx.strong_count()
}

fn weak_count(tx: &Sender) -> usize {
    tx.weak_count()
}

fn same_channel(tx: &Sender, tx2: &Sender, foreign: bool) -> bool {
    if foreign {
        let (other, _other_rx) = mpsc::channel::<Msg>(1);
        tx.same_channel(&other)
    } else {
        tx.same_channel(tx2)
    }
}

fn weak_strong_count(weak: &WeakSender) -> usize {
    weak.strong_count()
}

fn weak_weak_count(weak: &WeakSender) -> usize {
    weak.weak_count()
}

fn len(rx: &Receiver) -> usize {
    rx.len()
}

fn is_empty(rx: &Receiver) -> bool {
    rx.is_empty()
}

fn rx_is_closed(rx: &Receiver) -> bool {
    rx.is_closed()
}

fn sender_strong_count(rx: &Receiver) -> usize {
    rx.sender_strong_count()
}

fn sender_weak_count(rx: &Receiver) -> usize {
    rx.sender_weak_count()
}

fn try_send(tx: &Sender, m: Msg) -> TrySend {
    match tx.try_send(m) {
        Ok(()) => TrySend::Sent,
        Err(TrySendError::Closed(m)) => TrySend::Closed(m),
        Err(TrySendError::Full(m)) => TrySend::Full(m),
    }
}

fn blocking_send(tx: &Sender, m: Msg) -> BlockingSend {
    match tx.blocking_send(m) {
        Ok(()) => BlockingSend::Sent,
        Err(SendError(m)) => BlockingSend::Closed(m),
    }
}

fn try_reserve<'a>(tx: &'a Sender) -> TryReserve<Permit<'a>> {
    match tx.try_reserve() {
        Ok(permit) => TryReserve::Reserved(permit),
        Err(TrySendError::Closed(())) => TryReserve::Closed,
        Err(TrySendError::Full(())) => TryReserve::Full,
    }
}

fn reserve<'a>(tx: &'a Sender) -> impl Future<Output = Reserve<Permit<'a>>> {
    tx.reserve().outcome(|result| match result {
        Ok(permit) => Reserve::Reserved(permit),
        Err(SendError(())) => Reserve::Closed,
    })
}

fn permit_send(permit: Permit<'_>, m: Msg) {
    permit.send(m)
}

fn try_reserve_many<'a>(tx: &'a Sender, n: usize) -> TryReserveMany<PermitIterator<'a>> {
    match tx.try_reserve_many(n) {
        Ok(permits) => TryReserveMany::Reserved(permits),
        Err(TrySendError::Closed(())) => TryReserveMany::Closed,
        Err(TrySendError::Full(())) => TryReserveMany::Full,
    }
}

fn reserve_many<'a>(
    tx: &'a Sender,
    n: usize,
) -> impl Future<Output = ReserveMany<PermitIterator<'a>>> {
    tx.reserve_many(n).outcome(|result| match result {
        Ok(permits) => ReserveMany::Reserved(permits),
        Err(SendError(())) => ReserveMany::Failed,
    })
}

fn next<'a>(permits: &mut PermitIterator<'a>) -> Next<Permit<'a>> {
    match permits.next() {
        Some(permit) => Next::Next(permit),
        None => Next::Exhausted,
    }
}

fn try_reserve_owned(tx: Sender) -> TryReserveOwned<OwnedPermit, Sender> {
    match tx.try_reserve_owned() {
        Ok(owned) => TryReserveOwned::Reserved(owned),
        Err(TrySendError::Closed(tx)) => TryReserveOwned::Closed(tx),
        Err(TrySendError::Full(tx)) => TryReserveOwned::Full(tx),
    }
}

fn reserve_owned(tx: Sender) -> impl Future<Output = ReserveOwned<OwnedPermit>> {
    tx.reserve_owned().outcome(|result| match result {
        Ok(owned) => ReserveOwned::Reserved(owned),
        Err(SendError(())) => ReserveOwned::Closed,
    })
}

fn owned_send(owned: OwnedPermit, m: Msg) -> Sender {
    owned.send(m)
}

fn release(owned: OwnedPermit) -> Sender {
    owned.release()
}

fn capacity(tx: &Sender) -> usize {
    tx.capacity()
}

fn max_capacity(tx: &Sender) -> usize {
    tx.max_capacity()
}

fn rx_capacity(rx: &Receiver) -> usize {
    rx.capacity()
}

fn rx_max_capacity(rx: &Receiver) -> usize {
    rx.max_capacity()
}

fn size_hint(permits: &PermitIterator<'_>) -> (usize, bool) {
    let (lower, upper) = permits.size_hint();
    (lower, upper == Some(lower))
}

fn owned_same_channel(owned: &OwnedPermit, owned2: &OwnedPermit, foreign: bool) -> bool {
    if foreign {
        let (other_tx, _other_rx) = mpsc::channel::<Msg>(1);
        let other = match other_tx.try_reserve_owned() {
            Ok(other) => other,
            Err(_) => unreachable!(),
        };
        owned.same_channel(&other)
    } else {
        owned.same_channel(owned2)
    }
}

fn same_channel_as_sender(owned: &OwnedPermit, tx: &Sender, foreign: bool) -> bool {
    if foreign {
        let (other, _other_rx) = mpsc::channel::<Msg>(1);
        owned.same_channel_as_sender(&other)
    } else {
        owned.same_channel_as_sender(tx)
    }
}
