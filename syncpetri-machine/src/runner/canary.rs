//! Finds out whether this build has all the hooks, since Rust promises none of them.

use std::hint::black_box;
use std::time::Duration;

use syncpetri_sys::dispatch;

use crate::config::Unchecked;
use crate::outcome::HookCounts;

/// Says why the machine cannot run here, or else what it cannot check.
///
/// `count` runs some code on the machine. See [`Options::canary`](crate::Options::canary).
pub(super) fn check(
    canary: Option<fn()>,
    mut count: impl FnMut(fn()) -> HookCounts,
) -> Result<&'static [Unchecked], &'static str> {
    if let Some(in_crate) = canary.map(&mut count) {
        if in_crate.atomics == 0 || in_crate.accesses == 0 {
            return Err("this compiler did not turn accesses to memory into calls of its hooks");
        }
        // Each lock and unlock of std's reads its count of panics. That only guards a count for each
        // thread, so no schedule depends on it.
        if let (2, Some(count_of_panics)) = (in_crate.atomics, in_crate.statics.last()) {
            dispatch::overlook_atomic(*count_of_panics);
        }
    }
    if count(|| std::thread::park_timeout(Duration::from_nanos(1))).waits == 0 {
        return Err("the standard library does not call its hooks to wait");
    }
    if count(|| drop(black_box(Box::new(0_u8)))).blocks == 0 {
        return Err("the global allocator does not call its hooks");
    }
    // This function is compiled into std, and loads an atomic.
    if count(|| _ = black_box(std::io::stdout as fn() -> _)()).atomics == 0 {
        return Ok(&[Unchecked::Races]);
    }
    // Each thread of std's takes a number as it starts, and a global lock as it ends. That lock
    // would order all threads with each other, and so hide races. The first thread also reads the
    // environment, under a lock that does matter.
    let first = count(run_thread).statics.len();
    let both = count(|| (0..2).for_each(|_| run_thread())).statics;
    both.into_iter()
        .skip(first)
        .for_each(dispatch::overlook_atomic);
    Ok(&[])
}

fn run_thread() {
    let _ = std::thread::spawn(|| {}).join();
}
