//! async-lock's locks, cell and barrier, on the stock nets.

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

    syncpetri::accept! {
        "`downgrade_to_upgradable` wakes no reader";
        scenario reader_sleeps_through_a_downgrade {
            let Locked(writer) = try_write(lock);
            let f = read(lock);
            poll f;
            let upgradable = downgrade_to_upgradable(writer);
        }
    }
    syncpetri::accept! {
        "the same, seen once a writer that waited too has gone";
        scenario reader_sleeps_behind_a_writer {
            let Locked(writer) = try_write(lock);
            let f = read(lock);
            poll f;
            let rival = write(lock);
            poll rival;
            let upgradable = downgrade_to_upgradable(writer);
            drop rival;
        }
    }
    syncpetri::accept! {
        "the same, seen once an upgradable reader that waited too has gone, or been served";
        scenario reader_sleeps_behind_an_upgradable_one {
            let Locked(writer) = try_write(lock);
            let f = read(lock);
            poll f;
            let rival = upgradable_read(lock);
            poll rival;
            let upgradable = downgrade_to_upgradable(writer);
            drop rival;
        }
        scenario reader_sleeps_after_an_upgradable_one {
            let Locked(writer) = try_write(lock);
            let f = read(lock);
            poll f;
            let rival = upgradable_read(lock);
            poll rival;
            let upgradable = downgrade_to_upgradable(writer);
            let reader = upgradable_downgrade(upgradable);
            let second = poll rival;
        }
    }
}

#[test]
#[ignore = "it fails, and shows a fault of async-lock's without SyncPetri"]
fn plain_downgrade_to_upgradable_wakes_a_reader() {
    let lock = async_lock::RwLock::new(());
    let writer = lock.try_write().unwrap();
    let mut read = std::pin::pin!(lock.read());
    let reader = field::poll_pending(read.as_mut());
    let _upgradable = async_lock::RwLockWriteGuard::downgrade_to_upgradable(writer);
    assert!(lock.try_read().is_some());
    assert!(reader.is_woken(), "others can read, and this reader sleeps");
}

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod async_lock_once {
    use std::future::ready;

    type Cell = async_lock::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn blocking_set(cell: &Cell, m: Msg) -> BlockingSet {
        cell.set_blocking(m)
            .map_or_else(BlockingSet::Taken, |_| BlockingSet::Stored)
    }
    fn blocking_get_or_init(cell: &Cell, m: Msg) -> Msg {
        cell.get_or_init_blocking(|| m).clone()
    }
    fn get_or_init_async(cell: &Cell, m: Msg) -> impl Future<Output = Msg> {
        cell.get_or_init(|| ready(m)).outcome(Msg::clone)
    }
    fn get_or_fail_async(cell: &Cell) -> impl Future<Output = GetOrFailAsync> {
        cell.get_or_try_init(|| ready(Err(()))).outcome(|got| {
            got.cloned()
                .map_or(GetOrFailAsync::Failed, GetOrFailAsync::Got)
        })
    }
    fn wait(cell: &Cell) -> impl Future<Output = Msg> {
        cell.wait().outcome(Msg::clone)
    }
    fn blocking_wait(cell: &Cell) -> Msg {
        cell.wait_blocking().clone()
    }
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
    fn is_initialized(cell: &Cell) -> bool {
        cell.is_initialized()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::barrier<{1, 2, 3}>)]
mod async_lock_barrier {
    use async_lock::Barrier;

    fn new(parties: usize) -> Barrier {
        Barrier::new(parties)
    }
    fn wait(barrier: &Barrier) -> impl Future<Output = Wait> {
        barrier.wait().outcome(|it| {
            if it.is_leader() {
                Wait::Leader
            } else {
                Wait::Follower
            }
        })
    }
    fn blocking_wait(barrier: &Barrier) -> BlockingWait {
        if barrier.wait_blocking().is_leader() {
            BlockingWait::Leader
        } else {
            BlockingWait::Follower
        }
    }
}
