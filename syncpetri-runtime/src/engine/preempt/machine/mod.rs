//! A virtual processor with one core: who can run, who waits for what, and what time it is.
//!
//! It only decides. After each method that may switch, the caller compares [`Machine::running`]
//! with itself. The first threads are those of the tasks. The rest are the library's, and may
//! outlive an execution.

mod livelock;
mod slice;
mod waits;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncpetri_hooks::Operation;
use syncpetri_model::SortShort;
use syncpetri_model::scenario::MAX_TASKS;

pub(super) use self::livelock::{Watch, digest};
use self::slice::{SPIN, Slice};
pub(super) use self::waits::Cause;
use self::waits::{Patience, Time, Waiter};
use super::Ending;
use super::strategy::{Decision, Footprint, Offer, Options, Picker, Question, Reduction, Trace};
use crate::record::Thread;

/// While a livelock is looked for, a slice has a random length up to this.
const JITTER: u32 = 8;
/// Time passes at each yield once no thread has changed anything for this many operations,
const LONG_IDLE: u32 = 1_000;
/// or there have been this many since the last marker.
const LONG_CALL: u64 = 20_000;
pub(super) const MAX_THREADS: usize = 1_024;

/// Where a thread can lose its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Point {
    BetweenCalls,
    Before(Operation),
    After(Operation),
    Volatile,
    Waking,
    Spinning,
    Blocking,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
enum State {
    #[default]
    Absent,
    Runnable,
    /// By the runtime, outside the library.
    Parked,
    /// By the library.
    Blocked,
    /// Until the library's threads have done what they can.
    Settling,
    /// It is the library's and has ended, but may yet be joined.
    Ended,
}

#[derive(Clone, Copy, Default, Hash)]
struct Slot {
    state: State,
    timed_out: bool,
    detached: bool,
}

pub(super) struct Machine {
    picker: Picker,
    trace: Trace,
    reduction: Reduction,
    /// Whether a preemption may be left out, which takes a check for data races.
    reduces: bool,
    pub(super) ending: Option<Ending>,
    current: Thread,
    /// The threads that can run, from the current one on, if the trace has those and they have not changed.
    offer: Option<Offer>,
    slots: Vec<Slot>,
    runnable: usize,
    /// Oldest first.
    waiters: Vec<Waiter>,
    time: Time,
    patience: Patience,
    exploring: bool,
    /// Whether the library's threads are what is tested, so that a turn for one is no preemption.
    threads_are_tasks: bool,
    slice: Slice,
    /// Gives the lengths of slices, while a livelock is looked for.
    jitter: Option<fastrand::Rng>,
    idle: u32,
    /// Since the runtime last did something.
    pub(super) operations: u64,
    /// How many slices have ended.
    pub(super) turns: u64,
}

pub(super) fn is_task(thread: Thread) -> bool {
    thread.0 < MAX_TASKS
}

impl Machine {
    pub(super) fn new() -> Self {
        Self {
            picker: Picker::Default,
            trace: Trace::default(),
            reduction: Reduction::default(),
            reduces: false,
            ending: None,
            current: Thread::MAIN,
            offer: None,
            slots: vec![Slot::default(); MAX_TASKS],
            runnable: 0,
            waiters: Vec::new(),
            time: Time::new(),
            patience: Patience::default(),
            exploring: false,
            threads_are_tasks: false,
            slice: Slice::default(),
            jitter: None,
            idle: 0,
            operations: 0,
            turns: 0,
        }
    }

    /// Starts an execution on the main thread.
    pub(super) fn begin(&mut self, picker: Picker, threads_are_tasks: bool, reduces: bool) {
        self.reduces = reduces;
        self.exploring = !matches!(picker, Picker::Default);
        if self.exploring {
            self.trace = Trace::with_room();
        }
        self.picker = picker;
        self.threads_are_tasks = threads_are_tasks;
        self.current = Thread::MAIN;
        self.idle = 0;
        self.note_progress();
        self.spawn(Thread::MAIN);
    }

    /// Gives the decisions of the execution that has ended.
    pub(super) fn take_trace(&mut self) -> Trace {
        self.trace.needed = self.reduction.finish();
        std::mem::take(&mut self.trace)
    }

    /// The current thread does something whose order may matter to another.
    #[inline]
    pub(super) fn touch(&mut self, footprint: Footprint) {
        self.reduction.step(footprint);
    }

    /// Takes a thread off the machine for good, between executions.
    pub(super) fn remove(&mut self, thread: Thread) {
        if thread.0 >= self.slots.len() {
            return;
        }
        self.set_state(thread, State::Absent);
        self.waiters.retain(|waiter| waiter.thread != thread);
        while self.slots.len() > MAX_TASKS && self.slots[self.slots.len() - 1].is_absent() {
            self.slots.pop();
        }
    }

    /// None once the execution is over.
    pub(super) fn running(&self) -> Option<Thread> {
        self.ending.is_none().then_some(self.current)
    }

    /// One more than the greatest number of a thread.
    pub(super) fn thread_count(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn has_library_threads(&self) -> bool {
        self.slots.len() > MAX_TASKS
    }

    /// Whether there is no thread but the main one.
    pub(super) fn is_alone(&self) -> bool {
        self.slots[1..].iter().all(Slot::is_absent)
    }

    /// Whether it is the library's, and has ended with nobody left to join it.
    pub(super) fn is_gone(&self, thread: Thread) -> bool {
        let slot = self.slots[thread.0];
        slot.state == State::Ended && slot.detached
    }

    pub(super) fn has_ended(&self, thread: Thread) -> bool {
        self.slots[thread.0].state == State::Ended
    }

    pub(super) fn detach(&mut self, thread: Thread) {
        self.slots[thread.0].detached = true;
    }

    pub(super) fn stop_exploring(&mut self) {
        self.exploring = false;
    }

    /// The runtime has moved on, so whatever ran before was no livelock.
    pub(super) fn note_progress(&mut self) {
        self.operations = 0;
        self.jitter = None;
    }

    pub(super) fn set_jitter(&mut self, on: bool) {
        self.jitter = on.then(|| fastrand::Rng::with_seed(self.operations));
    }

    /// A number for a thread of the library's. None is used twice in one execution.
    pub(super) fn vacancy(&mut self) -> Option<Thread> {
        let vacant = self.slots[MAX_TASKS..].iter().position(Slot::is_absent);
        let thread = vacant.map_or(self.slots.len(), |position| MAX_TASKS + position);
        if thread == MAX_THREADS {
            return None;
        }
        if thread == self.slots.len() {
            self.slots.push(Slot::default());
        }
        Some(Thread(thread))
    }

    pub(super) fn spawn(&mut self, thread: Thread) {
        self.slots[thread.0] = Slot::default();
        self.set_state(thread, State::Runnable);
        self.slice.restart();
        self.slice.worked = true;
    }

    pub(super) fn between_calls(&mut self) {
        if std::mem::replace(&mut self.slice.worked, true) {
            self.touch(Footprint::AWAIT);
            self.decide(Point::BetweenCalls);
        }
    }

    /// The current thread is about to do something at `address` that another may see. Gives why it may lose its turn.
    #[inline]
    pub(super) fn before(&mut self, address: usize, point: Point) -> Point {
        if self.yield_if_due() {
            return Point::Spinning;
        }
        if !self.slice.spins_on(address) {
            self.decide(point);
        }
        point
    }

    /// Counts one more read of a word that the thread spins on, unless it might lose its turn there.
    #[inline]
    pub(super) fn spin_again(&mut self, address: usize) -> bool {
        let goes_on =
            self.slice.spins_on(address) && !self.slice.is_over() && self.jitter.is_none();
        if goes_on {
            self.count_operation(false);
        }
        goes_on
    }

    /// The current thread has done it.
    #[inline]
    pub(super) fn after(&mut self, address: usize, changed: bool) {
        self.count_operation(changed);
        self.slice.visit(address, changed);
    }

    #[inline]
    pub(super) fn count_operation(&mut self, changed: bool) {
        self.idle = if changed {
            0
        } else {
            self.idle.saturating_add(1)
        };
        self.operations += 1;
        self.slice.count(changed);
    }

    /// Tells whether the thread's slice was over.
    #[inline]
    pub(super) fn yield_if_due(&mut self) -> bool {
        let is_due = match &mut self.jitter {
            Some(dice) => self.slice.worked && dice.u32(..JITTER / 2) == 0,
            None => self.slice.is_over(),
        };
        if is_due {
            self.pass_on(self.slice.is_idle());
        }
        is_due
    }

    pub(super) fn yield_now(&mut self) {
        self.count_operation(false);
        self.pass_on(true);
    }

    /// Takes turns, so that a spinning thread cannot starve the one that it waits for.
    pub(super) fn pass_on(&mut self, is_idle: bool) {
        self.picker.demote(self.current);
        if self.runnable == 1 || self.idle > LONG_IDLE || self.operations > LONG_CALL {
            self.tick();
        }
        self.try_patience(is_idle);
        let next = self.in_turn(1).next();
        self.current = next.unwrap_or(self.current);
        self.offer = None;
        self.reduction.yield_to(self.current);
        self.slice.restart();
        self.turns += 1;
    }

    fn set_state(&mut self, thread: Thread, state: State) {
        self.offer = None;
        let before = std::mem::replace(&mut self.slots[thread.0].state, state);
        self.runnable += usize::from(state == State::Runnable);
        self.runnable -= usize::from(before == State::Runnable);
    }

    /// The threads that can run, from so many after the current one on.
    fn in_turn(&self, offset: usize) -> impl Iterator<Item = Thread> {
        let first = self.current.0 + offset;
        let all = (first..self.slots.len()).chain(0..first);
        all.filter(|thread| self.slots[*thread].state == State::Runnable)
            .map(Thread)
    }

    /// Chooses who goes on. At least one thread must be able to.
    pub(super) fn decide(&mut self, point: Point) {
        let goes_on = self.slots[self.current.0].state == State::Runnable;
        if goes_on && (self.runnable == 1 || !self.exploring) {
            return;
        }
        let is_inside = !matches!(point, Point::BetweenCalls | Point::Blocking);
        self.trace.could_preempt |= is_inside;
        if is_inside && self.reduces && !self.reduction.has_stepped() {
            return;
        }
        let number = self.trace.decisions.len();
        let (question, chosen) = match self.offer {
            Some(offer) if is_inside && self.exploring => {
                (Question::Preempt, self.ask(point, Question::Preempt, offer))
            }
            _ => self.choose_thread(point, is_inside),
        };
        let chosen = Thread(chosen.into());
        if question != Question::Preempt || chosen != self.current {
            self.reduction.choose(chosen);
        } else if self.reduces {
            self.reduction.pass(number);
        } else {
            self.reduction.require(number);
        }
        if std::mem::replace(&mut self.current, chosen) != chosen {
            self.offer = None;
            self.slice.restart();
            self.turns += 1;
        }
    }

    #[inline(never)]
    fn choose_thread(&mut self, point: Point, is_inside: bool) -> (Question, u16) {
        let mut options = Options::new();
        self.in_turn(0).for_each(|it| options.push(it.0 as u16));
        let question = if is_inside {
            Question::Preempt
        } else {
            // The orders of tasks are what a race is about. Those of a pool's threads would swamp them.
            let is_free = |it: &u16| self.threads_are_tasks || is_task(Thread((*it).into()));
            if self.has_library_threads() {
                options.sort_short_by_key(|it| !is_free(it));
            }
            let free = options.iter().filter(|it| is_free(it)).count() as u16;
            Question::Next { free }
        };
        if options.len() == 1 || !self.exploring {
            return (question, options[0]);
        }
        let offer = self.trace.offer(options);
        self.offer = Some(offer).filter(|_| is_inside || !self.has_library_threads());
        (question, self.ask(point, question, offer))
    }

    pub(super) fn is_exploring(&self) -> bool {
        self.exploring
    }

    /// Chooses among so many values for a load, of which the first is the latest.
    pub(super) fn choose_value(&mut self, count: usize) -> usize {
        if !self.exploring {
            return 0;
        }
        let offer = self.trace.offer((0..count as u16).collect());
        self.ask(Point::Before(Operation::Load), Question::Value, offer)
            .into()
    }

    #[inline(always)]
    fn ask(&mut self, point: Point, question: Question, offer: Offer) -> u16 {
        let number = self.trace.decisions.len();
        let chosen = (self.picker).pick(number, question, self.trace.options(offer));
        let digest = self.trace.decisions.last().map_or(0, |it| it.digest);
        self.trace.decisions.push(Decision {
            digest: FxBuildHasher.hash_one((digest, point, offer.digest)),
            question,
            offer,
            chosen,
        });
        self.exploring = number + 1 < Trace::MAX_DECISIONS;
        chosen
    }
}

impl Slot {
    fn is_absent(&self) -> bool {
        self.state == State::Absent
    }
}
