//! A virtual processor with one core: who can run, who waits for what, and what time it is.
//!
//! It only decides. After each method that may switch, the caller compares [`Machine::running`]
//! with itself.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use syncpetri_hooks::atomics::{Access, Operation};
use syncpetri_hooks::system::Timeout;
use syncpetri_model::scenario::MAX_TASKS;

use super::Ending;
use super::schedule::{Decision, Picker, Threads, Trace};
use super::switches::Point;
use crate::record::Thread;

/// `spin_loop` is invisible, so a thread yields after this many operations that change nothing,
const SPIN: u32 = 24;
/// or this many of any sort.
const SLICE: u32 = 150;
/// A word that has been read this often in a row is being spun on; another read is no new point.
const REREADS: u32 = 3;
/// It is a livelock when no thread has changed anything for this many operations,
const IDLE_LIMIT: u32 = 200_000;
/// or when an execution has this many.
const OPERATION_LIMIT: u32 = 5_000_000;
/// The time that passes when a thread yields and no other can run, or all have long been idle.
const TICK: Duration = Duration::from_millis(1);
const LONG_IDLE: u32 = 1_000;
const USUAL_DECISIONS: usize = 128;

/// Nanoseconds. It outlives executions, since a library's statics may remember an `Instant`.
static CLOCK: AtomicU64 = AtomicU64::new(2_000_000_000 * 1_000_000_000);

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Absent,
    Runnable,
    /// By the runtime, outside the library.
    Parked,
    /// By the library.
    Blocked,
}

struct Waiter {
    thread: Thread,
    /// None for a sleep.
    address: Option<usize>,
    deadline: Option<Duration>,
}

pub(super) struct Machine {
    picker: Picker,
    pub(super) trace: Trace,
    pub(super) ending: Option<Ending>,
    current: Thread,
    states: [State; MAX_TASKS],
    /// Oldest first.
    waiters: Vec<Waiter>,
    timed_out: [bool; MAX_TASKS],
    exploring: bool,
    slice: Slice,
    idle: u32,
    pub(super) operations: u32,
}

/// What the current thread has done since it took over.
#[derive(Default)]
struct Slice {
    /// Until it has done something, to switch again would only repeat a choice.
    worked: bool,
    operations: u32,
    idle: u32,
    reread: (usize, u32),
}

pub(super) fn now() -> Duration {
    Duration::from_nanos(CLOCK.load(Ordering::Relaxed))
}

impl Machine {
    pub(super) fn new(picker: Picker) -> Self {
        Self {
            picker,
            trace: Trace(Vec::with_capacity(USUAL_DECISIONS)),
            ending: None,
            current: Thread::MAIN,
            states: Default::default(),
            waiters: Vec::new(),
            timed_out: Default::default(),
            exploring: true,
            slice: Slice::default(),
            idle: 0,
            operations: 0,
        }
    }

    /// None once the execution is over.
    pub(super) fn running(&self) -> Option<Thread> {
        self.ending.is_none().then_some(self.current)
    }

    pub(super) fn is_parked(&self, thread: Thread) -> bool {
        self.states[thread.0] == State::Parked
    }

    pub(super) fn stop_exploring(&mut self) {
        self.exploring = false;
    }

    pub(super) fn spawn(&mut self, thread: Thread) {
        self.states[thread.0] = State::Runnable;
        self.slice = Slice {
            worked: true,
            ..Slice::default()
        };
    }

    pub(super) fn between_calls(&mut self) {
        if std::mem::replace(&mut self.slice.worked, true) {
            self.decide(Point::BetweenCalls);
        }
    }

    pub(super) fn before(&mut self, access: Access) {
        let (address, count) = self.slice.reread;
        if address != access.address || count < REREADS {
            self.decide(Point::Before(access.operation));
        }
    }

    /// The plain accesses that follow a write can race too, so that is a point as well.
    pub(super) fn after(&mut self, access: Access, changed: bool) -> Point {
        let (address, count) = &mut self.slice.reread;
        *count = match (changed, std::mem::replace(address, access.address)) {
            (true, _) => 0,
            (false, before) if before == access.address => *count + 1,
            (false, _) => 1,
        };
        if self.count_operation(changed) {
            return Point::Spinning;
        }
        let point = Point::After(access.operation);
        if changed || access.operation == Operation::Store {
            self.decide(point);
        }
        point
    }

    /// Tells whether the thread has had to yield.
    pub(super) fn count_operation(&mut self, changed: bool) -> bool {
        let idle = |count: u32| if changed { 0 } else { count + 1 };
        (self.idle, self.slice.idle) = (idle(self.idle), idle(self.slice.idle));
        self.operations += 1;
        self.slice.operations += 1;
        self.slice.worked = true;
        if self.idle > IDLE_LIMIT || self.operations > OPERATION_LIMIT {
            self.ending = Some(Ending::Spinning);
            return true;
        }
        let must_yield = self.slice.idle >= SPIN || self.slice.operations >= SLICE;
        if must_yield {
            self.pass_on();
        }
        must_yield
    }

    pub(super) fn yield_now(&mut self) {
        if !self.count_operation(false) {
            self.pass_on();
        }
    }

    /// Takes turns, so that a spinning thread cannot starve the one that it waits for.
    fn pass_on(&mut self) {
        self.picker.demote(self.current);
        if self.runnable().len() == 1 || self.idle > LONG_IDLE {
            self.advance_clock(now() + TICK);
        }
        self.current = self.runnable().get(1).copied().unwrap_or(self.current);
        self.slice = Slice::default();
    }

    pub(super) fn park(&mut self) {
        self.leave(State::Parked);
    }

    pub(super) fn unpark(&mut self, thread: Thread) {
        if self.is_parked(thread) {
            self.states[thread.0] = State::Runnable;
        }
    }

    pub(super) fn finish(&mut self) {
        self.leave(State::Absent);
    }

    pub(super) fn block(&mut self, address: Option<usize>, timeout: Option<Timeout>) {
        let deadline = timeout.map(|timeout| match timeout {
            Timeout::After(length) => now().saturating_add(length),
            Timeout::At(time) => time,
        });
        self.waiters.push(Waiter {
            thread: self.current,
            address,
            // What the clock cannot reach stands for no timeout.
            deadline: deadline.filter(|time| u64::try_from(time.as_nanos()).is_ok()),
        });
        self.timed_out[self.current.0] = false;
        self.idle += SPIN;
        self.leave(State::Blocked);
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.timed_out[self.current.0]
    }

    pub(super) fn wake(&mut self, address: usize, count: usize) -> usize {
        let at_address = |waiter: &mut Waiter| waiter.address == Some(address);
        let mut woken = 0;
        for waiter in self.waiters.extract_if(.., at_address).take(count) {
            self.states[waiter.thread.0] = State::Runnable;
            woken += 1;
        }
        if woken > 0 {
            self.idle = 0;
            self.decide(Point::Waking);
        }
        woken
    }

    fn leave(&mut self, state: State) {
        if self.ending.is_some() {
            return;
        }
        self.states[self.current.0] = state;
        let next_deadline = self.waiters.iter().filter_map(|it| it.deadline).min();
        if let (true, Some(deadline)) = (self.runnable().is_empty(), next_deadline) {
            // A real wait overshoots, and loops that wait for the time that is left rely on it.
            self.advance_clock(deadline.max(now()) + Duration::from_nanos(1));
        }
        if self.idle > IDLE_LIMIT {
            self.ending = Some(Ending::Spinning);
        } else if !self.runnable().is_empty() {
            self.decide(Point::Blocking);
        } else if self.states.iter().all(|state| *state == State::Absent) {
            self.ending = Some(Ending::Finished);
        } else {
            let blocked = self.waiters.iter().map(|waiter| waiter.thread);
            self.ending = Some(Ending::Stuck(blocked.collect()));
        }
    }

    fn advance_clock(&mut self, to: Duration) {
        CLOCK.fetch_max(to.as_nanos() as u64, Ordering::Relaxed);
        let is_due = |waiter: &mut Waiter| waiter.deadline.is_some_and(|at| at <= now());
        for waiter in self.waiters.extract_if(.., is_due) {
            self.states[waiter.thread.0] = State::Runnable;
            self.timed_out[waiter.thread.0] = true;
        }
    }

    /// In turn, from the current thread on.
    fn runnable(&self) -> Threads {
        // It runs at each atomic operation, and `collect` is slow.
        let (mut threads, mut count) = ([self.current; MAX_TASKS], 0);
        for thread in (0..MAX_TASKS).map(|offset| (self.current.0 + offset) % MAX_TASKS) {
            threads[count] = Thread(thread);
            count += usize::from(self.states[thread] == State::Runnable);
        }
        Threads::from_buf_and_len(threads, count)
    }

    fn decide(&mut self, point: Point) {
        let options = self.runnable();
        let mut chosen = options[0];
        if options.len() > 1 && self.exploring {
            let decisions = &mut self.trace.0;
            chosen = self.picker.pick(decisions.len(), &options);
            let digest = decisions.last().map(|decision| decision.digest);
            decisions.push(Decision {
                digest: FxBuildHasher.hash_one((digest, point, &options)),
                inside_call: !matches!(point, Point::BetweenCalls | Point::Blocking),
                options,
                chosen,
            });
        }
        if std::mem::replace(&mut self.current, chosen) != chosen {
            self.slice = Slice::default();
        }
    }
}
