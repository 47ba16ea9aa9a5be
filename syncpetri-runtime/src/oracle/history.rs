//! Turns a log that follows its scenario into intervals. They are cut into segments at the
//! quiescent points, where no call is running.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use smallvec::SmallVec;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{MAX_TASKS, Task};
use syncpetri_model::{EventId, Outcome, copy_of};

use super::{Oracle, Order};
use crate::record::log::{Clock, Crash, Exit, Record};

/// One entry into the library, up to its return: a call, or the creation, one poll or the
/// cancellation of a future.
#[derive(Clone, Debug)]
pub(super) struct Interval {
    pub(super) event: EventId,
    pub(super) task: Task,
    pub(super) phase: Phase,
    /// How many of the segment's intervals in each task take effect before this one.
    pub(super) after: Clock,
    /// How it ended, and the length of the log at that point. None while it is running.
    pub(super) end: Option<(Ending, usize)>,
    /// Whether its call had reached its time limit by then.
    pub(super) reached_time_limit: bool,
    /// The intervals that had ended when it last slept. It cannot give up before those take effect,
    /// or a timeout would hide a lost wake-up.
    pub(super) slept_after: Clock,
    /// For each task, how many of its intervals in the race began before this one ended, in the
    /// happens-before order. None if the engine has no vector clocks.
    pub(super) synchronized: Option<Clock>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(super) enum Ending {
    Done,
    Pending,
    Returned(Outcome),
    Panicked(String),
    /// As if the call had not been made. The oracle substitutes this to test a hypothesis; no log
    /// has it.
    Omitted,
    /// A wildcard that matches any ending, and `Omitted`. No log has it.
    Any,
}

/// Intervals that come after all earlier ones and before all later ones.
#[derive(Clone, Debug, Default)]
pub(super) struct Segment {
    pub(super) intervals: SmallVec<[Interval; 1]>,
    /// The calls that are due for a poll when it ends.
    pub(super) woken: SmallVec<[EventId; 4]>,
    /// A call that was still waking itself when the segment ended.
    pub(super) self_waking: Option<EventId>,
}

impl Segment {
    /// Whether no call is running at its end.
    pub(super) fn ends_quiescent(&self) -> bool {
        self.intervals.iter().all(|interval| {
            interval
                .end
                .as_ref()
                .is_some_and(|(ending, _)| !matches!(ending, Ending::Panicked(_)))
        })
    }

    /// A hash of the segment that ignores its position in the log.
    pub(super) fn digest(&self) -> u64 {
        let mut hasher = FxHasher::default();
        for interval in &self.intervals {
            let ending = interval.end.as_ref().map(|(ending, _)| ending);
            (interval.event, interval.phase, interval.after, ending).hash(&mut hasher);
            if interval.reached_time_limit {
                interval.slept_after.hash(&mut hasher);
            }
        }
        (&self.woken, self.self_waking).hash(&mut hasher);
        hasher.finish()
    }

    /// The segment as it stood when the log had this length.
    pub(super) fn until(&self, length: usize) -> Self {
        let mut earlier = self.clone();
        for interval in &mut earlier.intervals {
            interval.end.take_if(|(_, at)| *at > length);
        }
        earlier
    }
}

#[derive(Default)]
struct Builder {
    open: Segment,
    running: usize,
    /// Whether calls here stay in one segment even when none is running, as in a race under weak
    /// memory.
    unordered: bool,
    exits: Clock,
    known: [Clock; MAX_TASKS + 1],
    woken: SmallVec<[EventId; 4]>,
}

pub(super) fn segments(oracle: Oracle<'_>, log: &[Record]) -> Vec<Segment> {
    let mut segments = Vec::new();
    each_segment(oracle, log, |segment| segments.push(segment.clone()));
    segments
}

/// The whole race that begins this part of a log, as one segment.
pub(super) fn race(oracle: Oracle<'_>, log: &[Record]) -> Option<Segment> {
    let mut race = None;
    read(oracle, log, true, |segment| {
        race.get_or_insert_with(|| segment.clone());
    });
    race
}

pub(super) fn each_segment(oracle: Oracle<'_>, log: &[Record], visit: impl FnMut(&Segment)) {
    read(oracle, log, oracle.order == Order::Causal, visit);
}

fn read(oracle: Oracle<'_>, log: &[Record], joins_race: bool, mut visit: impl FnMut(&Segment)) {
    let scenario = oracle.scenario;
    let mut builder = Builder::default();
    let mut current = [None; MAX_TASKS + 1];
    for (length, record) in (1..).zip(log) {
        match record {
            Record::Begin(task, mark, _) => current[task.index()] = mark.event(scenario),
            Record::Enter(task, phase) => {
                let Some(event) = current[task.index()] else {
                    continue;
                };
                if builder.running == 0 && !builder.unordered {
                    builder.cut(&mut visit);
                }
                builder.enter(oracle.order, event, *task, *phase);
                builder
                    .woken
                    .retain(|call| *call != scenario.call_of(event).0);
            }
            Record::Exit(task, exit) => {
                let Some(event) = current[task.index()] else {
                    continue;
                };
                builder.exit(*task, ending(oracle, event, exit), length);
            }
            Record::Crash(Some(task), Crash::Panic(message)) => {
                builder.exit(*task, Ending::Panicked(message.clone()), length)
            }
            Record::Slept(task) if oracle.order == Order::RealTime => {
                let exits = builder.exits;
                builder
                    .running(*task)
                    .for_each(|interval| interval.slept_after = exits);
            }
            Record::TimeLimitReached(task) => builder
                .running(*task)
                .for_each(|interval| interval.reached_time_limit = true),
            Record::Synchronized(task, clock) => {
                let running = builder.running(*task);
                running.for_each(|interval| interval.synchronized = Some(*clock));
            }
            Record::Woken(call) => builder.woken.extend(call.event(scenario)),
            Record::SelfWaking(call) => builder.open.self_waking = call.event(scenario),
            Record::Handshake { task, with, exits } => {
                builder.known[task.index()][with.index()] = *exits
            }
            Record::Fork(_) => {
                builder.cut(&mut visit);
                builder.unordered = joins_race;
            }
            Record::Join => builder.unordered = false,
            // The net says nothing about the library after an injected panic.
            Record::InjectedPanic(..) => break,
            _ => {}
        }
    }
    builder.cut(&mut visit);
}

fn ending(oracle: Oracle<'_>, event: EventId, exit: &Exit) -> Ending {
    match exit {
        Exit::Done => Ending::Done,
        Exit::Pending => Ending::Pending,
        Exit::Returned(_, observed) => {
            let classes = &oracle.model.net().ops[oracle.scenario.op_of(event)].classes;
            let class = classes.position(|class| class.name == observed.class);
            let class = class.expect("the structural layer has checked the class");
            Ending::Returned(Outcome {
                class,
                values: copy_of(&observed.values),
            })
        }
    }
}

impl Builder {
    fn enter(&mut self, order: Order, event: EventId, task: Task, phase: Phase) {
        self.running += 1;
        let mut after = match order {
            Order::RealTime => self.exits,
            Order::Causal => self.known[task.index()],
        };
        after[task.index()] = self.exits[task.index()];
        self.open.intervals.push(Interval {
            event,
            task,
            phase,
            after,
            end: None,
            reached_time_limit: false,
            slept_after: Clock::default(),
            synchronized: None,
        });
    }

    fn running(&mut self, task: Task) -> impl Iterator<Item = &mut Interval> {
        self.open
            .intervals
            .iter_mut()
            .filter(move |interval| interval.task == task && interval.end.is_none())
    }

    fn exit(&mut self, task: Task, ending: Ending, length: usize) {
        let mut intervals = self.open.intervals.iter_mut();
        if let Some(interval) =
            intervals.rfind(|interval| interval.task == task && interval.end.is_none())
        {
            interval.end = Some((ending, length));
            self.running -= 1;
            self.exits[task.index()] += 1;
            self.open.self_waking = None;
        }
    }

    fn cut(&mut self, visit: &mut impl FnMut(&Segment)) {
        if self.open.intervals.is_empty() {
            return;
        }
        let segment = &mut self.open;
        let due = self.woken.iter().copied();
        segment
            .woken
            .extend(due.filter(|call| Some(*call) != segment.self_waking));
        visit(segment);
        segment.intervals.clear();
        segment.woken.clear();
        segment.self_waking = None;
        (self.exits, self.known) = Default::default();
    }
}
