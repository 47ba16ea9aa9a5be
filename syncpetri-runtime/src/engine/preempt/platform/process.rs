//! The fibers of this process, and the loop that resumes whichever the machine names.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{io, mem};

use corosensei::stack::DefaultStack;
use syncpetri_hooks::threads::{Start, ThreadId, destroy_thread_locals};
use syncpetri_hooks::{heap, raw_calls};
use syncpetri_model::scenario::MAX_TASKS;

use super::fiber::{self, Fiber};
use super::hooks;
use super::host::Host;
use super::inspect::end_of_program;
use crate::engine::preempt::execution::Execution;
use crate::engine::preempt::machine::is_task;
use crate::engine::preempt::{Ending, Executed, Setup};
use crate::record::log::Crash;
use crate::record::{Thread, ThreadBody};

/// Room for the frames of the hooks and the engine, and for a backtrace to be taken.
const ENGINE_STACK: usize = 256 << 10;
/// A library that leaves more threads than this is leaking them, and each would slow every execution.
const MAX_SURVIVORS: usize = 256;
const HASH_KEYS: [u64; 2] = [0x0706_0504_0302_0100, 0x0f0e_0d0c_0b0a_0908];

static PROCESS: Mutex<Option<Process>> = Mutex::new(None);
static ABANDONED: AtomicUsize = AtomicUsize::new(0);
static TASK_STACK: LazyLock<usize> = LazyLock::new(crate::platform::stack_bytes);

/// What fibers reach through their hooks.
pub(super) struct Shared {
    pub(super) execution: RefCell<Execution>,
    pub(super) unstarted: RefCell<Vec<(Thread, Job)>>,
    pub(super) library_threads: RefCell<Vec<LibraryThread>>,
    /// Hosts whose thread-locals are as good as new. To start a real thread takes longer than most executions.
    pub(super) renewed_hosts: RefCell<Vec<Host>>,
}

/// What a new thread runs.
pub(super) enum Job {
    Task(ThreadBody),
    /// With the size of stack that it has asked for.
    Library(Start, Host, usize),
}

pub(super) struct LibraryThread {
    pub(super) thread: Thread,
    pub(super) id: ThreadId,
    pub(super) result: usize,
    /// Whether this execution has started it.
    pub(super) is_new: bool,
    /// Whether it has panicked, and has not been joined since.
    pub(super) has_unheard_panic: bool,
}

/// Where the thread-locals of tasks come from.
#[derive(Clone, Copy, PartialEq)]
enum Hosting {
    Reused,
    Renewed,
    New,
}

struct Process {
    shared: &'static Shared,
    /// Each with the size of its stack.
    fibers: Vec<Option<(Fiber, usize)>>,
    spare_hosts: [Option<Host>; MAX_TASKS],
    spare_stacks: Vec<(DefaultStack, usize)>,
}

// SAFETY: a fiber uses its host's thread-locals whichever thread resumes it, and `shared` is reached
// only by the thread that holds `PROCESS`, and by the fibers that it resumes.
unsafe impl Send for Process {}

/// How many fibers have been left in the middle of a call. Each keeps a thread and a few mappings.
pub(crate) fn abandoned_fibers() -> usize {
    ABANDONED.load(Ordering::Relaxed)
}

/// Runs `main`, and the threads that it starts, until the execution is over.
pub(crate) fn execute(setup: Setup, main: Box<dyn FnOnce() + Send + '_>) -> Executed {
    // SAFETY: only the lifetime changes. When this function returns, the fiber has finished or is
    // leaked, and is never resumed again.
    let main = unsafe { mem::transmute::<Box<dyn FnOnce() + Send + '_>, ThreadBody>(main) };
    let mut process = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    let process = process.get_or_insert_with(Process::new);
    raw_calls::intercept(end_of_program);
    let shared = process.shared;
    let hosting = if setup.renews_thread_locals {
        Hosting::Renewed
    } else if setup.is_exact {
        Hosting::New
    } else {
        Hosting::Reused
    };
    shared.execution.borrow_mut().begin(setup);
    (shared.unstarted.borrow_mut()).push((Thread::MAIN, Job::Task(main)));
    while let Some(thread) = process.next(hosting) {
        shared.execution.borrow_mut().activate(thread);
        let (fiber, _) = process.fibers[thread.0].as_mut().expect("it has started");
        fiber.resume();
    }
    let mut executed = shared.execution.borrow_mut().end();
    executed.unheard_panic = shared.unheard_panic();
    process.clean_up(&executed.ending, hosting);
    executed.leaves_threads = shared.execution.borrow().machine.has_library_threads();
    executed
}

impl Shared {
    pub(super) fn untouched_host(&self) -> io::Result<Host> {
        let renewed = self.renewed_hosts.borrow_mut().pop();
        renewed.map_or_else(|| Host::start(None), Ok)
    }

    /// Does nothing for a task.
    pub(super) fn update(&self, thread: Thread, change: impl FnOnce(&mut LibraryThread)) {
        let mut threads = self.library_threads.borrow_mut();
        if let Some(own) = threads.iter_mut().find(|it| it.thread == thread) {
            change(own);
        }
    }

    fn unheard_panic(&self) -> Option<Thread> {
        let machine = &self.execution.borrow().machine;
        let threads = self.library_threads.borrow();
        let panicked = threads.iter().filter(|it| it.has_unheard_panic);
        panicked.map(|it| it.thread).find(|it| machine.is_gone(*it))
    }
}

impl Process {
    fn new() -> Self {
        heap::prepare();
        hooks::install();
        Self {
            shared: Box::leak(Box::new(Shared {
                execution: RefCell::new(Execution::new()),
                unstarted: RefCell::default(),
                library_threads: RefCell::default(),
                renewed_hosts: RefCell::default(),
            })),
            fibers: Vec::new(),
            spare_hosts: Default::default(),
            spare_stacks: Vec::new(),
        }
    }

    /// Makes the fibers that have been asked for, and says which runs next.
    fn next(&mut self, hosting: Hosting) -> Option<Thread> {
        let shared = self.shared;
        while let Some((thread, job)) = { shared.unstarted.borrow_mut().pop() } {
            if let Err(error) = self.start(thread, job, hosting) {
                let crash = Crash::Engine(format!("cannot start a thread: {error}"));
                shared.execution.borrow_mut().machine.ending = Some(Ending::Crashed(crash));
            }
        }
        shared.execution.borrow().machine.running()
    }

    fn start(&mut self, thread: Thread, job: Job, hosting: Hosting) -> io::Result<()> {
        let shared = self.shared;
        let (host, bytes, body) = match job {
            Job::Task(body) if hosting == Hosting::Renewed => {
                let body = mem::ManuallyDrop::new(hooks::Body::Task(Box::new(|| {
                    body();
                    destroy_thread_locals();
                })));
                (shared.untouched_host()?, *TASK_STACK, body)
            }
            Job::Task(body) => {
                // It may borrow from a fiber that has been cut off, so a failure must not drop it.
                let body = mem::ManuallyDrop::new(hooks::Body::Task(body));
                let spare = self.spare_hosts[thread.0].take_if(|_| hosting == Hosting::Reused);
                let mut host = spare.map_or_else(|| Host::start(Some(prepare_host)), Ok)?;
                host.set_hash_keys(HASH_KEYS);
                (host, *TASK_STACK, body)
            }
            // Instrumented frames are larger.
            Job::Library(start, host, bytes) => {
                let body = mem::ManuallyDrop::new(hooks::Body::Library(start));
                (host, 2 * bytes + ENGINE_STACK, body)
            }
        };
        let stack = match self.spare_stacks.iter().rposition(|it| it.1 == bytes) {
            Some(position) => self.spare_stacks.remove(position).0,
            None => DefaultStack::new(bytes)?,
        };
        let addresses = fiber::addresses(&stack);
        shared.execution.borrow_mut().set_stack(thread, addresses);
        let fiber = Fiber::new(host, stack, move |yielder| {
            hooks::run(shared, thread, yielder, mem::ManuallyDrop::into_inner(body));
        });
        if self.fibers.len() <= thread.0 {
            self.fibers.resize_with(thread.0 + 1, || None);
        }
        self.fibers[thread.0] = Some((fiber, bytes));
        Ok(())
    }

    /// Takes the tasks off the machine, and those threads of the library's that cannot go on.
    fn clean_up(&mut self, ending: &Ending, hosting: Hosting) {
        let is_at_rest = matches!(ending, Ending::Finished | Ending::Stuck { .. });
        let mut execution = self.shared.execution.borrow_mut();
        let last = execution.active();
        let mut library_threads = self.shared.library_threads.borrow_mut();
        let mut hosts = Vec::new();
        for thread in (0..self.fibers.len()).rev().map(Thread) {
            let Some((fiber, bytes)) = &self.fibers[thread.0] else {
                continue;
            };
            let bytes = *bytes;
            if let Some(position) = library_threads.iter().position(|it| it.thread == thread) {
                let is_new = mem::take(&mut library_threads[position].is_new);
                let may_stay = if is_new {
                    is_at_rest && thread.0 < MAX_SURVIVORS
                } else {
                    is_at_rest || thread != last
                };
                if may_stay && !execution.machine.is_gone(thread) {
                    continue;
                }
                library_threads.swap_remove(position);
            }
            execution.remove(thread);
            let has_finished = fiber.has_finished();
            let Some((fiber, _)) = self.fibers[thread.0].take().filter(|_| has_finished) else {
                ABANDONED.fetch_add(1, Ordering::Relaxed);
                continue;
            };
            let (mut host, stack) = fiber.into_parts();
            self.spare_stacks.push((stack, bytes));
            if !is_task(thread) || hosting == Hosting::Renewed {
                host.renew();
                self.shared.renewed_hosts.borrow_mut().push(host);
            } else if hosting == Hosting::New {
                hosts.push(host);
            } else {
                self.spare_hosts[thread.0] = Some(host);
            }
        }
        if !matches!(ending, Ending::Finished) {
            // Their destructors could wait for a lock that an abandoned fiber holds.
            mem::forget(hosts);
        }
    }
}

/// Does what would otherwise make a host's first execution differ from the rest.
fn prepare_host() {
    drop(std::thread::current());
}
