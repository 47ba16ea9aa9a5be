//! Correct types, which must raise no alarm.

#[syncpetri::scenarios(budget = 160)]
mod map {
    type Map = dashmap::DashMap<u8, u8>;

    fn new() -> Map {
        Map::with_shard_amount(2)
    }
    fn insert(map: &Map, key: u8, value: u8) -> Option<u8> {
        map.insert(key, value)
    }
    fn get(map: &Map, key: u8) -> Option<u8> {
        map.get(&key).map(|entry| *entry)
    }
    fn remove(map: &Map, key: u8) -> Option<(u8, u8)> {
        map.remove(&key)
    }
    /// It locks one shard after another.
    #[not_atomic]
    fn len(map: &Map) -> usize {
        map.len()
    }
}

/// A handle that borrows another, inside an `Option`.
#[syncpetri::scenarios(budget = 80)]
mod mutex {
    type Mutex = std::sync::Mutex<bool>;
    type Guard<'a> = std::sync::MutexGuard<'a, bool>;

    fn new() -> Mutex {
        Mutex::new(false)
    }
    fn try_lock(mutex: &Mutex) -> Option<Guard<'_>> {
        mutex.try_lock().ok()
    }
    fn replace(guard: &mut Guard<'_>, value: bool) -> bool {
        std::mem::replace(guard, value)
    }
    fn into_inner(mutex: Mutex) -> bool {
        mutex.into_inner().unwrap()
    }
}

/// Handles that are consumed and given back, in a `Result` and in a tuple, and messages.
#[syncpetri::scenarios(budget = 80)]
mod shared_cell {
    use std::sync::{Arc, OnceLock};

    type Strong = Arc<OnceLock<Msg>>;
    type Weak = std::sync::Weak<OnceLock<Msg>>;

    fn new() -> (Strong, Weak) {
        let strong = Strong::default();
        let weak = Arc::downgrade(&strong);
        (strong, weak)
    }
    fn set(strong: &Strong, message: Msg) -> Result<(), Msg> {
        strong.set(message)
    }
    fn upgrade(weak: &Weak) -> Option<Strong> {
        weak.upgrade()
    }
    fn downgrade(strong: Strong) -> (Weak, Strong) {
        (Arc::downgrade(&strong), strong)
    }
    fn try_unwrap(strong: Strong) -> Result<Option<Msg>, Strong> {
        Arc::try_unwrap(strong).map(OnceLock::into_inner)
    }
}

/// Its answers depend on the thread that asks, so the sequential runs must use the same threads.
#[syncpetri::scenarios(budget = 40, engines = [preempt])]
mod last_caller {
    use std::thread::{self, ThreadId};

    type Last = std::sync::Mutex<Option<ThreadId>>;

    fn new() -> Last {
        Last::default()
    }
    fn is_same_thread(last: &Last) -> bool {
        let caller = thread::current().id();
        last.lock().unwrap().replace(caller) == Some(caller)
    }
}

/// Futures, one of which gives a handle. An unwoken waiter may be ready behind one that was woken.
#[syncpetri::scenarios(budget = 80)]
mod semaphore {
    type Semaphore = tokio::sync::Semaphore;
    type Permit<'a> = tokio::sync::SemaphorePermit<'a>;

    fn new() -> Semaphore {
        Semaphore::new(1)
    }
    async fn acquire(semaphore: &Semaphore) -> Option<Permit<'_>> {
        semaphore.acquire().await.ok()
    }
    fn add_permit(semaphore: &Semaphore) {
        semaphore.add_permits(1);
    }
}

/// A waiting writer holds readers back, which no sequential run shows.
#[syncpetri::scenarios(budget = 80, engines = [preempt])]
mod rw_lock {
    type Lock = std::sync::RwLock<u8>;
    type Reader<'a> = std::sync::RwLockReadGuard<'a, u8>;

    fn new() -> Lock {
        Lock::new(0)
    }
    #[blocking]
    fn read(lock: &Lock) -> Reader<'_> {
        lock.read().unwrap()
    }
    #[blocking]
    fn replace(lock: &Lock, value: u8) -> u8 {
        std::mem::replace(&mut lock.write().unwrap(), value)
    }

    syncpetri::scenario! {
        scenario reader_behind_writer {
            let reader = read(lock);
            par { { replace(lock, 1); } { let second = read(lock); drop second; } }
        }
    }
}

/// Neither call returns alone.
#[syncpetri::scenarios(budget = 40, engines = [preempt])]
mod rendezvous {
    type Sender = std::sync::mpsc::SyncSender<u8>;
    type Receiver = std::sync::mpsc::Receiver<u8>;

    fn new() -> (Sender, Receiver) {
        std::sync::mpsc::sync_channel(0)
    }
    #[blocking]
    fn send(sender: &Sender, value: u8) -> bool {
        sender.send(value).is_ok()
    }
    #[blocking]
    fn recv(receiver: &mut Receiver) -> Option<u8> {
        receiver.recv().ok()
    }

    syncpetri::scenario! { scenario meeting { par { { send(sender, 1); } { recv(receiver); } } } }
}
