//! parking_lot's locks, on the stock nets.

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

#[syncpetri::scenarios(model = syncpetri::nets::rwlock)]
mod parking_lot_rwlock {
    type Lock = parking_lot::RwLock<Msg>;
    type ReadGuard<'a> = parking_lot::RwLockReadGuard<'a, Msg>;
    type WriteGuard<'a> = parking_lot::RwLockWriteGuard<'a, Msg>;
    type UpgradableGuard<'a> = parking_lot::RwLockUpgradableReadGuard<'a, Msg>;

    fn new(m0: Msg) -> Lock {
        Lock::new(m0)
    }
    fn try_read(lock: &Lock) -> TryRead<ReadGuard<'_>> {
        lock.try_read().map_or(TryRead::WouldBlock, TryRead::Locked)
    }
    fn try_write(lock: &Lock) -> TryWrite<WriteGuard<'_>> {
        lock.try_write()
            .map_or(TryWrite::WouldBlock, TryWrite::Locked)
    }
    fn blocking_read(lock: &Lock) -> ReadGuard<'_> {
        lock.read()
    }
    fn blocking_write(lock: &Lock) -> WriteGuard<'_> {
        lock.write()
    }
    fn try_upgradable_read(lock: &Lock) -> TryUpgradableRead<UpgradableGuard<'_>> {
        lock.try_upgradable_read()
            .map_or(TryUpgradableRead::WouldBlock, TryUpgradableRead::Locked)
    }
    fn blocking_upgradable_read(lock: &Lock) -> UpgradableGuard<'_> {
        lock.upgradable_read()
    }
    fn try_upgrade(guard: UpgradableGuard<'_>) -> TryUpgrade<WriteGuard<'_>, UpgradableGuard<'_>> {
        UpgradableGuard::try_upgrade(guard)
            .map_or_else(TryUpgrade::WouldBlock, TryUpgrade::Upgraded)
    }
    fn blocking_upgrade(guard: UpgradableGuard<'_>) -> WriteGuard<'_> {
        UpgradableGuard::upgrade(guard)
    }
    fn get(guard: &ReadGuard<'_>) -> Msg {
        Msg::clone(guard)
    }
    fn replace(guard: &mut WriteGuard<'_>, m: Msg) -> Msg {
        std::mem::replace(guard, m)
    }
    fn downgrade(guard: WriteGuard<'_>) -> ReadGuard<'_> {
        WriteGuard::downgrade(guard)
    }
    fn downgrade_to_upgradable(guard: WriteGuard<'_>) -> UpgradableGuard<'_> {
        WriteGuard::downgrade_to_upgradable(guard)
    }
    fn upgradable_downgrade(guard: UpgradableGuard<'_>) -> ReadGuard<'_> {
        UpgradableGuard::downgrade(guard)
    }
}
