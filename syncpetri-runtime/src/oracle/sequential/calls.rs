//! The calls of one execution, with their answers and the times at which they ran.

use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Scenario};

use crate::record::log::{Exit, Record};

/// The calls of one execution.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Calls {
    /// In the order in which they returned.
    pub(super) returned: Vec<Call>,
    /// Those that were in the library when the log ended.
    pub(super) stuck: Vec<Span>,
    /// The futures that were woken, each named by the event that made it.
    pub(super) woken: Vec<EventId>,
    /// Whether one of those is pending, and has not been polled since.
    pub(super) has_unheeded_wake_up: bool,
}

/// An event that has returned. If it polled a future several times, this covers all those polls.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Call {
    pub(super) span: Span,
    pub(super) answer: Exit,
    /// Whether any of its polls gave `Pending`.
    pub(super) was_pending: bool,
}

/// When an event was in the library, as lengths of the log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub(super) event: EventId,
    entered: usize,
    pub(super) left: usize,
}

impl Span {
    /// Whether it returned before `other` began.
    pub(super) fn precedes(self, other: Self) -> bool {
        self.left < other.entered
    }
}

impl Call {
    /// Its answer, as a report prints it.
    pub(super) fn text(&self) -> &str {
        match &self.answer {
            Exit::Returned(_, observed) => observed.text().unwrap_or("()"),
            Exit::Done => "()",
            Exit::Pending => "Pending",
        }
    }
}

impl Calls {
    pub(super) fn of(scenario: &Scenario, log: &[Record]) -> Self {
        let mut returned: Vec<Call> = Vec::new();
        let mut current = [None; MAX_TASKS + 1];
        let mut inside = [None; MAX_TASKS + 1];
        // For each task, whether its current event is among `returned` already.
        let mut is_listed = [false; MAX_TASKS + 1];
        let (mut pending, mut woken, mut unheeded) = (Vec::new(), Vec::new(), Vec::new());
        for (length, record) in (1..).zip(log) {
            match record {
                Record::Begin(task, mark, _) => {
                    current[task.index()] = mark.event(scenario);
                    is_listed[task.index()] = false;
                }
                Record::Woken(future) => {
                    woken.extend(future.event(scenario));
                    unheeded.extend(future.event(scenario));
                }
                Record::Enter(task, _) => {
                    let future = current[task.index()].map(|event| scenario.call_of(event).0);
                    unheeded.retain(|other| Some(*other) != future);
                    inside[task.index()] = current[task.index()].map(|event| Span {
                        event,
                        entered: length,
                        left: usize::MAX,
                    });
                }
                Record::Exit(task, answer) => {
                    let Some(span) = inside[task.index()].take() else {
                        continue;
                    };
                    let future = scenario.call_of(span.event).0;
                    pending.retain(|other| *other != future);
                    pending.extend((*answer == Exit::Pending).then_some(future));
                    let mut call = Call {
                        span: Span {
                            left: length,
                            ..span
                        },
                        answer: answer.clone(),
                        was_pending: *answer == Exit::Pending,
                    };
                    let is_same = |other: &Call| other.span.event == span.event;
                    if std::mem::replace(&mut is_listed[task.index()], true)
                        && let Some(position) = returned.iter().rposition(is_same)
                    {
                        let earlier = returned.remove(position);
                        call.span.entered = earlier.span.entered;
                        call.was_pending |= earlier.was_pending;
                    }
                    returned.push(call);
                }
                _ => {}
            }
        }
        Self {
            returned,
            stuck: inside.into_iter().flatten().collect(),
            woken,
            has_unheeded_wake_up: unheeded.iter().any(|future| pending.contains(future)),
        }
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = Span> {
        let returned = self.returned.iter().map(|call| call.span);
        returned.chain(self.stuck.iter().copied())
    }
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
