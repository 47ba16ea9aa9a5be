//! Programs with 10 to 100 threads.

use crate::on_threads;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::{Condvar, Mutex, RwLock};

/// 49 writers each fill two fields, under a lock for each. The faulty reader takes the first to mean that the second is there.
pub fn two_stages(is_faulty: bool) {
    let fields = [false; 2].map(Mutex::new);
    on_threads(
        50,
        (fields, is_faulty),
        |([first, second], is_faulty), number| {
            if number < 49 {
                *first.lock().unwrap() = true;
                *second.lock().unwrap() = true;
            } else if *first.lock().unwrap() {
                assert!(*second.lock().unwrap() || !is_faulty);
            }
        },
    );
}

/// 19 writers each set two atomics. The faulty reader expects to see both or neither.
pub fn reorder(is_faulty: bool) {
    let words = [0; 2].map(AtomicUsize::new);
    on_threads(
        20,
        (words, is_faulty),
        |([first, second], is_faulty), number| {
            if number < 19 {
                first.store(1, SeqCst);
                second.store(1, SeqCst);
            } else {
                assert!(first.load(SeqCst) <= second.load(SeqCst) || !is_faulty);
            }
        },
    );
}

/// 100 threads count under a lock. One faulty thread takes another lock.
pub fn wrong_lock(is_faulty: bool) {
    let state = ([(); 2].map(Mutex::new), AtomicUsize::new(0), is_faulty);
    let state = on_threads(100, state, |(locks, count, is_faulty), number| {
        let _held = locks[usize::from(*is_faulty && number == 70)]
            .lock()
            .unwrap();
        count.store(count.load(SeqCst) + 1, SeqCst);
    });
    assert_eq!(state.1.load(SeqCst), 100);
}

/// 30 threads leave, and the last one cleans up. The faulty ones look at the count again after they have lowered it.
pub fn last_one_out(is_faulty: bool) {
    let words = [30, 0].map(AtomicUsize::new);
    let state = on_threads(
        30,
        (words, is_faulty),
        |([inside, cleanings], is_faulty), _| {
            let left = inside.fetch_sub(1, SeqCst) - 1;
            if left == 0 || *is_faulty && inside.load(SeqCst) == 0 {
                cleanings.fetch_add(1, SeqCst);
            }
        },
    );
    assert_eq!(state.0[1].load(SeqCst), 1);
}

/// Two threads go through four phases, while eight others count. The faulty observer expects not to see each phase in turn.
pub fn handshake(is_faulty: bool) {
    let words = [0; 2].map(AtomicUsize::new);
    on_threads(
        10,
        (words, is_faulty),
        |([phase, count], is_faulty), number| match number {
            3 => (1..=4).for_each(|next| phase.store(next, SeqCst)),
            7 => assert!([(); 4].map(|()| phase.load(SeqCst)) != [0, 1, 2, 3] || !is_faulty),
            _ => (0..10).for_each(|_| _ = count.fetch_add(1, SeqCst)),
        },
    );
}

/// 39 threads look up a table, which one replaces. The faulty one announces the new version before it fills the table.
pub fn reload(is_faulty: bool) {
    let state = (AtomicUsize::new(0), RwLock::new(0), is_faulty);
    on_threads(40, state, |(version, table, is_faulty), number| {
        if number != 25 {
            for _ in 0..3 {
                let wanted = version.load(SeqCst);
                assert!(*table.read().unwrap() >= wanted);
            }
        } else if *is_faulty {
            version.store(1, SeqCst);
            *table.write().unwrap() = 1;
        } else {
            *table.write().unwrap() = 1;
            version.store(1, SeqCst);
        }
    });
}

/// 15 workers wait for a pool to close. The faulty closer wakes them without taking their lock.
pub fn shutdown(is_faulty: bool) {
    let state = (
        AtomicUsize::new(0),
        Mutex::new(()),
        Condvar::new(),
        is_faulty,
    );
    on_threads(16, state, |(closed, lock, changed, is_faulty), number| {
        if number < 15 {
            let mut held = lock.lock().unwrap();
            while closed.load(SeqCst) == 0 {
                held = changed.wait(held).unwrap();
            }
        } else {
            let _held = (!is_faulty).then(|| lock.lock().unwrap());
            closed.store(1, SeqCst);
            changed.notify_all();
        }
    });
}

/// 24 threads use a device, which one stops. The faulty users look whether it is stopping before they count themselves in.
pub fn device(is_faulty: bool) {
    let words = [0, 1, 0].map(AtomicUsize::new);
    on_threads(
        25,
        (words, is_faulty),
        |([stopping, users, stopped], is_faulty), number| {
            if number == 12 {
                stopping.store(1, SeqCst);
            } else {
                if *is_faulty && stopping.load(SeqCst) == 1 {
                    return;
                }
                users.fetch_add(1, SeqCst);
                if *is_faulty || stopping.load(SeqCst) == 0 {
                    assert_eq!(stopped.load(SeqCst), 0);
                }
            }
            if users.fetch_sub(1, SeqCst) == 1 {
                stopped.store(1, SeqCst);
            }
        },
    );
}

/// 60 threads each move money between two of 30 accounts. One faulty thread locks the higher of its accounts first.
pub fn lock_order(is_faulty: bool) {
    let accounts = [0; 30].map(Mutex::<i32>::new);
    on_threads(
        60,
        (accounts, is_faulty),
        |(accounts, is_faulty), number| {
            let mut own = [number % 30, (number + 7) % 30];
            own.sort_unstable();
            if *is_faulty && number == 41 {
                own.reverse();
            }
            let [mut from, mut to] = own.map(|account| accounts[account].lock().unwrap());
            (*from, *to) = (*from - 1, *to + 1);
        },
    );
}

/// 12 threads borrow a slot from a free list and give it back, twice. The faulty list has no tag against ABA.
pub fn free_list(is_faulty: bool) {
    const SLOTS: usize = 16;
    let next: [_; SLOTS] = std::array::from_fn(|slot| AtomicUsize::new(slot + 1));
    let owners = [0; SLOTS].map(AtomicUsize::new);
    let state = (
        AtomicUsize::new(0),
        next,
        owners,
        usize::from(!is_faulty) << 8,
    );
    on_threads(12, state, |(head, next, owners, tag), _| {
        let replace = |old: usize, slot: usize| Some((old & !0xff) + tag + slot);
        for _ in 0..2 {
            let pop = |old: usize| replace(old, next[old & 0xff].load(SeqCst));
            let slot = head.fetch_update(SeqCst, SeqCst, pop).unwrap() & 0xff;
            assert_eq!(owners[slot].swap(1, SeqCst), 0);
            owners[slot].store(0, SeqCst);
            let push = |old: usize| {
                next[slot].store(old & 0xff, SeqCst);
                replace(old, slot)
            };
            head.fetch_update(SeqCst, SeqCst, push).unwrap();
        }
    });
}

/// 28 threads read a cache, one evicts its entry, and one updates the store. The faulty readers fill it after they have let go of the store.
pub fn stale_fill(is_faulty: bool) {
    let state = (Mutex::new(0), Mutex::new(Some(0)), is_faulty);
    let state = on_threads(
        30,
        state,
        |(store, cache, is_faulty), number| match number {
            9 => *cache.lock().unwrap() = None,
            20 => {
                let mut stored = store.lock().unwrap();
                *stored = 1;
                *cache.lock().unwrap() = Some(1);
            }
            _ if cache.lock().unwrap().is_some() => {}
            _ => {
                let stored = store.lock().unwrap();
                let value = *stored;
                let _held = (!is_faulty).then_some(stored);
                *cache.lock().unwrap() = Some(value);
            }
        },
    );
    assert_ne!(*state.1.lock().unwrap(), Some(0));
}
