//! maitake-sync's wait queues and locks, whose waiters are linked into lists.

#[syncpetri::scenarios]
mod wait_cell {
    use std::sync::Arc;

    use maitake_sync::WaitCell;

    struct Waiter(Arc<WaitCell>);
    struct Notifier(Arc<WaitCell>);

    // A cell is for one waiting task, which `&mut Waiter` ensures.
    fn new() -> (Waiter, Notifier) {
        let cell = Arc::new(WaitCell::new());
        (Waiter(cell.clone()), Notifier(cell))
    }
    async fn wait(waiter: &mut Waiter) -> bool {
        waiter.0.wait().await.is_ok()
    }
    fn wake(notifier: &Notifier) -> bool {
        notifier.0.wake()
    }
    fn close(notifier: &Notifier) -> bool {
        notifier.0.close()
    }
    fn is_closed(notifier: &Notifier) -> bool {
        notifier.0.is_closed()
    }

    syncpetri::accept! {
        "`is_closed` is false after `close`, unless a poll has cleared the cell's other bits";
        scenario closed_during_a_poll {
            par { { close(notifier); } { wait(waiter).await; } } is_closed(notifier);
        }
    }
    syncpetri::accept! {
        "no bug: a task that is registering wakes itself, so `wake` has woken no task";
        scenario woken_during_a_poll {
            let f = wait(waiter); poll f; par { { poll f?; } { wake(notifier); } }
        }
    }
}

#[syncpetri::scenarios]
mod wait_queue {
    type Queue = maitake_sync::WaitQueue;

    fn new() -> Queue {
        Queue::new()
    }
    // No `async fn`, since the future hears of each `wake_all` from its creation on.
    fn wait(queue: &Queue) -> impl Future<Output = Result<(), maitake_sync::Closed>> {
        queue.wait()
    }
    fn wake(queue: &Queue) {
        queue.wake()
    }
    fn wake_all(queue: &Queue) {
        queue.wake_all()
    }
    fn close(queue: &Queue) {
        queue.close()
    }
    fn is_closed(queue: &Queue) -> bool {
        queue.is_closed()
    }

    syncpetri::accept! {
        "`close` changes the state without the lock, under which other calls take it to be fixed";
        scenario wake_all_panics {
            let f = wait(queue); poll f; par { { close(queue); } { wake_all(queue); } }
        }
        scenario drop_reopens {
            let f = wait(queue); poll f; par { { drop f?; } { close(queue); } } is_closed(queue);
        }
    }
    syncpetri::accept! {
        "a wake-up that finds no waiter is stored over the mark of a closed queue";
        scenario wake_reopens {
            let f = wait(queue); poll f; par { { close(queue); } { wake(queue); } } is_closed(queue);
        }
    }
    syncpetri::accept! {
        "no bug: a waiter that `wake_all` has served leaves a stored wake-up to the next";
        scenario served_by_either {
            wake(queue); par { { wake_all(queue); } { wait(queue).await; } } wait(queue).await;
        }
    }
}

#[syncpetri::scenarios]
mod wait_map {
    use maitake_sync::wait_map::{WaitError, WakeOutcome};

    type Map = maitake_sync::WaitMap<u8, Msg>;

    #[derive(Debug, PartialEq)]
    enum Wake {
        Woke,
        NoMatch(Msg),
        Closed(Msg),
    }

    fn new() -> Map {
        Map::new()
    }
    async fn wait(map: &Map, key: u8) -> Result<Msg, WaitError> {
        map.wait(key).await
    }
    fn wake(map: &Map, key: u8, m: Msg) -> Wake {
        match map.wake(&key, m) {
            WakeOutcome::Woke => Wake::Woke,
            WakeOutcome::NoMatch(m) => Wake::NoMatch(m),
            WakeOutcome::Closed(m) => Wake::Closed(m),
        }
    }
    fn close(map: &Map) {
        map.close()
    }
    fn is_closed(map: &Map) -> bool {
        map.is_closed()
    }

    syncpetri::accept! {
        "`close` changes the state without the lock, and the last waiter's drop overwrites it";
        scenario drop_reopens {
            let f = wait(map, 0); poll f; par { { drop f?; } { close(map); } } wake(map, 0, m1);
        }
    }
    syncpetri::accept! {
        "a `wake` that finds the map closed under the lock says `NoMatch`";
        scenario no_match { let f = wait(map, 0); poll f; par { { wake(map, 0, m1); } { close(map); } } }
    }
}

#[syncpetri::scenarios]
mod semaphore {
    use maitake_sync::semaphore::TryAcquireError;

    type Semaphore = maitake_sync::Semaphore;
    type Permit<'a> = maitake_sync::semaphore::Permit<'a>;

    fn new() -> Semaphore {
        Semaphore::new(1)
    }
    async fn acquire(semaphore: &Semaphore, count: usize) -> Option<Permit<'_>> {
        semaphore.acquire(count).await.ok()
    }
    fn try_acquire(semaphore: &Semaphore, count: usize) -> Result<Permit<'_>, TryAcquireError> {
        semaphore.try_acquire(count)
    }
    fn add_permits(semaphore: &Semaphore, count: usize) {
        semaphore.add_permits(count)
    }
    fn available_permits(semaphore: &Semaphore) -> usize {
        semaphore.available_permits()
    }
    fn close(semaphore: &Semaphore) {
        semaphore.close()
    }
    fn forget(permit: Permit<'_>) {
        permit.forget()
    }

    syncpetri::accept! {
        "a poll that finds the semaphore closed leaves its waiter in the list";
        scenario polled_as_it_closes {
            let f = acquire(semaphore, 2); let Some(permit) = poll f;
            par { { let Some(permit2) = poll f?; } { close(semaphore); } }
        }
    }
    syncpetri::accept! {
        "a waiter that is polled as it is served takes its permits twice, for a moment";
        scenario counted_twice {
            let f = acquire(semaphore, 2); let Some(permit) = poll f;
            par { { let Some(permit2) = poll f?; } { add_permits(semaphore, 2); available_permits(semaphore); } }
        }
        scenario taken_twice {
            let f = acquire(semaphore, 2); let Some(permit) = poll f;
            par {
                { let Some(permit2) = poll f?; }
                { add_permits(semaphore, 2); let Ok(permit3) = try_acquire(semaphore, 1); }
            }
        }
    }
}

#[syncpetri::scenarios]
mod mutex {
    type Mutex = maitake_sync::Mutex<u8>;
    type Guard<'a> = maitake_sync::MutexGuard<'a, u8>;

    fn new() -> Mutex {
        Mutex::new(0)
    }
    async fn lock(mutex: &Mutex) -> Guard<'_> {
        mutex.lock().await
    }
    fn try_lock(mutex: &Mutex) -> Option<Guard<'_>> {
        mutex.try_lock()
    }
    fn replace(guard: &mut Guard<'_>, value: u8) -> u8 {
        std::mem::replace(guard, value)
    }
}

mod plain {
    use std::sync::Arc;

    use maitake_sync::wait_map::WakeOutcome;
    use maitake_sync::{Semaphore, WaitCell, WaitMap, WaitQueue};

    use field::repeat_race;

    fn pending<F: Future>(future: F) -> Option<std::pin::Pin<Box<F>>> {
        let mut future = Box::pin(future);
        field::poll_pending(future.as_mut());
        Some(future)
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_closed_cell_says_so() {
        let cell = WaitCell::new();
        cell.close();
        assert!(cell.is_closed());
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_queue_stays_closed_when_a_woken_waiter_is_dropped() {
        let queue = WaitQueue::new();
        let wait = pending(queue.wait());
        queue.wake();
        queue.close();
        drop(wait);
        assert!(queue.is_closed(), "it is open again");
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_queue_can_be_closed_during_wake_all() {
        repeat_race(
            || {
                let queue = Arc::new(WaitQueue::new());
                ((queue.clone(), pending(queue.wait_owned())), queue)
            },
            |(queue, _)| queue.wake_all(),
            |queue| queue.close(),
            |_, _| (),
        );
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_map_stays_closed_when_its_waiter_is_dropped() {
        repeat_race(
            || {
                let map = Arc::new(WaitMap::<u8, ()>::new());
                (pending(map.wait_owned(0)), map)
            },
            |wait| *wait = None,
            |map| map.close(),
            |_, map| assert!(map.is_closed(), "it is open again"),
        );
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_wake_finds_its_waiter_or_a_closed_map() {
        repeat_race(
            || {
                let map = Arc::new(WaitMap::new());
                ((map.clone(), pending(map.wait_owned(0))), map)
            },
            |(map, _)| assert!(!matches!(map.wake(&0, ()), WakeOutcome::NoMatch(()))),
            |map| map.close(),
            |_, _| (),
        );
    }

    /// The poll sees the mark that `close` sets first, and returns without the lock. The waiter is then freed under `close`.
    #[syncpetri::test]
    #[ignore = "it fails, and shows a data race in maitake-sync"]
    fn an_acquire_can_be_polled_during_close() {
        let semaphore = Semaphore::new(0);
        let mut acquire = pending(semaphore.acquire(1)).unwrap();
        field::race(
            || semaphore.close(),
            move || drop(field::poll(acquire.as_mut())),
        );
    }

    #[test]
    #[ignore = "it fails, and shows a fault of maitake-sync's without SyncPetri"]
    fn a_waiter_takes_its_permits_once() {
        repeat_race(
            || {
                let semaphore = Arc::new(Semaphore::new(0));
                let owner = semaphore.clone();
                let acquire = async move { owner.acquire(1).await.unwrap().forget() };
                (semaphore, pending(acquire).unwrap())
            },
            |semaphore| {
                semaphore.add_permits(2);
                assert!(semaphore.try_acquire(1).is_ok(), "a permit is free");
            },
            |acquire| drop(field::poll(acquire.as_mut())),
            |_, _| (),
        );
    }
}
