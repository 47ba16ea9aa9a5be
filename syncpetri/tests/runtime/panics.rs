//! Which panics fail a test function, and what meets its `#[should_panic]`.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::{panic, thread};

use crate::child;

#[syncpetri::test]
fn a_panic_that_a_thread_catches_is_no_failure() {
    let lock = Mutex::new(());
    let poison = || {
        let _held = lock.lock();
        panic!("poison")
    };
    thread::scope(|scope| {
        scope.spawn(|| assert!(panic::catch_unwind(poison).is_err()));
    });
    assert!(lock.is_poisoned());
    let (tx, rx) = mpsc::channel();
    thread::spawn(move || tx.send(panic::catch_unwind(|| panic!("caught")).is_err()));
    assert!(rx.recv().unwrap());
}

#[syncpetri::test]
fn nor_is_one_that_a_scope_passes_on_to_a_catch() {
    let scope = || thread::scope(|scope| drop(scope.spawn(|| panic!("scoped"))));
    assert!(panic::catch_unwind(scope).is_err());
}

#[syncpetri::test]
#[should_panic(expected = "thread 1 panicked: nobody joins")]
fn the_tests_own_hook_hides_no_dead_thread() {
    panic::set_hook(Box::new(|_| {}));
    thread::spawn(|| panic!("nobody joins"));
}

#[syncpetri::test]
#[should_panic(expected = "thread 1 panicked: again")]
fn a_panic_that_is_caught_and_resumed_ends_its_thread() {
    let resume = || panic::resume_unwind(panic::catch_unwind(|| panic!("again")).unwrap_err());
    std::mem::forget(thread::spawn(resume));
}

#[syncpetri::test(allow_thread_panics)]
fn the_attribute_allows_a_thread_to_die() {
    thread::spawn(|| panic!("allowed"));
}

fn lose_an_update() -> bool {
    let count = AtomicUsize::new(0);
    let bump = || count.store(count.load(SeqCst) + 1, SeqCst);
    thread::scope(|scope| {
        scope.spawn(bump);
        bump();
    });
    count.into_inner() == 1
}

fn read_a_freed_block() {
    let block = Box::into_raw(Box::new(1_u64));
    // SAFETY: none, but the machine stops before the read.
    unsafe {
        drop(Box::from_raw(block));
        black_box(*black_box(block));
    }
}

#[should_panic]
#[syncpetri::test]
fn a_panic_in_some_schedule_is_enough() {
    assert!(!lose_an_update());
}

/// Each fails, and the test below reads how.
mod failing {
    use super::*;

    #[syncpetri::test]
    #[should_panic(expected = "failing")]
    #[ignore = "it fails"]
    fn the_text_is_only_in_the_tests_name() {
        read_a_freed_block();
    }

    #[syncpetri::test]
    #[should_panic(expected = "panics.rs")]
    #[ignore = "it fails"]
    fn the_text_is_only_in_the_place() {
        panic!("another panic");
    }

    #[syncpetri::test]
    #[should_panic]
    #[ignore = "it fails"]
    fn a_deadlock_is_no_panic() {
        let lock = Mutex::new(());
        drop((lock.lock(), lock.lock()));
    }

    #[syncpetri::test]
    #[should_panic(expected = "as usual")]
    #[ignore = "it fails"]
    fn a_later_schedule_has_a_fault() {
        if lose_an_update() {
            read_a_freed_block();
        }
        panic!("as usual");
    }

    #[syncpetri::test]
    #[should_panic]
    #[ignore = "it fails"]
    fn a_thread_dies_beside_the_panic() {
        thread::spawn(|| panic!("unheard"));
        panic!("as usual");
    }

    #[syncpetri::test]
    #[should_panic]
    #[ignore = "it fails"]
    fn nothing_panics() {
        lose_an_update();
    }

    #[syncpetri::test]
    #[should_panic(expected = "has not ended")]
    #[ignore = "it fails"]
    fn it_runs_out_of_time() {
        loop {
            std::hint::spin_loop();
        }
    }
}

#[test]
fn should_panic_is_met_by_nothing_else() {
    for (test, headline) in [
        (
            "the_text_is_only_in_the_tests_name",
            "SemanticFailure: a use after free",
        ),
        ("the_text_is_only_in_the_place", "panicked: another panic"),
        ("a_deadlock_is_no_panic", "SemanticFailure: a deadlock"),
        (
            "a_later_schedule_has_a_fault",
            "SemanticFailure: a use after free",
        ),
        (
            "a_thread_dies_beside_the_panic",
            "SemanticFailure: thread 1 panicked: unheard",
        ),
        ("nothing_panics", "SemanticFailure: the test did not panic"),
    ] {
        let tests = child::tests(&format!("panics::failing::{test}"));
        tests.and("--ignored").fails().says(headline);
    }
}

#[test]
fn nor_by_a_limit_of_ours_or_a_wrong_setting() {
    let tests = child::tests("panics::failing::it_runs_out_of_time").and("--ignored");
    tests
        .env("SYNCPETRI_TIMEOUT", "0.2s")
        .fails()
        .says("Inconclusive");
    let tests = child::tests("panics::a_panic_in_some_schedule_is_enough");
    tests
        .env("SYNCPETRI_BUDGET", "plenty")
        .fails()
        .says("but must be");
}
