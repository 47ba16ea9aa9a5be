//! spin's locks and cell, on the stock nets.

#[syncpetri::scenarios(model = syncpetri::nets::mutex)]
mod spin_mutex {
    type Mutex = spin::Mutex<Msg>;
    type Guard<'a> = spin::MutexGuard<'a, Msg>;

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

syncpetri::petri_net! {
    net rwlock extends syncpetri::nets::rwlock {
        // The docs let no new reader in beside an upgradable guard.
        op try_read(&Lock) {
            Locked(ReadGuard) { when Upgrader > 0; take Free; }
            WouldBlock { otherwise; }
            contended WouldBlock {}
        }
    }
}

#[syncpetri::scenarios(model = rwlock)]
mod spin_rwlock {
    type Lock = spin::RwLock<Msg>;
    type ReadGuard<'a> = spin::RwLockReadGuard<'a, Msg>;
    type WriteGuard<'a> = spin::RwLockWriteGuard<'a, Msg>;
    type UpgradableGuard<'a> = spin::RwLockUpgradableGuard<'a, Msg>;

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
        lock.try_upgradeable_read()
            .map_or(TryUpgradableRead::WouldBlock, TryUpgradableRead::Locked)
    }
    fn blocking_upgradable_read(lock: &Lock) -> UpgradableGuard<'_> {
        lock.upgradeable_read()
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
        WriteGuard::downgrade_to_upgradeable(guard)
    }
    fn upgradable_downgrade(guard: UpgradableGuard<'_>) -> ReadGuard<'_> {
        UpgradableGuard::downgrade(guard)
    }

    syncpetri::accept! {
        "`downgrade_to_upgradeable` asserts that no upgradable read has failed";
        scenario after_a_refusal {
            let Locked(writer) = try_write(lock);
            try_upgradable_read(lock);
            let upgradable = downgrade_to_upgradable(writer);
        }
        scenario beside_a_refusal {
            let Locked(writer) = try_write(lock);
            par {
                { let rival = blocking_upgradable_read(lock); }
                { let upgradable = downgrade_to_upgradable(writer); drop upgradable; }
            }
        }
    }
    syncpetri::accept! {
        "`downgrade_to_upgradeable` erases the count of a reader that is backing out";
        scenario then_a_read {
            let Locked(writer) = try_write(lock);
            par { { try_read(lock); } { let upgradable = downgrade_to_upgradable(writer); } }
            try_read(lock);
        }
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod spin_once {
    type Cell = spin::Once<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn get_or_init(cell: &Cell, m: Msg) -> Msg {
        cell.call_once(|| m).clone()
    }
    fn get_or_fail(cell: &Cell) -> GetOrFail {
        cell.try_call_once(|| Err(()))
            .cloned()
            .map_or(GetOrFail::Failed, GetOrFail::Got)
    }
    fn blocking_wait(cell: &Cell) -> Msg {
        cell.wait().clone()
    }
    fn is_initialized(cell: &Cell) -> bool {
        cell.is_completed()
    }
}

#[test]
#[ignore = "it fails, and shows a fault of spin's without SyncPetri"]
fn plain_a_writer_downgrades_after_a_refused_upgradable_read() {
    let lock = spin::RwLock::new(());
    let writer = lock.write();
    assert!(lock.try_upgradeable_read().is_none());
    drop(writer.downgrade_to_upgradeable());
}

#[test]
#[ignore = "it fails, and shows a fault of spin's without SyncPetri"]
fn plain_a_lock_is_free_after_a_downgrade_beside_a_reader() {
    const ROUNDS: usize = 20_000_000;
    let lock = spin::RwLock::new(());
    let downgrade = |_| drop(lock.try_write().map(|it| it.downgrade_to_upgradeable()));
    field::race(
        || (0..ROUNDS).for_each(downgrade),
        || (0..ROUNDS).for_each(|_| drop(lock.try_read())),
    );
    assert!(
        lock.try_write().is_some(),
        "the lock is stuck, with no guard"
    );
}
