//! The fibers of this process, and the loop that resumes whichever the machine names.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{io, mem};

use corosensei::stack::DefaultStack;
use syncpetri_hooks::heap;
use syncpetri_hooks::threads::{Start, ThreadId};
use syncpetri_model::scenario::MAX_TASKS;

use super::fiber::{self, Fiber};
use super::hooks;
use super::host::Host;
use crate::engine::preempt::execution::Execution;
use crate::engine::preempt::machine::is_task;
use crate::engine::preempt::{Ending, Executed, Setup};
use crate::record::log::Crash;
use crate::record::{Thread, ThreadBody};

/// Room for the frames of the hooks and the engine, and for a backtrace to be taken.
const ENGINE_STACK: usize = 256 << 10;
const HASH_KEYS: [u64; 2] = [0x0706_0504_0302_0100, 0x0f0e_0d0c_0b0a_0908];

static PROCESS: Mutex<Option<Process>> = Mutex::new(None);
static ABANDONED: AtomicUsize = AtomicUsize::new(0);
static TASK_STACK: LazyLock<usize> = LazyLock::new(crate::platform::stack_bytes);

/// What fibers reach through their hooks.
pub(super) struct Shared {
    pub(super) execution: RefCell<Execution>,
    pub(super) unstarted: RefCell<Vec<(Thread, Job)>>,
    pub(super) library_threads: RefCell<Vec<LibraryThread>>,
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
    let shared = process.shared;
    let is_exact = setup.is_exact;
    shared.execution.borrow_mut().begin(setup);
    (shared.unstarted.borrow_mut()).push((Thread::MAIN, Job::Task(main)));
    while let Some(thread) = process.next(is_exact) {
        shared.execution.borrow_mut().activate(thread);
        let (fiber, _) = process.fibers[thread.0].as_mut().expect("it has started");
        fiber.resume();
    }
    let mut executed = shared.execution.borrow_mut().end();
    process.clean_up(&executed.ending, is_exact);
    executed.leaves_threads = shared.execution.borrow().machine.has_library_threads();
    executed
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
            })),
            fibers: Vec::new(),
            spare_hosts: Default::default(),
            spare_stacks: Vec::new(),
        }
    }

    /// Makes the fibers that have been asked for, and says which runs next.
    fn next(&mut self, is_exact: bool) -> Option<Thread> {
        let shared = self.shared;
        while let Some((thread, job)) = { shared.unstarted.borrow_mut().pop() } {
            if let Err(error) = self.start(thread, job, is_exact) {
                let crash = Crash::Engine(format!("cannot start a thread: {error}"));
                shared.execution.borrow_mut().machine.ending = Some(Ending::Crashed(crash));
            }
        }
        shared.execution.borrow().machine.running()
    }

    fn start(&mut self, thread: Thread, job: Job, is_exact: bool) -> io::Result<()> {
        let shared = self.shared;
        let (host, bytes, body) = match job {
            Job::Task(body) => {
                // It may borrow from a fiber that has been cut off, so a failure must not drop it.
                let body = mem::ManuallyDrop::new(hooks::Body::Task(body));
                let spare = self.spare_hosts[thread.0].take_if(|_| !is_exact);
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
    fn clean_up(&mut self, ending: &Ending, is_exact: bool) {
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
                let may_stay = is_at_rest || !is_new && thread != last;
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
            let (host, stack) = fiber.into_parts();
            self.spare_stacks.push((stack, bytes));
            if is_task(thread) && !is_exact {
                self.spare_hosts[thread.0] = Some(host);
            } else {
                hosts.push(host);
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
