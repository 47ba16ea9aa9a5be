//! `ArcSwap`: a value lives for as long as a reader has it, on the fast path and on the fallback.

use std::sync::Arc;

use arc_swap::{ArcSwap, ArcSwapOption, Cache, Guard};
use field::{race, race3};

#[syncpetri::test]
fn a_load_borrows_a_value_that_is_being_replaced() {
    let cell = ArcSwap::from_pointee(Box::new(1));
    let (seen, ()) = race(|| ***cell.load(), || cell.store(Arc::new(Box::new(2))));
    assert!(seen == 1 || seen == 2);
    assert_eq!(Arc::strong_count(&cell.into_inner()), 1);
}

#[syncpetri::test]
fn a_reader_with_no_fast_slot_left_is_helped() {
    let cell = ArcSwap::from_pointee(Box::new(1));
    let other = ArcSwap::from_pointee(0);
    let read = || {
        let _slots = [(); 8].map(|()| other.load());
        ***cell.load()
    };
    let (seen, old) = race(read, || **cell.swap(Arc::new(Box::new(2))));
    assert!(old == 1 && (seen == 1 || seen == 2));
    assert_eq!(Arc::strong_count(&cell.into_inner()), 1);
}

#[syncpetri::test]
fn no_update_is_lost() {
    let count = ArcSwap::from_pointee(0);
    let bump = || *count.rcu(|old| **old + 1);
    let (first, second) = race(bump, bump);
    assert_eq!((first + second, **count.load()), (1, 2));
}

#[syncpetri::test]
fn one_exchange_wins() {
    let cell = ArcSwapOption::empty();
    let set = |value| {
        let old = cell.compare_and_swap(&None::<Arc<i32>>, Some(Arc::new(value)));
        Guard::into_inner(old).is_none()
    };
    let cached = || Cache::new(&cell).load().as_deref().copied();
    let (first, second, seen) = race3(|| set(1), || set(2), cached);
    let winner = if first { 1 } else { 2 };
    assert!(first != second && seen.is_none_or(|seen| seen == winner));
}
