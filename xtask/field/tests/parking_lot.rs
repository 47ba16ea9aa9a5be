//! parking_lot's locks, with the paths that park, hand over and time out.

use std::cell::Cell;
use std::time::Duration;

use field::{race, race3};
use parking_lot::{Condvar, Mutex, MutexGuard, Once, ReentrantMutex, RwLock};
use parking_lot::{RwLockUpgradableReadGuard, RwLockWriteGuard};

#[syncpetri::test]
fn a_mutex_excludes_and_hands_over() {
    let count = Mutex::new(0);
    let fairly = || {
        let mut count = count.lock();
        *count += 1;
        MutexGuard::unlock_fair(count);
    };
    race3(|| *count.lock() += 1, fairly, fairly);
    assert_eq!(count.into_inner(), 3);
}

#[syncpetri::test]
fn a_waiter_that_times_out_leaves_the_lock_sound() {
    let count = Mutex::new(0);
    let slowly = || {
        let mut count = count.lock();
        std::thread::sleep(Duration::from_millis(2));
        *count += 1;
    };
    let hastily = || {
        let count = count.try_lock_for(Duration::from_millis(1));
        count.map(|mut count| *count += 1).is_some()
    };
    let ((), got, ()) = race3(slowly, hastily, || *count.lock() += 1);
    assert_eq!(count.into_inner(), 2 + usize::from(got));
}

#[syncpetri::test]
fn an_upgrade_and_a_downgrade_let_no_writer_in() {
    let count = RwLock::new(0);
    let upgrade = || {
        let read = count.upgradable_read();
        let seen = *read;
        *RwLockUpgradableReadGuard::upgrade(read) = seen + 1;
    };
    let downgrade = || {
        let mut write = count.write();
        *write += 1;
        let seen = *write;
        assert_eq!(*RwLockWriteGuard::downgrade(write), seen);
    };
    let (seen, (), ()) = race3(|| *count.read(), upgrade, downgrade);
    assert!(seen <= 2);
    assert_eq!(count.into_inner(), 2);
}

#[syncpetri::test]
fn a_condvar_requeues_its_waiters() {
    let value = Mutex::new(None);
    let is_set = Condvar::new();
    let wait = || {
        let mut guard = value.lock();
        is_set.wait_while(&mut guard, |it| it.is_none());
        guard.clone()
    };
    let set = || {
        let mut guard = value.lock();
        *guard = Some(Box::new(7));
        is_set.notify_all();
    };
    let (first, second, ()) = race3(wait, wait, set);
    assert_eq!((first, second), (Some(Box::new(7)), Some(Box::new(7))));
}

#[syncpetri::test]
fn a_reentrant_mutex_excludes_other_threads() {
    let count = ReentrantMutex::new(Cell::new(0));
    let bump = || {
        let outer = count.lock();
        count.lock().set(outer.get() + 1);
    };
    race(bump, bump);
    assert_eq!(count.into_inner().get(), 2);
}

#[syncpetri::test]
fn once_runs_once() {
    let once = Once::new();
    let runs = Mutex::new(0);
    let call = || {
        once.call_once(|| *runs.lock() += 1);
        *runs.lock()
    };
    assert_eq!(race3(call, call, call), (1, 1, 1));
}
