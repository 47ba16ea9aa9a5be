//! async-weighted-semaphore's semaphore.

#[syncpetri::scenarios]
mod semaphore {
    use async_weighted_semaphore::{PoisonError, TryAcquireError};

    type Semaphore = async_weighted_semaphore::Semaphore;
    type Guard<'a> = async_weighted_semaphore::SemaphoreGuard<'a>;

    fn new() -> Semaphore {
        Semaphore::new(1)
    }
    async fn acquire(semaphore: &Semaphore, amount: usize) -> Result<Guard<'_>, PoisonError> {
        semaphore.acquire(amount).await
    }
    fn try_acquire(semaphore: &Semaphore, amount: usize) -> Result<Guard<'_>, TryAcquireError> {
        semaphore.try_acquire(amount)
    }
    fn release(semaphore: &Semaphore, amount: usize) {
        semaphore.release(amount)
    }
    fn poison(semaphore: &Semaphore) {
        semaphore.poison()
    }
    fn forget(guard: Guard<'_>) -> usize {
        guard.forget()
    }

    syncpetri::accept! {
        "`poison` leaves its work to a release that is under way, and returns";
        scenario beside_a_poison {
            par { { poison(semaphore); let Ok(guard) = try_acquire(semaphore, 0); } { poison(semaphore); } }
        }
        scenario beside_a_release {
            par { { poison(semaphore); let Ok(guard) = acquire(semaphore, 0).await; } { release(semaphore, 0); } }
        }
    }
    syncpetri::accept! {
        "no bug: so does a release, which the docs say takes effect eventually";
        scenario release_comes_late {
            par { { release(semaphore, 0); } { release(semaphore, 1); let Ok(guard) = try_acquire(semaphore, 2); } }
        }
        scenario permit_comes_late {
            let Ok(guard) = try_acquire(semaphore, 1);
            par { { release(semaphore, 0); } { drop guard?; let Ok(guard2) = try_acquire(semaphore, 1); } }
        }
    }
    syncpetri::accept! {
        "once the last waiter has left, the semaphore counts as queued until the next release";
        scenario after_a_poison {
            let f = acquire(semaphore, 2); let Ok(guard) = poll f;
            par { { release(semaphore, 0); } { poison(semaphore); release(semaphore, 0); } }
            let Ok(guard2) = try_acquire(semaphore, 0);
        }
        scenario after_two_drops {
            let f = acquire(semaphore, 2); let Ok(guard) = poll f; release(semaphore, 1);
            let f2 = acquire(semaphore, 1); let Ok(guard2) = poll f2;
            par { { drop f2?; } { drop f?; } } let Ok(guard3) = try_acquire(semaphore, 0);
        }
    }
}

mod plain {
    use std::sync::Arc;

    use async_weighted_semaphore::Semaphore;

    #[test]
    #[ignore = "it fails, and shows a fault of async-weighted-semaphore's without SyncPetri"]
    fn no_acquire_succeeds_after_poison() {
        field::repeat_race(
            || {
                let semaphore = Arc::new(Semaphore::new(1));
                (semaphore.clone(), semaphore)
            },
            |semaphore| {
                semaphore.poison();
                assert!(
                    field::block_on(semaphore.acquire(1)).is_err(),
                    "it is not poisoned"
                );
            },
            |semaphore| semaphore.release(1),
            |_, _| (),
        );
    }

    #[test]
    #[ignore = "it fails, and shows a fault of async-weighted-semaphore's without SyncPetri"]
    fn a_free_permit_can_be_taken_once_nobody_waits() {
        let semaphore = Semaphore::new(1);
        field::poll_pending(std::pin::pin!(semaphore.acquire(2)));
        assert!(semaphore.try_acquire(1).is_ok(), "a permit is free");
    }
}
