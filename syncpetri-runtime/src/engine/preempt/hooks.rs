//! What a fiber does when the library or the runtime calls into the engine.

#![allow(unsafe_code)]

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use corosensei::Yielder;
use syncpetri_hooks::atomics::{self, Observer};
use syncpetri_hooks::system::{self, Kernel, Timeout, Waited};

use super::machine::{self, Machine};
use super::switches::{MAX_SWITCHES, Point, Switch};
use super::{Ending, Execution};
use crate::record::{Barrier, Scheduler, Thread, ThreadBody, panics};

thread_local! {
    /// Null outside fibers, and while the engine itself is running.
    static CURRENT: Cell<*const Task<'static>> = const { Cell::new(ptr::null()) };
}

/// The engine, as a session and the hooks see it. Each call acts for the fiber that makes it.
pub(crate) struct Preempt;

struct Task<'a> {
    thread: Thread,
    execution: &'a RefCell<Execution>,
    yielder: &'a Yielder<(), ()>,
}

pub(super) fn install() {
    static OBSERVER: Observer = Observer {
        before: |access| {
            with_task(|task| {
                task.act(Point::Before(access.operation), |it| it.before(access));
            });
        },
        after: |access, changed| {
            with_task(|task| {
                let point = task.machine(|it| it.after(access, changed));
                task.await_turn(Some(point));
            });
        },
    };
    atomics::observe(&OBSERVER);
    system::substitute(&Preempt);
}

/// Runs `body` as `thread`, in a fiber.
pub(super) fn enter(
    thread: Thread,
    execution: &RefCell<Execution>,
    yielder: &Yielder<(), ()>,
    body: ThreadBody,
) {
    let task = Task {
        thread,
        execution,
        yielder,
    };
    CURRENT.set(ptr::from_ref(&task).cast());
    if let Err(crash) = panics::catch(body) {
        end(Ending::Crashed(crash));
    }
    CURRENT.set(ptr::null());
    task.machine(Machine::finish);
}

/// Runs code that must really block, whichever thread it is on.
pub(crate) fn unhooked<T>(code: impl FnOnce() -> T) -> T {
    let task = CURRENT.replace(ptr::null());
    let result = code();
    CURRENT.set(task);
    result
}

fn with_task<T>(act: impl FnOnce(&Task<'_>) -> T) -> Option<T> {
    // SAFETY: `enter` sets it, in thread-locals that only its fiber uses, and clears it before the
    // task goes. A fiber that is never resumed stops inside `unhooked`, which leaves it null.
    let task = unsafe { CURRENT.get().as_ref() }?;
    Some(unhooked(|| act(task)))
}

/// Ends the execution. In a fiber, it never returns.
fn end(ending: Ending) {
    with_task(|task| {
        task.machine(|machine| machine.ending = Some(ending));
        task.await_turn(None);
    });
}

impl Task<'_> {
    fn machine<T>(&self, act: impl FnOnce(&mut Machine) -> T) -> T {
        act(&mut self.execution.borrow_mut().machine)
    }

    /// Acts at a point inside the library.
    fn act<T>(&self, point: Point, act: impl FnOnce(&mut Machine) -> T) -> T {
        let result = self.machine(act);
        self.await_turn(Some(point));
        result
    }

    fn await_turn(&self, inside: Option<Point>) {
        let mut execution = self.execution.borrow_mut();
        let to = execution.machine.running();
        if to == Some(self.thread) {
            return;
        }
        if let (Some(point), Some(switches)) = (inside, &mut execution.switches)
            && switches.len() < MAX_SWITCHES
        {
            let (from, stack) = (self.thread, Backtrace::force_capture());
            switches.push(Switch {
                from,
                to,
                point,
                stack,
            });
        }
        drop(execution);
        self.yielder.suspend(());
    }
}

impl Scheduler for Preempt {
    fn switch_point(&self) {
        outside_library(Machine::between_calls);
    }

    fn yield_now(&self) {
        outside_library(Machine::yield_now);
    }

    fn spawn(&self, thread: Thread, body: ThreadBody) {
        with_task(|task| task.execution.borrow_mut().spawn(thread, body));
    }

    fn park(&self) {
        outside_library(Machine::park);
    }

    fn unpark(&self, thread: Thread) {
        outside_library(|machine| machine.unpark(thread));
    }

    fn synchronize(&self, _: Barrier) {}

    fn stop_exploring(&self) {
        outside_library(Machine::stop_exploring);
    }

    fn halt(&self) {
        let thread = with_task(|task| task.thread);
        thread.into_iter().map(Ending::Halted).for_each(end);
    }
}

fn outside_library(act: impl FnOnce(&mut Machine)) {
    with_task(|task| {
        task.machine(act);
        task.await_turn(None);
    });
}

impl Kernel for Preempt {
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Timeout>) -> Option<Waited> {
        with_task(|task| {
            if word.load(Ordering::SeqCst) != expected {
                task.act(Point::Spinning, |it| it.count_operation(false));
                return Waited::Changed;
            }
            let address = word.as_ptr().addr();
            task.act(Point::Blocking, |it| it.block(Some(address), timeout));
            match task.machine(|it| it.has_timed_out()) {
                true => Waited::TimedOut,
                false => Waited::Woken,
            }
        })
    }

    fn wake(&self, address: usize, count: usize) -> Option<usize> {
        with_task(|task| task.act(Point::Waking, |it| it.wake(address, count)))
    }

    fn yield_now(&self) -> Option<()> {
        with_task(|task| task.act(Point::Spinning, Machine::yield_now))
    }

    fn sleep(&self, timeout: Timeout) -> Option<()> {
        with_task(|task| task.act(Point::Blocking, |it| it.block(None, Some(timeout))))
    }

    fn now(&self) -> Option<Duration> {
        // A loop that only watches the clock is spinning too.
        with_task(|task| task.act(Point::Spinning, |it| it.count_operation(false)))?;
        Some(machine::now())
    }
}
