//! tokio's bounded channel.

#[syncpetri::scenarios(model = syncpetri::nets::mpsc<{1, 2, 3}>)]
mod tokio_mpsc {
    use tokio::sync::mpsc;
    use tokio::sync::mpsc::error::{TryRecvError, TrySendError};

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
    fn try_send(tx: &Sender, m: Msg) -> TrySend {
        match tx.try_send(m) {
            Ok(()) => TrySend::Sent,
            Err(TrySendError::Closed(m)) => TrySend::Closed(m),
            Err(TrySendError::Full(m)) => TrySend::Full(m),
        }
    }
    fn send(tx: &Sender, m: Msg) -> impl Future<Output = Send> {
        tx.send(m)
            .outcome(|sent| sent.map_or_else(|error| Send::Closed(error.0), |()| Send::Sent))
    }
    fn closed(tx: &Sender) -> impl Future<Output = ()> {
        tx.closed()
    }
    fn try_reserve(tx: &Sender) -> TryReserve<Permit<'_>> {
        match tx.try_reserve() {
            Ok(permit) => TryReserve::Reserved(permit),
            Err(TrySendError::Closed(())) => TryReserve::Closed,
            Err(TrySendError::Full(())) => TryReserve::Full,
        }
    }
    fn reserve(tx: &Sender) -> impl Future<Output = Reserve<Permit<'_>>> {
        tx.reserve()
            .outcome(|permit| permit.map_or(Reserve::Closed, Reserve::Reserved))
    }
    fn permit_send(permit: Permit<'_>, m: Msg) {
        permit.send(m)
    }
    fn try_reserve_many(tx: &Sender, n: usize) -> TryReserveMany<PermitIterator<'_>> {
        match tx.try_reserve_many(n) {
            Ok(permits) => TryReserveMany::Reserved(permits),
            Err(TrySendError::Closed(())) => TryReserveMany::Closed,
            Err(TrySendError::Full(())) => TryReserveMany::Full,
        }
    }
    fn reserve_many(
        tx: &Sender,
        n: usize,
    ) -> impl Future<Output = ReserveMany<PermitIterator<'_>>> {
        tx.reserve_many(n)
            .outcome(|permits| permits.map_or(ReserveMany::Failed, ReserveMany::Reserved))
    }
    fn next<'a>(permits: &mut PermitIterator<'a>) -> Next<Permit<'a>> {
        permits.next().map_or(Next::Exhausted, Next::Next)
    }
    fn try_reserve_owned(tx: Sender) -> TryReserveOwned<OwnedPermit, Sender> {
        match tx.try_reserve_owned() {
            Ok(permit) => TryReserveOwned::Reserved(permit),
            Err(TrySendError::Closed(tx)) => TryReserveOwned::Closed(tx),
            Err(TrySendError::Full(tx)) => TryReserveOwned::Full(tx),
        }
    }
    fn reserve_owned(tx: Sender) -> impl Future<Output = ReserveOwned<OwnedPermit>> {
        tx.reserve_owned()
            .outcome(|permit| permit.map_or(ReserveOwned::Closed, ReserveOwned::Reserved))
    }
    fn owned_send(permit: OwnedPermit, m: Msg) -> Sender {
        permit.send(m)
    }
    fn release(permit: OwnedPermit) -> Sender {
        permit.release()
    }
    fn downgrade(tx: &Sender) -> WeakSender {
        tx.downgrade()
    }
    fn weak_clone(weak: &WeakSender) -> WeakSender {
        weak.clone()
    }
    fn upgrade(weak: &WeakSender) -> Upgrade<Sender> {
        weak.upgrade().map_or(Upgrade::Gone, Upgrade::Upgraded)
    }
    fn try_recv(rx: &mut Receiver) -> TryRecv {
        match rx.try_recv() {
            Ok(m) => TryRecv::Got(m),
            Err(TryRecvError::Empty) => TryRecv::Empty,
            Err(TryRecvError::Disconnected) => TryRecv::Disconnected,
        }
    }
    fn recv(rx: &mut Receiver) -> impl Future<Output = Recv> {
        rx.recv()
            .outcome(|m| m.map_or(Recv::Disconnected, Recv::Got))
    }
    fn recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> impl Future<Output = (usize, Vec<Msg>)> {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        async move {
            (
                rx.recv_many(&mut buffer, limit).await,
                buffer.split_off(reuse.into()),
            )
        }
    }
    fn close(rx: &mut Receiver) {
        rx.close()
    }
    fn capacity(tx: &Sender) -> usize {
        tx.capacity()
    }
    fn max_capacity(tx: &Sender) -> usize {
        tx.max_capacity()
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
    fn len(rx: &Receiver) -> usize {
        rx.len()
    }
    fn is_empty(rx: &Receiver) -> bool {
        rx.is_empty()
    }
}
