//! mea's channels, locks and cells.

#[syncpetri::scenarios]
mod bounded {
    use mea::mpsc::{self, RecvError, SendError, TryRecvError, TrySendError};

    type Sender = mpsc::BoundedSender<Msg>;
    type Receiver = mpsc::BoundedReceiver<Msg>;

    fn new() -> (Sender, Receiver) {
        mpsc::bounded(1)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn try_send(tx: &Sender, m: Msg) -> Result<(), TrySendError<Msg>> {
        tx.try_send(m)
    }
    async fn send(tx: &Sender, m: Msg) -> Result<(), Msg> {
        tx.send(m).await.map_err(SendError::into_inner)
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Result<Msg, RecvError> {
        rx.recv().await
    }
}

#[syncpetri::scenarios]
mod broadcast {
    use mea::broadcast::overflow::{self, RecvError, TryRecvError};

    type Sender = overflow::Sender<Msg>;
    type Receiver = overflow::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        overflow::channel(2)
    }
    fn clone(tx: &Sender) -> Sender {
        tx.clone()
    }
    fn rx_clone(rx: &Receiver) -> Receiver {
        rx.clone()
    }
    fn subscribe(tx: &Sender) -> Receiver {
        tx.subscribe()
    }
    fn send(tx: &Sender, m: Msg) {
        tx.send(m)
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: &mut Receiver) -> Result<Msg, RecvError> {
        rx.recv().await
    }

    syncpetri::accept! {
        "a slow `send` writes its message over a later one";
        scenario overwritten {
            par { { send(sender, m1); send(sender, m2); } { send(sender, m3); } }
            send(sender, m4); try_recv(receiver); try_recv(receiver);
        }
    }
}

#[syncpetri::scenarios]
mod oneshot {
    use mea::oneshot::{self, RecvError, SendError, TryRecvError};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;

    fn new() -> (Sender, Receiver) {
        oneshot::channel()
    }
    fn send(tx: Sender, m: Msg) -> Result<(), Msg> {
        tx.send(m).map_err(SendError::into_inner)
    }
    fn is_closed(tx: &Sender) -> bool {
        tx.is_closed()
    }
    fn rx_is_closed(rx: &Receiver) -> bool {
        rx.is_closed()
    }
    fn has_message(rx: &Receiver) -> bool {
        rx.has_message()
    }
    fn try_recv(rx: &mut Receiver) -> Result<Msg, TryRecvError> {
        rx.try_recv()
    }
    async fn recv(rx: Receiver) -> Result<Msg, RecvError> {
        rx.await
    }
}

#[syncpetri::scenarios]
mod semaphore {
    type Semaphore = mea::semaphore::Semaphore;
    type Permit<'a> = mea::semaphore::SemaphorePermit<'a>;

    fn new() -> Semaphore {
        Semaphore::new(1)
    }
    async fn acquire(semaphore: &Semaphore, count: usize) -> Permit<'_> {
        semaphore.acquire(count).await
    }
    fn try_acquire(semaphore: &Semaphore, count: usize) -> Option<Permit<'_>> {
        semaphore.try_acquire(count)
    }
    fn release(semaphore: &Semaphore, count: usize) {
        semaphore.release(count)
    }
    fn forget(semaphore: &Semaphore, count: usize) -> usize {
        semaphore.forget(count)
    }
    fn forget_exact(semaphore: &Semaphore, count: usize) {
        semaphore.forget_exact(count)
    }
    fn available_permits(semaphore: &Semaphore) -> usize {
        semaphore.available_permits()
    }
}

#[syncpetri::scenarios]
mod rw_lock {
    type Lock = mea::rwlock::RwLock<u8>;
    type Reader<'a> = mea::rwlock::RwLockReadGuard<'a, u8>;
    type Writer<'a> = mea::rwlock::RwLockWriteGuard<'a, u8>;

    fn new() -> Lock {
        Lock::new(0)
    }
    async fn read(lock: &Lock) -> Reader<'_> {
        lock.read().await
    }
    async fn write(lock: &Lock) -> Writer<'_> {
        lock.write().await
    }
    fn try_read(lock: &Lock) -> Option<Reader<'_>> {
        lock.try_read()
    }
    fn try_write(lock: &Lock) -> Option<Writer<'_>> {
        lock.try_write()
    }
    fn downgrade(writer: Writer<'_>) -> Reader<'_> {
        writer.downgrade()
    }
    fn get(reader: &Reader<'_>) -> u8 {
        **reader
    }
    fn replace(writer: &mut Writer<'_>, value: u8) -> u8 {
        std::mem::replace(writer, value)
    }
}

#[syncpetri::scenarios]
mod latch {
    type Latch = mea::latch::Latch;

    fn new() -> Latch {
        Latch::new(2)
    }
    fn count(latch: &Latch) -> u32 {
        latch.count()
    }
    fn count_down(latch: &Latch) {
        latch.count_down()
    }
    fn arrive(latch: &Latch, count: u32) {
        latch.arrive(count)
    }
    fn try_wait(latch: &Latch) -> Result<(), u32> {
        latch.try_wait()
    }
    async fn wait(latch: &Latch) {
        latch.wait().await
    }
}

#[syncpetri::scenarios]
mod once_map {
    use crate::support::after_a_yield;

    type Map = mea::once::OnceMap<bool, Msg>;

    fn new() -> Map {
        Map::new()
    }
    async fn compute(map: &Map, key: bool, m: Msg) -> Msg {
        map.compute(key, async || after_a_yield(m).await).await
    }
    async fn fail_to_compute(map: &Map, key: bool) -> Result<Msg, ()> {
        map.try_compute(key, async || after_a_yield(Err(())).await)
            .await
    }
    fn get(map: &Map, key: bool) -> Option<Msg> {
        map.get(&key)
    }
    fn discard(map: &Map, key: bool) {
        map.discard(&key)
    }
    fn remove(map: &Map, key: bool) -> Option<Msg> {
        map.remove(&key)
    }
}

mod plain {
    use mea::broadcast::overflow::{self, TryRecvError};

    #[test]
    #[ignore = "it fails, and shows a fault of mea's without SyncPetri"]
    fn the_latest_of_two_racing_messages_can_be_received() {
        field::repeat_race(
            || {
                let (tx, rx) = overflow::channel(1);
                ((tx.clone(), rx), tx)
            },
            |(tx, _)| tx.send(1),
            |tx| tx.send(2),
            |(_, mut rx), _| {
                assert_eq!(rx.try_recv(), Err(TryRecvError::Lagged(1)));
                rx.try_recv().unwrap();
            },
        );
    }
}
