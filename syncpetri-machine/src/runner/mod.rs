//! Boots the machine, and resumes whichever fiber the scheduler names.

#![allow(unsafe_code)]

mod backend;
mod canary;
mod context;
mod leaks;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use syncpetri_sys::host::Sleeper;
use syncpetri_sys::snapshot::Snapshot;
use syncpetri_sys::{EXPORTED, crashes, dispatch, raw_calls, sites, traps};

use self::backend::Hooks;
use self::context::Shared;
pub(crate) use self::context::{Body, Context, in_fiber};
pub(crate) use self::leaks::{is_word_reachable, retained_blocks};
use crate::choice::Chooser;
use crate::config::{Config, Options, Unchecked};
use crate::ending::Ending;
use crate::outcome::Outcome;
use crate::scheduler::digest;
use crate::thread::ThreadId;

syncpetri_sys::persistent! {
    static HAS_BOOTED: AtomicBool = AtomicBool::new(false);
}

/// The machine of this process. The [crate's page](crate) has an example.
pub struct Machine {
    shared: &'static Shared,
    unchecked: &'static [Unchecked],
}

// SAFETY: a fiber uses its host's thread-locals whichever thread resumes it, and `shared` is reached
// only by the thread that has the machine, and by the fibers that it resumes.
unsafe impl Send for Machine {}

impl Machine {
    /// Takes the snapshot from which each execution starts, and finds out what this build can check.
    ///
    /// # Errors
    /// If the process has a machine already, or its instrumentation does not work.
    ///
    /// # Safety
    /// In an instrumented build, each execution restores the program's statics and its own heap, and
    /// closes each descriptor that was not open at this call. So from now on:
    ///
    /// - no code may rely on a change to a static, unless it is [`persistent`](syncpetri_sys::persistent);
    /// - nothing that an execution allocates may be used once the next has begun;
    /// - other threads may not use std's global state, such as the environment, nor open files.
    ///
    /// No other thread may be running during this call.
    pub unsafe fn boot(options: Options) -> io::Result<Self> {
        if HAS_BOOTED.swap(true, Ordering::Relaxed) {
            return Err(io::Error::other("a process has one machine"));
        }
        let mut sleepers = Vec::with_capacity(options.tasks.len());
        let mut prepare = || {
            (options.prepare)();
            for name in &options.tasks {
                sleepers.push(Sleeper::start_std(name.clone())?);
            }
            Ok(())
        };
        let snapshot = if EXPORTED {
            // SAFETY: the caller has the same duties.
            Some(unsafe { Snapshot::take(prepare) }?)
        } else {
            prepare().map(|()| None)?
        };
        dispatch::install(&Hooks);
        let hosts = sleepers.into_iter().map(Sleeper::into_host);
        let mut machine = Self {
            shared: Box::leak(Box::new(Shared::new(snapshot, hosts, options.stack))),
            unchecked: &[Unchecked::Everything],
        };
        machine.replace_hold_up(options.hold_up);
        let names = options.tasks.iter().flat_map(|name| name.bytes());
        machine.shared.execution.borrow_mut().scheduler.salt = digest(0, names.map(u64::from));
        if EXPORTED {
            traps::install()?;
            let count = |code: fn()| {
                let config = Config {
                    sees_all: true,
                    ..Config::default()
                };
                machine.run(code, None, &config).counts
            };
            machine.unchecked = canary::check(options.canary, count).map_err(io::Error::other)?;
        }
        Ok(machine)
    }

    /// See [`Options::hold_up`].
    pub fn hold_up(&self) -> Duration {
        self.shared.execution.borrow().scheduler.hold_up
    }

    /// Changes that, for the executions to come. Gives what it was.
    pub fn replace_hold_up(&mut self, hold_up: Duration) -> Duration {
        std::mem::replace(
            &mut self.shared.execution.borrow_mut().scheduler.hold_up,
            hold_up,
        )
    }

    /// What it cannot check in this build.
    pub fn unchecked(&self) -> &'static [Unchecked] {
        self.unchecked
    }

    /// Runs `body` on the main task, and all the threads that it starts, until the execution is over.
    ///
    /// With no `chooser`, each decision takes its default and none is recorded. Threads that have
    /// not ended are abandoned where they stand, and nothing that they hold is dropped.
    pub fn run(
        &mut self,
        body: impl FnOnce() + Send,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome {
        let mut body = Some(body);
        let mut once = || body.take().into_iter().for_each(|body| body());
        self.run_borrowed(&mut once, chooser, config)
    }

    fn run_borrowed(
        &mut self,
        body: &mut (dyn FnMut() + Send),
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome {
        let shared = self.shared;
        raw_calls::intercept();
        if config.survives_crashes {
            crashes::intercept();
        }
        // SAFETY: only the lifetime changes, and no fiber is resumed once this function returns.
        // Whoever booted the machine has given up the blocks of earlier executions.
        let body = unsafe {
            shared.snapshot.iter().for_each(|snapshot| snapshot.enter());
            std::mem::transmute::<&mut (dyn FnMut() + Send), &'static mut (dyn FnMut() + Send)>(
                body,
            )
        };
        let stack = shared.start(ThreadId::MAIN, Body::Main(body));
        let stack = stack.expect("the main task has a stack");
        shared
            .execution
            .borrow_mut()
            .begin(chooser, config, self.unchecked, stack);
        while let Some(thread) = { shared.execution.borrow().scheduler.running() } {
            shared.execution.borrow_mut().activate(thread);
            shared.resume(thread);
        }
        let mut outcome = shared.execution.borrow_mut().end();
        if config.checks_leaks && matches!(outcome.ending, Ending::Finished) {
            leaks::check(shared, &mut outcome);
        }
        // SAFETY: the execution is over.
        shared
            .snapshot
            .iter()
            .for_each(|snapshot| unsafe { snapshot.leave() });
        outcome
    }

    /// Makes all code new again for [`Outcome::novelties`], though not as new as code that has never run.
    pub fn forget_coverage(&mut self) {
        sites::forget();
    }
}
