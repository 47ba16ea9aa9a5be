use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use plain_threads::{Task, race_until};
use tokio::sync::Semaphore;

// The budget is large enough for a crowd, which `add_many_permits` needs.
#[syncpetri::scenarios(model = syncpetri::nets::semaphore<0>, budget = 2000)]
mod stock_semaphore {
    type Sem = tokio::sync::Semaphore;
    type Permit<'a> = tokio::sync::SemaphorePermit<'a>;

    fn new(permits: usize) -> Sem {
        Sem::new(permits)
    }
    fn acquire(sem: &Sem) -> impl Future<Output = Acquire<Permit<'_>>> {
        sem.acquire()
            .outcome(|permit| permit.map_or(Acquire::Closed, Acquire::Got))
    }
    fn add_permits(sem: &Sem, n: usize) {
        sem.add_permits(n)
    }
    fn add_many_permits(sem: &Sem, n: usize) {
        sem.add_permits(n)
    }
    fn close(sem: &Sem) {
        sem.close()
    }
    fn available_permits(sem: &Sem) -> usize {
        sem.available_permits()
    }

    syncpetri::accept! {
        "a waiter that is polled while it is being served takes its permits twice, for a moment";
        scenario a_free_permit_is_missing for semaphore<0> {
            let f = acquire(sem);
            poll f;
            par { { let Got(p) = poll f; } { add_permits(sem, 2); available_permits(sem); } }
        }
    }
    syncpetri::accept! {
        "`add_permits` lets go of the lock after 32 waiters, so they can see it half done";
        scenario half_of_an_addition_shows for semaphore<0> {
            let f1 = acquire(sem); poll f1; let f2 = acquire(sem); poll f2; let f3 = acquire(sem); poll f3;
            let f4 = acquire(sem); poll f4; let f5 = acquire(sem); poll f5; let f6 = acquire(sem); poll f6;
            let f7 = acquire(sem); poll f7; let f8 = acquire(sem); poll f8; let f9 = acquire(sem); poll f9;
            let f10 = acquire(sem); poll f10; let f11 = acquire(sem); poll f11; let f12 = acquire(sem); poll f12;
            let f13 = acquire(sem); poll f13; let f14 = acquire(sem); poll f14; let f15 = acquire(sem); poll f15;
            let f16 = acquire(sem); poll f16; let f17 = acquire(sem); poll f17; let f18 = acquire(sem); poll f18;
            let f19 = acquire(sem); poll f19; let f20 = acquire(sem); poll f20; let f21 = acquire(sem); poll f21;
            let f22 = acquire(sem); poll f22; let f23 = acquire(sem); poll f23; let f24 = acquire(sem); poll f24;
            let f25 = acquire(sem); poll f25; let f26 = acquire(sem); poll f26; let f27 = acquire(sem); poll f27;
            let f28 = acquire(sem); poll f28; let f29 = acquire(sem); poll f29; let f30 = acquire(sem); poll f30;
            let f31 = acquire(sem); poll f31; let f32 = acquire(sem); poll f32; let f33 = acquire(sem); poll f33;
            par { { add_many_permits(sem, 40); } { let Got(p) = poll f1; available_permits(sem); } }
        }
    }
    syncpetri::accept! {
        "`close` lets go of the lock after 32 waiters, so the rest can still be given permits";
        scenario a_waiter_is_served_after_close for semaphore<0> {
            let f1 = acquire(sem); poll f1; let f2 = acquire(sem); poll f2; let f3 = acquire(sem); poll f3;
            let f4 = acquire(sem); poll f4; let f5 = acquire(sem); poll f5; let f6 = acquire(sem); poll f6;
            let f7 = acquire(sem); poll f7; let f8 = acquire(sem); poll f8; let f9 = acquire(sem); poll f9;
            let f10 = acquire(sem); poll f10; let f11 = acquire(sem); poll f11; let f12 = acquire(sem); poll f12;
            let f13 = acquire(sem); poll f13; let f14 = acquire(sem); poll f14; let f15 = acquire(sem); poll f15;
            let f16 = acquire(sem); poll f16; let f17 = acquire(sem); poll f17; let f18 = acquire(sem); poll f18;
            let f19 = acquire(sem); poll f19; let f20 = acquire(sem); poll f20; let f21 = acquire(sem); poll f21;
            let f22 = acquire(sem); poll f22; let f23 = acquire(sem); poll f23; let f24 = acquire(sem); poll f24;
            let f25 = acquire(sem); poll f25; let f26 = acquire(sem); poll f26; let f27 = acquire(sem); poll f27;
            let f28 = acquire(sem); poll f28; let f29 = acquire(sem); poll f29; let f30 = acquire(sem); poll f30;
            let f31 = acquire(sem); poll f31; let f32 = acquire(sem); poll f32; let f33 = acquire(sem); poll f33;
            par { { close(sem); } { add_many_permits(sem, 32); } }
            available_permits(sem);
        }
    }
}

#[test]
#[ignore = "it repeats a race, and fails once the fault shows"]
fn a_free_permit_is_missing_on_plain_threads() {
    race_until(
        || {
            let sem = Arc::new(Semaphore::new(0));
            (
                Task::waiting(Arc::clone(&sem).acquire_owned()),
                (sem, false),
            )
        },
        Task::poll,
        |(sem, refused)| {
            sem.add_permits(2);
            *refused = sem.try_acquire().is_err();
        },
        |_, (_, refused)| refused,
    );
}

/// Holds up the thread that wakes it, as a scheduler may, until the other has taken two turns.
struct Handover(mpsc::SyncSender<()>);

impl Wake for Handover {
    fn wake(self: Arc<Self>) {
        for _ in 0..2 {
            self.0.send(()).unwrap();
        }
    }
}

/// With 33 waiters, runs `call` on another thread, and `meanwhile` once that has woken the first of them.
/// Gives the permits that are available afterwards.
fn with_a_crowd(call: fn(&Semaphore), meanwhile: impl FnOnce(&Semaphore, bool)) -> usize {
    let sem = Arc::new(Semaphore::new(0));
    let (handover, turns) = mpsc::sync_channel(0);
    let waker = Waker::from(Arc::new(Handover(handover)));
    let mut first = std::pin::pin!(sem.acquire());
    let mut poll_first = || first.as_mut().poll(&mut Context::from_waker(&waker));
    assert!(poll_first().is_pending());
    let _others = [(); 32].map(|()| Task::waiting(Arc::clone(&sem).acquire_owned()));
    let _ended = std::thread::scope(|scope| {
        scope.spawn(|| call(&sem));
        turns.recv().unwrap();
        let ended = poll_first();
        meanwhile(&sem, matches!(ended, Poll::Ready(Ok(_))));
        turns.recv().unwrap();
        ended
    });
    sem.available_permits()
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn half_of_an_addition_shows_on_plain_threads() {
    let mut seen = None;
    let available = with_a_crowd(
        |sem| sem.add_permits(40),
        |sem, is_served| seen = is_served.then(|| sem.available_permits()),
    );
    assert_eq!((seen, available), (Some(7), 7));
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn a_waiter_is_served_after_close_on_plain_threads() {
    let available = with_a_crowd(Semaphore::close, |sem, _| sem.add_permits(32));
    assert_eq!(available, 32);
}
