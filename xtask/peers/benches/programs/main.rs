//! Each program is one source for loom, shuttle and SyncPetri, and has a bug that can be switched on.
//!
//! `NAME::bound` searches the correct program up to a bound on preemptions. `NAME::bug` searches the
//! faulty one with each tool's own defaults, and must fail. shuttle has no bound, and loom has at most five threads.
//! Ours goes on to shorten the schedule and to find its lines, which neither peer does. `NAME::find` stops before that.

mod channels;
mod crowds;
mod lock_free;
mod locks;
#[cfg(not(any(feature = "on-loom", feature = "on-shuttle")))]
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod samplers;

#[cfg(feature = "on-loom")]
use loom::{sync, thread};
#[cfg(feature = "on-shuttle")]
use shuttle::{sync, thread};
#[cfg(not(any(feature = "on-loom", feature = "on-shuttle")))]
use std::{sync, thread};

/// Runs `work` on so many threads, each with its number, and gives the state once all have ended.
fn on_threads<T: Send + Sync + 'static>(
    count: usize,
    state: T,
    work: fn(&T, usize),
) -> std::sync::Arc<T> {
    // loom's `Arc` would add to its schedules.
    let state = std::sync::Arc::new(state);
    let spawn = |number| {
        let state = state.clone();
        thread::spawn(move || work(&state, number))
    };
    let threads: Vec<_> = (0..count).map(spawn).collect();
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
    state
}

#[cfg(feature = "on-loom")]
fn on_loom(preemption_bound: Option<usize>, program: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = preemption_bound;
    builder.check(program);
}

/// `PEER_SCHEDULER` is `random` or `pct`, and `PEER_SEED` a number.
#[cfg(feature = "on-shuttle")]
fn on_shuttle(program: impl Fn() + Send + Sync + 'static) {
    use shuttle::scheduler::{PctScheduler, RandomScheduler};
    let seed = std::env::var("PEER_SEED").unwrap().parse().unwrap();
    let config = shuttle::Config::new();
    match std::env::var("PEER_SCHEDULER").unwrap().as_str() {
        "pct" => shuttle::Runner::new(PctScheduler::new_from_seed(seed, 3, usize::MAX), config)
            .run(program),
        _ => shuttle::Runner::new(RandomScheduler::new_from_seed(seed, usize::MAX), config)
            .run(program),
    };
}

macro_rules! programs {
    ($list:ident: $($module:ident::$name:ident $(up to $bound:literal)?;)*) => {
        #[allow(dead_code, reason = "only the study of samplers reads it")]
        const $list: &[(&str, fn(bool))] = &[$((stringify!($name), $module::$name)),*];
        $(
        mod $name {
            $(
                #[cfg(not(any(feature = "on-loom", feature = "on-shuttle")))]
                #[syncpetri::test(preemptions = $bound, budget = 100_000_000)]
                fn bound() {
                    crate::$module::$name(false);
                }

                #[cfg(feature = "on-loom")]
                #[test]
                fn bound() {
                    crate::on_loom(Some($bound), || crate::$module::$name(false));
                }

                #[cfg(feature = "on-loom")]
                #[test]
                fn bug() {
                    // Its manual advises a bound of two or three.
                    crate::on_loom(Some(3.max($bound)), || crate::$module::$name(true));
                }
            )?

            #[cfg(not(any(feature = "on-loom", feature = "on-shuttle")))]
            #[syncpetri::test]
            fn bug() {
                crate::$module::$name(true);
            }

            #[cfg(not(any(feature = "on-loom", feature = "on-shuttle")))]
            #[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
            #[test]
            fn find() {
                let test = concat!(stringify!($name), "::find");
                let failures = crate::samplers::twin::on_machine(test, |machine| {
                    crate::samplers::first_failure(machine, || crate::$module::$name(true))
                });
                assert_eq!(failures, [""; 0]);
            }

            #[cfg(feature = "on-shuttle")]
            #[test]
            fn bug() {
                crate::on_shuttle(|| crate::$module::$name(true));
            }
        }
    )*};
}

// These were written after the search had been tuned.
programs! {
    HELD_BACK:
    locks::philosophers up to 3;
    locks::snapshot up to 2;
    locks::semaphore up to 3;
    channels::barrier up to 2;
    lock_free::ring up to 3;
    lock_free::deque up to 3;
    lock_free::upgrade up to 2;
    crowds::reload;
    crowds::shutdown;
    crowds::device;
    crowds::lock_order;
    crowds::free_list;
    crowds::stale_fill;
}

programs! {
    TUNED_ON:
    locks::bank up to 3;
    locks::cache up to 3;
    channels::bounded_buffer up to 2;
    channels::pipeline up to 2;
    channels::tickets up to 2;
    lock_free::stack up to 2;
    lock_free::ticket_lock up to 2;
    crowds::two_stages;
    crowds::reorder;
    crowds::wrong_lock;
    crowds::last_one_out;
    crowds::handshake;
}
