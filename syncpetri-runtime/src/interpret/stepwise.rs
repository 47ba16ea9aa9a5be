//! Runs a race on one thread, a call or a poll at a time.
//!
//! It needs no stacks, since an interpreted task is only a position in its list of events. Each
//! order starts again from the constructor, and the orders are visited depth first.
//!
//! In a run for `reentrant_wakers` or `reentrant_messages`, each such method is one more point of
//! choice: once in an order, another task may take a turn inside it. The oracle sees two calls that overlap.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use smallvec::SmallVec;
use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Task};
use syncpetri_synthesis::shaping::Variant;

use crate::record::injection::Callback;
use crate::record::log::{Mark, Record, Stop};
use crate::record::run::Run;
use crate::record::session::{Session, Wait};
use crate::record::{Stage, reentry};

/// How far an event got in one turn.
pub(crate) enum Turn {
    Ended,
    Waits(Wait),
}

/// Tasks that can be advanced one turn at a time. A turn gives none when the run is over.
pub(crate) trait Tasks {
    fn is_skipped(&self, event: EventId) -> bool;
    fn first_turn(&self, run: &Run, event: EventId) -> Option<Turn>;
    fn next_turn(&self, run: &Run, event: EventId) -> Option<Turn>;
}

/// The choices of the current order, as (picked, alternatives).
#[derive(Clone)]
pub(crate) struct Schedule {
    variant: Variant,
    choices: Vec<(usize, usize)>,
    depth: usize,
}

impl Schedule {
    pub(crate) fn first(variant: Variant) -> Self {
        Self {
            variant,
            choices: Vec::new(),
            depth: 0,
        }
    }

    /// Goes back to the start of the current order.
    pub(crate) fn rewind(&mut self) {
        self.depth = 0;
    }

    /// Moves on to the next order. False if there is none.
    pub(crate) fn advance(&mut self) -> bool {
        self.depth = 0;
        while let Some((picked, alternatives)) = self.choices.pop() {
            if picked + 1 < alternatives {
                self.choices.push((picked + 1, alternatives));
                return true;
            }
        }
        false
    }

    fn pick(&mut self, alternatives: usize) -> usize {
        // A library that is not deterministic may offer other alternatives than it did before.
        if self
            .choices
            .get(self.depth)
            .is_none_or(|(_, before)| *before != alternatives)
        {
            // The choices outlive the execution.
            let _unhooked = syncpetri_sys::Unhooked::begin();
            self.choices.truncate(self.depth);
            self.choices.push((0, alternatives));
        }
        self.depth += 1;
        self.choices[self.depth - 1].0
    }
}

/// A task that has not ended.
struct LiveTask {
    task: Task,
    event: EventId,
    waits: Option<Wait>,
}

struct Race<'a, T> {
    session: &'a Arc<Session>,
    tasks: &'a T,
    schedule: RefCell<&'a mut Schedule>,
    /// Sorted by task. A task is removed while it takes a turn.
    live_tasks: RefCell<SmallVec<[LiveTask; MAX_TASKS]>>,
    has_reentered: Cell<bool>,
}

/// Runs the scenario's race in the current order of `schedule`.
pub(crate) fn race(
    session: &Arc<Session>,
    schedule: &mut Schedule,
    tasks: &impl Tasks,
) -> Option<()> {
    let scenario = &session.plan.scenario;
    session.fork(scenario.tasks().len())?;
    let race = Race {
        session,
        tasks,
        schedule: RefCell::new(schedule),
        live_tasks: RefCell::default(),
        has_reentered: Cell::new(false),
    };
    for task in scenario.tasks() {
        race.advance_task(task, scenario.race().start);
    }
    while !race.live_tasks.borrow().is_empty() {
        let runnable = race.runnable();
        if runnable.is_empty() {
            session.stop(Stop::Stalled);
            return None;
        }
        let position = runnable[race.schedule.borrow_mut().pick(runnable.len())];
        let live = race.live_tasks.borrow_mut().remove(position);
        let outer = Mark::of(live.event);
        let handler = |callback| race.reenter(outer, callback);
        reentry::with_handler(&handler, || race.take_turn(live))?;
    }
    session.join()
}

impl<T: Tasks> Race<'_, T> {
    fn take_turn(&self, live: LiveTask) -> Option<()> {
        let run = Run::new(Arc::clone(self.session), live.task);
        let turn = if live.waits.is_some() {
            self.tasks.next_turn(&run, live.event)
        } else {
            self.tasks.first_turn(&run, live.event)
        };
        match turn? {
            Turn::Waits(wait) => self.put_back(LiveTask {
                waits: Some(wait),
                ..live
            }),
            Turn::Ended => self.advance_task(live.task, live.event.index() + 1),
        }
        Some(())
    }

    /// Moves `task` to its first event from this position on, or ends it.
    fn advance_task(&self, task: Task, from: usize) {
        let scenario = &self.session.plan.scenario;
        let mut later = (from..scenario.race().end).map(EventId::new);
        match later.find(|id| scenario.events[*id].task == task && !self.tasks.is_skipped(*id)) {
            Some(event) => self.put_back(LiveTask {
                task,
                event,
                waits: None,
            }),
            None => self.session.end_task(task),
        }
    }

    fn put_back(&self, live: LiveTask) {
        let mut live_tasks = self.live_tasks.borrow_mut();
        let position = live_tasks.partition_point(|other| other.task.0 < live.task.0);
        live_tasks.insert(position, live);
    }

    fn reenter(&self, outer: Mark, callback: Callback) {
        if self.has_reentered.get() {
            return;
        }
        let runnable = self.runnable();
        let picked = self.schedule.borrow_mut().pick(runnable.len() + 1);
        let Some(picked) = picked.checked_sub(1) else {
            return;
        };
        self.has_reentered.set(true);
        let live = self.live_tasks.borrow_mut().remove(runnable[picked]);
        self.session.record_injection(Record::Reentered {
            outer,
            callback,
            nested: Mark::of(live.event),
        });
        // If the nested turn ends the run, the outer turn will notice.
        self.take_turn(live);
        self.session.scheduler.enter_stage(Stage::Event(outer));
    }

    /// The positions of the tasks that may go next. The variant's edges hold a task back only while
    /// another can run.
    fn runnable(&self) -> SmallVec<[usize; MAX_TASKS]> {
        let live_tasks = self.live_tasks.borrow();
        let session = self.session;
        let can_run = |position: &usize| {
            let waits = live_tasks[*position].waits;
            waits.is_none_or(|wait| session.is_over(wait))
        };
        let mut runnable: SmallVec<_> = (0..live_tasks.len()).filter(can_run).collect();
        let edges = &self.schedule.borrow().variant.edges;
        let is_satisfied = |(first, _): &(EventId, EventId)| {
            let task = session.plan.scenario.events[*first].task;
            session.is_over(Wait::Passed(task, Mark::of(*first)))
        };
        let in_turn = |position: &usize| {
            let mut own = edges
                .iter()
                .filter(|edge| edge.1 == live_tasks[*position].event);
            own.all(is_satisfied)
        };
        if runnable.iter().any(in_turn) {
            runnable.retain(|position| in_turn(position));
        }
        runnable
    }
}
