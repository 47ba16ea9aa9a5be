//! The `preempt` engine: switches threads inside the calls of an unmodified library.
//!
//! The build turns every atomic operation into a call of `syncpetri-hooks`, which also takes over
//! futex waits, yields and the clock. Tasks are [fibers](fiber), of which one runs at a time, and
//! the [machine] says which. So a deadlock is known exactly: no fiber can run.

mod fiber;
mod hooks;
mod machine;
mod schedule;
mod search;
mod switches;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use syncpetri_model::scenario::MAX_TASKS;

use self::fiber::{Fiber, Host};
pub(crate) use self::hooks::{Preempt, unhooked};
use self::machine::Machine;
pub(crate) use self::schedule::{Bound, Picker, Schedule, Search, Trace};
use self::switches::Switch;
use crate::record::log::Crash;
use crate::record::{Thread, ThreadBody};

/// Each abandoned fiber keeps a few memory mappings, of which a process may have about 65,000.
const MAX_ABANDONED: usize = 4_000;

static ABANDONED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static SPARE_HOSTS: RefCell<[Option<Host>; MAX_TASKS]> = RefCell::default();
}

/// How carefully to run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Care {
    /// Thread-locals are left over from earlier executions.
    Quick,
    /// Each task has a new thread's thread-locals, and switches are traced to their source.
    Exact,
}

/// Why no thread runs any more.
#[derive(Debug)]
pub(crate) enum Ending {
    Finished,
    /// This thread has asked for it.
    Halted(Thread),
    /// These threads are blocked in the library, and any others are parked.
    Stuck(Vec<Thread>),
    Spinning,
    Crashed(Crash),
}

/// What one execution showed.
pub(crate) struct Executed {
    pub(crate) ending: Ending,
    pub(crate) trace: Trace,
    pub(crate) switches: Vec<Switch>,
    operations: u32,
}

struct Execution {
    machine: Machine,
    unstarted: [Option<ThreadBody>; MAX_TASKS],
    /// None unless they are traced.
    switches: Option<Vec<Switch>>,
}

impl Execution {
    fn spawn(&mut self, thread: Thread, body: ThreadBody) {
        self.unstarted[thread.0] = Some(body);
        self.machine.spawn(thread);
    }
}

/// Says why the engine cannot run here. `canary` is one atomic operation in the user's crate.
pub(crate) fn check(canary: fn()) -> Result<(), String> {
    if !syncpetri_hooks::EXPORTED {
        return Err("this build is not instrumented".into());
    }
    let seen = |code: fn()| {
        let executed = execute(
            Picker::Follow(Schedule::default()),
            Care::Exact,
            Box::new(code),
        );
        executed.operations > 0
    };
    match (seen(canary), seen(std::thread::yield_now)) {
        (true, true) => Ok(()),
        (false, _) => {
            Err("this compiler did not turn atomic operations into calls of its hooks".into())
        }
        (_, false) => Err("the standard library does not call its hooks for system calls".into()),
    }
}

/// Whether so many fibers have been abandoned that failing executions should not be repeated.
pub(crate) fn is_worn_out() -> bool {
    ABANDONED.load(Ordering::Relaxed) > MAX_ABANDONED
}

/// Runs `main`, and the threads that it spawns through [`Preempt`], until none can run.
pub(crate) fn execute(picker: Picker, care: Care, main: ThreadBody) -> Executed {
    hooks::install();
    let mut execution = Execution {
        machine: Machine::new(picker),
        unstarted: Default::default(),
        switches: (care == Care::Exact).then(Vec::new),
    };
    execution.spawn(Thread::MAIN, main);
    let shared = Rc::new(RefCell::new(execution));
    let mut fibers: [Option<Fiber>; MAX_TASKS] = Default::default();
    while let Some(thread) = { shared.borrow().machine.running() } {
        let body = shared.borrow_mut().unstarted[thread.0].take();
        match body.map(|body| start(thread, care, &shared, body)) {
            Some(Ok(fiber)) => fibers[thread.0].insert(fiber).resume(),
            Some(Err(error)) => {
                let crash = Crash::Engine(format!("cannot start a thread: {error}"));
                shared.borrow_mut().machine.ending = Some(Ending::Crashed(crash));
            }
            None => fibers[thread.0].iter_mut().for_each(Fiber::resume),
        }
    }
    let execution = &mut *shared.borrow_mut();
    // They may borrow from a fiber that has been cut off in the middle of a call.
    std::mem::forget(std::mem::take(&mut execution.unstarted));
    let machine = &mut execution.machine;
    let ending = machine.ending.take().expect("nothing is running");
    for (thread, fiber) in (0..).map(Thread).zip(fibers) {
        let Some(fiber) = fiber else { continue };
        let halted = matches!(ending, Ending::Halted(by) if by == thread);
        ABANDONED.fetch_add(usize::from(!fiber.has_finished()), Ordering::Relaxed);
        if fiber.has_finished() || halted || machine.is_parked(thread) {
            let host = fiber.into_host();
            if care == Care::Quick {
                SPARE_HOSTS.with_borrow_mut(|hosts| hosts[thread.0] = Some(host));
            }
        }
    }
    Executed {
        ending,
        trace: std::mem::take(&mut machine.trace),
        switches: execution.switches.take().unwrap_or_default(),
        operations: machine.operations,
    }
}

fn start(
    thread: Thread,
    care: Care,
    execution: &Rc<RefCell<Execution>>,
    body: ThreadBody,
) -> std::io::Result<Fiber> {
    let spare = match care {
        Care::Quick => SPARE_HOSTS.with_borrow_mut(|hosts| hosts[thread.0].take()),
        Care::Exact => None,
    };
    let host = spare.map_or_else(|| Host::start(|| {}), Ok)?;
    let execution = Rc::clone(execution);
    Fiber::new(host, move |yielder| {
        hooks::enter(thread, &execution, yielder, body)
    })
}
