//! The memory model, on the classic shapes.
//!
//! Each test asserts that one outcome never comes. If C++20 allows that outcome, the test is marked
//! `should_panic`, so the search must find it.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};
use std::thread;

use crate::child;

/// Plain data, which the code under test must protect.
#[derive(Default)]
struct Data(UnsafeCell<usize>);

// SAFETY: it is not, and whether each use makes up for that is what is tested.
unsafe impl Sync for Data {}

impl Data {
    fn bump(&self) -> usize {
        // SAFETY: a racing use runs only on the engine, which stops before the access.
        unsafe { self.0.get().replace(*self.0.get() + 1) }
    }
}

fn atomics<const N: usize>() -> [AtomicUsize; N] {
    [0; N].map(AtomicUsize::new)
}

/// Runs `second` on another thread.
fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(second);
        (first(), other.join().unwrap())
    })
}

fn maybe_fence(order: Ordering) {
    if order != Relaxed {
        fence(order);
    }
}

macro_rules! litmus {
    ($($name:ident: $shape:expr => $_verdict:ident $($words:literal)?;)*) => {$(
        #[syncpetri::test(budget = 4_000)]
        $(#[should_panic(expected = $words)])?
        fn $name() {
            $shape;
        }
    )*};
}

/// The flag is seen, and the value that was stored before it is not.
fn message_passing(store: Ordering, load: Ordering, fences: [Ordering; 2]) {
    let [value, flag] = atomics();
    let send = || {
        value.store(1, Relaxed);
        maybe_fence(fences[0]);
        flag.store(1, store);
    };
    let receive = || {
        let flag = flag.load(load);
        maybe_fence(fences[1]);
        (flag, value.load(Relaxed))
    };
    assert_ne!(both(send, receive).1, (1, 0), "the outcome");
}

/// Each thread misses the other's store.
fn store_buffering(store: Ordering, load: Ordering, between: Ordering) {
    let [x, y] = atomics();
    let side = |own: &AtomicUsize, other: &AtomicUsize| {
        own.store(1, store);
        maybe_fence(between);
        other.load(load)
    };
    assert_ne!(
        both(|| side(&x, &y), || side(&y, &x)),
        (0, 0),
        "the outcome"
    );
}

/// The same, where one side has only a compiler fence, and the other has the kernel fence every thread.
#[syncpetri::test]
fn store_buffering_with_membarrier() {
    unsafe extern "C" {
        fn syscall(number: i64, ...) -> i64;
    }
    let number = if cfg!(target_arch = "x86_64") {
        324
    } else {
        283
    };
    // SAFETY: `membarrier` takes no pointer.
    let membarrier = |command: i32| unsafe { syscall(number, command, 0, 0) };
    let [register, expedited] = [16, 8];
    membarrier(register);
    let [x, y] = atomics();
    let light = || {
        x.store(1, Relaxed);
        std::sync::atomic::compiler_fence(SeqCst);
        y.load(Relaxed)
    };
    let heavy = || {
        y.store(1, Relaxed);
        membarrier(expedited);
        x.load(Relaxed)
    };
    assert_ne!(both(light, heavy), (0, 0));
}

/// Two readers see two independent writes in opposite orders.
fn iriw(store: Ordering, load: Ordering) {
    let [x, y] = atomics();
    let read = |a: &AtomicUsize, b: &AtomicUsize| (a.load(load), b.load(load));
    let seen = thread::scope(|scope| {
        // A sleep synchronises nothing, and keeps the search to what the loads read.
        let pause = || thread::sleep(std::time::Duration::from_millis(1));
        let _writers = [&x, &y].map(|cell| (scope.spawn(move || cell.store(1, store)), pause()));
        let readers = [(&x, &y), (&y, &x)].map(|(a, b)| (scope.spawn(move || read(a, b)), pause()));
        readers.map(|(reader, ())| reader.join().unwrap())
    });
    assert_ne!(seen, [(1, 0); 2], "the outcome");
}

/// Two reads of one atomic go back in its order of stores, or a thread misses its own.
fn coherence() {
    let [x] = atomics();
    let write = || {
        x.store(1, Relaxed);
        x.store(2, Relaxed);
        x.load(Relaxed)
    };
    let (own, (first, second)) = both(write, || (x.load(Relaxed), x.load(Relaxed)));
    assert!(own == 2 && first <= second, "the outcome");
}

/// Data is handed over through a release and an acquire, with a relaxed write in between.
fn release_sequence(between: fn(&AtomicUsize)) {
    let [flag] = atomics();
    let data = Data::default();
    let send = || {
        data.bump();
        flag.store(1, Release);
        between(&flag);
    };
    both(send, || (flag.load(Acquire) == 2).then(|| data.bump()));
}

/// The last of two owners frees what both have used.
fn reference_count(decrement: Ordering, before_free: Ordering) {
    let count = AtomicUsize::new(2);
    let parts: [Data; 2] = Default::default();
    let owner = |own: usize| {
        parts[own].bump();
        if count.fetch_sub(1, decrement) == 1 {
            maybe_fence(before_free);
            parts[1 - own].bump();
        }
    };
    both(|| owner(0), || owner(1));
}

/// `fetch_max` is one step, and no race with another.
fn maximum() {
    let [x] = atomics();
    let olds = both(|| x.fetch_max(1, Relaxed), || x.fetch_max(2, Relaxed));
    assert!(olds != (0, 0) && x.into_inner() == 2, "the outcome");
}

const NONE: [Ordering; 2] = [Relaxed; 2];

litmus! {
    message_passing_relaxed: message_passing(Relaxed, Relaxed, NONE) => allowed "the outcome";
    message_passing_without_release: message_passing(Relaxed, Acquire, NONE) => allowed "the outcome";
    message_passing_without_acquire: message_passing(Release, Relaxed, NONE) => allowed "the outcome";
    message_passing_synchronised: message_passing(Release, Acquire, NONE) => forbidden;
    message_passing_fenced: message_passing(Relaxed, Relaxed, [Release, Acquire]) => forbidden;
    message_passing_half_fenced: message_passing(Relaxed, Relaxed, [Release, Relaxed]) => allowed "the outcome";
    message_passing_fence_to_load: message_passing(Relaxed, Acquire, [Release, Relaxed]) => forbidden;

    store_buffering_release_acquire: store_buffering(Release, Acquire, Relaxed) => allowed "the outcome";
    store_buffering_weak_store: store_buffering(Release, SeqCst, Relaxed) => allowed "the outcome";
    store_buffering_weak_load: store_buffering(SeqCst, Acquire, Relaxed) => allowed "the outcome";
    store_buffering_weak_fence: store_buffering(Relaxed, Relaxed, AcqRel) => allowed "the outcome";
    store_buffering_seq_cst: store_buffering(SeqCst, SeqCst, Relaxed) => forbidden;
    store_buffering_fenced: store_buffering(Relaxed, Relaxed, SeqCst) => forbidden;

    iriw_release_acquire: iriw(Release, Acquire) => allowed "the outcome";
    iriw_seq_cst: iriw(SeqCst, SeqCst) => forbidden;

    coherence_holds: coherence() => forbidden;
    maximum_is_atomic: maximum() => forbidden;

    release_sequence_of_an_update: release_sequence(|flag| _ = flag.fetch_add(1, Relaxed)) => forbidden;
    release_sequence_of_a_store: release_sequence(|flag| flag.store(2, Relaxed)) => allowed "a data race";

    reference_count_as_in_arc: reference_count(Release, Acquire) => forbidden;
    reference_count_without_fence: reference_count(Release, Relaxed) => allowed "a data race";
    reference_count_without_release: reference_count(Relaxed, Acquire) => allowed "a data race";
}

/// Each fails, and the test below reads how.
mod failing {
    use super::*;

    #[syncpetri::test]
    #[ignore = "it fails"]
    fn flag_without_acquire() {
        message_passing(Release, Relaxed, NONE);
    }

    #[syncpetri::test]
    #[ignore = "it fails"]
    fn count_without_fence() {
        reference_count(Release, Relaxed);
    }

    #[syncpetri::test]
    #[ignore = "it fails"]
    fn count_without_release() {
        reference_count(Relaxed, Acquire);
    }
}

#[test]
fn a_report_names_the_ordering_that_is_too_weak() {
    for (test, words) in [
        ("flag_without_acquire", "stale read"),
        ("count_without_fence", "if the second were `Acquire`"),
        ("count_without_release", "if the first were `Release`"),
    ] {
        let tests = child::tests(&format!("litmus::failing::{test}"));
        tests.and("--ignored").fails().says(words);
    }
}
