//! A virtual processor with one core: who can run, who waits for what, and what time it is.
//!
//! A thread keeps its turn until it blocks, ends or is preempted, or until its [time slice](slice) is
//! over. Wherever several threads could run, the [`Chooser`] is asked. No wait ends by itself, but for
//! a [timeout](time), so a deadlock is known exactly.
//!
//! The scheduler only decides. After each method that may switch, the caller compares
//! [`Scheduler::running`] with itself.

mod files;
mod livelock;
mod slice;
mod time;
mod turns;
mod waits;

use std::time::Duration;

use syncpetri_sys::backend::Watched;

pub(crate) use self::livelock::{LivelockDetector, digest};
pub(crate) use self::slice::Change;
use self::slice::TimeSlice;
use self::time::Time;
pub use self::waits::Settle;
pub(crate) use self::waits::WaitCause;
use self::waits::{SettleBudget, Waiter};
use crate::choice::{Chooser, Offer, Rare, RareSet, Trace};
use crate::config::Config;
use crate::ending::Ending;
use crate::step::{Footprint, Role};
use crate::thread::ThreadId;

/// Each takes a real thread and a few mappings, of which a process may have only so many.
pub(crate) const MAX_THREADS: usize = 1_024;

#[derive(Clone, Copy, Default, PartialEq, Hash)]
enum State {
    #[default]
    Absent,
    Runnable,
    /// By a tool, outside the code under test.
    Parked,
    /// By the code under test.
    Blocked,
    /// Until the spawned threads have done what they can.
    Settling,
    /// It was spawned and has ended, but may yet be joined.
    Ended,
}

#[derive(Clone, Copy, Default, Hash)]
struct Slot {
    state: State,
    timed_out: bool,
    detached: bool,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    /// How many of the places are for tasks.
    tasks: usize,
    /// See [`Options::hold_up`](crate::Options::hold_up).
    pub(crate) hold_up: Duration,
    /// A hash of the tasks' names, which varies the clock and the random bytes. Otherwise all tests
    /// would draw the same names for their temporary files, and those that run at once would clash.
    pub(crate) salt: u64,
    /// None once every decision takes its default.
    chooser: Option<Box<dyn Chooser>>,
    trace: Trace,
    omitted: RareSet,
    /// How many spurious events there have been.
    spurious: u32,
    pub(crate) ending: Option<Ending>,
    current: ThreadId,
    /// Whether it has made a step in this turn. Until then, to preempt it only repeats a choice.
    has_stepped: bool,
    /// The threads that can run, from the current one on, if the trace has those and they have not changed.
    offer: Option<Offer>,
    slots: Vec<Slot>,
    runnable: usize,
    /// The threads that have yielded and not run since, oldest first, each with the `turns` at that time.
    yielded: Vec<(ThreadId, u64)>,
    /// Oldest first.
    waiters: Vec<Waiter>,
    /// The descriptors that these threads wait for, or have last waited for.
    watched: Vec<(ThreadId, Vec<Watched>)>,
    time: Time,
    settle_budget: SettleBudget,
    /// See [`Config::prefers_tasks`].
    prefers_tasks: bool,
    slice: TimeSlice,
    /// Gives the lengths of slices, while a livelock is looked for.
    jitter: Option<fastrand::Rng>,
    /// Since a task last got a label.
    pub(crate) operations: u64,
    /// How many slices have ended.
    pub(crate) turns: u64,
}

impl Scheduler {
    pub(crate) fn new(tasks: usize) -> Self {
        Self {
            tasks,
            ..Self::default()
        }
    }

    /// Starts an execution, with no thread yet. See [`Trace::is_reducible`].
    pub(crate) fn begin(
        &mut self,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
        is_reducible: bool,
    ) {
        if chooser.is_some() {
            self.trace = Trace::begin(self.tasks, is_reducible);
        }
        self.chooser = chooser;
        self.omitted = config.omitted;
        self.spurious = 0;
        self.current = ThreadId::MAIN;
        self.has_stepped = false;
        self.slots.clear();
        self.slots.resize(self.tasks, Slot::default());
        self.runnable = 0;
        self.yielded.clear();
        self.waiters.clear();
        self.watched.clear();
        self.time = Time::new(self.tasks, self.hold_up.max(config.hold_up), self.salt);
        self.settle_budget = SettleBudget::default();
        self.prefers_tasks = config.prefers_tasks;
        self.turns = 0;
        self.note_progress();
    }

    /// Gives the decisions of the execution that has ended.
    pub(crate) fn take_trace(&mut self) -> Trace {
        self.chooser = None;
        std::mem::take(&mut self.trace)
    }

    /// The current thread does something whose order may matter to another.
    #[inline]
    pub(crate) fn touch(&mut self, footprint: Footprint, role: Role) {
        self.has_stepped = true;
        self.record(footprint, role);
    }

    #[inline]
    fn record(&mut self, footprint: Footprint, role: Role) {
        if self.is_exploring() {
            self.trace.add_step(self.current, footprint, role);
        }
    }

    /// Adds to the [path](crate::choice::Position::path) of a thread whose turn has ended.
    pub(crate) fn extend_path(&mut self, thread: ThreadId, path: u64) {
        if let Some(position) = self.trace.positions.get_mut(thread.0) {
            position.path = position.path.wrapping_add(path);
        }
    }

    /// `thread` can run because of what the current one does.
    fn enable(&mut self, thread: ThreadId) {
        // A thread that waits counts as runnable while its timeout races with the others.
        if self.slots[thread.0].state == State::Runnable {
            self.record(Footprint::default(), Role::Forestall(thread.0 as u16));
        }
        self.set_state(thread, State::Runnable);
        self.record(Footprint::default(), Role::Enable(thread.0 as u16));
    }

    /// None once the execution is over.
    pub(crate) fn running(&self) -> Option<ThreadId> {
        self.ending.is_none().then_some(self.current)
    }

    /// One more than the greatest number of a thread.
    pub(crate) fn thread_count(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn tasks(&self) -> usize {
        self.tasks
    }

    pub(crate) fn is_task(&self, thread: ThreadId) -> bool {
        thread.0 < self.tasks
    }

    /// Whether any has been spawned, even if it has ended.
    pub(crate) fn has_spawned_threads(&self) -> bool {
        self.slots.len() > self.tasks
    }

    pub(crate) fn has_live_spawned_threads(&self) -> bool {
        (self.tasks..self.slots.len()).any(|thread| self.is_live(ThreadId(thread)))
    }

    /// Whether there is no thread but the main one.
    pub(crate) fn is_alone(&self) -> bool {
        self.slots[1..].iter().all(Slot::is_absent)
    }

    /// Whether it has started and not ended.
    pub(crate) fn is_live(&self, thread: ThreadId) -> bool {
        !matches!(self.slots[thread.0].state, State::Absent | State::Ended)
    }

    /// The spawned threads that have ended, with nobody left to join them.
    pub(crate) fn gone_threads(&self) -> impl Iterator<Item = ThreadId> {
        let slots = (0..).map(ThreadId).zip(&self.slots).skip(self.tasks);
        slots.filter_map(|(thread, slot)| {
            (slot.state == State::Ended && slot.detached).then_some(thread)
        })
    }

    /// A place that no thread of this execution has had.
    pub(crate) fn next_new_thread(&self) -> Option<ThreadId> {
        Some(ThreadId(self.slots.len())).filter(|thread| thread.0 < self.tasks + MAX_THREADS)
    }

    pub(crate) fn detach(&mut self, thread: ThreadId) {
        self.slots[thread.0].detached = true;
    }

    #[inline]
    pub(crate) fn is_exploring(&self) -> bool {
        self.chooser.is_some()
    }

    /// Whether the chooser is asked about events of this kind.
    #[inline]
    pub(crate) fn offers(&self, rare: Rare) -> bool {
        self.is_exploring() && !self.omitted.contains(rare) && self.jitter.is_none()
    }

    pub(crate) fn stop_exploring(&mut self) {
        self.chooser = None;
    }

    /// A task has moved on, so whatever ran before was no livelock.
    pub(crate) fn note_progress(&mut self) {
        self.operations = 0;
        self.jitter = None;
    }

    pub(crate) fn set_jitter(&mut self, on: bool) {
        self.jitter = on.then(|| fastrand::Rng::with_seed(self.operations));
    }

    pub(crate) fn spawn(&mut self, thread: ThreadId) {
        if thread.0 == self.slots.len() {
            self.slots.push(Slot::default());
            self.trace.positions.push(Default::default());
        }
        self.slots[thread.0] = Slot::default();
        self.enable(thread);
        self.has_stepped |= thread != self.current;
        self.slice.restart();
        self.slice.worked = true;
    }

    fn set_state(&mut self, thread: ThreadId, state: State) {
        self.offer = None;
        if let Some(position) = self.trace.positions.get_mut(thread.0) {
            position.timeout = None;
        }
        let before = std::mem::replace(&mut self.slots[thread.0].state, state);
        self.runnable += usize::from(state == State::Runnable);
        self.runnable -= usize::from(before == State::Runnable);
    }

    /// The threads that can run, from the current one on.
    pub(crate) fn in_turn(&self) -> impl Iterator<Item = ThreadId> {
        let first = self.current.0;
        let all = (first..self.slots.len()).chain(0..first);
        all.filter(|thread| self.slots[*thread].state == State::Runnable)
            .map(ThreadId)
    }
}

impl Slot {
    fn is_absent(&self) -> bool {
        self.state == State::Absent
    }
}
