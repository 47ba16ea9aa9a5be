//! The fibers of the machine, and how code that runs on one reaches the execution.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::{io, ptr};

use syncpetri_sys::backend::{Pthread, Start};
use syncpetri_sys::fiber::{Fiber, Suspender};
use syncpetri_sys::host::{Host, Sleeper, ThreadLocals};
use syncpetri_sys::snapshot::Snapshot;
use syncpetri_sys::{Unhooked, dispatch, panic_message, thread_exit, threads};

use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::execution::Execution;
use crate::scheduler::Settle;
use crate::thread::ThreadId;

/// Room for the frames of the hooks and the machine, and for a backtrace to be taken.
const MACHINE_STACK: usize = 256 << 10;

thread_local! {
    /// Null outside fibers.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

/// What the machine shares with its fibers.
pub(crate) struct Shared {
    pub(crate) execution: RefCell<Execution>,
    pub(super) snapshot: Option<Snapshot>,
    /// By thread. A place keeps its host and its stacks, so that addresses are the same in each execution.
    places: RefCell<Vec<Place>>,
    task_stack: usize,
}

struct Place {
    /// None while it runs.
    fiber: Option<Box<Fiber>>,
    pthread: Pthread,
    thread_locals: ThreadLocals,
}

/// What a thread runs.
pub(crate) enum Body {
    Main(&'static mut (dyn FnMut() + Send)),
    Task(Box<dyn FnOnce() + Send>),
    /// With the size of stack that it has asked for.
    Spawned(Start, usize),
}

/// One fiber's view of the execution.
pub(crate) struct Context<'a> {
    pub(crate) shared: &'static Shared,
    suspender: &'a Suspender,
    has_wound_down: Cell<bool>,
}

impl Place {
    fn new(host: Host) -> Self {
        Self {
            pthread: host.pthread(),
            thread_locals: host.thread_locals(),
            fiber: Some(Box::new(Fiber::new(host))),
        }
    }
}

impl Shared {
    /// There is a task for each of the hosts.
    pub(super) fn new(
        snapshot: Option<Snapshot>,
        hosts: impl Iterator<Item = Host>,
        task_stack: usize,
    ) -> Self {
        let places: Vec<Place> = hosts.map(Place::new).collect();
        Self {
            execution: RefCell::new(Execution::new(places.len())),
            snapshot,
            places: RefCell::new(places),
            task_stack,
        }
    }

    /// Readies the fiber of a thread that is not running, and gives the addresses of its stack.
    pub(crate) fn start(&'static self, thread: ThreadId, body: Body) -> io::Result<Range<usize>> {
        let mut places = self.places.borrow_mut();
        if thread.0 == places.len() {
            places.push(Place::new(Sleeper::start_bare()?.into_host()));
        }
        let stack_bytes = match body {
            // Instrumented frames are larger.
            Body::Spawned(_, bytes) => bytes.saturating_mul(2).saturating_add(MACHINE_STACK),
            _ => self.task_stack,
        };
        // It may borrow from a fiber that gets abandoned, so a failure must not drop it.
        let body = std::mem::ManuallyDrop::new(body);
        let fiber = places[thread.0].fiber.as_mut().expect("it is not running");
        // SAFETY: `run` catches each panic of a task, and a spawned thread's routine cannot unwind.
        // The last thread in this place has ended, or was of an earlier execution.
        unsafe {
            fiber.start(stack_bytes, move |suspender| {
                run(self, suspender, std::mem::ManuallyDrop::into_inner(body));
            })
        }
    }

    pub(super) fn resume(&self, thread: ThreadId) {
        let fiber = self.places.borrow_mut()[thread.0].fiber.take();
        let mut fiber = fiber.expect("one fiber runs at a time");
        fiber.resume();
        self.places.borrow_mut()[thread.0].fiber = Some(fiber);
    }

    pub(super) fn pthread_of(&self, thread: ThreadId) -> Pthread {
        self.places.borrow()[thread.0].pthread
    }

    /// The spawned thread of this execution that the C library knows by this name.
    pub(super) fn thread_of(&self, pthread: Pthread) -> Option<ThreadId> {
        let places = self.places.borrow();
        let thread = ThreadId(places.iter().position(|place| place.pthread == pthread)?);
        let scheduler = &self.execution.borrow().scheduler;
        (!scheduler.is_task(thread) && thread.0 < scheduler.thread_count()).then_some(thread)
    }

    pub(super) fn thread_locals_of(&self, thread: ThreadId) -> ThreadLocals {
        self.places.borrow()[thread.0].thread_locals
    }
}

fn run(shared: &'static Shared, suspender: &Suspender, body: Body) {
    let context = Context {
        shared,
        suspender,
        has_wound_down: Cell::new(false),
    };
    context.enter();
    let result = match body {
        Body::Main(body) => context.run_task(body),
        Body::Task(body) => context.run_task(body),
        Body::Spawned(start, _) => threads::run(start),
    };
    dispatch::set_hooked(false);
    context.with(|execution| execution.finish(result));
}

/// Acts for the fiber that calls it. None on any other thread.
#[inline(always)]
pub(crate) fn in_fiber<T>(act: impl FnOnce(&Context<'_>) -> T) -> Option<T> {
    // SAFETY: `run` sets it, in thread-locals that only its fiber uses, to a local that outlives
    // all that the fiber calls. The next fiber starts with new thread-locals.
    unsafe { CURRENT.get().as_ref() }.map(act)
}

impl Context<'_> {
    fn run_task(&self, body: impl FnOnce()) -> usize {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
            let _unhooked = Unhooked::begin();
            self.end(Ending::Panicked(panic_message(&*payload).to_owned()));
        }
        self.wind_down();
        0
    }

    /// See [`task::wind_down`](crate::task::wind_down).
    pub(crate) fn wind_down(&self) {
        if self.has_wound_down.replace(true) {
            return;
        }
        thread_exit::run_destructors();
        let _unhooked = Unhooked::begin();
        let is_due = |execution: &mut Execution| {
            execution.active() == ThreadId::MAIN && execution.scheduler.has_spawned_threads()
        };
        if self.with(is_due) {
            self.with(|execution| execution.scheduler.settle(Settle::ToEnd));
            self.await_turn(None);
        }
    }

    /// See [`task::renew_thread_locals`](crate::task::renew_thread_locals).
    pub(crate) fn renew_thread_locals(&self) {
        thread_exit::run_destructors();
        dispatch::set_hooked(false);
        let thread = self.with(|execution| execution.active());
        // SAFETY: they are this fiber's, their values have been dropped, and it is not inside any.
        unsafe { self.shared.thread_locals_of(thread).renew() };
        thread_exit::begin_fiber();
        self.enter();
    }

    /// Makes this the context of the running fiber.
    fn enter(&self) {
        CURRENT.set(ptr::from_ref(self).cast());
        dispatch::set_hooked(true);
    }

    #[inline(always)]
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut Execution) -> T) -> T {
        act(&mut self.shared.execution.borrow_mut())
    }

    /// Acts at a point of the code under test, where the thread may lose its turn.
    #[inline(always)]
    pub(crate) fn act<T>(&self, point: SwitchPoint, act: impl FnOnce(&mut Execution) -> T) -> T {
        let result = self.with(act);
        self.await_turn(Some(point));
        result
    }

    #[inline(always)]
    pub(crate) fn await_turn(&self, point: Option<SwitchPoint>) {
        if !self.with(|execution| execution.keeps_turn(point)) {
            self.suspend();
        }
    }

    /// Acts where only a fault stops the thread.
    #[inline(always)]
    pub(super) fn check<T>(&self, act: impl FnOnce(&mut Execution) -> T) -> T {
        let (result, has_failed) =
            self.with(|execution| (act(execution), execution.scheduler.ending.is_some()));
        if has_failed {
            self.suspend();
        }
        result
    }

    #[inline(always)]
    pub(super) fn suspend(&self) {
        self.suspender.suspend(());
    }

    pub(crate) fn end(&self, ending: Ending) -> ! {
        self.with(|execution| execution.end_story_turn(Some(SwitchPoint::Failing)));
        self.with(|execution| execution.scheduler.ending = Some(ending));
        loop {
            self.suspend();
        }
    }

    /// Starts a thread from this one.
    pub(crate) fn spawn(&self, thread: ThreadId, body: Body) {
        match self.shared.start(thread, body) {
            Ok(stack) => self.with(|execution| execution.spawn(thread, stack)),
            Err(error) => self.end(Ending::Unsupported(format!(
                "cannot start a thread: {error}"
            ))),
        }
    }
}
