//! futures-util's lock, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::mutex)]
mod futures_mutex {
    use futures_util::lock;

    type Mutex = std::sync::Arc<lock::Mutex<Msg>>;
    type Guard<'a> = lock::MutexGuard<'a, Msg>;
    type OwnedGuard = lock::OwnedMutexGuard<Msg>;

    fn new(m0: Msg) -> Mutex {
        Mutex::new(lock::Mutex::new(m0))
    }
    fn try_lock(mutex: &Mutex) -> TryLock<Guard<'_>> {
        mutex
            .try_lock()
            .map_or(TryLock::WouldBlock, TryLock::Locked)
    }
    fn lock(mutex: &Mutex) -> impl Future<Output = Guard<'_>> {
        mutex.lock()
    }
    fn try_lock_owned(mutex: &Mutex) -> TryLockOwned<OwnedGuard> {
        mutex
            .try_lock_owned()
            .map_or(TryLockOwned::WouldBlock, TryLockOwned::Locked)
    }
    fn lock_owned(mutex: &Mutex) -> impl Future<Output = OwnedGuard> {
        mutex.clone().lock_owned()
    }
    fn get(guard: &Guard<'_>) -> Msg {
        Msg::clone(guard)
    }
    fn replace(guard: &mut Guard<'_>, m: Msg) -> Msg {
        std::mem::replace(guard, m)
    }
    fn owned_replace(owned: &mut OwnedGuard, m: Msg) -> Msg {
        std::mem::replace(owned, m)
    }
}
