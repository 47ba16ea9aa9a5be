//! Threads that wait, and the virtual time that ends their waits.

use std::time::Duration;

use smallvec::{SmallVec, smallvec};
use syncpetri_sys::backend::Timeout;

use super::{Footprint, SPIN, Scheduler, State};
use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::thread::ThreadId;

/// Every clock starts here, in the year 2033, so that code can go back from now by any usual time.
const EPOCH: Duration = Duration::from_secs(2_000_000_000);
/// The time that passes when a thread yields and no other can run, or all have long been idle.
const TICK: Duration = Duration::from_millis(1);
/// How far time may pass while a task lets the spawned threads settle. A later timer is taken for
/// housekeeping, which would go on for ever.
const SETTLING_TIME: Duration = Duration::from_secs(10);
/// Blocked tasks are given up once only the timers of spawned threads have run, this often and for this long.
const STALL_TIMERS: u32 = 1_000;
const STALL_TIME: Duration = Duration::from_secs(60);

/// Why a task lets the spawned threads run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settle {
    /// They may wake a future. They get many chances, since a missed one is a false alarm.
    ToWake,
    /// They may end, or drop what they hold.
    ToEnd,
}

/// What a blocked thread waits for, besides its deadline.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum WaitCause {
    Futex { address: usize, bits: u32 },
    Sleep,
    Join(ThreadId),
}

pub(super) struct Waiter {
    pub(super) thread: ThreadId,
    pub(super) cause: WaitCause,
    pub(super) deadline: Option<Duration>,
}

pub(super) struct Time {
    now: Duration,
    /// When a task last ran, and how many timeouts there have been since.
    last_task_ran: Duration,
    timeouts_since: u32,
    /// See [`task::time_jumps`](crate::task::time_jumps).
    jumps: SmallVec<[u64; 4]>,
}

/// How much longer tasks let the spawned threads settle, since some never do.
#[derive(Default)]
pub(super) struct SettleBudget {
    /// Timeouts, and yields of threads that spin.
    rounds: u32,
    /// Slices of threads that work.
    slices: u32,
    until: Duration,
}

impl Time {
    pub(super) fn new(tasks: usize) -> Self {
        Self {
            now: EPOCH,
            last_task_ran: EPOCH,
            timeouts_since: 0,
            jumps: smallvec![0; tasks],
        }
    }
}

impl Scheduler {
    pub(crate) fn now(&self) -> Duration {
        self.time.now
    }

    pub(crate) fn time_jumps(&self, task: ThreadId) -> u64 {
        self.time.jumps[task.0]
    }

    /// What the thread is blocked on, unless a timeout will end that.
    pub(crate) fn endless_wait_of(&self, thread: ThreadId) -> Option<WaitCause> {
        let waiter = self.waiters.iter().find(|waiter| waiter.thread == thread)?;
        waiter.deadline.is_none().then_some(waiter.cause)
    }

    fn is_parked(&self, thread: ThreadId) -> bool {
        self.slots[thread.0].state == State::Parked
    }

    pub(crate) fn park(&mut self) {
        self.leave(State::Parked);
    }

    pub(crate) fn unpark(&mut self, thread: ThreadId) {
        if self.is_parked(thread) {
            self.set_state(thread, State::Runnable);
        }
    }

    pub(crate) fn finish(&mut self) {
        self.release(usize::MAX, WaitCause::Join(self.current), |_| {});
        self.leave(if self.is_task(self.current) {
            State::Absent
        } else {
            State::Ended
        });
    }

    pub(crate) fn block(&mut self, cause: WaitCause, timeout: Option<Timeout>) {
        let deadline = timeout.map(|timeout| match timeout {
            Timeout::After(length) => self.now().saturating_add(length),
            Timeout::At(time) => time,
        });
        self.waiters.push(Waiter {
            thread: self.current,
            cause,
            // What the clock cannot reach stands for no timeout.
            deadline: deadline.filter(|time| u64::try_from(time.as_nanos()).is_ok()),
        });
        self.slots[self.current.0].timed_out = false;
        self.operations += u64::from(SPIN);
        self.leave(State::Blocked);
    }

    /// Lets the spawned threads run until they wait for something other than the near future.
    pub(crate) fn settle(&mut self, purpose: Settle) {
        self.settle_budget = SettleBudget {
            rounds: match purpose {
                Settle::ToWake => 256,
                Settle::ToEnd => 32,
            },
            slices: 2_000,
            until: self.now() + SETTLING_TIME,
        };
        // If the other tasks ran meanwhile, this one could never make its next call before theirs.
        for thread in (0..self.tasks).map(ThreadId) {
            if self.slots[thread.0].state == State::Runnable {
                self.set_state(thread, State::Settling);
            }
        }
        self.leave(State::Settling);
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.slots[self.current.0].timed_out
    }

    /// Wakes at most `count` of the threads that wait for `cause`, and says how many. It does not switch.
    pub(crate) fn release(
        &mut self,
        count: usize,
        cause: WaitCause,
        mut visit: impl FnMut(ThreadId),
    ) -> usize {
        let mut woken = 0;
        while woken < count
            && let Some(position) = self
                .waiters
                .iter()
                .position(|waiter| waiter.cause.meets(cause))
        {
            let thread = self.waiters.remove(position).thread;
            self.set_state(thread, State::Runnable);
            visit(thread);
            woken += 1;
            self.idle = 0;
        }
        woken
    }

    pub(crate) fn requeue(&mut self, from: usize, to: usize, count: usize) -> usize {
        let addresses = self
            .waiters
            .iter_mut()
            .filter_map(|waiter| match &mut waiter.cause {
                WaitCause::Futex { address, .. } if *address == from => Some(address),
                _ => None,
            });
        addresses.take(count).map(|address| *address = to).count()
    }

    fn leave(&mut self, state: State) {
        if self.ending.is_some() {
            return;
        }
        if self.is_task(self.current) {
            self.time.last_task_ran = self.now();
            self.time.timeouts_since = 0;
        }
        self.touch(Footprint::AWAIT);
        self.set_state(self.current, state);
        self.turns += 1;
        if self.slots[..self.tasks].iter().all(super::Slot::is_absent) {
            self.ending = Some(Ending::Finished);
            return;
        }
        let deadline = self.next_deadline();
        let has_near_timer = deadline.is_some_and(|at| at <= self.settle_budget.until);
        if self.runnable == 0 && (!has_near_timer || self.settle_budget.rounds == 0) {
            self.stop_settling();
        }
        if self.runnable == 0 {
            if deadline.is_none() || self.only_timers_are_running() {
                self.ending = Some(self.stuck());
                return;
            }
            self.settle_budget.rounds = self.settle_budget.rounds.saturating_sub(1);
            self.time.timeouts_since += 1;
            self.count_time_jump();
            self.skip_to_deadline();
        }
        self.decide(SwitchPoint::Blocking);
    }

    /// A thread in a plain `sleep` waits for nobody, so it cannot have missed a wake-up.
    fn count_time_jump(&mut self) {
        for waiter in &self.waiters {
            if self.is_task(waiter.thread) && waiter.cause != WaitCause::Sleep {
                self.time.jumps[waiter.thread.0] += 1;
            }
        }
    }

    /// Whether the timers of spawned threads go on and on, and no task ever runs for it.
    fn only_timers_are_running(&self) -> bool {
        let is_timed = |waiter: &Waiter| self.is_task(waiter.thread) && waiter.deadline.is_some();
        self.time.timeouts_since > STALL_TIMERS
            && self.now() - self.time.last_task_ran > STALL_TIME
            && !self.waiters.iter().any(is_timed)
    }

    /// The ending of an execution in which no task will run again.
    pub(super) fn stuck(&self) -> Ending {
        let blocked = self.waiters.iter().map(|waiter| waiter.thread);
        let tasks = blocked.filter(|thread| self.is_task(*thread)).collect();
        // With jitter, the detector has shown that the timers change nothing.
        if self.next_deadline().is_none() || self.jitter.is_some() {
            Ending::Deadlock(tasks)
        } else {
            Ending::Stalled(tasks)
        }
    }

    /// A thread has used up its slice.
    pub(super) fn spend_settle_budget(&mut self, is_idle: bool) {
        let left = if is_idle {
            &mut self.settle_budget.rounds
        } else {
            &mut self.settle_budget.slices
        };
        *left = left.saturating_sub(1);
        // A task that spins may be waiting for one that settles.
        if *left == 0
            || self.in_turn(0).all(|thread| self.is_task(thread)) && self.next_deadline().is_none()
        {
            self.stop_settling();
        }
    }

    fn stop_settling(&mut self) {
        for thread in (0..self.tasks).map(ThreadId) {
            if self.slots[thread.0].state == State::Settling {
                self.set_state(thread, State::Runnable);
            }
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.waiters
            .iter()
            .filter_map(|waiter| waiter.deadline)
            .min()
    }

    pub(super) fn tick(&mut self) {
        self.advance_clock(self.now() + TICK);
    }

    pub(super) fn skip_to_deadline(&mut self) {
        if let Some(deadline) = self.next_deadline() {
            // A real wait overshoots, and loops that wait for the time that is left rely on it.
            self.advance_clock(deadline.max(self.now()) + Duration::from_nanos(1));
        }
    }

    fn advance_clock(&mut self, to: Duration) {
        self.time.now = to;
        let is_due = |waiter: &Waiter| waiter.deadline.is_some_and(|at| at <= to);
        while let Some(position) = self.waiters.iter().position(is_due) {
            let thread = self.waiters.remove(position).thread;
            self.set_state(thread, State::Runnable);
            self.slots[thread.0].timed_out = true;
        }
    }
}

impl WaitCause {
    pub(crate) fn joined_thread(self) -> Option<ThreadId> {
        match self {
            Self::Join(thread) => Some(thread),
            Self::Futex { .. } | Self::Sleep => None,
        }
    }

    fn meets(self, wake: Self) -> bool {
        match (self, wake) {
            (
                Self::Futex { address, bits },
                Self::Futex {
                    address: at,
                    bits: any,
                },
            ) => address == at && bits & any != 0,
            _ => self == wake,
        }
    }
}
