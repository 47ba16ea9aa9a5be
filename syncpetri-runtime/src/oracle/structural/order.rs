//! Is each event recorded once, in its task and in its turn?

use syncpetri_model::EventId;
use syncpetri_model::scenario::{Action, Task};

use super::Checker;
use crate::oracle::{Mismatch, counted};
use crate::record::log::{Mark, Record, Stop, Via};

impl Checker<'_> {
    pub(super) fn begin(&mut self, task: Task, mark: Mark, via: Via) {
        let oracle = self.oracle;
        let scenario = self.oracle.scenario;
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
                op if op.can_wait() => Via::Wait,
                _ => Via::Call,
            },
            Action::Create(..) => Via::Create,
            Action::Poll(var, waker) => Via::Poll(future(var), waker),
            Action::Await(var) => Via::Resume(future(var)),
            Action::Cancel(var) => Via::Cancel(future(var)),
        }
    }

    /// Requires each event that comes before position `until` for `task` to have begun or been skipped.
    pub(super) fn account_for(&mut self, task: Task, until: usize) {
        let oracle = self.oracle;
        let scenario = self.oracle.scenario;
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
            let (mismatch, what) = if self.log[self.position..].iter().any(begins) {
                (
                    Mismatch::Reordered,
                    "is recorded after an event that must follow it",
                )
            } else {
                (Mismatch::Missing, "is never recorded")
            };
            self.fail(
                task,
                mismatch,
                Some(event),
                format!("{} {what}", oracle.label(event)),
            );
        }
    }

    pub(super) fn fork(&mut self, tasks: usize) {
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

    pub(super) fn stop(&mut self, stop: Stop) {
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
                // A variable that is missing may have been dropped at any time, so none of the log
                // can be trusted.
                self.task(Task::MAIN).trusted = 0;
                let given = counted(given, "variable");
                let summary = format!("`finish` is given {given}, but {alive} must still be alive");
                self.fail(Task::MAIN, Mismatch::WrongCall, None, summary);
            }
            _ => {}
        }
    }
}

fn whereabouts(task: Task) -> String {
    match task {
        Task::MAIN => "outside the race".to_owned(),
        Task(number) => format!("in task {number}"),
    }
}
