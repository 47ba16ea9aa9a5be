//! The state that the tasks of one execution share: the log, and who waits for what.
//!
//! It sits behind a plain mutex that the engine cannot see, so recording adds no schedules and no
//! synchronisation. The mutex is never held while the library or the engine runs.

mod blocking;
mod callbacks;
mod clocks;
mod discard;
mod kept_messages;
mod raw_waker;
mod timing;
mod waker;

use std::sync::{Arc, Mutex, Weak};

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{MAX_TASKS, Scenario, Task};
use syncpetri_model::{EventId, Model};
use syncpetri_synthesis::shaping::Variant;

use self::blocking::Status;
pub(crate) use self::blocking::Wait;
use self::callbacks::Backtraces;
use self::clocks::EntryTimes;
pub(crate) use self::raw_waker::OwnWaker;
use self::timing::Timing;
use self::waker::{CallWaker, WakeFlag};
use crate::record::async_runtime::StartRuntime;
use crate::record::fault::MemoryFault;
use crate::record::injection::InjectionPoints;
use crate::record::lock;
use crate::record::log::{Crash, Exit, Mark, Record, Stop, Via};
use crate::record::message::Messages;
use crate::record::promises::PromiseChecks;
use crate::record::trace::{self, Traced};
use crate::record::{Barrier, Inline, Scheduler, Thread, ThreadBody};
use crate::record::{Locked, Stage};

/// What is being run.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) model: Arc<Model>,
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) variant: Variant,
    pub(crate) checks: PromiseChecks,
    pub(crate) runtime: Option<StartRuntime>,
    /// Whether it runs a `reference`. Its futures keep no wakers, so one that is awaited is polled after every event.
    pub(crate) is_reference: bool,
}

/// One execution.
pub(crate) struct Session {
    pub(crate) plan: Arc<Plan>,
    pub(crate) scheduler: Box<dyn Scheduler>,
    pub(crate) messages: Messages,
    /// The drop after which the suite promises that the library holds no message.
    frees_messages: Option<EventId>,
    /// Whether the size of the heap is recorded after each event outside the race.
    records_heap_size: bool,
    /// Whether a call may give up.
    is_timed: bool,
    /// Whether the net has something `ordered`.
    has_ordering: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    log: Vec<Record>,
    stopped: bool,
    crashed: bool,
    broken: bool,
    /// Whether to stop as soon as the resource is constructed.
    constructor_only: bool,
    /// How many end markers there have been.
    ended: usize,
    tasks: [Progress; MAX_TASKS + 1],
    threads: [Status; MAX_TASKS],
    wake_flags: Vec<WakeFlag>,
    /// Each waker so far with its call, if the suite promises to free any.
    wakers: Vec<(Mark, Weak<CallWaker>)>,
    /// The first broken promise. It is logged last, so that it hides no other failure.
    broken_promise: Option<Record>,
    injection_points: InjectionPoints,
    has_injected_panic: bool,
    timing: Timing,
    entry_times: EntryTimes,
    backtraces: Backtraces,
    /// The first event and the body of the task that is to run inside a callback. None once it has
    /// started.
    nested_task: Option<(Mark, ThreadBody)>,
}

/// How far a task has got.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The event that it is about to begin.
    arrived: Option<(Mark, Via)>,
    /// The event that it is in.
    current: Option<Mark>,
    /// Whether it is in the library.
    is_inside: bool,
    /// The task's events up to this number no longer hold back other tasks through order edges.
    passed: usize,
    exits: u16,
    /// The value of `exits` when it last signalled.
    signalled_exits: u16,
}

impl Session {
    pub(crate) fn new(plan: Arc<Plan>, scheduler: Box<dyn Scheduler>) -> Self {
        let mut state = State {
            log: Vec::with_capacity(plan.scenario.events.len() * 5 + 8),
            ..State::default()
        };
        state.threads[Thread::MAIN.0] = Status::Running;
        Self {
            frees_messages: plan
                .checks
                .must_free_messages(plan.model.net(), &plan.scenario),
            records_heap_size: plan.checks.must_keep_memory_steady(&plan.scenario),
            is_timed: plan.scenario.has_time_limit(plan.model.net()),
            has_ordering: plan.model.has_ordering(),
            plan,
            scheduler,
            messages: Messages::new(),
            state: Mutex::new(state),
        }
    }

    /// A session that only constructs the resource, outside any engine.
    pub(crate) fn constructor_only(plan: Arc<Plan>) -> Self {
        let session = Self::new(plan, Inline::here());
        session.state().constructor_only = true;
        session
    }

    fn state(&self) -> Locked<'_, State> {
        lock(&self.state)
    }

    /// Reads the log.
    pub(crate) fn with_log<T>(&self, read: impl FnOnce(&[Record]) -> T) -> T {
        read(&self.state().log)
    }

    /// Appends to the log. None if recording has stopped.
    pub(crate) fn record(&self, record: Record) -> Option<()> {
        self.state().record(record)
    }

    /// Waits for the event's turn, and records its begin marker. With a `phase`, it enters the library too.
    pub(crate) fn begin(
        &self,
        task: Task,
        mark: Mark,
        via: Via,
        phase: Option<Phase>,
    ) -> Option<()> {
        if task == Task::MAIN {
            self.check_messages(mark.0.saturating_sub(1));
        } else {
            self.arrive(task, mark, via)?;
        }
        self.scheduler.enter_stage(Stage::Event(mark));
        if self.is_timed {
            self.start_timer(mark);
        }
        if phase.is_some() {
            self.note_entry_time(task);
        }
        let mut state = self.state();
        state.record(Record::Begin(task, mark, via))?;
        phase.map_or(Some(()), |phase| state.record(Record::Enter(task, phase)))
    }

    /// Keeps to the variant's edges, and lets the engine run another task first.
    fn arrive(&self, task: Task, mark: Mark, via: Via) -> Option<()> {
        self.publish();
        let mut state = self.state();
        state.tasks[task.index()].arrived = Some((mark, via));
        let stopped = state.stopped;
        self.pass(state, task, mark.0.saturating_sub(1));
        let edges = self.plan.variant.edges.iter();
        for (first, _) in edges.filter(|(_, then)| Mark::of(*then) == mark) {
            let with = self.plan.scenario.events[*first].task;
            self.wait(task, Wait::Passed(with, Mark::of(*first)))?;
            self.scheduler.synchronize(Barrier::Fence);
            let mut state = self.state();
            let exits = state.tasks[with.index()].signalled_exits;
            state.record(Record::Handshake { task, with, exits })?;
        }
        (!stopped).then(|| self.scheduler.switch_point())
    }

    /// Records the end marker. With an `exit`, it leaves the library first.
    pub(crate) fn end(&self, task: Task, mark: Mark, exit: Option<Exit>) -> Option<()> {
        if exit.is_some() {
            self.before_exit(task);
        }
        if task != Task::MAIN {
            self.publish();
        }
        let mut state = self.state();
        if let Some(exit) = exit {
            state.record(Record::Exit(task, exit))?;
        }
        state.record(Record::End(task))?;
        if task != Task::MAIN {
            self.pass(state, task, mark.0);
        } else if self.records_heap_size {
            state.record(Record::Heap(self.scheduler.heap_bytes()))?;
        }
        Some(())
    }

    /// Records that `task` leaves the library, in an event that goes on.
    pub(crate) fn exit(&self, task: Task, exit: Exit) -> Option<()> {
        self.before_exit(task);
        self.record(Record::Exit(task, exit))
    }

    fn before_exit(&self, task: Task) {
        // Time that passes from here on does not count towards the call's time limit.
        if self.is_timed {
            self.check_timers(task);
        }
        self.record_clock(task);
        self.await_library_threads(task);
    }

    /// Lets the library's threads run before a call is logged as returned. The call may have left a
    /// wake-up to one of them. The oracle checks wake-ups only when no call is running, so only the
    /// last task to leave the library waits.
    fn await_library_threads(&self, task: Task) {
        let mut settled_at = None;
        while self.scheduler.has_library_threads() {
            let state = self.state();
            if !state.has_unwoken_call() {
                return;
            }
            let mut tasks = (0..).map(Task).zip(&state.tasks);
            let is_last = tasks.all(|(other, progress)| other == task || !progress.is_inside);
            // Another task may have made a whole call since the threads were at rest.
            let exits = Some(state.tasks.map(|progress| progress.exits));
            if !is_last || exits == settled_at {
                return;
            }
            settled_at = exits;
            drop(state);
            self.scheduler.settle();
        }
    }

    /// Lets the engine run another task here.
    pub(crate) fn switch_point(&self, task: Task) -> Option<()> {
        if task != Task::MAIN && !self.state().stopped {
            self.scheduler.switch_point();
        }
        (!self.state().stopped).then_some(())
    }

    /// Releases the tasks that wait for this one's events, up to the number `passed`.
    pub(crate) fn signal(&self, task: Task, passed: usize) {
        if task != Task::MAIN {
            self.publish();
            self.pass(self.state(), task, passed);
        }
    }

    /// Makes what this task has done visible to any that an edge holds back for it.
    fn publish(&self) {
        if !self.plan.variant.edges.is_empty() {
            self.scheduler.synchronize(Barrier::Fence);
        }
    }

    fn pass(&self, mut state: Locked<'_, State>, task: Task, passed: usize) {
        let progress = &mut state.tasks[task.index()];
        progress.passed = progress.passed.max(passed);
        progress.signalled_exits = progress.exits;
        self.reschedule(state, Thread::of(task));
    }

    /// Stops recording, unless it has stopped already.
    pub(crate) fn stop(&self, why: Stop) {
        if matches!(why, Stop::Finished(_)) {
            self.check_messages(self.plan.scenario.events.len());
        }
        self.state().stop(why);
        self.scheduler.enter_stage(Stage::Teardown);
    }

    /// Records a failure, unless there has been one, and stops recording. It touches no engine.
    pub(crate) fn note_crash(&self, task: Option<Task>, crash: Crash) {
        let mut state = self.state();
        if !std::mem::replace(&mut state.crashed, true) {
            state.log.push(Record::Crash(task, crash));
        }
        state.stop(Stop::Crashed);
    }

    /// Records a misuse of memory, even after another failure, which it may well explain.
    pub(crate) fn note_fault(&self, fault: MemoryFault) {
        let mut state = self.state();
        state.crashed = true;
        state
            .log
            .push(Record::Crash(None, Crash::Memory(Box::new(fault))));
        state.stop(Stop::Crashed);
    }

    /// Records a failure in `task`. Unless the net foresees it, the library can no longer be
    /// trusted to drop its values, so the engine halts the execution where it stands.
    pub(crate) fn crash(&self, task: Task, crash: Crash) {
        // A refusal is expected too: after an injected panic, a future may still hold what a later
        // event was to borrow.
        if matches!(crash, Crash::InjectedPanic | Crash::Refused(_)) && self.has_injected_panic() {
            self.record(Record::Unwound(task));
            return self.signal(task, 0);
        }
        let Plan {
            model, scenario, ..
        } = &*self.plan;
        let event = self.state().tasks[task.index()]
            .current
            .and_then(|mark| mark.event(scenario));
        let may_panic = event.is_some_and(|event| {
            model.net().ops[scenario.op_of(event)]
                .panic_class()
                .is_some()
        });
        let foreseen = may_panic && matches!(crash, Crash::Panic(_));
        self.note_crash(Some(task), crash);
        if foreseen {
            self.reschedule(self.state(), Thread::of(task));
        } else {
            self.state().broken = true;
            self.note_misused_message();
            self.scheduler.halt();
        }
    }

    /// Whether code under test has failed in a way that the net does not foresee.
    pub(crate) fn is_broken(&self) -> bool {
        self.state().broken
    }

    fn note_misused_message(&self) {
        let _unhooked = syncpetri_sys::Unhooked::begin();
        if let Some(fault) = self.messages.take_misuse() {
            self.note_fault(fault);
        }
    }

    /// Ends the execution, once everything has been dropped.
    ///
    /// `keep_messages` says that the library's statics hold the remaining messages. Those are not
    /// leaks, since a collector may yet drop them.
    pub(crate) fn close(&self, keep_messages: bool) {
        self.note_misused_message();
        let mut state = self.state();
        state.stop(Stop::Returned);
        if state.crashed {
            return;
        }
        // To leak after a panic is sound.
        let last = if state.has_injected_panic {
            self.messages.first_dropped_twice().map(Record::Unbalanced)
        } else {
            let unbalanced = if keep_messages {
                self.messages.first_dropped_twice()
            } else {
                self.messages.first_unbalanced()
            };
            let unbalanced = unbalanced.map(Record::Unbalanced);
            unbalanced.or(state.broken_promise.take())
        };
        state.log.extend(last);
    }
}

impl State {
    #[inline(always)]
    fn record(&mut self, record: Record) -> Option<()> {
        if self.stopped {
            return None;
        }
        match record {
            Record::Begin(task, mark, _) => {
                self.tasks[task.index()].arrived = None;
                self.tasks[task.index()].current = Some(mark);
            }
            Record::Enter(task, _) => self.tasks[task.index()].is_inside = true,
            Record::Exit(task, _) => {
                let progress = &mut self.tasks[task.index()];
                progress.is_inside = false;
                progress.exits = progress.exits.saturating_add(1);
            }
            Record::End(task) | Record::Unwound(task) => {
                self.tasks[task.index()].is_inside = false;
                self.tasks[task.index()].current = None;
                self.ended += 1;
            }
            Record::Constructed => self.stopped = self.constructor_only,
            Record::InjectedPanic(..) => self.has_injected_panic = true,
            Record::Fork(_) => self.injection_points.panics_at_fork = self.injection_points.panics,
            Record::Join => self.injection_points.panics_at_join = self.injection_points.panics,
            _ => {}
        }
        syncpetri_worker::execution::note_progress();
        trace::send(|| Traced::Record(record.clone()));
        self.log.push(record);
        Some(())
    }

    fn stop(&mut self, why: Stop) {
        if std::mem::replace(&mut self.stopped, true) {
            return;
        }
        for (task, progress) in (0..).map(Task).zip(&self.tasks) {
            self.log.extend(
                progress
                    .arrived
                    .map(|(mark, via)| Record::Arrived(task, mark, via)),
            );
        }
        trace::send(|| Traced::Record(Record::Stop(why)));
        self.log.push(Record::Stop(why));
    }
}
