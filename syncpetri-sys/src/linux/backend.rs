//! What the hooks need from the machine, which is the layer above them.

use std::any::Any;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use crate::{Access, Atomic, Order, Origin};

/// A thread, as the C library names it.
pub type Pthread = libc::pthread_t;
pub(super) type Routine = extern "C" fn(*mut libc::c_void) -> *mut libc::c_void;

/// Stands in for the processor and the operating system, on the threads that are hooked.
///
/// The hooks are off while a method runs. Any method may switch threads, but for those of the heap.
pub trait Backend: Sync {
    /// Runs `act`, which gives the values before and after. Gives the value that is read.
    fn atomic(&self, atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128;
    /// Whether an exchange that is about to be made is to fail, whatever it finds. That may be so
    /// only if its caller is an unoptimised instance of core's `atomic_compare_exchange_weak`.
    fn fails_spuriously(&self, exchange: &Atomic) -> bool;
    /// A fence.
    fn fence(&self, order: Order);
    /// A `SeqCst` fence in every thread at once.
    fn fence_all(&self);
    /// A fence that binds only the compiler.
    fn compiler_fence(&self, order: Order);
    /// An access is about to be made, by the instruction before `caller`.
    fn plain(&self, address: usize, size: usize, access: Access, caller: usize);

    /// A block has been made.
    fn allocated(&self, address: usize, size: usize) -> Origin;
    /// Pages have been mapped, so no earlier access to their addresses was to them.
    fn mapped(&self, address: usize, size: usize);
    /// A block is about to be freed.
    fn freeing(&self, address: usize, size: usize) -> Origin;

    /// Blocks if `word` holds `expected`, until a wake that has one of the `bits`.
    fn wait(&self, word: &AtomicU32, expected: u32, bits: u32, timeout: Option<Timeout>) -> Waited;
    /// Wakes at most `count` of the threads that wait at `address`, and says how many.
    fn wake(&self, address: usize, count: usize, bits: u32) -> usize;
    /// Makes at most `count` of the threads that wait at `from` wait at `to`, and says how many.
    fn requeue(&self, from: usize, to: usize, count: usize) -> usize;
    /// Lets another thread run.
    fn yield_now(&self);
    /// Blocks until the timeout.
    fn sleep(&self, timeout: Timeout);
    /// The time, on every clock.
    fn now(&self) -> Duration;
    /// Fills `bytes` in place of the system's randomness.
    fn random(&self, bytes: &mut [u8]);

    /// Starts a thread with at least this much stack.
    fn spawn(&self, start: Start, stack: usize, detached: bool) -> Pthread;
    /// Waits for a thread and gives its result. None if the machine did not start it.
    fn join(&self, thread: Pthread) -> Option<usize>;
    /// Notes that nobody will wait for a thread. False if the machine did not start it.
    fn detach(&self, thread: Pthread) -> bool;
    /// A number that no other thread of this execution has.
    fn thread_number(&self) -> u32;
    /// The thread gives itself this name.
    fn named(&self, name: &str);
    /// The thread is about to end the process. If this returns, it does.
    fn crashed(&self, crash: Crash);
    /// Whether [`panicking`](Self::panicking) is to be called for a panic that starts to unwind.
    fn wants_payload(&self, fate: Fate) -> bool;
    /// This thread starts to unwind.
    fn panicking(&self, payload: &(dyn Any + Send), fate: Fate);

    /// The thread uses a descriptor. Only [`Io::Begin`] may switch threads.
    fn io(&self, io: Io);
    /// Blocks until one of the files may be ready, or until the deadline.
    fn await_io(&self, files: &[Watched], deadline: Option<Duration>);
    /// The time, which to read here is no operation.
    fn clock(&self) -> Duration;
    /// The thread has tried to reach this address, which the execution has not opened.
    fn refused(&self, address: String);
    /// Ends the execution, since the machine cannot stand in for what the thread does.
    fn unsupported(&self, why: &str) -> !;
}

/// The code of a thread that the program starts, for [`run`](super::threads::run).
pub struct Start {
    pub(super) routine: Routine,
    pub(super) argument: usize,
    /// If it belongs to a `thread::scope`, the address of that scope's count of running threads.
    pub scope: Option<usize>,
}

/// How a thread would end the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crash {
    /// The number of the signal.
    pub signal: i32,
    /// Whether it has run out of stack.
    pub is_overflow: bool,
}

/// A descriptor, and the events that a thread waits for.
pub type Watched = libc::pollfd;

/// Descriptors through which data passes from one to another. That orders memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IoChannel(pub u32);

/// What a thread does with a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Io {
    /// It is about to use one. One of the others follows.
    Begin,
    /// It has found nothing, and changed nothing.
    Looked,
    /// It has written, connected or closed.
    Sent(IoChannel),
    /// It has read, accepted or had an event.
    Received(IoChannel),
    /// It has changed what is ready in some other way.
    Changed,
    /// It has set a timer, so each wait needs a new deadline.
    Rearmed,
}

/// Where a panic will stop unwinding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// In the program's own `catch_unwind`.
    Caught,
    /// At the root of a thread of std's, which then ends.
    EndsThread,
}

/// When a wait gives up.
#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    /// This long from now.
    After(Duration),
    /// At this time.
    At(Duration),
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    /// By a wake, or for no reason.
    Woken,
    /// At once, since the word held another value.
    Changed,
    /// By its timeout.
    TimedOut,
}
