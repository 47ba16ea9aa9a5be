//! The `loom` engine.
//!
//! loom's first thread only supervises: its stack is small and fixed, and since it owns nothing of
//! the library's, it can end an exploration by unwinding. The scenario runs on the other four.
//!
//! An uninstrumented library gives loom nothing to switch at, so each call in a race starts with a
//! `Relaxed` update of one shared atomic. A stronger ordering would hide stale reads.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use loom::sync::atomic::AtomicUsize;
use serde::{Deserialize, Serialize};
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

const MAX_BRANCHES: usize = 10_000;
/// The bound inside calls, unless `LOOM_MAX_PREEMPTIONS` sets another.
const PREEMPTIONS: usize = 3;

/// Whether the library is written on loom's primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Library {
    Plain,
    OnLoom,
}

/// Unwinds out of loom, which has no other way to stop early.
struct Halt;

#[derive(Clone)]
struct Loom(Arc<Shared>);

struct Shared {
    library: Library,
    turn: AtomicUsize,
    wake_ups: AtomicUsize,
    supervisor: loom::thread::Thread,
    /// The OS thread on which all of loom's threads run.
    real_thread: std::thread::ThreadId,
    threads: Mutex<[Option<loom::thread::Thread>; MAX_TASKS]>,
    over: AtomicBool,
    halted: AtomicBool,
    /// How many real threads had been started when the execution began.
    threads_before: usize,
}

impl Engine for Library {
    fn abilities(&self) -> Abilities {
        let plain = Abilities {
            can_block: false,
            runs_sequences: true,
            chooses_reentrant_calls: false,
            is_systematic: true,
            scenarios: 1_600,
            drawn_limit: 1_000,
            named_limit: 20_000,
            synthesis: Settings::short,
        };
        match self {
            Self::Plain => plain,
            Self::OnLoom => Abilities {
                scenarios: 2_400,
                drawn_limit: 2_000,
                synthesis: Settings::inside_calls,
                ..plain
            },
        }
    }

    fn granularity(&self, _: &Trial) -> Granularity {
        match preemption_bound(*self) {
            Some(preemptions) => Granularity::LoomOperations { preemptions },
            None => Granularity::LoomCalls,
        }
    }

    fn explore(
        &self,
        trial: &Trial,
        tally: &Arc<Mutex<Tally>>,
        _: Option<&mut Machine>,
    ) -> Explored {
        trial.in_variants(tally, |variant| run_variant(*self, trial, tally, variant))
    }
}

/// loom's coroutines replace the panic hook on first use, so ours is set again after that.
pub(crate) fn prepare() {
    builder().check(|| {});
    syncpetri_worker::panics::set_hook();
}

fn builder() -> loom::model::Builder {
    let mut builder = loom::model::Builder::new();
    // loom reads these from its variables. They would end an exploration without telling us.
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    builder
}

fn run_variant(
    library: Library,
    trial: &Trial,
    tally: &Arc<Mutex<Tally>>,
    variant: Variant,
) -> Explored {
    lock(tally).report.variants += 1;
    let plan = trial.plan(variant);
    let own = trial.clone();
    let tally = Arc::clone(tally);
    let execute = move |scheduler| own.execute(&tally, &plan, scheduler, None);
    explore(library, trial.scenario.events.len(), trial.limit, execute)
}

/// The most preemptions in one schedule. Between calls there is no bound: any would skip whole orders.
fn preemption_bound(library: Library) -> Option<usize> {
    (library == Library::OnLoom).then(|| {
        loom::model::Builder::new()
            .preemption_bound
            .unwrap_or(PREEMPTIONS)
    })
}

/// Calls `execute` once for each schedule. Breaks if `execute` did, if the engine was halted, or
/// if there are more than `limit` schedules.
fn explore(
    library: Library,
    events: usize,
    limit: usize,
    execute: impl Fn(Box<dyn Scheduler>) -> ControlFlow<()> + Send + Sync + 'static,
) -> Explored {
    let mut builder = builder();
    builder.max_branches = builder.max_branches.max(MAX_BRANCHES).max(events * 100);
    builder.preemption_bound = preemption_bound(library);
    let execute = Arc::new(execute);
    let started = std::sync::atomic::AtomicUsize::new(0);
    let supervise = move || {
        // loom is about to replay part of the last schedule, and would refuse any other operation.
        if started.fetch_add(1, Ordering::Relaxed) == limit {
            panic::resume_unwind(Box::new(Halt));
        }
        let engine = Loom::new(library);
        let main = engine.clone();
        let execute = Arc::clone(&execute);
        let body = move || match execute(Box::new(main.clone())) {
            ControlFlow::Continue(()) => main.dismiss_supervisor(),
            ControlFlow::Break(()) => main.halt(),
        };
        engine.spawn(Thread::MAIN, Box::new(body));
        while !engine.0.over.load(Ordering::Relaxed) {
            engine.park();
        }
        if engine.0.halted.load(Ordering::Relaxed) {
            panic::resume_unwind(Box::new(Halt));
        }
    };
    match panic::catch_unwind(AssertUnwindSafe(|| builder.check(supervise))) {
        Ok(()) => Ok(ControlFlow::Continue(())),
        Err(payload) if payload.is::<Halt>() => Ok(ControlFlow::Break(())),
        Err(payload) => Err(panics::describe(payload)),
    }
}

/// Runs a loom operation. If it panics, loom is broken, and dropping any of its objects would abort.
fn fatal_if_fails<T>(operation: impl FnOnce() -> T) -> T {
    panics::catch(operation).unwrap_or_else(|crash| panics::abandon(crash))
}

impl Loom {
    fn new(library: Library) -> Self {
        Self(Arc::new(Shared {
            library,
            turn: AtomicUsize::new(0),
            wake_ups: AtomicUsize::new(0),
            supervisor: loom::thread::current(),
            real_thread: std::thread::current().id(),
            threads: Mutex::default(),
            over: AtomicBool::new(false),
            halted: AtomicBool::new(false),
            threads_before: syncpetri_sys::real_threads_started(),
        }))
    }

    fn dismiss_supervisor(&self) {
        self.0.over.store(true, Ordering::Relaxed);
        fatal_if_fails(|| self.0.supervisor.unpark());
    }

    /// Runs `operation` only if the library uses loom's primitives. A plain library has no memory
    /// that loom can see, so the operation would only add schedules.
    fn if_on_loom<T>(&self, operation: impl FnOnce() -> T) {
        if self.0.library == Library::OnLoom {
            fatal_if_fails(operation);
        }
    }
}

impl Scheduler for Loom {
    fn current(&self) -> Option<Thread> {
        if std::thread::current().id() != self.0.real_thread {
            return None;
        }
        let id = fatal_if_fails(|| loom::thread::current().id());
        let is_current = |thread: &Option<loom::thread::Thread>| {
            thread.as_ref().map(|thread| thread.id()) == Some(id)
        };
        lock(&self.0.threads)
            .iter()
            .position(is_current)
            .map(Thread)
    }

    fn switch_point(&self) {
        fatal_if_fails(|| self.0.turn.fetch_add(1, Ordering::Relaxed));
    }

    fn yield_now(&self) {
        self.if_on_loom(loom::thread::yield_now);
    }

    fn spawn(&self, thread: Thread, body: ThreadBody) {
        // loom counts a stack in words.
        static WORDS: LazyLock<usize> = LazyLock::new(|| stack_bytes() / size_of::<usize>());
        let builder = loom::thread::Builder::new().stack_size(*WORDS);
        let handle = fatal_if_fails(|| builder.spawn(body).expect("loom spawns no OS thread"));
        lock(&self.0.threads)[thread.0] = Some(handle.thread().clone());
    }

    fn park(&self) {
        fatal_if_fails(loom::thread::park);
    }

    fn unpark(&self, thread: Thread) {
        let thread = lock(&self.0.threads)[thread.0].clone();
        fatal_if_fails(|| thread.iter().for_each(loom::thread::Thread::unpark));
    }

    fn synchronize(&self, barrier: Barrier) {
        self.if_on_loom(|| match barrier {
            Barrier::Fence => loom::sync::atomic::fence(Ordering::SeqCst),
            Barrier::Wake => _ = self.0.wake_ups.fetch_add(1, Ordering::Release),
            Barrier::Woken => _ = self.0.wake_ups.fetch_add(0, Ordering::Acquire),
        });
    }

    fn has_library_threads(&self) -> bool {
        self.0.library == Library::Plain
            && syncpetri_sys::real_threads_started() > self.0.threads_before
    }

    /// The library's threads are OS threads, so loom cannot tell when they are idle.
    fn settle(&self) {
        panics::abandon(Crash::OwnThreads)
    }

    fn stop_exploring(&self) {
        fatal_if_fails(loom::skip_branch);
    }

    fn halt(&self) {
        self.0.halted.store(true, Ordering::Relaxed);
        self.dismiss_supervisor();
        loop {
            self.park();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_can_fall_between_two_values_of_one_load() {
        let outcome = |limit| {
            explore(Library::OnLoom, 1, limit, |_| {
                let cell = Arc::new(AtomicUsize::new(0));
                let shared = Arc::clone(&cell);
                let writer = loom::thread::spawn(move || shared.store(1, Ordering::Relaxed));
                cell.load(Ordering::Relaxed);
                writer.join().unwrap();
                ControlFlow::Continue(())
            })
        };
        let cut_short = |limit: &usize| matches!(outcome(*limit), Ok(ControlFlow::Break(())));
        let schedules = (1..).find(|limit| !cut_short(limit)).unwrap();
        assert!(schedules > 2);
        assert!(matches!(outcome(schedules), Ok(ControlFlow::Continue(()))));
    }
}
