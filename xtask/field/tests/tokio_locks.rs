//! The parts of `tokio::sync` that have no stock net.

use field::{block_on, race, race3};
use tokio::sync::{Barrier, Mutex, OnceCell, RwLock, SetOnce};

#[syncpetri::test]
fn a_mutex_excludes() {
    let count = Mutex::new(0);
    let bump = || *block_on(count.lock()) += 1;
    let try_bump = || count.try_lock().map(|mut count| *count += 1).is_ok();
    let ((), (), tried) = race3(bump, bump, try_bump);
    assert_eq!(count.into_inner(), 2 + usize::from(tried));
}

#[syncpetri::test]
fn a_downgrade_lets_no_writer_in() {
    let count = RwLock::new(0);
    let write = || {
        let mut count = block_on(count.write());
        *count += 1;
        let seen = *count;
        assert_eq!(*count.downgrade(), seen);
    };
    let (seen, (), ()) = race3(|| *block_on(count.read()), write, write);
    assert!(seen <= 2);
    assert_eq!(count.into_inner(), 2);
}

#[syncpetri::test]
fn a_barrier_has_one_leader() {
    let barrier = Barrier::new(2);
    let wait = || block_on(barrier.wait()).is_leader();
    let (first, second) = race(wait, wait);
    assert_ne!(first, second);
}

#[syncpetri::test]
fn a_once_cell_has_one_value() {
    let cell = OnceCell::new();
    let init = |value| **block_on(cell.get_or_init(async || Box::new(value)));
    let (first, second, seen) = race3(|| init(1), || init(2), || cell.get().map(|it| **it));
    assert_eq!((second, seen.unwrap_or(first)), (first, first));
}

#[syncpetri::test]
fn set_once_has_one_value() {
    let cell = SetOnce::new();
    let set = |value| cell.set(Box::new(value)).is_ok();
    let (seen, first, second) = race3(|| **block_on(cell.wait()), || set(1), || set(2));
    assert_eq!((first, second), (seen == 1, seen == 2));
}
