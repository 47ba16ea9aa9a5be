//! Ten correct types of ten crates, each in a suite with no net. None may raise an alarm.

#[syncpetri::scenarios]
mod arc_swap_cell {
    use std::sync::Arc;

    type Cell = arc_swap::ArcSwap<u8>;

    fn new() -> Cell { Cell::from_pointee(0) }
    fn load(cell: &Cell) -> u8 { **cell.load() }
    fn swap(cell: &Cell, value: u8) -> u8 { *cell.swap(Arc::new(value)) }
    fn add(cell: &Cell, value: u8) -> u8 { *cell.rcu(|old| old.wrapping_add(value)) }
}

#[syncpetri::scenarios]
mod crossbeam_channel_bounded {
    type Sender = crossbeam_channel::Sender<Msg>;
    type Receiver = crossbeam_channel::Receiver<Msg>;

    fn new() -> (Sender, Receiver) { crossbeam_channel::bounded(1) }
    fn clone(tx: &Sender) -> Sender { tx.clone() }
    fn try_send(tx: &Sender, m: Msg) -> bool { tx.try_send(m).is_ok() }
    fn try_recv(rx: &Receiver) -> Option<Msg> { rx.try_recv().ok() }
    #[blocking]
    fn send(tx: &Sender, m: Msg) -> bool { tx.send(m).is_ok() }
    #[blocking]
    fn recv(rx: &Receiver) -> Option<Msg> { rx.recv().ok() }
}

#[syncpetri::scenarios]
mod crossbeam_queue_array {
    type Queue = crossbeam_queue::ArrayQueue<Msg>;

    fn new() -> Queue { Queue::new(2) }
    fn push(queue: &Queue, m: Msg) -> Result<(), Msg> { queue.push(m) }
    fn force_push(queue: &Queue, m: Msg) -> Option<Msg> { queue.force_push(m) }
    fn pop(queue: &Queue) -> Option<Msg> { queue.pop() }
    // It is one short in the middle of a `force_push`.
    #[not_atomic]
    fn len(queue: &Queue) -> usize { queue.len() }
}

#[syncpetri::scenarios]
mod dashmap_map {
    type Map = dashmap::DashMap<u8, u8>;

    fn new() -> Map { Map::with_shard_amount(2) }
    fn insert(map: &Map, key: u8, value: u8) -> Option<u8> { map.insert(key, value) }
    fn get(map: &Map, key: u8) -> Option<u8> { map.get(&key).map(|entry| *entry) }
    fn get_or_insert(map: &Map, key: u8, value: u8) -> u8 { *map.entry(key).or_insert(value) }
    fn remove(map: &Map, key: u8) -> Option<(u8, u8)> { map.remove(&key) }
}

#[syncpetri::scenarios]
mod futures_channel_oneshot {
    use futures_channel::oneshot::{self, Canceled};

    type Sender = oneshot::Sender<Msg>;
    type Receiver = oneshot::Receiver<Msg>;

    fn new() -> (Sender, Receiver) { oneshot::channel() }
    fn send(tx: Sender, m: Msg) -> Result<(), Msg> { tx.send(m) }
    async fn cancellation(tx: &mut Sender) { tx.cancellation().await }
    fn try_recv(rx: &mut Receiver) -> Result<Option<Msg>, Canceled> { rx.try_recv() }
    async fn recv(rx: Receiver) -> Result<Msg, Canceled> { rx.await }
}

#[syncpetri::scenarios]
mod once_cell_cell {
    type Cell = once_cell::sync::OnceCell<Msg>;

    fn new() -> Cell { Cell::new() }
    fn get(cell: &Cell) -> Option<Msg> { cell.get().cloned() }
    fn set(cell: &Cell, m: Msg) -> Result<(), Msg> { cell.set(m) }
    fn get_or_init(cell: &Cell, m: Msg) -> Msg { cell.get_or_init(|| m).clone() }
    fn take(cell: &mut Cell) -> Option<Msg> { cell.take() }
    #[blocking]
    fn wait(cell: &Cell) -> Msg { cell.wait().clone() }
}

#[syncpetri::scenarios]
mod parking_lot_mutex {
    type Mutex = parking_lot::Mutex<u8>;
    type Guard<'a> = parking_lot::MutexGuard<'a, u8>;

    fn new() -> Mutex { Mutex::new(0) }
    fn try_lock(mutex: &Mutex) -> Option<Guard<'_>> { mutex.try_lock() }
    #[blocking]
    fn lock(mutex: &Mutex) -> Guard<'_> { mutex.lock() }
    fn replace(guard: &mut Guard<'_>, value: u8) -> u8 { std::mem::replace(guard, value) }
}

#[syncpetri::scenarios]
mod scc_map {
    type Map = scc::HashMap<u8, u8>;

    fn new() -> Map { Map::default() }
    fn insert(map: &Map, key: u8, value: u8) -> bool { map.insert_sync(key, value).is_ok() }
    fn upsert(map: &Map, key: u8, value: u8) -> Option<u8> { map.upsert_sync(key, value) }
    fn read(map: &Map, key: u8) -> Option<u8> { map.read_sync(&key, |_, value| *value) }
    fn remove(map: &Map, key: u8) -> Option<(u8, u8)> { map.remove_sync(&key) }
}

#[syncpetri::scenarios]
mod tokio_mutex {
    type Mutex = tokio::sync::Mutex<u8>;
    type Guard<'a> = tokio::sync::MutexGuard<'a, u8>;

    fn new() -> Mutex { Mutex::new(0) }
    fn try_lock(mutex: &Mutex) -> Option<Guard<'_>> { mutex.try_lock().ok() }
    async fn lock(mutex: &Mutex) -> Guard<'_> { mutex.lock().await }
    fn replace(guard: &mut Guard<'_>, value: u8) -> u8 { std::mem::replace(guard, value) }
}

#[syncpetri::scenarios]
mod tokio_util_token {
    type Token = tokio_util::sync::CancellationToken;

    fn new() -> Token { Token::new() }
    fn clone(token: &Token) -> Token { token.clone() }
    fn cancel(token: &Token) { token.cancel() }
    fn is_cancelled(token: &Token) -> bool { token.is_cancelled() }
    async fn cancelled(token: &Token) { token.cancelled().await }
}
