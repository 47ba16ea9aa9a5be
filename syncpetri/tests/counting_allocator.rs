//! A global allocator that wraps the system's sees the test's blocks, and none of SyncPetri's. It needs a binary of its own.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

static MADE: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: the blocks are the system's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        MADE.fetch_add(1, Relaxed);
        LIVE.fetch_add(1, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if LIVE.fetch_sub(1, Relaxed) == 0 {
            std::process::abort();
        }
        // SAFETY: `alloc` has got it from there.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[syncpetri::test(preemptions = 1)]
fn only_the_tests_own_blocks_are_counted() {
    let (has_started, is_done) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            has_started.store(true, SeqCst);
            while !is_done.load(SeqCst) {
                std::hint::spin_loop()
            }
        });
        while !has_started.load(SeqCst) {
            std::hint::spin_loop()
        }
        let before = [&MADE, &LIVE].map(|count| count.load(Relaxed));
        let mut words = black_box(vec![0_u64; 4]);
        words.resize(100, 1);
        // The machine keeps a history for each of these.
        let fresh = [const { AtomicUsize::new(0) }; 40];
        fresh.iter().for_each(|word| word.store(1, Relaxed));
        drop(black_box(words));
        let after = [&MADE, &LIVE].map(|count| count.load(Relaxed));
        is_done.store(true, SeqCst);
        assert_eq!(after, [before[0] + 2, before[1]]);
    });
}
