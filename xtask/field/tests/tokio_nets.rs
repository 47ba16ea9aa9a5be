//! tokio's locks, cell and barrier, on the stock nets.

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

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod tokio_once {
    use std::future::ready;

    use tokio::sync::SetError;

    type Cell = tokio::sync::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn set(cell: &Cell, m: Msg) -> Set {
        match cell.set(m) {
            Ok(()) => Set::Stored,
            Err(SetError::AlreadyInitializedError(m)) => Set::Taken(m),
            Err(SetError::InitializingError(m)) => Set::Initializing(m),
        }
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
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
    fn is_initialized(cell: &Cell) -> bool {
        cell.initialized()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::barrier<{1, 2, 3}>)]
mod tokio_barrier {
    use tokio::sync::Barrier;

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
}
