//! Where memory begins and ends, and the fences and locks that are not Rust's own.

#![allow(unsafe_code)]

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::hint::black_box;
use std::ptr;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32};
use std::thread;
use std::time::Duration;

/// Room for any object of the C library's.
type Opaque = [u64; 8];

unsafe extern "C" {
    fn mmap(at: usize, size: usize, access: i32, flags: i32, file: i32, offset: i64) -> isize;
    fn munmap(at: *mut u8, size: usize) -> i32;
    fn pthread_mutex_lock(mutex: usize) -> i32;
    fn pthread_mutex_unlock(mutex: usize) -> i32;
    fn pthread_cond_wait(condition: usize, mutex: usize) -> i32;
    fn pthread_cond_signal(condition: usize) -> i32;
    fn pthread_rwlock_rdlock(lock: usize) -> i32;
    fn pthread_rwlock_wrlock(lock: usize) -> i32;
    fn pthread_rwlock_unlock(lock: usize) -> i32;
    fn sem_init(semaphore: usize, is_shared: i32, value: u32) -> i32;
    fn sem_post(semaphore: usize) -> i32;
    fn sem_wait(semaphore: usize) -> i32;
}

/// The address of a new block of zeros.
fn zeroed() -> usize {
    Box::into_raw(Box::new(Opaque::default())) as usize
}

fn add_one(address: usize) {
    // SAFETY: each test says whether this races.
    unsafe { *(address as *mut u64) += 1 };
}

fn read(address: usize) -> u64 {
    // SAFETY: as above.
    unsafe { *(address as *const u64) }
}

fn together<T: Send>(one: impl FnOnce() -> T + Send, other: impl FnOnce() -> T) -> (T, T) {
    thread::scope(|scope| {
        let one = scope.spawn(one);
        let other = other();
        (one.join().unwrap(), other)
    })
}

#[syncpetri::test]
#[should_panic(expected = "a use after free")]
fn freed_bytes_are_compared() {
    let bytes = black_box(vec![7_u8; 40]);
    let view = ptr::from_ref(bytes.as_slice());
    drop(bytes);
    // SAFETY: none, but the machine stops at the fault.
    black_box(unsafe { &*view } == black_box([7_u8; 40]).as_slice());
}

#[syncpetri::test]
#[should_panic(expected = "a use after free")]
fn a_freed_c_string_is_measured() {
    let start = black_box(CString::from(c"gone").as_ptr());
    // SAFETY: none, but the machine stops at the fault.
    black_box(unsafe { CStr::from_ptr(start) });
}

#[syncpetri::test]
#[should_panic(expected = "an access outside any block")]
fn the_byte_after_a_block_is_read() {
    let bytes = black_box(vec![0_u8; 13]);
    // SAFETY: none, but the machine stops at the fault.
    black_box(unsafe { *bytes.as_ptr().add(13) });
}

#[syncpetri::test(budget = 10)]
#[should_panic(expected = "a use after free")]
fn the_quarantine_outlasts_a_long_test() {
    let ticks = AtomicU32::new(0);
    while ticks.fetch_add(1, SeqCst) < 50_000 {}
    let old = zeroed();
    // SAFETY: `zeroed` has made it.
    drop(unsafe { Box::from_raw(old as *mut Opaque) });
    black_box(zeroed());
    black_box(read(old));
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn atomics_of_different_sizes_race() {
    let wide = AtomicU16::new(0);
    // SAFETY: none, but the machine stops at the fault.
    let narrow = unsafe { AtomicU8::from_ptr(wide.as_ptr().cast()) };
    together(|| wide.store(1, SeqCst), || narrow.store(2, SeqCst));
}

#[syncpetri::test]
#[should_panic(expected = "after its function has returned")]
fn a_local_is_read_after_its_frame_has_ended() {
    #[inline(never)]
    fn local() -> usize {
        let words = [1_u64; 2048];
        black_box(&words).as_ptr() as usize
    }
    let address = local();
    thread::spawn(move || read(address)).join().unwrap();
}

#[syncpetri::test(check_leaks)]
#[should_panic(expected = "a leak")]
fn a_leak_is_found_on_request() {
    std::mem::forget(black_box(Box::new(1_u8)));
}

#[syncpetri::test(check_leaks)]
fn threads_and_output_are_no_leak() {
    let word = thread::spawn(|| String::from("kept")).join().unwrap();
    println!("{word}");
    assert_eq!(word, "kept");
}

#[syncpetri::test]
fn a_page_that_is_mapped_again_has_no_past() {
    // SAFETY: the page is private, readable and writable.
    let scribble = || unsafe {
        let page = mmap(0, 4096, 3, 0x22, -1, 0) as *mut u8;
        *page = 1;
        munmap(page, 4096)
    };
    assert_eq!(together(scribble, scribble), (0, 0));
}

fn one_sees_the_other(fence: fn()) {
    let flags = [const { AtomicBool::new(false) }; 2];
    let enter = |own: usize| {
        flags[own].store(true, Release);
        fence();
        flags[1 - own].load(Acquire)
    };
    let seen = together(|| enter(0), || enter(1));
    assert!(seen.0 || seen.1, "both entered");
}

#[syncpetri::test]
#[should_panic(expected = "both entered")]
fn fences_in_assembly_elsewhere_leave_stale_reads_on() {
    one_sees_the_other(|| {});
}

#[cfg(target_arch = "aarch64")]
#[syncpetri::test]
fn a_full_dmb_is_a_fence() {
    // SAFETY: it only orders accesses.
    one_sees_the_other(|| unsafe { asm!("dmb ish") });
    // SAFETY: as above.
    one_sees_the_other(|| unsafe { asm!("dmb sy") });
}

#[cfg(target_arch = "x86_64")]
#[syncpetri::test]
fn mfence_and_lock_not_are_fences() {
    // SAFETY: every x86-64 processor has it.
    one_sees_the_other(|| unsafe { std::arch::x86_64::_mm_mfence() });
    // SAFETY: it changes only a temporary.
    one_sees_the_other(|| unsafe { asm!("lock not qword ptr [{}]", in(reg) &mut 0_u64) });
}

#[syncpetri::test]
fn a_pthread_mutex_and_condition_order_memory() {
    let [mutex, condition, count] = [(); 3].map(|()| zeroed());
    // SAFETY: zeros are an unlocked mutex, and a condition with no waiter.
    unsafe {
        let signal = || {
            pthread_mutex_lock(mutex);
            add_one(count);
            pthread_cond_signal(condition);
            pthread_mutex_unlock(mutex);
        };
        let wait = || {
            pthread_mutex_lock(mutex);
            while read(count) == 0 {
                pthread_cond_wait(condition, mutex);
            }
            add_one(count);
            pthread_mutex_unlock(mutex);
        };
        together(signal, wait);
    }
    assert_eq!(read(count), 2);
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock")]
fn pthread_mutexes_can_deadlock() {
    let (one, other) = (zeroed(), zeroed());
    // SAFETY: zeros are an unlocked mutex.
    let take = |mutexes: [usize; 2]| unsafe {
        _ = mutexes.map(|mutex| pthread_mutex_lock(mutex));
        _ = mutexes.map(|mutex| pthread_mutex_unlock(mutex));
    };
    together(|| take([one, other]), || take([other, one]));
}

fn add_under(acquire: unsafe extern "C" fn(usize) -> i32) {
    let (lock, count) = (zeroed(), zeroed());
    // SAFETY: zeros are a free lock.
    let add = || unsafe {
        acquire(lock);
        add_one(count);
        pthread_rwlock_unlock(lock);
    };
    together(add, add);
    assert_eq!(read(count), 2);
}

#[syncpetri::test]
fn a_pthread_write_lock_orders_memory() {
    add_under(pthread_rwlock_wrlock);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn a_pthread_read_lock_does_not() {
    add_under(pthread_rwlock_rdlock);
}

#[syncpetri::test]
fn a_semaphore_orders_memory() {
    let (semaphore, count) = (zeroed(), zeroed());
    // SAFETY: it has room, and is initialised first.
    unsafe {
        sem_init(semaphore, 0, 0);
        together(
            || {
                add_one(count);
                sem_post(semaphore);
            },
            || {
                sem_wait(semaphore);
                assert_eq!(read(count), 1);
            },
        );
    }
}

#[syncpetri::test]
fn there_are_two_processors() {
    assert_eq!(thread::available_parallelism().unwrap().get(), 2);
}

/// A view of a string that has been dropped.
fn freed_text() -> &'static String {
    let text = black_box(String::from("no longer here"));
    // SAFETY: none, but the machine stops at the fault.
    Box::leak(Box::new(unsafe { ptr::read(&text) }))
}

#[syncpetri::test]
#[should_panic(expected = "a use after free")]
fn precompiled_alloc_copies_a_freed_string() {
    black_box(freed_text().clone());
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn precompiled_core_formats_a_number_that_changes() {
    let address = zeroed();
    // SAFETY: none, but the machine stops at the fault.
    let number = unsafe { &*(address as *const u64) };
    let print = || drop(black_box(format!("{number:4}")));
    together(|| add_one(address), print);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn updates_of_different_sizes_do_not_order_each_other() {
    let wide = AtomicU16::new(0);
    // SAFETY: none, but the machine stops at the fault.
    let narrow = unsafe { AtomicU8::from_ptr(wide.as_ptr().cast()) };
    together(|| _ = wide.swap(256, SeqCst), || _ = narrow.swap(2, SeqCst));
}

fn pass_a_new_block(store: Ordering, load: Ordering) {
    let slot = AtomicPtr::new(ptr::null_mut());
    let give = || slot.store(Box::into_raw(Box::<u64>::new_uninit()), store);
    // SAFETY: it is null or a block that nobody else uses, and each test says whether that is enough.
    let take = || _ = unsafe { slot.load(load).as_mut() }.map(|block| block.write(1));
    together(give, take);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn an_allocation_counts_as_a_write() {
    pass_a_new_block(Relaxed, Relaxed);
}

#[syncpetri::test]
fn an_allocation_is_ordered_as_a_write_is() {
    pass_a_new_block(Release, Acquire);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn the_ends_of_two_threads_order_nothing() {
    let address = zeroed();
    thread::spawn(move || add_one(address));
    thread::sleep(Duration::from_secs(5));
    thread::spawn(|| {}).join().unwrap();
    add_one(address);
}

#[syncpetri::test]
fn to_match_on_an_enum_reads_only_its_tag() {
    let option = Box::leak(Box::new(Some(Cell::new(0_u64))));
    let payload = option.as_ref().map_or(0, |cell| cell.as_ptr() as usize);
    let address = ptr::from_ref(option) as usize;
    // SAFETY: it is leaked, and only what is in its cell changes.
    let look = || assert!(unsafe { &*(address as *const Option<Cell<u64>>) }.is_some());
    together(|| add_one(payload), look);
}

#[syncpetri::test]
fn volatile_writes_of_an_array_do_not_race() {
    let address = zeroed();
    // SAFETY: it is live, and a seqlock writes so.
    let write = || unsafe { (address as *mut Opaque).write_volatile(black_box([7; 8])) };
    together(write, write);
}

/// The crate sdd pins so on x86, where an update is a full fence. C++20 does not promise that.
#[syncpetri::test]
#[cfg_attr(target_arch = "aarch64", should_panic(expected = "(false, false)"))]
fn a_sequentially_consistent_update_pairs_with_a_fence_only_on_x86() {
    let [pinned, unlinked] = [const { AtomicBool::new(false) }; 2];
    let reader = || {
        pinned.swap(true, SeqCst);
        unlinked.load(Acquire)
    };
    let collector = || {
        unlinked.store(true, Release);
        std::sync::atomic::fence(SeqCst);
        pinned.load(Relaxed)
    };
    assert_ne!(together(reader, collector), (false, false));
}
