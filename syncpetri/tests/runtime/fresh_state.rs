//! Each execution starts from the state of a new process.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::hint::black_box;
use std::os::fd::IntoRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, Once, RwLock, mpsc};
use std::time::{Duration, SystemTime};
use std::{env, panic, thread};

use crate::child;

unsafe extern "C" {
    safe fn gettid() -> i32;
    fn mmap(at: usize, length: usize, access: i32, flags: i32, file: i32, offset: i64) -> isize;
    fn signal(signal: i32, handler: usize) -> usize;
}

/// Gives the test some dozens of executions.
fn race() {
    let count = AtomicUsize::new(0);
    let work = || (0..3).for_each(|_| _ = count.fetch_add(1, SeqCst));
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}

#[syncpetri::test]
fn a_static_counts_the_jobs_of_one_execution() {
    static DONE: AtomicUsize = AtomicUsize::new(0);
    static NAMES: LazyLock<Mutex<Vec<String>>> = LazyLock::new(Mutex::default);
    let job = || {
        DONE.fetch_add(1, SeqCst);
        NAMES.lock().unwrap().push("job".to_owned());
    };
    let helper = thread::spawn(job);
    job();
    helper.join().unwrap();
    assert_eq!((DONE.load(SeqCst), NAMES.lock().unwrap().len()), (2, 2));
}

#[syncpetri::test(budget = 50)]
fn a_large_static_is_empty_again() {
    static BUFFER: [AtomicU8; 4 << 20] = [const { AtomicU8::new(0) }; 4 << 20];
    for position in [0, 1 << 20, BUFFER.len() - 1] {
        assert_eq!(BUFFER[position].swap(1, SeqCst), 0);
    }
    race();
}

#[syncpetri::test]
#[should_panic(expected = "initialised twice")]
fn a_race_at_the_first_use_of_a_static_is_found() {
    static READY: AtomicBool = AtomicBool::new(false);
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let initialise = || {
        if !READY.load(SeqCst) {
            RUNS.fetch_add(1, SeqCst);
            READY.store(true, SeqCst);
        }
    };
    thread::scope(|scope| {
        scope.spawn(initialise);
        initialise();
    });
    assert!(RUNS.load(SeqCst) == 1, "initialised twice");
}

#[syncpetri::test(budget = 100)]
fn thread_locals_the_clock_and_the_heap_start_alike() {
    thread_local!(static USES: Cell<u32> = const { Cell::new(0) });
    assert_eq!(USES.replace(1), 0);
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    const YEAR: u64 = 365 * 86_400;
    assert!((2_000_000_000..2_000_000_000 + YEAR).contains(&since_epoch.as_secs()));
    // A hundred of these would pass the limit on memory.
    black_box(vec![1_u8; 1 << 10].leak());
    black_box(vec![0_u8; 40 << 30].leak())[0] = 1;
    race();
    thread::sleep(Duration::from_secs(YEAR));
}

#[syncpetri::test(budget = 50)]
fn the_environment_and_the_working_folder_are_put_back() {
    assert_eq!(env::var_os("LEFT_BEHIND"), None);
    assert!(env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert!(env::current_dir().unwrap().join("Cargo.toml").is_file());
    // SAFETY: there is no other thread yet.
    unsafe {
        env::set_var("LEFT_BEHIND", "1");
        env::remove_var("CARGO_MANIFEST_DIR");
    }
    env::set_current_dir("/").unwrap();
    race();
}

#[syncpetri::test(budget = 50)]
fn descriptors_mappings_and_signal_handlers_are_put_back() {
    const ADDRESS: usize = 0x3000_0000_0000;
    const PRIVATE_ANONYMOUS_NO_REPLACE: i32 = 0x10_0022;
    const SIGUSR1: i32 = 10;
    assert!(File::open("/dev/null").unwrap().into_raw_fd() < 16);
    // SAFETY: the mapping replaces no other, and to ignore a signal runs no code.
    unsafe {
        let mapped = mmap(ADDRESS, 4096, 3, PRIVATE_ANONYMOUS_NO_REPLACE, -1, 0);
        assert_eq!(mapped, ADDRESS as isize);
        assert_eq!(signal(SIGUSR1, 1), 0);
    }
    race();
}

#[syncpetri::test(budget = 50)]
fn the_panic_hook_is_put_back() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        CALLS.fetch_add(1, SeqCst);
        earlier(info);
    }));
    assert!(panic::catch_unwind(|| panic!("caught")).is_err());
    assert_eq!(CALLS.load(SeqCst), 1);
    race();
}

#[syncpetri::test]
#[should_panic(expected = "thread 1 panicked: the worker has died")]
fn a_global_worker_starts_in_each_execution() {
    static START: Once = Once::new();
    START.call_once(|| drop(thread::spawn(|| panic!("the worker has died"))));
}

#[syncpetri::test(budget = 2)]
fn joined_threads_count_against_no_limit() {
    (0..1_100).for_each(|_| thread::spawn(|| {}).join().unwrap());
}

/// The second thread takes the place of the first, and must still race with the third.
#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn a_thread_that_follows_a_joined_one_is_a_new_thread() {
    static mut CELL: u8 = 0;
    thread::spawn(|| {}).join().unwrap();
    // SAFETY: none, but the machine stops before the second write.
    let write = || unsafe { CELL = 1 };
    for thread in [thread::spawn(write), thread::spawn(write)] {
        thread.join().unwrap();
    }
}

#[syncpetri::test]
fn the_thread_has_the_tests_name() {
    let name = "fresh_state::the_thread_has_the_tests_name";
    assert_eq!(thread::current().name(), Some(name));
}

#[syncpetri::test]
fn each_thread_has_its_own_ids() {
    let ids = || (gettid(), thread::current().id());
    let in_thread = || thread::spawn(ids).join().unwrap();
    let all = [ids(), in_thread(), in_thread()];
    for (first, second) in [(0, 1), (0, 2), (1, 2)] {
        assert!(all[first].0 != all[second].0 && all[first].1 != all[second].1);
    }
}

#[syncpetri::test(budget = 500)]
#[should_panic(expected = "a deadlock: threads that nobody joins")]
fn threads_that_nobody_joins_deadlock_on_mutexes() {
    let locks = Arc::new([Mutex::new(()), Mutex::new(())]);
    for first in [0, 1] {
        let locks = Arc::clone(&locks);
        thread::spawn(move || drop([first, 1 - first].map(|lock| locks[lock].lock())));
    }
}

#[syncpetri::test(budget = 500)]
#[should_panic(expected = "a deadlock: threads that nobody joins")]
fn threads_that_nobody_joins_deadlock_on_a_reader_and_a_writer() {
    let locks = Arc::new([RwLock::new(()), RwLock::new(())]);
    for first in [0, 1] {
        let locks = Arc::clone(&locks);
        thread::spawn(move || drop((locks[first].read(), locks[1 - first].write())));
    }
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock: threads that nobody joins")]
fn a_thread_that_nobody_joins_takes_its_own_lock() {
    thread::spawn(|| {
        let lock = Mutex::new(());
        drop((lock.lock(), lock.lock()));
    });
}

/// One waits for a job while it holds the lock that the others wait for.
#[syncpetri::test]
fn idle_workers_are_no_deadlock() {
    let (jobs, inbox) = mpsc::channel::<u8>();
    let inbox = Arc::new(Mutex::new(inbox));
    for _ in 0..2 {
        let inbox = Arc::clone(&inbox);
        thread::spawn(move || inbox.lock().unwrap().recv());
    }
    std::mem::forget(jobs);
}

#[test]
fn idle_workers_leave_the_search_complete() {
    let output = child::tests("fresh_state::idle_workers_are_no_deadlock").passes();
    output.says("every schedule").never_says("cut short");
}

#[test]
fn without_the_machine_each_run_has_its_own_process() {
    let tests = child::tests("fresh_state::a_static_counts");
    let tests = tests.env("SYNCPETRI_ENGINE", "threads");
    tests
        .env("SYNCPETRI_BUDGET", "600")
        .passes()
        .says("3 times on real threads");
}

syncpetri::petri_net! {
    net tickets {
        handle Desk = 1;
        place Sold;
        op sell(&Desk) -> Sold { put Sold; }
    }
}

/// Its count is a static that the constructor does not reset.
#[syncpetri::scenarios(model = tickets, budget = 16)]
mod global_desk {
    use super::{AtomicUsize, SeqCst};

    static SOLD: AtomicUsize = AtomicUsize::new(0);

    type Desk = ();

    fn new() -> Desk {}
    fn sell(_: &Desk) -> usize {
        SOLD.fetch_add(1, SeqCst)
    }

    syncpetri::scenario! { scenario two_sales { par { { sell(desk); } { sell(desk); } } } }
}
