//! What a real machine may decide besides the order of atomic operations, and how far the search goes.

#![allow(unsafe_code)]

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use crate::child;

fn together(one: impl FnOnce() + Send, other: impl FnOnce()) {
    thread::scope(|scope| {
        scope.spawn(one);
        other();
    });
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock")]
fn a_wake_comes_between_a_check_and_a_wait() {
    unsafe extern "C" {
        fn syscall(number: i64, ...) -> i64;
    }
    let (is_done, word) = (AtomicBool::new(false), AtomicU32::new(0));
    let number = if cfg!(target_arch = "x86_64") {
        202
    } else {
        98
    };
    // SAFETY: a wait and a wake read only the word, and there is no timeout.
    let futex = |command: usize| _ = unsafe { syscall(number, &word, command, command, 0_usize) };
    let finish = || {
        is_done.store(true, SeqCst);
        futex(1);
    };
    together(finish, || _ = is_done.load(SeqCst) || (futex(0), true).1);
}

#[syncpetri::test(preemptions = 2)]
#[should_panic(expected = "gave up")]
fn a_bounded_spin_runs_out() {
    let is_set = AtomicBool::new(false);
    let look = |_| is_set.load(SeqCst) || (thread::yield_now(), false).1;
    together(
        || is_set.store(true, SeqCst),
        || assert!((0..40).any(look), "gave up"),
    );
}

#[syncpetri::test]
#[should_panic(expected = "in round 9")]
fn each_round_of_a_spin_that_counts_is_searched() {
    let is_set = AtomicBool::new(false);
    let spin = || {
        assert!(
            (0..12).position(|_| is_set.load(SeqCst)) != Some(9),
            "in round 9"
        )
    };
    together(|| is_set.store(true, SeqCst), spin);
}

#[syncpetri::test]
#[should_panic(expected = "too early")]
fn a_condvar_wakes_spuriously() {
    let (lock, never) = (Mutex::new(()), Condvar::new());
    let waited = never.wait_timeout(lock.lock().unwrap(), Duration::from_secs(9));
    assert!(waited.unwrap().1.timed_out(), "too early");
}

#[syncpetri::test]
#[should_panic(expected = "too early")]
fn a_park_returns_spuriously() {
    let (is_done, main) = (AtomicBool::new(false), thread::current());
    let finish = || {
        is_done.store(true, SeqCst);
        main.unpark();
    };
    together(finish, || {
        thread::park();
        assert!(is_done.load(SeqCst), "too early");
    });
}

#[syncpetri::test]
#[should_panic(expected = "Err(true)")]
fn a_weak_exchange_fails_with_the_value_that_it_expected() {
    let result = AtomicBool::new(true).compare_exchange_weak(true, false, SeqCst, SeqCst);
    assert!(result.is_ok(), "{result:?}");
}

#[syncpetri::test]
#[should_panic(expected = "drew a seven")]
fn random_bytes_vary() {
    use std::hash::{BuildHasher, RandomState};
    assert!(RandomState::new().hash_one(()) % 50 != 7, "drew a seven");
}

fn sleep_in_place_of_a_join(milliseconds: u64) {
    let is_done = AtomicBool::new(false);
    together(
        || is_done.store(true, SeqCst),
        || {
            thread::sleep(Duration::from_millis(milliseconds));
            assert!(is_done.load(SeqCst), "overslept");
        },
    );
}

#[syncpetri::test]
#[should_panic(expected = "overslept")]
fn a_short_sleep_races() {
    sleep_in_place_of_a_join(25);
}

#[syncpetri::test]
fn a_long_sleep_does_not() {
    sleep_in_place_of_a_join(26);
}

#[syncpetri::test(hold_up_ms = 200)]
#[should_panic(expected = "overslept")]
fn the_attribute_sets_the_limit_on_hold_ups() {
    sleep_in_place_of_a_join(200);
}

#[test]
fn so_does_the_variable_and_a_report_says_who_was_held_up() {
    let test = || child::tests("choices::a_long_sleep_does_not");
    test().passes().says("held up for at most 25ms");
    let output = test().env("SYNCPETRI_HOLD_UP", "1s").fails();
    output.says("thread 1 is held up for 26.0ms");
}

/// The sleep is all that orders the load after the store.
fn load_after_a_sleep(milliseconds: u64) {
    let flag = AtomicBool::new(false);
    together(
        || flag.store(true, Relaxed),
        || {
            thread::sleep(Duration::from_millis(milliseconds));
            assert!(flag.load(Relaxed), "missed the store");
        },
    );
}

#[syncpetri::test]
fn a_store_reaches_every_thread_during_a_long_sleep() {
    load_after_a_sleep(100);
}

#[syncpetri::test]
#[should_panic(expected = "missed the store")]
fn but_not_always_during_a_short_one() {
    load_after_a_sleep(10);
}

#[syncpetri::test]
fn a_thread_starts_only_if_its_stack_can_be_had() {
    let start = |bytes| thread::Builder::new().stack_size(bytes).spawn(|| ());
    assert!(start(isize::MAX as usize).is_err());
    assert!(start(1 << 50).is_err());
    start(64 << 20).unwrap().join().unwrap();
}

#[syncpetri::test(budget = 4)]
fn honest_work_takes_little_time() {
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        let count = AtomicU32::new(0);
        while count.fetch_add(1, Relaxed) < 100_000 {}
        sender.send(()).unwrap();
    };
    together(work, || {
        receiver.recv_timeout(Duration::from_millis(100)).unwrap()
    });
}

#[syncpetri::test(budget = 4)]
fn a_thread_may_sleep_very_often() {
    let nap = || (0..3_000).for_each(|_| thread::sleep(Duration::from_secs(1)));
    thread::spawn(nap).join().unwrap();
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock")]
fn a_second_read_lock_waits_behind_a_writer() {
    let lock = RwLock::new(());
    together(|| drop(lock.write()), || drop([lock.read(), lock.read()]));
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn two_readers_overlap() {
    struct Cell(std::cell::Cell<u8>);
    // SAFETY: none, but the machine stops at the race.
    unsafe impl Sync for Cell {}
    let lock = RwLock::new(Cell(0.into()));
    let scribble = || lock.read().unwrap().0.set(1);
    together(scribble, scribble);
}

#[syncpetri::test]
#[should_panic(expected = "WouldBlock")]
fn a_try_lock_meets_the_shortest_critical_section() {
    let lock = Mutex::new(());
    together(|| drop(lock.lock()), || drop(lock.try_lock().unwrap()));
}

#[syncpetri::test]
#[ignore = "the next test reads its count"]
fn twenty_threads_share_only_an_arc() {
    let counts = Arc::new([const { AtomicU32::new(0) }; 20]);
    let spawn = |own: usize| {
        let counts = Arc::clone(&counts);
        thread::spawn(move || counts[own].fetch_add(1, SeqCst))
    };
    let threads: Vec<_> = (0..10).map(spawn).collect();
    thread::scope(|scope| {
        counts[10..]
            .iter()
            .for_each(|count| _ = scope.spawn(|| count.fetch_add(1, SeqCst)))
    });
    threads.into_iter().for_each(|thread| _ = thread.join());
}

#[test]
fn threads_that_do_not_conflict_need_next_to_no_schedules() {
    let test = child::tests("choices::twenty_threads").and("--ignored");
    test.env("SYNCPETRI_BUDGET", "20")
        .passes()
        .says("every schedule;");
}

#[syncpetri::test(budget = 200)]
#[should_panic(expected = "an update is lost")]
fn two_of_thirty_threads_race() {
    let total = AtomicU32::new(0);
    let work = |number| match number {
        11 | 23 => total.store(total.load(SeqCst) + 1, SeqCst),
        _ => (0..9).for_each(|_| _ = AtomicU32::new(0).fetch_add(1, SeqCst)),
    };
    thread::scope(|scope| (0..30).for_each(|number| _ = scope.spawn(move || work(number))));
    assert!(total.into_inner() == 2, "an update is lost");
}

#[syncpetri::test(budget = 1_000)]
#[should_panic(expected = "half done")]
fn one_thread_of_sixty_differs_and_must_come_early() {
    let halves = [false; 2].map(Mutex::new);
    let write = || halves.iter().for_each(|half| *half.lock().unwrap() = true);
    let read = || halves.each_ref().map(|half| *half.lock().unwrap());
    let seen = thread::scope(|scope| {
        (1..60).for_each(|_| _ = scope.spawn(write));
        scope.spawn(read).join().unwrap()
    });
    assert!(seen != [true, false], "half done");
}

#[syncpetri::test]
#[ignore = "the next test reads its count"]
fn three_threads_send_on_a_channel() {
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for number in 0..3 {
            let sender = &sender;
            scope.spawn(move || sender.send(number).unwrap());
        }
        assert_eq!(receiver.iter().take(3).sum::<u32>(), 3);
    });
}

#[test]
fn a_call_of_a_channel_is_one_step() {
    let test = child::tests("choices::three_threads_send").and("--ignored");
    test.env("SYNCPETRI_BUDGET", "100")
        .passes()
        .says("every schedule;");
}

#[syncpetri::test]
#[should_panic(expected = "an update is lost")]
fn the_destructor_of_a_message_is_searched_inside() {
    struct Bump<'a>(&'a AtomicU32);
    impl Drop for Bump<'_> {
        fn drop(&mut self) {
            self.0.store(self.0.load(SeqCst) + 1, SeqCst);
        }
    }
    let total = Box::new(AtomicU32::new(0));
    let (sender, receiver) = mpsc::channel();
    sender.send(Bump(&total)).unwrap();
    together(|| _ = total.fetch_add(1, SeqCst), || drop(receiver));
    assert!(total.load(SeqCst) == 2, "an update is lost");
}

#[syncpetri::test]
fn two_readings_of_the_clock_differ() {
    assert!(Instant::now() < Instant::now());
}

fn show_what_is_random() {
    let number = RandomState::new().hash_one(0);
    panic!("drew {number} at {:?}.", SystemTime::now());
}

#[syncpetri::test]
#[ignore = "a later test reads its report"]
fn one_test_draws() {
    show_what_is_random();
}

#[syncpetri::test]
#[ignore = "the next test reads its report"]
fn another_test_draws() {
    show_what_is_random();
}

/// Names of temporary files come from both.
#[test]
fn two_tests_have_other_random_bytes_and_another_time() {
    let drawn = |test| {
        let text = child::tests(test).and("--ignored").fails().text;
        let (drawn, _) = text.split_once("drew ").unwrap().1.split_once('.').unwrap();
        let (number, time) = drawn.split_once(" at ").unwrap();
        [number.to_owned(), time.to_owned()]
    };
    let (one, another) = (drawn("choices::one_test"), drawn("choices::another_test"));
    assert!(one[0] != another[0] && one[1] != another[1]);
    assert_eq!(one, drawn("choices::one_test"));
}

fn take_turns(times: u32) {
    let count = AtomicU32::new(0);
    let bump = || (0..times).for_each(|_| _ = count.fetch_add(1, SeqCst));
    together(bump, bump);
}

#[syncpetri::test(budget = 1_500)]
fn with_no_bound() {
    take_turns(8);
}

#[syncpetri::test(preemptions = 1)]
fn with_a_bound() {
    take_turns(8);
}

#[test]
fn the_bound_rises_unless_one_is_given() {
    child::tests("choices::with_no_bound")
        .passes()
        .says("with up to 3 preemptions");
    child::tests("choices::with_a_bound")
        .passes()
        .says("with up to 1 preemption");
}

#[syncpetri::test]
fn the_work_of_a_lone_thread_takes_some_microseconds() {
    let start = Instant::now();
    std::hint::black_box(vec![1_u8; 100_000]);
    assert!(start.elapsed().as_micros() > 0);
}
