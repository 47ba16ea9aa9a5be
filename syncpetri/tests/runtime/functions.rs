//! `#[syncpetri::test]` on ordinary threaded code.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashSet;
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::child;

const HOUR: Duration = Duration::from_secs(3_600);

#[syncpetri::test(budget = 2_000)]
fn stds_locks_have_no_race() {
    let (exclusive, shared, once) = (Mutex::new(0), RwLock::new(0), OnceLock::new());
    let barrier = Barrier::new(2);
    let work = || {
        *exclusive.lock().unwrap() += 1;
        assert!(*shared.read().unwrap() < 2);
        *shared.write().unwrap() += once.get_or_init(|| vec![1])[0];
        barrier.wait();
    };
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    assert_eq!(*exclusive.lock().unwrap() + *shared.read().unwrap(), 4);
}

#[syncpetri::test(budget = 2_000)]
fn stds_channels_have_no_race() -> Result<(), mpsc::RecvError> {
    let (tx, rx) = mpsc::sync_channel(0);
    let (reply, replies) = mpsc::channel();
    thread::spawn(move || reply.send(rx.recv().map(|it: Box<u8>| *it + 1)));
    tx.send(Box::new(1)).unwrap();
    assert_eq!(replies.recv()??, 2);
    Ok(())
}

#[syncpetri::test]
fn time_is_virtual() {
    let start = Instant::now();
    let sleeper = thread::spawn(|| thread::sleep(2 * HOUR));
    let (lock, never) = (Mutex::new(()), Condvar::new());
    let (_guard, wait) = never
        .wait_timeout_while(lock.lock().unwrap(), HOUR, |()| true)
        .unwrap();
    assert!(wait.timed_out());
    sleeper.join().unwrap();
    assert!(start.elapsed() >= 2 * HOUR);
}

#[syncpetri::test]
fn a_thread_has_new_thread_locals_and_drops_them_before_its_join() {
    thread_local!(static KEPT: RefCell<Vec<Arc<()>>> = RefCell::default());
    let counted = Arc::new(());
    let theirs = Arc::clone(&counted);
    let keep = move || {
        KEPT.with_borrow_mut(|kept| kept.push(theirs));
        KEPT.with_borrow(Vec::len)
    };
    assert_eq!(thread::spawn(keep).join().unwrap(), 1);
    assert_eq!(Arc::strong_count(&counted), 1);
}

/// The keys decide which thread comes first, so a search is complete only if they are the same each time.
#[syncpetri::test]
fn maps_hash_alike_in_each_execution() {
    let first = || *HashSet::<u8>::from_iter(0..8).iter().next().unwrap();
    let count = AtomicUsize::new(0);
    let work = || (0..=first()).for_each(|_| _ = count.fetch_add(1, SeqCst));
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}

#[test]
fn random_bytes_leave_the_search_complete() {
    let output = child::tests("functions::maps_hash_alike").passes();
    output.says("every schedule").never_says("cut short");
}

#[syncpetri::test]
fn a_long_loop_is_no_livelock() {
    let count = AtomicUsize::new(0);
    for _ in 0..1_000_000 {
        count.fetch_add(1, SeqCst);
    }
    for _ in 0..1_000_000 {
        black_box(count.load(SeqCst));
    }
}

#[syncpetri::test(budget = 1)]
fn a_spin_for_a_thread_that_works_is_no_livelock() {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let steps = AtomicUsize::new(0);
            while steps.fetch_add(1, SeqCst) < 40_000 {}
            thread::sleep(HOUR);
            done.store(true, SeqCst);
        });
        while !done.load(SeqCst) {
            std::hint::spin_loop();
        }
    });
}

/// As rustix makes it.
#[syncpetri::test]
fn a_futex_call_in_assembly_is_seen() {
    fn futex(word: &AtomicU32, command: usize, value: usize) {
        // SAFETY: a wait and a wake read only the word, and there is no timeout.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                "svc 0", in("x8") 98_usize, inout("x0") word => _, in("x1") command,
                in("x2") value, in("x3") 0_usize,
            );
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                "syscall", inout("rax") 202 => _, in("rdi") word, in("rsi") command,
                in("rdx") value, in("r10") 0_usize, out("rcx") _, out("r11") _,
            );
        }
    }
    let word = AtomicU32::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            word.store(1, SeqCst);
            futex(&word, 1, 1);
        });
        while word.load(SeqCst) == 0 {
            futex(&word, 0, 0);
        }
    });
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock")]
fn locks_in_two_orders() {
    let locks = [Mutex::new(()), Mutex::new(())];
    let take = |first: usize| drop([first, 1 - first].map(|it| locks[it].lock()));
    thread::scope(|scope| {
        scope.spawn(|| take(0));
        take(1);
    });
}

#[syncpetri::test]
#[should_panic(expected = "a livelock")]
fn a_spin_that_allocates() {
    let never = AtomicBool::new(false);
    while !black_box(Box::new(never.load(SeqCst))).as_ref() {}
}

#[syncpetri::test]
#[should_panic(expected = "thread 1 panicked: unheard")]
fn a_panic_of_a_thread_that_nobody_joins() {
    thread::spawn(|| panic!("unheard"));
}

#[syncpetri::test]
fn a_panic_that_a_join_takes_is_none() {
    assert!(thread::spawn(|| panic!("heard")).join().is_err());
}

#[syncpetri::test]
#[should_panic(expected = "returned an error")]
fn an_error() -> Result<(), &'static str> {
    Err("wrong")
}

#[syncpetri::test]
#[should_panic(expected = "a double free")]
fn a_block_freed_twice() {
    let block = Box::into_raw(Box::new(1));
    // SAFETY: none, but the engine stops before the second free.
    let free = || drop(unsafe { Box::from_raw(black_box(block)) });
    free();
    free();
}

/// A thread reads the middle of this one's array and then the word at `read`, while this one writes the words `written`.
fn share_part_of_a_stack(read: usize, written: std::ops::Range<usize>) {
    let mut words = [0_u64; 512];
    let start = words.as_mut_ptr();
    let address = start.expose_provenance();
    thread::scope(|scope| {
        scope.spawn(|| {
            let start = std::ptr::with_exposed_provenance::<u64>(address);
            // SAFETY: none if the other thread writes them, but the engine stops before that.
            black_box([256, read].map(|word| unsafe { *start.add(word) }));
        });
        // SAFETY: as above.
        unsafe { start.add(written.start).write_bytes(1, written.len()) };
    });
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn a_race_on_a_stack_below_what_was_shared_first() {
    share_part_of_a_stack(0, 0..1);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn a_race_on_a_stack_above_what_was_shared_first() {
    share_part_of_a_stack(511, 511..512);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn a_write_that_starts_and_ends_in_the_private_parts_of_a_stack_races() {
    share_part_of_a_stack(256, 0..512);
}

#[syncpetri::test]
fn a_write_beside_what_is_shared_of_a_stack_is_no_race() {
    share_part_of_a_stack(255, 257..512);
}

#[syncpetri::test]
#[ignore = "it fails, and `a_report_has_each_place` reads how"]
fn a_pointer_into_a_vector_that_grows() {
    let mut numbers = vec![1_u64]; // made
    let first = numbers.as_ptr();
    numbers.extend(0..100); // freed
    // SAFETY: none, but the engine stops before the read.
    black_box(unsafe { *black_box(first) }); // used
}

#[test]
fn a_report_has_each_place() {
    let test = "functions::a_pointer_into_a_vector_that_grows";
    let output = child::tests(test).and("--ignored").fails();
    output.says("a use after free");
    output.says(&format!("{test} -- --exact"));
    for (number, line) in (1..).zip(include_str!("functions.rs").lines()) {
        if ["made", "freed", "used"].contains(&line.rsplit("; // ").next().unwrap()) {
            output.says(&format!("functions.rs:{number}:"));
        }
    }
}

#[test]
fn a_pass_says_what_it_covered() {
    let test = || child::tests("litmus::coherence_holds");
    test()
        .passes()
        .says("every schedule")
        .never_says("cut short");
    let output = test().env("SYNCPETRI_BUDGET", "2").passes();
    output
        .says("note: litmus::")
        .says("cut short by the budget");
}

/// An execution is about 0.4 ms of work, so a fiftieth of the default budget just has room for its 400.
#[cfg(target_arch = "aarch64")]
#[syncpetri::test]
#[ignore = "the next test runs it with a small budget"]
fn two_threads_count_for_long() {
    let count = AtomicUsize::new(0);
    let work = || (0..800).for_each(|_| _ = count.fetch_add(1, SeqCst));
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}

/// A search that hardware finishes must not be ended by the clock under qemu.
#[cfg(target_arch = "aarch64")]
#[test]
fn an_emulated_search_uses_its_whole_budget() {
    let test = child::tests("functions::two_threads_count_for_long").and("--ignored");
    let output = test.env("SYNCPETRI_BUDGET", "0.02x").passes();
    let (before, _) = output.text.split_once(" executions").unwrap();
    let executions: usize = before.split_whitespace().last().unwrap().parse().unwrap();
    assert!(executions >= 400, "{}", output.text);
}
