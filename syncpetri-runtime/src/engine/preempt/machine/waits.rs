//! Threads that wait, and the virtual time that ends their waits.

use std::time::Duration;

use syncpetri_hooks::engine::Timeout;
use syncpetri_model::scenario::MAX_TASKS;

use super::{Ending, Footprint, Machine, Point, SPIN, State, is_task};
use crate::record::{Moment, Purpose, Thread};

/// The time that passes when a thread yields and no other can run, or all have long been idle.
const TICK: Duration = Duration::from_millis(1);
/// How far time may pass while a task lets the library's threads settle.
const SETTLING_TIME: Duration = Duration::from_secs(10);
/// Blocked tasks are given up once only the library's timers have run, this often and for this long.
const LONELY_TIMERS: u32 = 1_000;
const LONELY_TIME: Duration = Duration::from_secs(60);

/// What a blocked thread waits for, besides its deadline.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Cause {
    Futex { address: usize, bits: u32 },
    Sleep,
    Join(Thread),
}

pub(super) struct Waiter {
    pub(super) thread: Thread,
    pub(super) cause: Cause,
    pub(super) deadline: Option<Duration>,
}

pub(super) struct Time {
    /// It outlives executions, since a library's statics may remember an `Instant`.
    now: Duration,
    /// When a task last ran, and how many timeouts there have been since.
    lonely: (Duration, u32),
    sleeps: [u64; MAX_TASKS],
}

/// How much longer tasks let the library's threads settle, since some never do.
#[derive(Default)]
pub(super) struct Patience {
    /// Timeouts, and yields of threads that spin.
    rounds: u32,
    /// Slices of threads that work.
    slices: u32,
    until: Duration,
}

impl Time {
    pub(super) fn new() -> Self {
        let now = Duration::from_secs(2_000_000_000);
        Self {
            now,
            lonely: (now, 0),
            sleeps: [0; MAX_TASKS],
        }
    }
}

impl Machine {
    pub(crate) fn now(&self) -> Duration {
        self.time.now
    }

    pub(crate) fn moment(&self) -> Moment {
        Moment {
            time: self.time.now,
            sleeps: self.time.sleeps,
        }
    }

    fn is_parked(&self, thread: Thread) -> bool {
        self.slots[thread.0].state == State::Parked
    }

    pub(crate) fn park(&mut self) {
        self.leave(State::Parked);
    }

    pub(crate) fn unpark(&mut self, thread: Thread) {
        if self.is_parked(thread) {
            self.set_state(thread, State::Runnable);
        }
    }

    pub(crate) fn finish(&mut self) {
        self.release(usize::MAX, Cause::Join(self.current), |_| {});
        self.leave(if is_task(self.current) {
            State::Absent
        } else {
            State::Ended
        });
    }

    pub(crate) fn block(&mut self, cause: Cause, timeout: Option<Timeout>) {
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

    /// Lets the library's threads run until they wait for something other than the near future.
    pub(crate) fn settle(&mut self, purpose: Purpose) {
        self.patience = Patience {
            rounds: match purpose {
                Purpose::Waking => 256,
                Purpose::Ending => 32,
            },
            slices: 2_000,
            until: self.now() + SETTLING_TIME,
        };
        // If the other tasks ran meanwhile, this one could never make its next call before theirs.
        for thread in (0..MAX_TASKS).map(Thread) {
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
        cause: Cause,
        mut visit: impl FnMut(Thread),
    ) -> usize {
        let mut woken = 0;
        while woken < count
            && let Some(position) = self.waiters.iter().position(|it| it.cause.meets(cause))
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
            .filter_map(|it| match &mut it.cause {
                Cause::Futex { address, .. } if *address == from => Some(address),
                _ => None,
            });
        addresses.take(count).map(|address| *address = to).count()
    }

    fn leave(&mut self, state: State) {
        if self.ending.is_some() {
            return;
        }
        if is_task(self.current) {
            self.time.lonely = (self.now(), 0);
        }
        self.touch(Footprint::AWAIT);
        self.set_state(self.current, state);
        self.turns += 1;
        if self.slots[..MAX_TASKS].iter().all(|it| it.is_absent()) {
            self.ending = Some(Ending::Finished);
            return;
        }
        let deadline = self.next_deadline();
        let has_near_timer = deadline.is_some_and(|at| at <= self.patience.until);
        if self.runnable == 0 && (!has_near_timer || self.patience.rounds == 0) {
            self.stop_settling();
        }
        if self.runnable == 0 {
            if deadline.is_none() || self.is_lonely() {
                self.ending = Some(self.stuck());
                return;
            }
            self.patience.rounds = self.patience.rounds.saturating_sub(1);
            self.time.lonely.1 += 1;
            self.count_sleeps();
            self.skip_to_deadline();
        }
        self.decide(Point::Blocking);
    }

    /// A thread in a plain `sleep` waits for nobody, so it cannot have missed a wake-up.
    fn count_sleeps(&mut self) {
        for waiter in &self.waiters {
            if is_task(waiter.thread) && waiter.cause != Cause::Sleep {
                self.time.sleeps[waiter.thread.0] += 1;
            }
        }
    }

    /// Whether the library's timers go on and on, and no task will ever run for it.
    fn is_lonely(&self) -> bool {
        let (since, timeouts) = self.time.lonely;
        let is_timed = |waiter: &Waiter| is_task(waiter.thread) && waiter.deadline.is_some();
        timeouts > LONELY_TIMERS
            && self.now() - since > LONELY_TIME
            && !self.waiters.iter().any(is_timed)
    }

    pub(super) fn stuck(&self) -> Ending {
        let blocked = self.waiters.iter().map(|waiter| waiter.thread);
        Ending::Stuck {
            tasks: blocked.filter(|thread| is_task(*thread)).collect(),
            for_certain: self.next_deadline().is_none() || self.jitter.is_some(),
        }
    }

    /// A thread has used up its slice.
    pub(super) fn try_patience(&mut self, is_idle: bool) {
        let left = if is_idle {
            &mut self.patience.rounds
        } else {
            &mut self.patience.slices
        };
        *left = left.saturating_sub(1);
        // A task that spins may be waiting for one that settles.
        if *left == 0 || self.in_turn(0).all(is_task) && self.next_deadline().is_none() {
            self.stop_settling();
        }
    }

    fn stop_settling(&mut self) {
        for thread in (0..MAX_TASKS).map(Thread) {
            if self.slots[thread.0].state == State::Settling {
                self.set_state(thread, State::Runnable);
            }
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.waiters.iter().filter_map(|it| it.deadline).min()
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

impl Cause {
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
