//! Threads that wait, and what ends their waits.

use std::time::Duration;

use syncpetri_sys::backend::Timeout;

use super::slice::SPIN;
use super::time::Race;
use super::{Scheduler, Slot, State};
use crate::choice::SwitchPoint;
use crate::ending::Ending;
use crate::step::{Footprint, Mode, Role};
use crate::thread::ThreadId;

/// How far time may pass while a task lets the spawned threads settle. A later timer is taken for
/// housekeeping, which would go on for ever.
const SETTLING_TIME: Duration = Duration::from_secs(10);
/// Blocked tasks are given up once only the timers of spawned threads have run, this often and for
/// this long. That takes about a tenth of a second.
const STALL_TIMERS: u32 = 100_000;
const STALL_TIME: Duration = Duration::from_secs(60);
/// The same where those threads only serve the tasks, and so have no work of their own to finish.
const SERVING_STALL_TIMERS: u32 = 1_000;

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
    Futex {
        address: usize,
        bits: u32,
    },
    Sleep,
    Join(ThreadId),
    /// The end of all threads of the scope that counts them at this address.
    Scope(usize),
    /// The descriptors that this thread watches.
    Files(ThreadId),
}

pub(super) struct Waiter {
    pub(super) thread: ThreadId,
    pub(super) cause: WaitCause,
    pub(super) deadline: Option<Duration>,
    pub(super) race: Race,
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

impl Scheduler {
    /// What the thread is blocked on, unless a timeout will end that.
    pub(crate) fn endless_wait_of(&self, thread: ThreadId) -> Option<WaitCause> {
        let waiter = self.waiters.iter().find(|waiter| waiter.thread == thread)?;
        waiter.deadline.is_none().then_some(waiter.cause)
    }

    pub(crate) fn park(&mut self) {
        self.touch(Footprint::AWAIT, Role::Access);
        self.leave(State::Parked);
    }

    pub(crate) fn unpark(&mut self, thread: ThreadId) {
        if self.slots[thread.0].state == State::Parked {
            self.enable(thread);
        }
    }

    pub(crate) fn finish(&mut self) {
        self.touch(Footprint::of_thread(self.current.0, Mode::Write), Role::End);
        self.release(usize::MAX, WaitCause::Join(self.current), |_| {});
        self.leave(if self.is_task(self.current) {
            State::Absent
        } else {
            State::Ended
        });
    }

    /// Blocks until `thread` has ended, unless it has.
    pub(crate) fn await_end(&mut self, thread: ThreadId) {
        self.record(Footprint::of_thread(thread.0, Mode::Read), Role::Join);
        if self.is_live(thread) {
            self.block(WaitCause::Join(thread), None);
        }
    }

    pub(crate) fn block(&mut self, cause: WaitCause, timeout: Option<Timeout>) {
        let deadline = timeout.map(|timeout| match timeout {
            Timeout::After(length) => self.now().saturating_add(length),
            Timeout::At(time) => time,
        });
        // What the clock cannot reach stands for no timeout.
        let deadline = deadline.filter(|time| u64::try_from(time.as_nanos()).is_ok());
        if deadline.is_some() {
            self.touch(Footprint::CLOCK, Role::Access);
        }
        self.waiters.push(Waiter {
            thread: self.current,
            cause,
            deadline,
            race: Race::Undecided,
        });
        self.slots[self.current.0].timed_out = false;
        self.operations += u64::from(SPIN);
        self.leave(State::Blocked);
    }

    /// The current thread's wait will end for no reason, at any time from now on.
    pub(crate) fn wait_in_vain(&mut self) {
        self.slots[self.current.0].timed_out = false;
        self.leave(State::Runnable);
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
            let is_due = self.due_threads().any(|due| due == thread);
            if self.slots[thread.0].state == State::Runnable && !is_due {
                self.set_state(thread, State::Settling);
            }
        }
        self.touch(Footprint::AWAIT, Role::Access);
        self.leave(State::Settling);
    }

    pub(super) fn is_settling(&self) -> bool {
        let mut tasks = self.slots[..self.tasks].iter();
        tasks.any(|slot| slot.state == State::Settling)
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
        let is_woken = |waiter: &Waiter| waiter.cause.meets(cause);
        while woken < count
            && let Some(position) = self.waiters.iter().position(is_woken)
        {
            let thread = self.waiters.remove(position).thread;
            self.enable(thread);
            visit(thread);
            woken += 1;
            self.restart_ticks();
        }
        woken
    }

    pub(crate) fn has_waiter(&self, cause: WaitCause) -> bool {
        self.waiters.iter().any(|waiter| waiter.cause.meets(cause))
    }

    pub(crate) fn requeue(&mut self, from: usize, to: usize, count: usize) -> usize {
        for address in [from, to] {
            self.touch(Footprint::of_queue(address, Mode::Write), Role::Access);
        }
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
        self.set_state(self.current, state);
        self.turns += 1;
        if self.slots[..self.tasks].iter().all(Slot::is_absent) {
            self.ending = Some(Ending::Finished);
            return;
        }
        if self.runnable == 0 {
            self.await_outside();
        }
        if self.runnable == 0 {
            let deadline = self.next_deadline();
            let has_near_timer = deadline.is_some_and(|at| at <= self.settle_budget.until);
            if !has_near_timer || self.settle_budget.rounds == 0 {
                self.stop_settling();
            }
        }
        if self.runnable == 0 {
            if self.next_deadline().is_none() || self.only_timers_are_running() {
                self.ending = Some(self.stuck());
                return;
            }
            self.settle_budget.rounds = self.settle_budget.rounds.saturating_sub(1);
            self.jump_to_deadline();
        }
        self.offer_hold_ups();
        self.choose_next(SwitchPoint::Blocking);
    }

    /// Whether the timers of spawned threads go on and on, and no task ever runs for it.
    fn only_timers_are_running(&self) -> bool {
        let is_timed = |waiter: &Waiter| self.is_task(waiter.thread) && waiter.deadline.is_some();
        let most = if self.prefers_tasks {
            SERVING_STALL_TIMERS
        } else {
            STALL_TIMERS
        };
        self.time.timeouts_since > most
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
            || self.in_turn().all(|thread| self.is_task(thread)) && self.next_deadline().is_none()
        {
            self.stop_settling();
        }
    }

    fn stop_settling(&mut self) {
        for thread in (0..self.tasks).map(ThreadId) {
            if self.slots[thread.0].state == State::Settling {
                self.enable(thread);
            }
        }
    }
}

impl WaitCause {
    pub(crate) fn joined_thread(self) -> Option<ThreadId> {
        match self {
            Self::Join(thread) => Some(thread),
            Self::Futex { .. } | Self::Sleep | Self::Scope(_) | Self::Files(_) => None,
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
