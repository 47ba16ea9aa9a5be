//! What a fiber does when the library or the runtime calls into the engine.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use corosensei::Yielder;
use syncpetri_hooks::engine::{Engine, Timeout, Waited};
use syncpetri_hooks::heap::{self, Origin};
use syncpetri_hooks::threads::{Start, ThreadId};
use syncpetri_hooks::{Access, Atomic, Order, Unhooked, dispatch};

use super::process::{Job, LibraryThread, Shared};
use crate::engine::preempt::Ending;
use crate::engine::preempt::execution::Execution;
use crate::engine::preempt::machine::{Cause, MAX_THREADS, Point, is_task};
use crate::record::log::Crash;
use crate::record::{Barrier, Moment, Purpose, Scheduler, Stage, Thread, ThreadBody, panics};

thread_local! {
    /// Null outside fibers.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

/// The machine, as a session and the hooks see it. Each call acts for the fiber that makes it.
pub(crate) struct OnMachine;

pub(super) enum Body {
    Task(ThreadBody),
    Library(Start),
}

struct Context<'a> {
    shared: &'static Shared,
    yielder: &'a Yielder<(), ()>,
}

pub(super) fn install() {
    dispatch::install(&OnMachine);
}

/// Runs `body` as `thread`, in a fiber.
pub(super) fn run(shared: &'static Shared, thread: Thread, yielder: &Yielder<(), ()>, body: Body) {
    let context = Context { shared, yielder };
    CURRENT.set(ptr::from_ref(&context).cast());
    dispatch::set_hooked(true);
    let result = match body {
        Body::Task(body) => panics::catch(body).map(|()| 0),
        Body::Library(start) => Ok(start.run()),
    };
    dispatch::set_hooked(false);
    let result = result.unwrap_or_else(|crash| context.end(Ending::Crashed(crash)));
    shared.update(thread, |own| own.result = result);
    CURRENT.set(ptr::null());
    context.with(Execution::finish);
}

#[inline(always)]
fn in_fiber<T>(act: impl FnOnce(&Context<'_>) -> T) -> Option<T> {
    // SAFETY: `run` sets it, in thread-locals that only its fiber uses, and clears it before the
    // context goes. The host of a fiber that is never resumed is never used again.
    unsafe { CURRENT.get().as_ref() }.map(act)
}

#[inline(always)]
fn for_library<T>(act: impl FnOnce(&Context<'_>) -> T) -> T {
    in_fiber(act).expect("only fibers are hooked")
}

/// Acts outside the library. A thread that is no fiber may call a waker too, and does nothing.
fn for_runtime(act: impl FnOnce(&mut Execution)) {
    let _unhooked = Unhooked::begin();
    in_fiber(|context| {
        context.with(act);
        context.await_turn(None);
    });
}

impl Context<'_> {
    #[inline(always)]
    fn with<T>(&self, act: impl FnOnce(&mut Execution) -> T) -> T {
        act(&mut self.shared.execution.borrow_mut())
    }

    /// Acts at a point inside the library.
    #[inline(always)]
    fn act<T>(&self, point: Point, act: impl FnOnce(&mut Execution) -> T) -> T {
        let result = self.with(act);
        self.await_turn(Some(point));
        result
    }

    #[inline(always)]
    fn await_turn(&self, point: Option<Point>) {
        if !self.with(|execution| execution.keeps_turn(point)) {
            self.yielder.suspend(());
        }
    }

    /// Acts where only a fault stops the thread.
    #[inline(always)]
    fn check<T>(&self, act: impl FnOnce(&mut Execution) -> T) -> T {
        let (result, has_failed) = self.with(|it| (act(it), it.machine.ending.is_some()));
        if has_failed {
            self.yielder.suspend(());
        }
        result
    }

    #[inline(never)]
    fn atomic(&self, atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128 {
        let point = self.with(|execution| execution.before_atomic(atomic));
        self.await_turn(Some(point));
        self.act(Point::After(atomic.operation), |it| it.atomic(atomic, act))
    }

    #[inline(never)]
    fn unusual_plain(&self, range: Range<usize>, access: Access, caller: usize) {
        if let Some(point) = self.with(|it| it.before_plain(range.start, access)) {
            self.await_turn(Some(point));
        }
        self.check(|execution| execution.plain(range, access, caller));
    }

    fn end(&self, ending: Ending) -> ! {
        self.with(|execution| execution.machine.ending = Some(ending));
        loop {
            self.yielder.suspend(());
        }
    }

    fn refuse(&self, why: String) -> ! {
        self.end(Ending::Crashed(Crash::Engine(why)))
    }

    fn library_thread(&self, id: ThreadId) -> Option<(Thread, usize)> {
        let threads = self.shared.library_threads.borrow();
        let found = threads.iter().find(|it| it.id == id);
        found.map(|it| (it.thread, it.result))
    }
}

impl OnMachine {
    /// Notes that this thread is panicking, and says which it is. The hooks must be off.
    pub(crate) fn note_panic(&self) -> Option<Thread> {
        in_fiber(|context| {
            let thread = context.with(|execution| execution.active());
            (context.shared).update(thread, |it| it.has_unheard_panic = true);
            thread
        })
    }
}

impl Scheduler for OnMachine {
    fn current(&self) -> Option<Thread> {
        in_fiber(|context| context.with(|it| it.active())).filter(|it| is_task(*it))
    }

    fn switch_point(&self) {
        for_runtime(|execution| execution.machine.between_calls());
    }

    fn yield_now(&self) {
        for_runtime(|execution| execution.machine.yield_now());
    }

    fn spawn(&self, thread: Thread, body: ThreadBody) {
        let _unhooked = Unhooked::begin();
        in_fiber(|context| {
            (context.shared.unstarted.borrow_mut()).push((thread, Job::Task(body)));
            context.with(|execution| execution.spawn(thread));
        });
    }

    fn park(&self) {
        for_runtime(|execution| execution.machine.park());
    }

    fn unpark(&self, thread: Thread) {
        for_runtime(|execution| execution.machine.unpark(thread));
    }

    fn synchronize(&self, barrier: Barrier) {
        for_runtime(|execution| execution.synchronize(barrier));
    }

    fn enter_stage(&self, stage: Stage) {
        let _unhooked = Unhooked::begin();
        in_fiber(|context| context.with(|execution| execution.enter_stage(stage)));
    }

    fn runs_library_threads(&self) -> bool {
        true
    }

    fn has_library_threads(&self) -> bool {
        in_fiber(|context| context.with(|it| it.machine.has_library_threads())) == Some(true)
    }

    fn settle(&self, purpose: Purpose) {
        for_runtime(|execution| execution.machine.settle(purpose));
    }

    fn now(&self) -> Moment {
        let _unhooked = Unhooked::begin();
        in_fiber(|context| context.with(|it| it.machine.moment())).unwrap_or_default()
    }

    fn heap_bytes(&self) -> usize {
        heap::live_bytes()
    }

    fn stop_exploring(&self) {
        for_runtime(|execution| execution.machine.stop_exploring());
    }

    fn halt(&self) {
        let _unhooked = Unhooked::begin();
        in_fiber(|context| context.end(Ending::Halted));
    }
}

impl Engine for OnMachine {
    fn atomic(&self, atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128 {
        for_library(|context| {
            if context.with(|execution| execution.spins(atomic)) {
                return act().0;
            }
            context.atomic(atomic, act)
        })
    }

    fn fence(&self, order: Order) {
        for_library(|context| context.with(|execution| execution.fence(order)));
    }

    fn fence_all(&self) {
        for_library(|context| context.with(Execution::fence_all));
    }

    fn compiler_fence(&self, order: Order) {
        for_library(|context| context.with(|execution| execution.compiler_fence(order)));
    }

    fn plain(&self, address: usize, size: usize, access: Access, caller: usize) {
        for_library(|context| {
            let range = address..address.saturating_add(size);
            match context.with(|it| it.usual_plain(range.clone(), access, caller)) {
                Some(true) => {}
                Some(false) => context.yielder.suspend(()),
                None => context.unusual_plain(range, access, caller),
            }
        });
    }

    fn allocated(&self, address: usize, size: usize) -> Origin {
        for_library(|context| context.with(|it| it.allocated(address..address + size)))
    }

    fn freeing(&self, address: usize, size: usize) -> Origin {
        for_library(|context| context.check(|it| it.freeing(address..address + size)))
    }

    fn wait(&self, word: &AtomicU32, expected: u32, bits: u32, timeout: Option<Timeout>) -> Waited {
        for_library(|context| {
            let address = word.as_ptr().addr();
            let cause = Cause::Futex { address, bits };
            let holds = word.load(Ordering::SeqCst) == expected;
            context.act(Point::Blocking, |it| it.wait(cause, holds, timeout));
            if !holds {
                Waited::Changed
            } else if context.with(|it| it.machine.has_timed_out()) {
                Waited::TimedOut
            } else {
                Waited::Woken
            }
        })
    }

    fn wake(&self, address: usize, count: usize, bits: u32) -> usize {
        let cause = Cause::Futex { address, bits };
        for_library(|context| context.act(Point::Waking, |it| it.wake(cause, count)))
    }

    fn requeue(&self, from: usize, to: usize, count: usize) -> usize {
        for_library(|context| context.with(|it| it.machine.requeue(from, to, count)))
    }

    fn yield_now(&self) {
        for_library(|context| context.act(Point::Spinning, |it| it.machine.yield_now()));
    }

    fn sleep(&self, timeout: Timeout) {
        let block = |it: &mut Execution| it.machine.block(Cause::Sleep, Some(timeout));
        for_library(|context| context.act(Point::Blocking, block));
    }

    fn now(&self) -> Duration {
        for_library(|context| {
            context.act(Point::Spinning, Execution::read_clock);
            context.with(|execution| execution.machine.now())
        })
    }

    fn random(&self, bytes: &mut [u8]) {
        for_library(|context| context.with(|execution| execution.random(bytes)));
    }

    fn spawn(&self, start: Start, stack: usize, detached: bool) -> ThreadId {
        for_library(|context| {
            let host = (context.shared.untouched_host())
                .unwrap_or_else(|error| context.refuse(format!("cannot start a thread: {error}")));
            let Some(thread) = context.with(|execution| execution.machine.vacancy()) else {
                context.refuse(format!("the library keeps over {MAX_THREADS} threads"))
            };
            let id = host.id;
            let Context { shared, .. } = context;
            (shared.unstarted.borrow_mut()).push((thread, Job::Library(start, host, stack)));
            shared.library_threads.borrow_mut().push(LibraryThread {
                thread,
                id,
                result: 0,
                is_new: true,
                has_unheard_panic: false,
            });
            context.with(|execution| {
                execution.spawn(thread);
                if detached {
                    execution.machine.detach(thread);
                }
            });
            id
        })
    }

    fn join(&self, id: ThreadId) -> Option<usize> {
        for_library(|context| {
            let (thread, _) = context.library_thread(id)?;
            if !context.with(|execution| execution.machine.has_ended(thread)) {
                context.act(Point::Blocking, |it| {
                    it.machine.block(Cause::Join(thread), None)
                });
            }
            context.with(|execution| execution.join(thread));
            context
                .shared
                .update(thread, |it| it.has_unheard_panic = false);
            context.library_thread(id).map(|(_, result)| result)
        })
    }

    fn detach(&self, id: ThreadId) -> bool {
        for_library(|context| {
            let found = context.library_thread(id);
            let detach = |(thread, _)| context.with(|it| it.machine.detach(thread));
            found.map(detach).is_some()
        })
    }

    fn uncontrolled(&self, function: &'static str) {
        for_library(|context| {
            // A lone thread may really wait, since it holds up no other.
            if !context.with(|execution| execution.machine.is_alone()) {
                context.refuse(format!(
                    "a thread waits in {function}, which it cannot control"
                ));
            }
        });
    }
}
