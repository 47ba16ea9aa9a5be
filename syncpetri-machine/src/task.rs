//! What a tool's own code can do inside an execution.
//!
//! Each function acts for the thread that calls it. On a thread that is not the machine's it does
//! nothing, since the code under test may hand a tool's waker to any thread.

use std::num::NonZeroU16;
use std::time::Duration;

use syncpetri_sys::{Unhooked, heap};

use crate::ending::Ending;
pub use crate::execution::Barrier;
use crate::execution::Execution;
use crate::fault::{Fault, Misuse};
use crate::runner::{self, Body, Context, in_fiber};
pub use crate::scheduler::Settle;
use crate::thread::{Label, ThreadId, ThreadName};

#[inline(always)]
fn unhooked<T>(act: impl FnOnce(&Context<'_>) -> T) -> Option<T> {
    let _unhooked = Unhooked::begin();
    in_fiber(act)
}

#[inline(always)]
fn ask<T>(question: impl FnOnce(&mut Execution) -> T) -> Option<T> {
    unhooked(|context| context.with(question))
}

/// Acts, and waits if that has given the turn to another thread.
#[inline(always)]
fn act(act: impl FnOnce(&mut Execution)) {
    unhooked(|context| {
        context.with(act);
        context.await_turn(None);
    });
}

/// This task. None in a spawned thread.
pub fn current() -> Option<ThreadId> {
    ask(|execution| Some(execution.active()).filter(|thread| execution.scheduler.is_task(*thread)))?
}

/// This thread, as reports name it.
pub fn name() -> Option<ThreadName> {
    ask(|execution| execution.actor().name())
}

/// Starts a task, once the last that had this number has ended. All that this thread has done happens before it.
pub fn spawn(task: ThreadId, body: Box<dyn FnOnce() + Send>) {
    await_end(task);
    unhooked(|context| context.spawn(task, Body::Task(body)));
}

/// Waits until a task that was started has ended. All that it has done happens before the return.
pub fn join(task: ThreadId) {
    await_end(task);
    ask(|execution| execution.join(task));
}

/// Joins each other task that has not ended.
pub fn join_all() {
    let live_task = |execution: &mut Execution| {
        let scheduler = &execution.scheduler;
        let mut tasks = (0..).map(ThreadId).take_while(|it| scheduler.is_task(*it));
        tasks.find(|task| *task != execution.active() && scheduler.is_live(*task))
    };
    while let Some(task) = ask(live_task).flatten() {
        join(task);
    }
}

fn await_end(task: ThreadId) {
    act(|execution| execution.scheduler.await_end(task));
}

/// Lets another thread run here. That counts as no preemption, and orders no memory.
pub fn switch_point() {
    act(|execution| execution.scheduler.explicit_switch());
}

/// Gives the turn to the next thread, as one that spins should.
pub fn yield_now() {
    act(|execution| execution.scheduler.yield_now());
}

/// Waits for [`unpark`]. A parked task is not listed in a [deadlock](Ending::Deadlock).
pub fn park() {
    act(|execution| execution.scheduler.park());
}

/// Lets a task go on, if it is parked. That orders no memory.
pub fn unpark(task: ThreadId) {
    act(|execution| execution.scheduler.unpark(task));
}

/// Orders memory. It is no switch point.
pub fn synchronize(barrier: Barrier) {
    act(|execution| execution.synchronize(barrier));
}

/// Notes what this task does from now on. A livelock is looked for only under one label.
pub fn set_label(label: Label) {
    ask(|execution| execution.set_label(label));
}

/// Whether the code under test has spawned any thread.
pub fn has_spawned_threads() -> bool {
    ask(|execution| execution.scheduler.has_spawned_threads()) == Some(true)
}

/// Waits until the spawned threads have done all that they can for now.
pub fn settle(purpose: Settle) {
    act(|execution| execution.scheduler.settle(purpose));
}

/// Does now what this task would at its end, so that it can look at what is left: drops its
/// thread-locals and, if it is the main one, lets the spawned threads settle.
pub fn wind_down() {
    in_fiber(|context| context.wind_down());
}

/// Drops this task's thread-locals and gives it new ones, as if another thread took over. No
/// `LocalKey::with` may be running on it.
pub fn renew_thread_locals() {
    in_fiber(|context| context.renew_thread_locals());
}

/// The virtual time. To read it here is no operation.
pub fn now() -> Duration {
    ask(|execution| execution.scheduler.now()).unwrap_or_default()
}

/// How often time has jumped ahead while this task waited to be woken and no thread could run.
pub fn time_jumps(task: ThreadId) -> u64 {
    ask(|execution| execution.scheduler.time_jumps(task)).unwrap_or_default()
}

/// The entry for `thread` in this thread's vector clock: all that `thread` did up to that time happens before this point.
///
/// None while this thread is alone, and in a build that does not check for races.
pub fn known_time(thread: ThreadId) -> Option<u32> {
    ask(|execution| execution.known_time(thread))?
}

/// Takes a backtrace for [`Outcome::callers`](crate::Outcome::callers), and gives its number. None
/// unless the execution is being [explained](crate::search::Failing::explain).
pub fn backtrace() -> Option<NonZeroU16> {
    ask(Execution::backtrace)?
}

/// How much of the heap the execution holds.
pub fn heap_bytes() -> usize {
    heap::live_bytes()
}

/// How many blocks of the heap are live.
pub fn live_blocks() -> usize {
    heap::live_blocks()
}

/// How many live blocks there are, but for those made under [`Label::SETUP`] and all that those point to.
pub fn retained_blocks() -> usize {
    unhooked(|context| runner::retained_blocks(context.shared).len()).unwrap_or_default()
}

/// Ends the execution with the newest of the [retained blocks](retained_blocks) as a leak, if there is one.
pub fn report_leak() {
    unhooked(|context| {
        if let Some(block) = runner::retained_blocks(context.shared).pop() {
            context.end(Ending::Fault(Fault(Misuse::Leak(block))));
        }
    });
}

/// Whether a static or a spawned thread holds this aligned word, or points to a block that does.
pub fn is_reachable(word: u64) -> bool {
    unhooked(|context| runner::is_word_reachable(context.shared, word)) == Some(true)
}

/// Each later decision of this execution takes its default, and is not recorded.
pub fn stop_exploring() {
    act(|execution| execution.scheduler.stop_exploring());
}

/// Ends the execution here.
pub fn halt() {
    unhooked(|context| context.end(Ending::Halted));
}
