//! The structural layer: did the concretization run the scenario that it claims to?
//!
//! An event is done, skipped because an input was never produced, or unreached because a call
//! before it waits or crashed. None of these is an error. Once a task strays, whatever it did
//! since its last good marker is unknown, so the log is faithful only up to that marker.

use smallvec::SmallVec;
use syncpetri_model::scenario::{Action, MAX_TASKS, Task};
use syncpetri_model::{EventId, IndexVec, Value, VarId};

use super::{Failure, Oracle};
use crate::log::{Crash, Exit, Mark, Record, Stop, Via};
use crate::observe::Observed;
use crate::report::{Mismatch, counted};

/// How many events pass the structural layer. An invented event counts as one that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    minted: SmallVec<[u32; 2]>,
    /// The position after its last good marker.
    trusted: usize,
    /// Its events before this one have been accounted for.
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
            Record::Minted(task, number) => self.task(*task).minted.push(*number),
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
            | Record::Restless(_)
            | Record::Handshake { .. }
            | Record::Unbalanced(_) => {}
        }
    }

    fn begin(&mut self, task: Task, mark: Mark, via: Via) {
        let (oracle, scenario) = (self.oracle, self.oracle.scenario);
        let outer = self
            .task(task)
            .current
            .replace((mark, mark.event(scenario)));
        let Some(event) = mark.event(scenario) else {
            self.invented += 1;
            return self.fail(
                task,
                Mismatch::Invented,
                None,
                format!("the scenario has no event {}", mark.0),
            );
        };
        let planned = scenario.events[event].task;
        let problem = if std::mem::replace(&mut self.events[event].begun, true) {
            Some((Mismatch::Repeated, "is recorded twice".to_owned()))
        } else if planned != task {
            Some((
                Mismatch::WrongTask,
                format!(
                    "runs {}, but belongs {}",
                    whereabouts(task),
                    whereabouts(planned)
                ),
            ))
        } else if let Some((outer, _)) = outer {
            Some((
                Mismatch::Reordered,
                format!("begins inside event {}", outer.0),
            ))
        } else if !self.constructed {
            Some((Mismatch::Reordered, "comes before `start`".to_owned()))
        } else {
            self.account_for(task, event.index());
            let expected = self.expected_via(event);
            (via != expected).then(|| {
                (
                    Mismatch::WrongCall,
                    format!("is recorded by {via}, but needs {expected}"),
                )
            })
        };
        if let Some((mismatch, what)) = problem {
            self.fail(
                task,
                mismatch,
                Some(event),
                format!("{} {what}", oracle.label(event)),
            );
        }
    }

    fn expected_via(&self, event: EventId) -> Via {
        let future = |var| Mark::of(self.oracle.scenario.creator(var));
        match self.oracle.scenario.events[event].action {
            Action::Call(op, _) => match &self.oracle.model.net().ops[op] {
                op if op.is_drop() => Via::Drop,
                op if op.is_async() => Via::Wait,
                _ => Via::Call,
            },
            Action::Create(..) => Via::Create,
            Action::Poll(var, waker) => Via::Poll(future(var), waker),
            Action::Await(var) => Via::Resume(future(var)),
            Action::Cancel(var) => Via::Cancel(future(var)),
        }
    }

    /// Requires each event that comes before position `until` for `task` to have begun or been skipped.
    fn account_for(&mut self, task: Task, until: usize) {
        let (oracle, scenario) = (self.oracle, self.oracle.scenario);
        let from = self.task(task).next;
        self.task(task).next = from.max(until);
        for event in (from..until).map(EventId::new) {
            let state = self.events[event];
            let precedes = task == Task::MAIN || scenario.events[event].task == task;
            if !precedes || state.begun || state.skipped {
                continue;
            }
            if scenario.events[event]
                .inputs(oracle.model.net())
                .any(|(var, _)| !self.filled[var])
            {
                self.events[event].skipped = true;
                continue;
            }
            let begins = |record: &Record| matches!(record, Record::Begin(_, mark, _) if *mark == Mark::of(event));
            let (mismatch, what) = match self.log[self.position..].iter().any(begins) {
                true => (
                    Mismatch::Reordered,
                    "is recorded after an event that must follow it",
                ),
                false => (Mismatch::Missing, "is never recorded"),
            };
            self.fail(
                task,
                mismatch,
                Some(event),
                format!("{} {what}", oracle.label(event)),
            );
        }
    }

    fn exit(&mut self, task: Task, exit: &Exit) {
        let scenario = self.oracle.scenario;
        let Some((_, Some(event))) = self.task(task).current else {
            return self.task(task).in_library = false;
        };
        let mut messages = SmallVec::new();
        match (&scenario.events[event].action, exit) {
            (Action::Create(_, args, future), _) => {
                self.filled[*future] = true;
                collect_messages(args, &mut messages);
            }
            // The polls of an awaited call come after its arguments were made.
            (Action::Call(op, args), _)
                if *exit == Exit::Done || !self.oracle.model.net().ops[*op].is_async() =>
            {
                collect_messages(args, &mut messages);
            }
            (Action::Poll(future, _), Exit::Returned(..)) => self.filled[*future] = false,
            _ => {}
        }
        self.leave(task, Some(event), messages);
        if let Exit::Returned(op, observed) = exit {
            self.returned(task, event, op, observed);
        }
    }

    /// The library returns, having been given exactly these messages.
    fn leave(&mut self, task: Task, event: Option<EventId>, mut expected: SmallVec<[u32; 2]>) {
        self.task(task).in_library = false;
        let mut minted = std::mem::take(&mut self.task(task).minted);
        minted.sort_unstable();
        expected.sort_unstable();
        if minted != expected && self.oracle.survivors.is_some() {
            let who = event.map_or_else(|| "`start`".to_owned(), |event| self.oracle.label(event));
            let (expected, minted) = (message_names(&expected), message_names(&minted));
            let summary = format!("{who} must make {expected} in its closure, but makes {minted}");
            self.fail(task, Mismatch::WrongCall, event, summary);
        }
    }

    fn returned(&mut self, task: Task, event: EventId, reported: &str, observed: &Observed) {
        let scenario = self.oracle.scenario;
        let op = &self.oracle.model.net().ops[scenario.op_of(event)];
        match op.classes.position(|class| class.name == observed.class) {
            Some(class) if op.name == reported => {
                scenario.events[event]
                    .bound_by(class)
                    .iter()
                    .for_each(|var| self.filled[*var] = true);
            }
            _ => {
                let summary = format!(
                    "{} reports `{}` of `{reported}`",
                    self.oracle.label(event),
                    observed.class
                );
                self.fail(task, Mismatch::WrongCall, Some(event), summary);
            }
        }
    }

    fn fork(&mut self, tasks: usize) {
        let scenario = self.oracle.scenario;
        self.account_for(Task::MAIN, scenario.race().start);
        let planned = scenario.tasks().len();
        if std::mem::replace(&mut self.forked, true) {
            self.fail(
                Task::MAIN,
                Mismatch::Repeated,
                None,
                "a second race is started".into(),
            );
        } else if tasks != planned {
            let summary =
                format!("a race of {tasks} tasks is started, but the scenario's has {planned}");
            self.fail(Task::MAIN, Mismatch::WrongTask, None, summary);
        }
        (0..=tasks as u8).for_each(|task| self.trust(Task(task)));
    }

    fn stop(&mut self, stop: Stop) {
        if matches!(stop, Stop::Finished(_) | Stop::Returned) {
            self.account_for(Task::MAIN, self.oracle.scenario.events.len());
        }
        match (stop, self.oracle.survivors) {
            (Stop::Returned, _) => self.fail(
                Task::MAIN,
                Mismatch::Missing,
                None,
                "`finish` is never called".into(),
            ),
            (Stop::Finished(given), Some(alive)) if given != alive => {
                // Any of the others may have been dropped at any time.
                self.task(Task::MAIN).trusted = 0;
                let given = counted(given, "variable");
                let summary = format!("`finish` is given {given}, but {alive} must still be alive");
                self.fail(Task::MAIN, Mismatch::WrongCall, None, summary);
            }
            _ => {}
        }
    }

    fn crash(&mut self, task: Option<Task>, crash: &Crash) {
        let outside = match task {
            Some(task) => !self.task(task).in_library,
            None => self.tasks.iter().all(|task| !task.in_library),
        };
        let what = match crash {
            Crash::Panic(message) if outside => format!("panics outside any call: {message}"),
            Crash::Hang | Crash::Deadlock | Crash::Spin if outside => {
                "hangs outside any call".to_owned()
            }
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

fn whereabouts(task: Task) -> String {
    match task {
        Task::MAIN => "outside the race".to_owned(),
        Task(number) => format!("in task {number}"),
    }
}

fn message_names(numbers: &[u32]) -> String {
    let names: Vec<_> = numbers.iter().map(|number| format!("m{number}")).collect();
    match names.is_empty() {
        true => "no message".to_owned(),
        false => names.join(" and "),
    }
}

fn collect_messages(values: &[Value], into: &mut SmallVec<[u32; 2]>) {
    for value in values {
        match value {
            Value::Fresh(number) => into.push(*number),
            Value::Tuple(parts) => collect_messages(parts, into),
            _ => {}
        }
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
