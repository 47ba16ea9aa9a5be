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
