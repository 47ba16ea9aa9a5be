//! The oracle of a suite with no model: a race must give the answers of some order of its calls.
//!
//! This is linearizability, with the library's own sequential behaviour as the specification. Before
//! a scenario is explored, it runs once in each order of its race, one call at a time. An execution
//! passes if one of those runs has all its answers, and keeps every call that returned before another
//! began ahead of that one. With a `reference`, the sequential runs are those of that module.
//!
//! Answers are compared as `Debug` prints them, since no value of the library's outlives its execution.

mod calls;

use syncpetri_model::EventId;
use syncpetri_model::scenario::{Scenario, Task};
use syncpetri_protocol::inert;
use syncpetri_suite::Inference;

use self::calls::Call;
use super::{Failure, Mismatch, Oracle, Order};
use crate::record::log::Record;

/// A report lists so many of the answers that a call could have given.
const LISTED_ANSWERS: usize = 4;

/// Whose sequential runs say what is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specification {
    Library,
    Reference,
}

/// What one scenario has answered in each order of its race.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SequentialRuns(Vec<Run>);

#[derive(Clone, Debug, PartialEq)]
struct Run {
    calls: Vec<Call>,
    /// For each event, its position in `calls`, unless it was skipped.
    positions: Vec<Option<usize>>,
}

impl SequentialRuns {
    /// Adds the log of an execution in which no calls overlapped.
    pub(crate) fn add(&mut self, scenario: &Scenario, log: &[Record]) {
        let calls = calls::of(scenario, log);
        let mut positions = vec![None; scenario.events.len()];
        for (position, call) in calls.iter().enumerate() {
            positions[call.event.index()] = Some(position);
        }
        self.0.push(Run { calls, positions });
    }

    pub(crate) fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }
}

impl Run {
    fn call(&self, event: EventId) -> Option<&Call> {
        Some(&self.calls[self.positions[event.index()]?])
    }

    /// Whether it has the calls of `race` in an order that their times allow.
    fn keeps_order_of(&self, race: &[&Call]) -> bool {
        let is_reversed = |first: &Call, then: &Call| {
            let own = self.call(first.event).zip(self.call(then.event));
            first.precedes(then) && own.is_some_and(|(first, then)| then.precedes(first))
        };
        !race
            .iter()
            .any(|first| race.iter().any(|then| is_reversed(first, then)))
    }

    fn agrees_with(&self, call: &Call) -> bool {
        self.call(call.event)
            .is_some_and(|own| own.answer == call.answer)
    }
}

impl Oracle<'_> {
    /// The first answer of `log` that, with those before it, no sequential run has.
    pub(crate) fn unexplained_answer(
        self,
        inference: &Inference,
        specification: Specification,
        runs: &SequentialRuns,
        log: &[Record],
    ) -> Option<Failure> {
        let calls = calls::of(self.scenario, log);
        let is_racing = |call: &&Call| self.scenario.events[call.event].task != Task::MAIN;
        let race: Vec<_> = calls.iter().filter(is_racing).collect();
        let overlaps = |call: &&Call| race.iter().any(|other| self.overlap(call, other));
        let is_atomic = |call: &Call| {
            let op = self.scenario.op_of(call.event);
            !inference.not_atomic.contains(&op)
        };
        // The others may have seen such a call half done, and so may all that follows.
        let judged = if race.iter().copied().filter(overlaps).all(is_atomic) {
            calls.len()
        } else {
            calls.iter().take_while(|call| !is_racing(call)).count()
        };
        let keeps_order = |run: &&Run| self.order == Order::Causal || run.keeps_order_of(&race);
        let mut candidates: Vec<_> = runs.0.iter().filter(keeps_order).collect();
        let call = calls[..judged].iter().find(|call| {
            let is_explained = candidates.iter().any(|run| run.agrees_with(call));
            if is_explained {
                candidates.retain(|run| run.agrees_with(call));
            }
            !is_explained
        })?;
        let last_of_race = race.last().filter(|_| is_racing(&call));
        let shown_by = last_of_race.map_or(call.left, |last| last.left);
        let summary = format!("{} gave `{}`", self.label(call.event), call.text());
        let mut failure = Failure::new(Mismatch::NoOrder, Some(call.event), shown_by, summary);
        let mut shown = race.iter().filter(|call| call.left <= shown_by);
        failure.raced = shown.any(overlaps);
        failure.notes = notes(specification, &candidates, call, failure.raced);
        Some(failure)
    }

    fn overlap(self, a: &Call, b: &Call) -> bool {
        let task = |call: &Call| self.scenario.events[call.event].task;
        task(a) != task(b) && (self.order == Order::Causal || !a.precedes(b) && !b.precedes(a))
    }
}

fn notes(specification: Specification, runs: &[&Run], call: &Call, raced: bool) -> Vec<String> {
    let mut answers = Vec::new();
    for own in runs.iter().filter_map(|run| run.call(call.event)) {
        let answer = format!("`{}`", inert(own.text()));
        if !answers.contains(&answer) {
            answers.push(answer);
        }
    }
    if answers.len() > LISTED_ANSWERS {
        answers.truncate(LISTED_ANSWERS);
        answers.push("others".to_owned());
    }
    let answers = answers.join(" or ");
    let who = match specification {
        Specification::Library => "the library",
        Specification::Reference => "the reference",
    };
    if !raced {
        return vec![format!("after the same calls, {who} gives {answers}")];
    }
    vec![
        format!("{who} gives these answers in no order of the calls, made one at a time"),
        format!("in the orders that fit the earlier answers, this call gives {answers}"),
        "if one of the overlapping calls is not atomic by design, mark it `#[not_atomic]`"
            .to_owned(),
    ]
}

/// Withdraws the blame if a call has hung with no other in the library. With no model to say
/// otherwise, it may be meant to wait, as a second `lock` is.
pub(crate) fn excuse_waiting(failure: &mut Failure, log: &[Record]) {
    let hangs = matches!(failure.mismatch, Mismatch::Deadlock | Mismatch::Livelock);
    if hangs && failure.event.is_some() && !calls::have_overlapped(log) {
        failure.mismatch = Mismatch::Engine;
        let note = "if it is meant to wait for another call, it needs a `model` with a \
                    `blocking op`; if not, this is a bug";
        failure.notes.push(note.to_owned());
    }
}
