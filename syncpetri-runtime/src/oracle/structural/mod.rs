//! The structural layer: did the concretization run the scenario that it claims to?
//!
//! An event is done, skipped because an input was never produced, or unreached because a call
//! before it waits or crashed. None of these is an error. Once a task strays, whatever it did
//! since its last good marker is unknown, so the log is faithful only up to that marker.

mod calls;
mod order;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use syncpetri_model::scenario::{MAX_TASKS, Task};
use syncpetri_model::{EventId, IndexVec, VarId};

use super::{Failure, Oracle};
use crate::oracle::Mismatch;
use crate::record::log::{Crash, Mark, Record};

/// How many events pass the structural layer. An invented event counts as one that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fidelity {
    pub(crate) passed: usize,
    pub(crate) total: usize,
}

pub(super) struct Structure {
    pub(super) fidelity: Fidelity,
    /// How many records can be trusted.
    pub(super) faithful: usize,
    pub(super) failure: Option<Failure>,
}

#[derive(Clone, Copy, Default)]
struct EventState {
    begun: bool,
    failed: bool,
    skipped: bool,
}

#[derive(Clone, Default)]
struct TaskState {
    current: Option<(Mark, Option<EventId>)>,
    in_library: bool,
    created: SmallVec<[u32; 2]>,
    /// The position after its last good marker.
    trusted: usize,
    /// The position of the task's first event that is not yet known to have begun or been skipped.
    next: usize,
}

struct Checker<'a> {
    oracle: Oracle<'a>,
    log: &'a [Record],
    position: usize,
    events: IndexVec<EventId, EventState>,
    filled: IndexVec<VarId, bool>,
    tasks: [TaskState; MAX_TASKS + 1],
    constructed: bool,
    forked: bool,
    invented: usize,
    faithful: usize,
    failure: Option<Failure>,
}

pub(super) fn check(oracle: Oracle<'_>, log: &[Record]) -> Structure {
    let scenario = oracle.scenario;
    let initial = oracle.model.initial().handles().len();
    let mut checker = Checker {
        oracle,
        log,
        position: 0,
        events: scenario
            .events
            .iter()
            .map(|_| EventState::default())
            .collect(),
        filled: scenario
            .vars
            .indices()
            .map(|var| var.index() < initial)
            .collect(),
        tasks: Default::default(),
        constructed: false,
        forked: false,
        invented: 0,
        faithful: log.len(),
        failure: None,
    };
    for record in log {
        checker.position += 1;
        checker.read(record);
        if matches!(record, Record::Stop(_)) {
            break;
        }
    }
    let passed = checker.events.iter().filter(|event| !event.failed).count();
    let fidelity = Fidelity {
        passed,
        total: scenario.events.len() + checker.invented,
    };
    Structure {
        fidelity,
        faithful: checker.faithful,
        failure: checker.failure,
    }
}

impl Checker<'_> {
    fn read(&mut self, record: &Record) {
        let scenario = self.oracle.scenario;
        match record {
            Record::Constructing => {
                if std::mem::replace(&mut self.constructed, true) {
                    self.fail(
                        Task::MAIN,
                        Mismatch::Repeated,
                        None,
                        "`start` is called twice".into(),
                    );
                }
                self.task(Task::MAIN).in_library = true;
            }
            Record::Constructed => {
                let expected = self.oracle.model.net().initial_message.map(|_| 0);
                self.leave(Task::MAIN, None, expected.into_iter().collect());
                self.trust(Task::MAIN);
            }
            Record::Begin(task, mark, via) | Record::Arrived(task, mark, via) => {
                self.begin(*task, *mark, *via)
            }
            Record::Enter(task, _) => self.task(*task).in_library = true,
            Record::Exit(task, exit) => self.exit(*task, exit),
            Record::MessageCreated(task, number) => self.task(*task).created.push(*number),
            Record::End(task) => {
                self.task(*task).current = None;
                self.trust(*task);
            }
            Record::Fork(tasks) => self.fork(*tasks),
            Record::TaskEnd(task) => self.account_for(*task, scenario.events.len()),
            Record::Join => self.trust(Task::MAIN),
            Record::Stop(stop) => self.stop(*stop),
            Record::Crash(task, crash) => self.crash(*task, crash),
            Record::Woken(_)
            | Record::SelfWaking(_)
            | Record::Handshake { .. }
            | Record::DestructorPanicked(..)
            | Record::Reentered { .. }
            | Record::InjectedPanic(..)
            | Record::Unwound(_)
            | Record::Heap(_)
            | Record::Slept(_)
            | Record::TimeLimitReached(_)
            | Record::Synchronized(..)
            | Record::KeptWaker { .. }
            | Record::KeptMessage { .. }
            | Record::LostMessage(_)
            | Record::Unbalanced(_) => {}
        }
    }

    fn crash(&mut self, task: Option<Task>, crash: &Crash) {
        let outside = match task {
            Some(task) => !self.task(task).in_library,
            None => self.tasks.iter().all(|task| !task.in_library),
        };
        let what = match crash {
            Crash::Panic(message) if outside => format!("panics outside any call: {message}"),
            Crash::Deadlock | Crash::Spin if outside => "hangs outside any call".to_owned(),
            _ => return,
        };
        self.fail(
            task.unwrap_or(Task::MAIN),
            Mismatch::Missing,
            None,
            format!("the concretization {what}"),
        );
    }

    fn trust(&mut self, task: Task) {
        self.task(task).trusted = self.position;
    }

    fn fail(&mut self, task: Task, mismatch: Mismatch, event: Option<EventId>, summary: String) {
        event
            .into_iter()
            .for_each(|event| self.events[event].failed = true);
        self.faithful = self.faithful.min(self.tasks[task.index()].trusted);
        self.failure
            .get_or_insert_with(|| Failure::new(mismatch, event, self.log.len(), summary));
    }

    fn task(&mut self, task: Task) -> &mut TaskState {
        &mut self.tasks[task.index()]
    }
}

impl Fidelity {
    pub(crate) const FULL: Self = Self {
        passed: 0,
        total: 0,
    };

    pub(crate) fn share(self) -> f64 {
        if self.passed == self.total {
            1.0
        } else {
            self.passed as f64 / self.total as f64
        }
    }
}
