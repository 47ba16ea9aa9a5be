//! Mutexes, on the stock nets.

#[syncpetri::scenarios(model = syncpetri::nets::fair_mutex)]
mod tokio_mutex {
    use std::mem;
    use std::sync::Arc;

    type Mutex = Arc<tokio::sync::Mutex<Msg>>;
    type Guard<'a> = tokio::sync::MutexGuard<'a, Msg>;
    type OwnedGuard = tokio::sync::OwnedMutexGuard<Msg>;

    fn new(m0: Msg) -> Mutex {
        Arc::new(m0.into())
    }
    fn try_lock(mutex: &Mutex) -> TryLock<Guard<'_>> {
        mutex
            .try_lock()
            .map_or(TryLock::WouldBlock, TryLock::Locked)
    }
    fn lock(mutex: &Mutex) -> impl Future<Output = Guard<'_>> {
        mutex.lock()
    }
    fn blocking_lock(mutex: &Mutex) -> Guard<'_> {
        mutex.blocking_lock()
    }
    fn try_lock_owned(mutex: &Mutex) -> TryLockOwned<OwnedGuard> {
        mutex
            .clone()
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
        mem::replace(guard, m)
    }
    fn owned_get(guard: &OwnedGuard) -> Msg {
        Msg::clone(guard)
    }
    fn owned_replace(guard: &mut OwnedGuard, m: Msg) -> Msg {
        mem::replace(guard, m)
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::mutex)]
mod async_lock_mutex {
    use std::mem;
    use std::sync::Arc;

    type Mutex = Arc<async_lock::Mutex<Msg>>;
    type Guard<'a> = async_lock::MutexGuard<'a, Msg>;
    type OwnedGuard = async_lock::MutexGuardArc<Msg>;

    fn new(m0: Msg) -> Mutex {
        Arc::new(m0.into())
    }
    fn try_lock(mutex: &Mutex) -> TryLock<Guard<'_>> {
        mutex
            .try_lock()
            .map_or(TryLock::WouldBlock, TryLock::Locked)
    }
    fn lock(mutex: &Mutex) -> impl Future<Output = Guard<'_>> {
        mutex.lock()
    }
    fn blocking_lock(mutex: &Mutex) -> Guard<'_> {
        mutex.lock_blocking()
    }
    fn try_lock_owned(mutex: &Mutex) -> TryLockOwned<OwnedGuard> {
        mutex
            .try_lock_arc()
            .map_or(TryLockOwned::WouldBlock, TryLockOwned::Locked)
    }
    fn lock_owned(mutex: &Mutex) -> impl Future<Output = OwnedGuard> {
        mutex.lock_arc()
    }
    fn blocking_lock_owned(mutex: &Mutex) -> OwnedGuard {
        mutex.lock_arc_blocking()
    }
    fn get(guard: &Guard<'_>) -> Msg {
        Msg::clone(guard)
    }
    fn replace(guard: &mut Guard<'_>, m: Msg) -> Msg {
        mem::replace(guard, m)
    }
    fn owned_get(guard: &OwnedGuard) -> Msg {
        Msg::clone(guard)
    }
    fn owned_replace(guard: &mut OwnedGuard, m: Msg) -> Msg {
        mem::replace(guard, m)
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::mutex)]
mod parking_lot_mutex {
    type Mutex = parking_lot::Mutex<Msg>;
    type Guard<'a> = parking_lot::MutexGuard<'a, Msg>;

    fn new(m0: Msg) -> Mutex {
        Mutex::new(m0)
    }
    fn try_lock(mutex: &Mutex) -> TryLock<Guard<'_>> {
        mutex
            .try_lock()
            .map_or(TryLock::WouldBlock, TryLock::Locked)
    }
    fn blocking_lock(mutex: &Mutex) -> Guard<'_> {
        mutex.lock()
    }
    fn get(guard: &Guard<'_>) -> Msg {
        Msg::clone(guard)
    }
    fn replace(guard: &mut Guard<'_>, m: Msg) -> Msg {
        std::mem::replace(guard, m)
    }
    fn is_locked(mutex: &Mutex) -> bool {
        mutex.is_locked()
    }
}
