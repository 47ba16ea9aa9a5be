//! Virtual time.
//!
//! Apart from a moment for each reading, it passes in three ways:
//!
//! - When no thread can run, it jumps to the next timeout.
//! - At the end of a slice, it moves on by about what the thread's work would take. While all
//!   threads only wait, those ticks grow, so that a spin does not keep a timer from firing.
//! - The chooser may let a timeout race with the threads that can run. Its thread then counts as one
//!   of those, and when it gets the turn, the others have been held up until its deadline.

use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::waits::{WaitCause, Waiter};
use super::{Scheduler, State};
use crate::choice::Rare;
use crate::step::{Footprint, Mode, Role};
use crate::thread::ThreadId;

/// Every clock starts within a year of this time, in 2033, so that code can go back from now by any usual time.
const EPOCH: Duration = Duration::from_secs(2_000_000_000);
const YEAR_SECONDS: u64 = 365 * 24 * 60 * 60;
/// A reading of the clock takes this long, so that no two give the same time.
const READING_TIME: Duration = Duration::from_nanos(1);
/// It takes longer while there is one thread. Nothing else counts that thread's work, and a test
/// may well expect that work takes more than zero microseconds.
const LONE_READING_TIME: Duration = Duration::from_micros(1);
/// An atomic operation with the code around it, in an unoptimised build.
const OPERATION_TIME: Duration = Duration::from_nanos(100);
/// Ticks double from the first to the longest, which takes ten rounds of waiting.
const FIRST_TICK: Duration = Duration::from_micros(1);
const LONGEST_TICK: Duration = Duration::from_millis(1);
/// A real wait overshoots, and loops that wait for the time that is left rely on it. Timeouts whose
/// deadlines differ only by some readings of the clock thus fire together.
const OVERSHOOT: Duration = Duration::from_micros(1);
/// A store may take this long to reach the other threads, even where none may be held up.
const SHORTEST_PROPAGATION: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Time {
    now: Duration,
    /// For how much longer threads may be held up.
    allowance: Duration,
    /// How long a store may take to reach every thread.
    propagation: Duration,
    /// For how long the latest timeout has held threads up, until that is reported.
    hold_up: Option<Duration>,
    /// The threads that the latest jump has woken and that have not run since, if a hold-up could have done that.
    fired: SmallVec<[(ThreadId, WaitCause); 2]>,
    /// Whether none of those has run yet.
    is_jump_unrecorded: bool,
    /// How many slices in a row have only waited.
    idle_slices: usize,
    /// When a task last ran, and how many timeouts there have been since.
    pub(super) last_task_ran: Duration,
    pub(super) timeouts_since: u32,
    /// See [`task::time_jumps`](crate::task::time_jumps).
    jumps: SmallVec<[u64; 4]>,
}

/// Whether a timeout may fire while other threads can run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Race {
    /// It has been too far off to ask, or time has jumped since.
    Undecided,
    No,
    Yes,
}

impl Time {
    pub(super) fn new(tasks: usize, allowance: Duration, salt: u64) -> Self {
        let start = EPOCH + Duration::from_secs(salt % YEAR_SECONDS);
        Self {
            now: start,
            allowance,
            propagation: allowance.max(SHORTEST_PROPAGATION),
            last_task_ran: start,
            jumps: smallvec![0; tasks],
            ..Self::default()
        }
    }
}

impl Scheduler {
    pub(crate) fn now(&self) -> Duration {
        self.time.now
    }

    /// The current thread reads the clock.
    pub(crate) fn read_clock(&mut self) -> Duration {
        self.time.now += if self.is_alone() {
            LONE_READING_TIME
        } else {
            READING_TIME
        };
        self.time.now
    }

    /// Each store that was made before this time has reached every thread. C++ asks for that "within
    /// a reasonable amount of time", and a test that sleeps for longer than any hold-up relies on it.
    pub(crate) fn propagated(&self) -> Duration {
        self.time.now.saturating_sub(self.time.propagation)
    }

    pub(crate) fn time_jumps(&self, task: ThreadId) -> u64 {
        self.time.jumps[task.0]
    }

    /// If the current thread's timeout has just held others up, for how long.
    pub(crate) fn take_hold_up(&mut self) -> Option<Duration> {
        self.time.hold_up.take()
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        let deadlines = self.waiters.iter().filter_map(|waiter| waiter.deadline);
        deadlines.min()
    }

    /// The threads whose timeouts race with the others.
    pub(crate) fn due_threads(&self) -> impl Iterator<Item = ThreadId> {
        let due = self
            .waiters
            .iter()
            .filter(|waiter| waiter.race == Race::Yes);
        due.map(|waiter| waiter.thread)
    }

    /// Asks the chooser about each timeout that has come near enough to race.
    pub(super) fn offer_hold_ups(&mut self) {
        if self.runnable == 0 || self.time.allowance.is_zero() || !self.offers(Rare::HoldUp) {
            return;
        }
        let horizon = self.now().saturating_add(self.time.allowance);
        for position in 0..self.waiters.len() {
            let waiter = &self.waiters[position];
            if waiter.race == Race::Undecided && waiter.deadline.is_some_and(|at| at <= horizon) {
                let thread = waiter.thread;
                let races = self.choose_rare(Rare::HoldUp, 2) == 1;
                self.waiters[position].race = if races { Race::Yes } else { Race::No };
                if races {
                    self.set_state(thread, State::Runnable);
                    self.trace.positions[thread.0].timeout = self.waiters[position].deadline;
                }
            }
        }
    }

    /// The current thread has got the turn. If it is still waiting, its timeout has won a race.
    pub(super) fn time_out_if_waiting(&mut self) {
        let mut fired = self.time.fired.iter();
        if let Some(position) = fired.position(|(thread, _)| *thread == self.current) {
            let (_, cause) = self.time.fired.remove(position);
            if std::mem::take(&mut self.time.is_jump_unrecorded) {
                self.record(Footprint::TIMER, Role::Access);
            }
            self.record_timeout(cause);
        }
        let mut waiters = self.waiters.iter();
        let waiter = waiters.find(|waiter| waiter.thread == self.current);
        let Some(deadline) = waiter.and_then(|waiter| waiter.deadline) else {
            return;
        };
        let now = self.now();
        // If the other runnable threads are all waiting for timeouts, the hold-up starts at the earliest deadline.
        let others_can_run = self.runnable > self.due_threads().count();
        let since = self.next_deadline().filter(|_| !others_can_run);
        let delay = deadline.saturating_sub(since.unwrap_or(now).max(now));
        self.has_stepped = true;
        self.advance_clock(deadline.max(now) + OVERSHOOT);
        if self.runnable > 1 && !delay.is_zero() {
            self.time.allowance = self.time.allowance.saturating_sub(delay);
            self.time.hold_up = Some(delay);
        }
    }

    /// The current thread's slice is over.
    pub(super) fn spend_slice(&mut self) {
        let length = if self.is_settling() {
            LONGEST_TICK
        } else if self.slice.is_waiting() {
            let rounds = (self.time.idle_slices / self.runnable).min(16);
            self.time.idle_slices += 1;
            LONGEST_TICK.min(FIRST_TICK * (1 << rounds))
        } else {
            self.time.idle_slices = 0;
            OPERATION_TIME * self.slice.operations
        };
        self.advance_clock(self.now() + length);
    }

    /// No thread can run, and some timeout is pending.
    pub(super) fn jump_to_deadline(&mut self) {
        self.time.timeouts_since += 1;
        // A thread in a plain `sleep` waits for nobody, so it cannot have missed a wake-up.
        for waiter in &self.waiters {
            if self.is_task(waiter.thread) && waiter.cause != WaitCause::Sleep {
                self.time.jumps[waiter.thread.0] += 1;
            }
        }
        // A timeout that did not race with the threads so far may race with those that wake now.
        for waiter in &mut self.waiters {
            waiter.race = Race::Undecided;
        }
        let deadline = self.next_deadline().unwrap_or_default().max(self.now());
        if !self.offers(Rare::HoldUp) || deadline - self.now() > self.time.allowance {
            self.skip_to_deadline();
            return self.record(Footprint::default(), Role::Barrier);
        }
        // In another schedule this timeout could come before what the other threads have done. So it
        // is recorded as a step of its own thread, and not as a consequence of theirs.
        self.time.now = deadline + OVERSHOOT;
        self.time.is_jump_unrecorded = true;
        while let Some(Waiter { thread, cause, .. }) = self.take_overdue() {
            self.time.fired.push((thread, cause));
            self.set_state(thread, State::Runnable);
        }
    }

    pub(super) fn skip_to_deadline(&mut self) {
        if let Some(deadline) = self.next_deadline() {
            self.advance_clock(deadline.max(self.now()) + OVERSHOOT);
        }
    }

    /// A wait has ended, so the threads are not all just waiting.
    pub(super) fn restart_ticks(&mut self) {
        self.time.idle_slices = 0;
    }

    fn advance_clock(&mut self, to: Duration) {
        self.time.now = to;
        while let Some(Waiter { thread, cause, .. }) = self.take_overdue() {
            self.record(Footprint::TIMER, Role::Access);
            self.record_timeout(cause);
            self.enable(thread);
        }
    }

    fn take_overdue(&mut self) -> Option<Waiter> {
        let is_due = |waiter: &Waiter| waiter.deadline.is_some_and(|at| at <= self.time.now);
        let waiter = self.waiters.remove(self.waiters.iter().position(is_due)?);
        self.slots[waiter.thread.0].timed_out = true;
        Some(waiter)
    }

    fn record_timeout(&mut self, cause: WaitCause) {
        match cause {
            WaitCause::Futex { address, .. } => {
                self.record(Footprint::of_queue(address, Mode::Write), Role::Access)
            }
            WaitCause::Files(_) => self.record(Footprint::READINESS, Role::Access),
            WaitCause::Sleep | WaitCause::Join(_) | WaitCause::Scope(_) => {}
        }
    }
}
