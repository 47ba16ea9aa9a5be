//! The calls of one execution, with their answers and the times at which they ran.

use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Scenario};

use crate::record::log::{Exit, Record};

/// A call or a drop that has returned.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Call {
    pub(super) event: EventId,
    pub(super) answer: Exit,
    /// The length of the log when it entered the library,
    entered: usize,
    /// and when it left.
    pub(super) left: usize,
}

impl Call {
    /// Whether it returned before `other` began.
    pub(super) fn precedes(&self, other: &Self) -> bool {
        self.left < other.entered
    }

    /// Its answer, as a report prints it.
    pub(super) fn text(&self) -> &str {
        match &self.answer {
            Exit::Returned(_, observed) => observed.text().unwrap_or("()"),
            Exit::Done => "()",
            Exit::Pending => "Pending",
        }
    }
}

/// The calls of `log`, in the order in which they returned.
pub(super) fn of(scenario: &Scenario, log: &[Record]) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut current = [None; MAX_TASKS + 1];
    let mut entered = [0; MAX_TASKS + 1];
    for (length, record) in (1..).zip(log) {
        match record {
            Record::Begin(task, mark, _) => current[task.index()] = mark.event(scenario),
            Record::Enter(task, _) => entered[task.index()] = length,
            Record::Exit(task, answer) => {
                calls.extend(current[task.index()].map(|event| Call {
                    event,
                    answer: answer.clone(),
                    entered: entered[task.index()],
                    left: length,
                }));
            }
            _ => {}
        }
    }
    calls
}

/// Whether two tasks were ever in the library at once.
pub(super) fn have_overlapped(log: &[Record]) -> bool {
    let mut inside = 0;
    log.iter().any(|record| {
        match record {
            Record::Enter(..) => inside += 1,
            Record::Exit(..) => inside -= 1,
            _ => {}
        }
        inside > 1
    })
}
