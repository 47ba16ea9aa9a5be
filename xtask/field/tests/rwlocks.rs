//! Reader-writer locks, on the stock nets.

#[syncpetri::scenarios(model = syncpetri::nets::fair_rwlock)]
mod tokio_rwlock {
    use std::mem;
    use std::sync::Arc;

    type Lock = Arc<tokio::sync::RwLock<Msg>>;
    type ReadGuard<'a> = tokio::sync::RwLockReadGuard<'a, Msg>;
    type WriteGuard<'a> = tokio::sync::RwLockWriteGuard<'a, Msg>;
    type OwnedReadGuard = tokio::sync::OwnedRwLockReadGuard<Msg>;
    type OwnedWriteGuard = tokio::sync::OwnedRwLockWriteGuard<Msg>;

    fn new(m0: Msg) -> Lock {
        Arc::new(m0.into())
    }
    fn try_read(lock: &Lock) -> TryRead<ReadGuard<'_>> {
        lock.try_read().map_or(TryRead::WouldBlock, TryRead::Locked)
    }
    fn try_write(lock: &Lock) -> TryWrite<WriteGuard<'_>> {
        lock.try_write()
            .map_or(TryWrite::WouldBlock, TryWrite::Locked)
    }
    fn read(lock: &Lock) -> impl Future<Output = ReadGuard<'_>> {
        lock.read()
    }
    fn write(lock: &Lock) -> impl Future<Output = WriteGuard<'_>> {
        lock.write()
    }
    fn blocking_read(lock: &Lock) -> ReadGuard<'_> {
        lock.blocking_read()
    }
    fn blocking_write(lock: &Lock) -> WriteGuard<'_> {
        lock.blocking_write()
    }
    fn read_owned(lock: &Lock) -> impl Future<Output = OwnedReadGuard> {
        lock.clone().read_owned()
    }
    fn write_owned(lock: &Lock) -> impl Future<Output = OwnedWriteGuard> {
        lock.clone().write_owned()
    }
    fn get(guard: &ReadGuard<'_>) -> Msg {
        Msg::clone(guard)
    }
    fn owned_get(guard: &OwnedReadGuard) -> Msg {
        Msg::clone(guard)
    }
    fn replace(guard: &mut WriteGuard<'_>, m: Msg) -> Msg {
        mem::replace(guard, m)
    }
    fn owned_replace(guard: &mut OwnedWriteGuard, m: Msg) -> Msg {
        mem::replace(guard, m)
    }
    fn downgrade(guard: WriteGuard<'_>) -> ReadGuard<'_> {
        guard.downgrade()
    }
    fn owned_downgrade(guard: OwnedWriteGuard) -> OwnedReadGuard {
        guard.downgrade()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::rwlock)]
mod async_lock_rwlock {
    type Lock = async_lock::RwLock<Msg>;
    type ReadGuard<'a> = async_lock::RwLockReadGuard<'a, Msg>;
    type WriteGuard<'a> = async_lock::RwLockWriteGuard<'a, Msg>;
    type UpgradableGuard<'a> = async_lock::RwLockUpgradableReadGuard<'a, Msg>;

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
    fn read(lock: &Lock) -> impl Future<Output = ReadGuard<'_>> {
        lock.read()
    }
    fn write(lock: &Lock) -> impl Future<Output = WriteGuard<'_>> {
        lock.write()
    }
    fn blocking_read(lock: &Lock) -> ReadGuard<'_> {
        lock.read_blocking()
    }
    fn blocking_write(lock: &Lock) -> WriteGuard<'_> {
        lock.write_blocking()
    }
    fn upgradable_read(lock: &Lock) -> impl Future<Output = UpgradableGuard<'_>> {
        lock.upgradable_read()
    }
    fn try_upgrade(guard: UpgradableGuard<'_>) -> TryUpgrade<WriteGuard<'_>, UpgradableGuard<'_>> {
        UpgradableGuard::try_upgrade(guard)
            .map_or_else(TryUpgrade::WouldBlock, TryUpgrade::Upgraded)
    }
    fn upgrade(guard: UpgradableGuard<'_>) -> impl Future<Output = WriteGuard<'_>> {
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
