//! tokio's bounded channel.

#[syncpetri::scenarios(model = syncpetri::nets::mpsc<{1, 2, 3}>)]
mod tokio_mpsc {
    use std::future::poll_fn;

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
    fn blocking_send(tx: &Sender, m: Msg) -> BlockingSend {
        let sent = tx.blocking_send(m);
        sent.map_or_else(
            |error| BlockingSend::Closed(error.0),
            |()| BlockingSend::Sent,
        )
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
    fn poll_recv(rx: &mut Receiver) -> impl Future<Output = PollRecv> {
        poll_fn(|cx| rx.poll_recv(cx)).outcome(|m| m.map_or(PollRecv::Disconnected, PollRecv::Got))
    }
    fn recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> impl Future<Output = (usize, Vec<Msg>)> {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        async move {
            let count = rx.recv_many(&mut buffer, limit).await;
            (count, buffer.split_off(reuse.into()))
        }
    }
    fn poll_recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> impl Future<Output = (usize, Vec<Msg>)> {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        poll_fn(move |cx| {
            let count = rx.poll_recv_many(cx, &mut buffer, limit);
            count.map(|count| (count, buffer.split_off(reuse.into())))
        })
    }
    fn blocking_recv(rx: &mut Receiver) -> BlockingRecv {
        rx.blocking_recv()
            .map_or(BlockingRecv::Disconnected, BlockingRecv::Got)
    }
    fn blocking_recv_many(
        rx: &mut Receiver,
        limit: usize,
        reuse: bool,
        old: Msg,
    ) -> (usize, Vec<Msg>) {
        let mut buffer = Vec::from_iter(reuse.then_some(old));
        let count = rx.blocking_recv_many(&mut buffer, limit);
        (count, buffer.split_off(reuse.into()))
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
    fn rx_capacity(rx: &Receiver) -> usize {
        rx.capacity()
    }
    fn rx_max_capacity(rx: &Receiver) -> usize {
        rx.max_capacity()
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
    fn weak_strong_count(weak: &WeakSender) -> usize {
        weak.strong_count()
    }
    fn weak_weak_count(weak: &WeakSender) -> usize {
        weak.weak_count()
    }
    fn size_hint(permits: &PermitIterator<'_>) -> (usize, bool) {
        let (lower, upper) = permits.size_hint();
        (lower, upper == Some(lower))
    }
    fn same_channel(tx: &Sender, other: &Sender, foreign: bool) -> bool {
        tx.same_channel(
            foreign
                .then(|| mpsc::channel(1).0)
                .as_ref()
                .unwrap_or(other),
        )
    }
    fn owned_same_channel(permit: &OwnedPermit, other: &OwnedPermit, foreign: bool) -> bool {
        let (tx, _rx) = mpsc::channel(1);
        let stranger = foreign.then(|| tx.try_reserve_owned().unwrap());
        permit.same_channel(stranger.as_ref().unwrap_or(other))
    }
    fn same_channel_as_sender(permit: &OwnedPermit, tx: &Sender, foreign: bool) -> bool {
        permit.same_channel_as_sender(foreign.then(|| mpsc::channel(1).0).as_ref().unwrap_or(tx))
    }
}
