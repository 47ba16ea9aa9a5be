//! std's locks, and what else in `std::sync` waits or publishes.

use std::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, RwLockWriteGuard, mpsc};
use std::time::Duration;

use field::{race, race3};

#[syncpetri::test]
fn a_mutex_excludes() {
    let count = Mutex::new(0);
    let bump = || *count.lock().unwrap() += 1;
    let try_bump = || count.try_lock().map(|mut count| *count += 1).is_ok();
    let ((), (), tried) = race3(bump, bump, try_bump);
    assert_eq!(count.into_inner().unwrap(), 2 + usize::from(tried));
}

#[syncpetri::test]
fn readers_see_whole_writes() {
    let pair = RwLock::new((0, 0));
    let write = || {
        let mut pair = pair.write().unwrap();
        pair.0 += 1;
        pair.1 += 1;
        let seen = *pair;
        assert_eq!(*RwLockWriteGuard::downgrade(pair), seen);
    };
    let (seen, (), ()) = race3(|| *pair.read().unwrap(), write, write);
    assert_eq!(seen.0, seen.1);
    assert_eq!(pair.into_inner().unwrap(), (2, 2));
}

#[syncpetri::test]
fn a_condvar_wakes_all() {
    let value = Mutex::new(None);
    let is_set = Condvar::new();
    let wait = || {
        let guard = is_set.wait_while(value.lock().unwrap(), |it| it.is_none());
        guard.unwrap().clone()
    };
    let set = || {
        *value.lock().unwrap() = Some(Box::new(7));
        is_set.notify_all();
    };
    let (first, second, ()) = race3(wait, wait, set);
    assert_eq!((first, second), (Some(Box::new(7)), Some(Box::new(7))));
}

#[syncpetri::test]
fn a_barrier_has_one_leader_each_time() {
    let barrier = Barrier::new(2);
    let twice = || [(); 2].map(|()| barrier.wait().is_leader());
    let (first, second) = race(twice, twice);
    assert_eq!(first, second.map(|is_leader| !is_leader));
}

#[syncpetri::test]
fn a_once_lock_has_one_value() {
    let cell = OnceLock::new();
    let init = |value| **cell.get_or_init(|| Box::new(value));
    let (first, second, waited) = race3(|| init(1), || init(2), || **cell.wait());
    assert_eq!((first, second), (waited, waited));
}

#[syncpetri::test]
fn the_last_arc_frees_after_every_use() {
    let first = Arc::new(Box::new(7));
    let second = Arc::clone(&first);
    let weak = Arc::downgrade(&first);
    let last = |own: Arc<Box<i32>>| {
        assert_eq!(**own, 7);
        usize::from(Arc::into_inner(own).is_some())
    };
    let upgraded = move || weak.upgrade().map_or(0, last);
    let (a, b, c) = race3(|| last(first), || last(second), upgraded);
    assert_eq!(a + b + c, 1);
}

#[syncpetri::test]
fn a_receive_that_times_out_loses_nothing() {
    let (tx, rx) = mpsc::sync_channel(1);
    let receive = || {
        let early = rx.recv_timeout(Duration::from_nanos(1));
        early.or_else(|_| rx.recv())
    };
    let (got, sent) = race(receive, move || tx.send(Box::new(7)));
    assert_eq!((got, sent), (Ok(Box::new(7)), Ok(())));
}
