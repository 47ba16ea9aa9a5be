//! A virtual processor with one core: who can run, who waits for what, and what time it is.
//!
//! A thread keeps its turn until it blocks, ends or is preempted, or until its [time slice](slice) is
//! over. Wherever several threads could run, the [`Chooser`] is asked. Time passes only when no
//! thread can run, or all that can are spinning, so a deadlock is known exactly.
//!
//! The scheduler only decides. After each method that may switch, the caller compares
//! [`Scheduler::running`] with itself.

mod livelock;
mod reduction;
mod slice;
mod waits;

pub(crate) use self::livelock::{LivelockDetector, digest};
pub(crate) use self::reduction::Footprint;
use self::reduction::Reduction;
use self::slice::{SPIN, TimeSlice};
pub use self::waits::Settle;
pub(crate) use self::waits::WaitCause;
use self::waits::{SettleBudget, Time, Waiter};
use crate::choice::{Chooser, Offer, OptionList, Question, SwitchPoint, Trace};
use crate::ending::Ending;
use crate::thread::ThreadId;

/// While a livelock is looked for, a slice has a random length of about half this.
const JITTER: u32 = 8;
/// Time passes at each yield once no thread has changed anything for this many operations,
const LONG_IDLE: u32 = 1_000;
/// or there have been this many under one label. Otherwise spinning threads would keep a timer from firing.
const LONG_CALL: u64 = 20_000;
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

pub(crate) struct Scheduler {
    /// How many of the places are for tasks.
    tasks: usize,
    /// None once every decision takes its default.
    chooser: Option<Box<dyn Chooser>>,
    trace: Trace,
    reduction: Reduction,
    /// Whether a preemption may be left out, which takes a check for data races.
    reduces: bool,
    pub(crate) ending: Option<Ending>,
    current: ThreadId,
    /// The threads that can run, from the current one on, if the trace has those and they have not changed.
    offer: Option<Offer>,
    slots: Vec<Slot>,
    runnable: usize,
    /// Oldest first.
    waiters: Vec<Waiter>,
    time: Time,
    settle_budget: SettleBudget,
    /// See [`Config::prefers_tasks`](crate::Config::prefers_tasks).
    prefers_tasks: bool,
    slice: TimeSlice,
    /// Gives the lengths of slices, while a livelock is looked for.
    jitter: Option<fastrand::Rng>,
    idle: u32,
    /// Since a task last got a label.
    pub(crate) operations: u64,
    /// How many slices have ended.
    pub(crate) turns: u64,
}

impl Scheduler {
    pub(crate) fn new(tasks: usize) -> Self {
        Self {
            tasks,
            chooser: None,
            trace: Trace::default(),
            reduction: Reduction::default(),
            reduces: false,
            ending: None,
            current: ThreadId::MAIN,
            offer: None,
            slots: Vec::new(),
            runnable: 0,
            waiters: Vec::new(),
            time: Time::new(tasks),
            settle_budget: SettleBudget::default(),
            prefers_tasks: false,
            slice: TimeSlice::default(),
            jitter: None,
            idle: 0,
            operations: 0,
            turns: 0,
        }
    }

    /// Starts an execution, with no thread yet.
    pub(crate) fn begin(
        &mut self,
        chooser: Option<Box<dyn Chooser>>,
        prefers_tasks: bool,
        reduces: bool,
    ) {
        if chooser.is_some() {
            self.trace = Trace::with_room();
        }
        self.chooser = chooser;
        self.reduces = reduces;
        self.current = ThreadId::MAIN;
        self.slots.clear();
        self.slots.resize(self.tasks, Slot::default());
        self.runnable = 0;
        self.waiters.clear();
        self.time = Time::new(self.tasks);
        self.settle_budget = SettleBudget::default();
        self.prefers_tasks = prefers_tasks;
        self.idle = 0;
        self.turns = 0;
        self.note_progress();
    }

    /// Gives the decisions of the execution that has ended.
    pub(crate) fn take_trace(&mut self) -> Trace {
        self.trace.backtracks = self.reduction.finish();
        std::mem::take(&mut self.trace)
    }

    /// The current thread does something whose order may matter to another.
    #[inline]
    pub(crate) fn touch(&mut self, footprint: Footprint) {
        self.reduction.step(footprint);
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
        }
        self.slots[thread.0] = Slot::default();
        self.set_state(thread, State::Runnable);
        self.slice.restart();
        self.slice.worked = true;
    }

    pub(crate) fn explicit_switch(&mut self) {
        if std::mem::replace(&mut self.slice.worked, true) {
            self.touch(Footprint::AWAIT);
            self.decide(SwitchPoint::Explicit);
        }
    }

    /// The current thread is about to do something at `address` that another may see. Gives why it may lose its turn.
    #[inline]
    pub(crate) fn before(&mut self, address: usize, point: SwitchPoint) -> SwitchPoint {
        if self.yield_if_due() {
            return SwitchPoint::Spinning;
        }
        if !self.slice.spins_on(address) {
            self.decide(point);
        }
        point
    }

    /// Counts one more read of a word that the thread spins on, unless it might lose its turn there.
    #[inline]
    pub(crate) fn spin_again(&mut self, address: usize) -> bool {
        let goes_on =
            self.slice.spins_on(address) && !self.slice.is_over() && self.jitter.is_none();
        if goes_on {
            self.count_operation(false);
        }
        goes_on
    }

    /// The current thread has done it.
    #[inline]
    pub(crate) fn after(&mut self, address: usize, changed: bool) {
        self.count_operation(changed);
        self.slice.visit(address, changed);
    }

    #[inline]
    pub(crate) fn count_operation(&mut self, changed: bool) {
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
    pub(crate) fn yield_if_due(&mut self) -> bool {
        let is_due = match &mut self.jitter {
            Some(dice) => self.slice.worked && dice.u32(..JITTER / 2) == 0,
            None => self.slice.is_over(),
        };
        if is_due {
            self.pass_on(self.slice.is_idle());
        }
        is_due
    }

    pub(crate) fn yield_now(&mut self) {
        self.count_operation(false);
        self.pass_on(true);
    }

    /// Takes turns, so that a spinning thread cannot starve the one that it waits for.
    pub(crate) fn pass_on(&mut self, is_idle: bool) {
        if let Some(chooser) = &mut self.chooser {
            chooser.yielded(self.current);
        }
        if self.runnable == 1 || self.idle > LONG_IDLE || self.operations > LONG_CALL {
            self.tick();
        }
        self.spend_settle_budget(is_idle);
        let next = self.in_turn(1).next();
        self.current = next.unwrap_or(self.current);
        self.offer = None;
        self.reduction.yield_to(self.current);
        self.slice.restart();
        self.turns += 1;
    }

    fn set_state(&mut self, thread: ThreadId, state: State) {
        self.offer = None;
        let before = std::mem::replace(&mut self.slots[thread.0].state, state);
        self.runnable += usize::from(state == State::Runnable);
        self.runnable -= usize::from(before == State::Runnable);
    }

    /// The threads that can run, from so many after the current one on.
    fn in_turn(&self, offset: usize) -> impl Iterator<Item = ThreadId> {
        let first = self.current.0 + offset;
        let all = (first..self.slots.len()).chain(0..first);
        all.filter(|thread| self.slots[*thread].state == State::Runnable)
            .map(ThreadId)
    }

    /// Chooses who goes on. At least one thread must be able to.
    pub(crate) fn decide(&mut self, point: SwitchPoint) {
        let goes_on = self.slots[self.current.0].state == State::Runnable;
        if goes_on && (self.runnable == 1 || !self.is_exploring()) {
            return;
        }
        let is_inside = !matches!(point, SwitchPoint::Explicit | SwitchPoint::Blocking);
        self.trace.could_preempt |= is_inside;
        if is_inside && self.reduces && !self.reduction.has_stepped() {
            return;
        }
        let number = self.trace.choices.len();
        let (question, chosen) = match self.offer {
            Some(offer) if is_inside && self.is_exploring() => {
                (Question::Preempt, self.ask(point, Question::Preempt, offer))
            }
            _ => self.choose_thread(point, is_inside),
        };
        let chosen = ThreadId(chosen.into());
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
    fn choose_thread(&mut self, point: SwitchPoint, is_inside: bool) -> (Question, u16) {
        let is_task = |thread: &ThreadId| self.is_task(*thread);
        // The orders of tasks are what a race is about. Those of a pool's threads would swamp them.
        let puts_tasks_first = !is_inside && self.prefers_tasks && self.has_spawned_threads();
        let mut options = OptionList::new();
        let mut tasks = 0;
        for thread in self.in_turn(0) {
            let position = if puts_tasks_first && is_task(&thread) {
                tasks
            } else {
                options.len()
            };
            options.insert(position, thread.0 as u16);
            tasks += usize::from(is_task(&thread));
        }
        let free = if self.prefers_tasks {
            tasks
        } else {
            options.len()
        } as u16;
        let question = if is_inside {
            Question::Preempt
        } else {
            Question::Next { free }
        };
        if options.len() == 1 || !self.is_exploring() {
            return (question, options[0]);
        }
        let offer = self.trace.offer(options, tasks > 1);
        self.offer = Some(offer).filter(|_| !puts_tasks_first);
        (question, self.ask(point, question, offer))
    }

    #[inline]
    pub(crate) fn is_exploring(&self) -> bool {
        self.chooser.is_some()
    }

    /// Chooses among so many values for a load, of which the first is the latest.
    pub(crate) fn choose_value(&mut self, count: usize) -> usize {
        let offer = self.trace.offer((0..count as u16).collect(), false);
        let point = SwitchPoint::Before(syncpetri_sys::Operation::Load);
        self.ask(point, Question::Value, offer).into()
    }

    #[inline(always)]
    fn ask(&mut self, point: SwitchPoint, question: Question, offer: Offer) -> u16 {
        let Some(chooser) = &mut self.chooser else {
            return offer.default;
        };
        let chosen = self.trace.ask(&mut **chooser, point, question, offer);
        if self.trace.choices.len() == Trace::MAX_DECISIONS {
            self.stop_exploring();
        }
        chosen
    }
}

impl Slot {
    fn is_absent(&self) -> bool {
        self.state == State::Absent
    }
}
