//! Parks tasks, and notices when all of them wait.
//!
//! loom answers a thread that is never unparked by aborting the process. So we keep our own table,
//! and the last task to park stops the recording and releases the rest.

use smallvec::SmallVec;
use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::{Session, State};
use crate::record::Locked;
use crate::record::log::{Crash, Exit, Mark, Record, Stop};
use crate::record::{Barrier, Thread};

/// What a thread is doing.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Status {
    #[default]
    Idle,
    Running,
    Parked(Wait),
}

/// What a task waits for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wait {
    /// A wake-up of the call that this event started.
    Woken(Mark),
    /// That task has passed this event.
    Passed(Task, Mark),
    /// More than this many events have ended.
    EndedBeyond(usize),
    /// The end of all other tasks.
    Join,
}

type Threads = SmallVec<[Thread; MAX_TASKS]>;

impl Session {
    /// Blocks until the wait is over. None if recording has stopped by then.
    pub(crate) fn wait(&self, task: Task, wait: Wait) -> Option<()> {
        self.run_nested_task(task);
        let thread = Thread::of(task);
        let mut state = self.state();
        state.threads[thread.0] = Status::Parked(wait);
        self.reschedule(state, thread);
        while self.state().threads[thread.0] != Status::Running {
            self.scheduler.park();
        }
        (!self.state().stopped).then_some(())
    }

    /// Whether a task that waited for this could go on.
    pub(crate) fn is_over(&self, wait: Wait) -> bool {
        self.state().is_over(wait)
    }

    /// A wait that is over when any other event ends.
    pub(crate) fn next_end(&self) -> Wait {
        Wait::EndedBeyond(self.state().ended)
    }

    /// Records the start of a race.
    pub(crate) fn fork(&self, tasks: usize) -> Option<()> {
        let mut state = self.state();
        state.record(Record::Fork(tasks))?;
        state.threads[..tasks].fill(Status::Running);
        Some(())
    }

    /// Records the end of a task. The first shares its thread with the main task, which goes on.
    pub(crate) fn end_task(&self, task: Task) {
        let thread = Thread::of(task);
        self.run_nested_task(task);
        self.record(Record::TaskEnd(task));
        self.signal(task, usize::MAX);
        if thread != Thread::MAIN {
            self.scheduler.synchronize(Barrier::Fence);
            let mut state = self.state();
            state.threads[thread.0] = Status::Idle;
            self.reschedule(state, thread);
        }
    }

    /// Blocks until every other task has ended, even if recording has stopped.
    pub(crate) fn join(&self) -> Option<()> {
        self.wait(Task::MAIN, Wait::Join);
        self.scheduler.synchronize(Barrier::Fence);
        self.record(Record::Join)
    }

    /// Stops recording, since these threads are blocked in the library and no other can run.
    ///
    /// A `blocking op` may wait, so it is left pending for the net to judge. No other call may.
    pub(crate) fn note_blocked(&self, threads: &[Thread], otherwise: Crash) {
        let net = self.plan.model.net();
        let scenario = &self.plan.scenario;
        let mut state = self.state();
        let waiting: Vec<Task> = (0..)
            .map(Task)
            .zip(&state.tasks)
            .filter(|(task, progress)| {
                let event = progress.current.and_then(|mark| mark.event(scenario));
                threads.contains(&Thread::of(*task))
                    && event.is_some_and(|event| net.ops[scenario.op_of(event)].is_blocking())
            })
            .map(|(task, _)| task)
            .collect();
        if waiting.len() < threads.len() || state.stopped {
            drop(state);
            return self.note_crash(None, otherwise);
        }
        for task in waiting {
            state.record(Record::Exit(task, Exit::Pending));
        }
        state.stop(Stop::Stalled);
    }

    /// Unparks the threads whose wait is over; `current` needs no unparking.
    pub(super) fn reschedule(&self, mut state: Locked<'_, State>, current: Thread) {
        let is_parked = |status: &Status| matches!(status, Status::Parked(_));
        if state.threads[Thread::MAIN.0] == Status::Running && !state.threads.iter().any(is_parked)
        {
            return;
        }
        let mut released = state.release();
        let stalled =
            !state.threads.contains(&Status::Running) && !state.drop_order_edge(&mut released);
        if stalled {
            state.stop(Stop::Stalled);
            released = state.release();
        }
        drop(state);
        if stalled {
            self.scheduler.stop_exploring();
        }
        for thread in released.into_iter().filter(|thread| *thread != current) {
            self.scheduler.unpark(thread);
        }
    }
}

impl State {
    fn is_over(&self, wait: Wait) -> bool {
        match wait {
            Wait::Join => self.threads[1..]
                .iter()
                .all(|status| *status == Status::Idle),
            _ if self.stopped => true,
            Wait::Woken(call) => self.is_woken(call),
            Wait::Passed(task, mark) => self.tasks[task.index()].passed >= mark.0,
            Wait::EndedBeyond(count) => self.ended > count,
        }
    }

    pub(super) fn release(&mut self) -> Threads {
        let may_go = |thread: &Thread| matches!(self.threads[thread.0], Status::Parked(wait) if self.is_over(wait));
        let released: Threads = (0..MAX_TASKS).map(Thread).filter(may_go).collect();
        for thread in &released {
            self.threads[thread.0] = Status::Running;
        }
        released
    }

    /// Gives up an order edge that cannot be kept, because a call before its first event waits for its second.
    fn drop_order_edge(&mut self, released: &mut Threads) -> bool {
        let held = self
            .threads
            .iter()
            .position(|status| matches!(status, Status::Parked(Wait::Passed(..))));
        if let Some(thread) = held {
            self.threads[thread] = Status::Running;
            released.push(Thread(thread));
        }
        held.is_some()
    }
}
