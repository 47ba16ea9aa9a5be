//! The `threads` engine: real threads, which start together and switch where the system likes.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{hint, thread};

use syncpetri_model::scenario::MAX_TASKS;
use syncpetri_synthesis::Settings;
use syncpetri_synthesis::shaping::Variant;
use syncpetri_worker::{Machine, stack_bytes};

use super::{Abilities, Engine, Explored};
use crate::record::lock;
use crate::record::log::Crash;
use crate::record::{Barrier, Scheduler, Thread, ThreadBody, panics};
use crate::report::Granularity;
use crate::trial::{Tally, Trial};

/// Each call in a race starts after a random number of spins, up to this.
const JITTER: u32 = 64;
/// How often a thread spins while it waits for the race to start, before it yields its core.
const SPINS_BEFORE_YIELD: u32 = 2_000;

/// An execution that may wait for a time limit counts as this many.
const COST_OF_WAITING: usize = 100;

pub(crate) struct RealThreads;

struct Threads(Arc<Shared>);

struct Shared {
    threads: Mutex<[Option<thread::Thread>; MAX_TASKS]>,
    /// How many spawned threads are not yet waiting for the race to start.
    not_yet_ready: AtomicUsize,
    started: AtomicBool,
    seed: AtomicU64,
}

impl Engine for RealThreads {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_block: true,
            runs_sequences: false,
            chooses_reentrant_calls: false,
            is_systematic: false,
            scenarios: 4_000,
            drawn_limit: 100,
            named_limit: 1_000,
            synthesis: Settings::at_atomics,
        }
    }

    fn granularity(&self, _: &Trial) -> Granularity {
        Granularity::Threads
    }

    fn explore(
        &self,
        trial: &Trial,
        tally: &Arc<Mutex<Tally>>,
        _: Option<&mut Machine>,
    ) -> Explored {
        let plan = trial.plan(Variant::default());
        lock(tally).report.variants += 1;
        let has_race = !trial.scenario.race().is_empty();
        let mut repeats = if has_race { trial.limit } else { 1 };
        if trial.scenario.has_time_limit(plan.model.net()) {
            repeats = repeats.div_ceil(COST_OF_WAITING);
        }
        for seed in (0..).take(repeats) {
            let scheduler = Box::new(Threads::new(seed));
            if trial.execute(tally, &plan, scheduler, None).is_break() {
                break;
            }
        }
        Ok(ControlFlow::Break(()))
    }
}

impl Threads {
    /// The calling thread is the main one.
    fn new(seed: u32) -> Self {
        let mut threads: [_; MAX_TASKS] = Default::default();
        threads[Thread::MAIN.0] = Some(thread::current());
        Self(Arc::new(Shared {
            threads: Mutex::new(threads),
            not_yet_ready: AtomicUsize::new(0),
            started: AtomicBool::new(false),
            seed: AtomicU64::new(u64::from(seed) << 32),
        }))
    }

    fn start_race(&self) {
        if !self.0.started.load(Ordering::Relaxed) {
            spin_until(|| self.0.not_yet_ready.load(Ordering::Relaxed) == 0);
            self.0.started.store(true, Ordering::Relaxed);
        }
    }
}

fn spin_until(condition: impl Fn() -> bool) {
    let mut spins = 0..SPINS_BEFORE_YIELD;
    while !condition() {
        match spins.next() {
            Some(_) => hint::spin_loop(),
            None => thread::yield_now(),
        }
    }
}

impl Scheduler for Threads {
    fn current(&self) -> Option<Thread> {
        let id = thread::current().id();
        let is_current =
            |thread: &Option<thread::Thread>| thread.as_ref().map(|thread| thread.id()) == Some(id);
        lock(&self.0.threads)
            .iter()
            .position(is_current)
            .map(Thread)
    }

    fn switch_point(&self) {
        self.start_race();
        let seed = self.0.seed.fetch_add(1, Ordering::Relaxed);
        let jitter = fastrand::Rng::with_seed(seed).u32(..JITTER);
        (0..jitter).for_each(|_| hint::spin_loop());
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    fn spawn(&self, thread: Thread, body: ThreadBody) {
        let shared = Arc::clone(&self.0);
        shared.not_yet_ready.fetch_add(1, Ordering::Relaxed);
        let builder = thread::Builder::new().name("syncpetri".into());
        let spawned = builder.stack_size(stack_bytes()).spawn(move || {
            shared.not_yet_ready.fetch_sub(1, Ordering::Relaxed);
            spin_until(|| shared.started.load(Ordering::Relaxed));
            body();
        });
        match spawned {
            Ok(handle) => lock(&self.0.threads)[thread.0] = Some(handle.thread().clone()),
            Err(error) => {
                self.0.started.store(true, Ordering::Relaxed);
                panics::abandon(Crash::Engine(format!("cannot start a thread: {error}")))
            }
        }
    }

    fn park(&self) {
        self.start_race();
        thread::park();
    }

    fn unpark(&self, thread: Thread) {
        let thread = lock(&self.0.threads)[thread.0].clone();
        thread.iter().for_each(thread::Thread::unpark);
    }

    // Nothing to do: the session's lock already orders all that a barrier would.
    fn synchronize(&self, _: Barrier) {}

    fn stop_exploring(&self) {}

    // Real threads cannot be frozen, so they run to their end.
    fn halt(&self) {}
}
