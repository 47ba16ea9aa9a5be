//! Runs a race on one thread, a call or a poll at a time.
//!
//! It needs no stacks, since an interpreted task is only a position in its list of events. Each
//! order starts again from the constructor, and the orders are visited depth first.

use std::sync::Arc;

use smallvec::SmallVec;
use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Task};
use syncpetri_synthesis::shaping::Variant;

use crate::record::log::{Mark, Stop};
use crate::record::run::Run;
use crate::record::session::{Session, Wait};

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
            self.choices.truncate(self.depth);
            self.choices.push((0, alternatives));
        }
        self.depth += 1;
        self.choices[self.depth - 1].0
    }
}

struct Lane {
    run: Run,
    event: EventId,
    waits: Option<Wait>,
}

/// Runs the scenario's race in the current order of `schedule`.
pub(crate) fn race(
    session: &Arc<Session>,
    schedule: &mut Schedule,
    tasks: &impl Tasks,
) -> Option<()> {
    let scenario = &session.plan.scenario;
    session.fork(scenario.tasks().len())?;
    let race = scenario.race();
    let next_event = |task: Task, from: usize| {
        let mut later = (from..race.end).map(EventId::new);
        let event = later.find(|id| scenario.events[*id].task == task && !tasks.is_skipped(*id));
        if event.is_none() {
            session.end_task(task);
        }
        event
    };
    let lane = |task| {
        Some(Lane {
            event: next_event(task, race.start)?,
            run: Run::new(Arc::clone(session), task),
            waits: None,
        })
    };
    let mut lanes: SmallVec<[Lane; MAX_TASKS]> = scenario.tasks().filter_map(lane).collect();
    while !lanes.is_empty() {
        let Some(position) = choose(session, schedule, &lanes) else {
            session.stop(Stop::Stalled);
            return None;
        };
        let Lane { run, event, waits } = &mut lanes[position];
        let turn = if waits.is_some() {
            tasks.next_turn(run, *event)
        } else {
            tasks.first_turn(run, *event)
        };
        match turn? {
            Turn::Waits(wait) => *waits = Some(wait),
            Turn::Ended => match next_event(run.task, event.index() + 1) {
                Some(next) => (*event, *waits) = (next, None),
                None => drop(lanes.remove(position)),
            },
        }
    }
    session.join()
}

/// The lane that goes next. The variant's edges hold a lane back only while another can run.
fn choose(session: &Session, schedule: &mut Schedule, lanes: &[Lane]) -> Option<usize> {
    if schedule.variant.edges.is_empty() && lanes.iter().all(|lane| lane.waits.is_none()) {
        return Some(schedule.pick(lanes.len()));
    }
    let can_run = |position: &usize| {
        lanes[*position]
            .waits
            .is_none_or(|wait| session.is_over(wait))
    };
    let mut runnable: SmallVec<[usize; MAX_TASKS]> = (0..lanes.len()).filter(can_run).collect();
    let in_turn = |position: &usize| {
        let mut edges = schedule
            .variant
            .edges
            .iter()
            .filter(|(_, then)| *then == lanes[*position].event);
        edges.all(|(first, _)| {
            session.is_over(Wait::Passed(
                session.plan.scenario.events[*first].task,
                Mark::of(*first),
            ))
        })
    };
    if runnable.iter().any(in_turn) {
        runnable.retain(|position| in_turn(position));
    }
    (!runnable.is_empty()).then(|| runnable[schedule.pick(runnable.len())])
}
