//! What the hooks need from an engine.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use super::heap::Origin;
use super::threads::{Start, ThreadId};
use crate::{Access, Atomic, Order};

/// Stands in for the processor and the operating system, on the threads that are hooked.
///
/// The hooks are off while a method runs. Any method may switch threads, but for those of the heap.
pub trait Engine: Sync {
    /// Runs `act`, which gives the values before and after. Gives the value that is read.
    fn atomic(&self, atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128;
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
    fn spawn(&self, start: Start, stack: usize, detached: bool) -> ThreadId;
    /// Waits for a thread and gives its result. None if the engine did not start it.
    fn join(&self, thread: ThreadId) -> Option<usize>;
    /// Notes that nobody will wait for a thread. False if the engine did not start it.
    fn detach(&self, thread: ThreadId) -> bool;
    /// The thread is about to block in this function, which the engine cannot stand in for.
    fn uncontrolled(&self, function: &'static str);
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
    /// By a wake.
    Woken,
    /// At once, since the word held another value.
    Changed,
    /// By its timeout.
    TimedOut,
}
