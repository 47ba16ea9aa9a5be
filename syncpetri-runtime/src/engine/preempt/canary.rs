//! Finds out whether this build has all the hooks, since Rust promises none of them.

use std::hint::black_box;
use std::sync::OnceLock;
use std::time::Duration;

use super::execution::Seen;
use super::platform::{execute, has_hidden_fences};
use super::{Checks, Setup};

static CHECKS: OnceLock<Checks> = OnceLock::new();

/// Says why the engine cannot run here, or else what it cannot check.
///
/// `canary` makes a plain access and an atomic one in the user's crate, and then asks std whether it is panicking.
pub(crate) fn check(canary: fn()) -> Result<Option<&'static str>, String> {
    if !syncpetri_hooks::EXPORTED {
        return Err("this build is not instrumented".into());
    }
    let in_crate = seen(canary);
    if in_crate.atomics == 0 || in_crate.accesses == 0 {
        return Err("this compiler did not turn accesses to memory into calls of its hooks".into());
    }
    // Each lock and unlock of std's reads its count of panics. That only guards a count for each
    // thread, so no schedule depends on it.
    if in_crate.atomics == 2 {
        syncpetri_hooks::dispatch::overlook_atomic(in_crate.latest_atomic);
    }
    if seen(|| std::thread::park_timeout(Duration::from_nanos(1))).waits == 0 {
        return Err("the standard library does not call its hooks to wait".into());
    }
    // This function is compiled into std, and loads an atomic.
    let has_std = seen(|| _ = black_box(std::io::stdout as fn() -> _)()).atomics > 0;
    let has_heap = seen(|| drop(black_box(Box::new(0_u8)))).blocks > 0;
    let races = has_std && has_heap;
    let stale_reads = races && !has_hidden_fences();
    CHECKS.get_or_init(|| Checks { races, stale_reads });
    Ok(if !has_heap {
        Some(
            "the heap, data races and weak memory go unchecked: the global allocator does not call `malloc`",
        )
    } else if !has_std {
        Some(
            "data races and weak memory go unchecked: this toolchain's std cannot be instrumented, which takes its `rust-lld`",
        )
    } else if !stale_reads {
        Some(
            "no stale reads are tried: a crate has a fence in assembly (`lock not`), which no hook sees",
        )
    } else {
        None
    })
}

/// None unless [`check`] has passed.
pub(super) fn checks() -> Option<Checks> {
    CHECKS.get().copied()
}

fn seen(code: fn()) -> Seen {
    let setup = Setup {
        sees_all: true,
        ..Setup::new(Checks::default())
    };
    execute(setup, Box::new(code)).seen
}
