//! Programs on `Mutex` and `RwLock`.

use crate::on_threads;
use crate::sync::{Condvar, Mutex, RwLock};

/// Threads move money round three accounts. The faulty one lets go of an account between its check and its debit.
pub fn bank(is_faulty: bool) {
    let accounts = [5, 5, 5].map(Mutex::<i32>::new);
    let state = on_threads(4, (accounts, is_faulty), |(accounts, is_faulty), number| {
        for round in 0..2 {
            let from = (number + round) % 3;
            let mut balance = accounts[from].lock().unwrap();
            if *balance < 4 {
                continue;
            }
            if *is_faulty {
                drop(balance);
                balance = accounts[from].lock().unwrap();
            }
            *balance -= 4;
            assert!(*balance >= 0);
            drop(balance);
            *accounts[(from + 1) % 3].lock().unwrap() += 4;
        }
    });
    let total: i32 = state.0.iter().map(|account| *account.lock().unwrap()).sum();
    assert_eq!(total, 15);
}

/// Threads look up two keys, and fill in those that are missing. The faulty one does not look again under the write lock.
pub fn cache(is_faulty: bool) {
    let state = on_threads(
        4,
        (RwLock::new(Vec::new()), is_faulty),
        |(keys, is_faulty), number| {
            for key in [number % 2, 1 - number % 2] {
                if keys.read().unwrap().contains(&key) {
                    continue;
                }
                let mut keys = keys.write().unwrap();
                if *is_faulty || !keys.contains(&key) {
                    keys.push(key);
                }
            }
        },
    );
    assert_eq!(state.0.read().unwrap().len(), 2);
}

/// Four philosophers eat twice. The faulty ones all take their left fork first.
pub fn philosophers(is_faulty: bool) {
    let forks = [0; 4].map(Mutex::<u8>::new);
    let state = on_threads(4, (forks, is_faulty), |(forks, is_faulty), number| {
        let mut own = [number, (number + 1) % 4];
        if !is_faulty {
            own.sort_unstable();
        }
        for _ in 0..2 {
            for mut fork in own.map(|fork| forks[fork].lock().unwrap()) {
                *fork += 1;
            }
        }
    });
    assert!(state.0.iter().all(|fork| *fork.lock().unwrap() == 4));
}

/// Two writers move units between two shards, and two readers add them up. The faulty readers hold one shard at a time.
pub fn snapshot(is_faulty: bool) {
    let shards = [4, 4].map(RwLock::<i32>::new);
    on_threads(
        4,
        (shards, is_faulty),
        |([left, right], is_faulty), number| {
            for _ in 0..2 {
                if number < 2 {
                    let (mut from, mut to) = (left.write().unwrap(), right.write().unwrap());
                    (*from, *to) = (*from - 1, *to + 1);
                } else {
                    let guard = left.read().unwrap();
                    let first = *guard;
                    let _held = (!is_faulty).then_some(guard);
                    assert_eq!(first + *right.read().unwrap(), 8);
                }
            }
        },
    );
}

/// Three threads share one permit, twice each. The faulty ones do not look again after a wait.
pub fn semaphore(is_faulty: bool) {
    let state = (Mutex::new(1), Condvar::new(), is_faulty);
    on_threads(3, state, |(permits, returned, is_faulty), _| {
        for _ in 0..2 {
            let mut left = permits.lock().unwrap();
            while *left == 0 {
                left = returned.wait(left).unwrap();
                if *is_faulty {
                    break;
                }
            }
            *left -= 1;
            assert!(*left >= 0);
            drop(left);
            *permits.lock().unwrap() += 1;
            returned.notify_one();
        }
    });
}
