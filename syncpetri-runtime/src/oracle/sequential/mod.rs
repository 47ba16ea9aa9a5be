//! The oracle of a suite with no model: a race must give the answers of some order of its calls.
//!
//! This is linearizability, with the library's own sequential behaviour as the specification. Before
//! a scenario is explored, it runs once in each order of its race, one call at a time. An execution
//! passes if one of those runs has all its answers, and keeps every call that returned before another
//! began ahead of that one. With a `reference`, the sequential runs are those of that module.
//!
//! A run ends where a `#[blocking]` call blocks. An execution may end with blocked calls if a run
//! with the same answers blocks at one of them. One is enough, since the rest may queue behind it,
//! as readers do behind a writer. They may also queue behind a future that was woken and never polled.
//!
//! Some right answers need two calls to be under way at once, so that no sequential run has them.
//! [`SequentialOracle::may_need_overlap`] recognises those, and the execution is then not judged.
//!
//! Answers are compared as `Debug` prints them, since no value of the library's outlives its execution.

mod calls;
mod runs;
mod wake_ups;

use syncpetri_model::scenario::{Action, Task};
use syncpetri_protocol::inert;
use syncpetri_suite::Inference;

use self::calls::{Call, Calls, Span};
use self::runs::Run;
pub(crate) use self::runs::SequentialRuns;
use super::{Failure, Mismatch, Oracle, Order};
use crate::record::log::Record;

/// The most alternative answers that a report lists for a call.
const LISTED_ANSWERS: usize = 4;

/// Whose sequential runs say what is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specification {
    Library,
    Reference,
}

/// Judges the logs of one scenario of a suite with no model.
#[derive(Clone, Copy)]
pub(crate) struct SequentialOracle<'a> {
    pub(crate) oracle: Oracle<'a>,
    pub(crate) inference: &'a Inference,
    pub(crate) specification: Specification,
    /// If so, a call may take effect before one that returned earlier.
    pub(crate) has_stale_reads: bool,
}

impl SequentialOracle<'_> {
    /// Whether `failure` is only that `#[blocking]` calls are left waiting.
    pub(crate) fn is_waiting(self, failure: &Failure, log: &[Record]) -> bool {
        failure.mismatch == Mismatch::Deadlock && {
            let stuck = Calls::of(self.oracle.scenario, log).stuck;
            !stuck.is_empty() && stuck.iter().all(|span| self.may_block(*span))
        }
    }

    /// Why no sequential run explains `log`. If calls are left waiting, `deadlock` is the failure that says so.
    pub(crate) fn compare(
        self,
        runs: &SequentialRuns,
        log: &[Record],
        deadlock: Option<Failure>,
    ) -> Option<Failure> {
        let calls = Calls::of(self.oracle.scenario, log);
        let race: Vec<_> = calls.spans().filter(|span| self.is_racing(*span)).collect();
        let is_overlapped = |span: Span| race.iter().any(|other| self.overlap(span, *other));
        let is_not_atomic = |span: &Span| {
            let op = self.oracle.scenario.op_of(span.event);
            self.inference.not_atomic.contains(&op)
        };
        // A future may give `Pending` at any point of its work, so such a poll is not atomic either.
        let pending = calls.returned.iter().filter(|call| call.was_pending);
        let marked = race.iter().copied().filter(is_not_atomic);
        let mut divisible = marked.chain(pending.map(|call| call.span));
        // Other calls may have seen a non-atomic call half done, which also affects all later
        // answers. So such a race is not judged.
        let is_race_judged = !divisible.any(|span| self.is_racing(span) && is_overlapped(span));
        let is_any_order = self.oracle.order == Order::Causal || self.has_stale_reads;
        let keeps_order = |run: &&Run| is_any_order || run.keeps_order_of(&race);
        let mut candidates: Vec<_> = runs.0.iter().filter(keeps_order).collect();
        for call in &calls.returned {
            if self.is_racing(call.span) && !is_race_judged {
                return None;
            }
            if candidates.iter().any(|run| run.agrees_with(call)) {
                candidates.retain(|run| run.agrees_with(call));
            } else if self.may_need_overlap(call, &calls, runs, &candidates) {
                return None;
            } else {
                return Some(self.wrong_answer(call, &race, &candidates));
            }
        }
        let blocks_too = |run: &&Run| {
            run.calls.returned.len() == calls.returned.len()
                && calls.stuck.iter().any(|span| run.blocks_at(span.event))
        };
        let is_excused = calls.has_unheeded_wake_up || candidates.iter().any(blocks_too);
        let mut deadlock = deadlock.filter(|_| is_race_judged && !is_excused)?;
        let note = "it returns in every order of the calls that fits these answers";
        deadlock.notes.push(note.to_owned());
        Some(deadlock)
    }

    /// Whether the answer of `call` may be right, although none of `candidates` has it.
    fn may_need_overlap(
        self,
        call: &Call,
        calls: &Calls,
        runs: &SequentialRuns,
        candidates: &[&Run],
    ) -> bool {
        let returned = calls.returned.iter();
        let mut rivals = returned.filter(|rival| self.overlap(call.span, rival.span));
        // A waiter may return before the call that has met it.
        let has_met_it = |rival: &Call| {
            !candidates.iter().any(|run| run.agrees_with(rival))
                && self.may_have_met_a_waiter(rival, calls, runs)
        };
        self.may_have_met_a_waiter(call, calls, runs)
            || rivals.clone().any(has_met_it)
            || Self::may_have_overtaken_a_future(call, rivals.clone(), runs, candidates)
            || rivals.next().is_some() && self.may_be_two_polls_in_one(call, candidates)
    }

    /// Whether `call` may have been blocked when one of `rivals` served it ahead of a waiting future.
    /// A sequential run makes the call only after that rival, which has then woken the future.
    fn may_have_overtaken_a_future<'a>(
        call: &Call,
        mut rivals: impl Iterator<Item = &'a Call>,
        runs: &SequentialRuns,
        candidates: &[&Run],
    ) -> bool {
        let event = call.span.event;
        let serves_a_future = |run: &&Run| run.blocks_at(event) && run.calls.has_unheeded_wake_up;
        let blocks_before = |rival: &Call| {
            let mut runs = runs.0.iter();
            runs.any(|run| run.blocks_at(event) && run.call(rival.span.event).is_none())
        };
        candidates.iter().any(serves_a_future) && rivals.any(blocks_before)
    }

    /// Whether `call` is a future's first poll, which an overlapping call may have released as soon
    /// as it began to wait. A sequential run needs a second poll for that answer.
    fn may_be_two_polls_in_one(self, call: &Call, candidates: &[&Run]) -> bool {
        let scenario = self.oracle.scenario;
        let event = call.span.event;
        let future = scenario.call_of(event).0;
        let mut polls = scenario.events.indices().filter(|other| {
            matches!(scenario.events[*other].action, Action::Poll(..))
                && scenario.call_of(*other).0 == future
        });
        let is_woken_later = |run: &&Run| {
            run.call(event).is_some_and(|own| own.was_pending) && run.calls.woken.contains(&future)
        };
        polls.next() == Some(event) && candidates.iter().any(is_woken_later)
    }

    /// Whether a blocking call may have been waiting while `call` ran. A rendezvous succeeds only
    /// then, and `try_read` may fail only then, so no sequential run has that answer.
    fn may_have_met_a_waiter(self, call: &Call, calls: &Calls, runs: &SequentialRuns) -> bool {
        let is_possible = |run: &Run| {
            let mut shared = calls
                .returned
                .iter()
                .filter(|own| run.call(own.span.event).is_some());
            run.call(call.span.event).is_none() && shared.all(|own| run.agrees_with(own))
        };
        let mut rivals = calls.spans().filter(|span| self.overlap(call.span, *span));
        rivals.any(|rival| {
            let mut runs = runs.0.iter();
            runs.any(|run| run.blocks_at(rival.event) && is_possible(run))
        })
    }

    fn wrong_answer(self, call: &Call, race: &[Span], candidates: &[&Run]) -> Failure {
        let event = call.span.event;
        // A timeline that stopped in the middle of the race would not show what the rest returned.
        let ends = race
            .iter()
            .map(|span| span.left)
            .filter(|left| *left != usize::MAX);
        let last_of_race = ends.max().filter(|_| self.is_racing(call.span));
        let shown_by = last_of_race.unwrap_or(call.span.left);
        let summary = format!("{} gave `{}`", self.oracle.label(event), call.text());
        let mut failure = Failure::new(Mismatch::NoOrder, Some(event), shown_by, summary);
        failure.raced = race.iter().any(|span| {
            span.left <= shown_by && race.iter().any(|other| self.overlap(*span, *other))
        });
        let who = match self.specification {
            Specification::Library => "the library",
            Specification::Reference => "the reference",
        };
        let expected = expected(call, candidates);
        failure.notes = if failure.raced {
            vec![
                format!("{who} gives these answers in no order of the calls, made one at a time"),
                format!("in the orders that fit the earlier answers, this call {expected}"),
                "if one of the overlapping calls is not atomic by design, mark it `#[not_atomic]`"
                    .to_owned(),
            ]
        } else {
            vec![format!("after the same calls, {who} {expected}")]
        };
        failure
    }

    fn may_block(self, span: Span) -> bool {
        let op = self.oracle.scenario.op_of(span.event);
        self.inference.blocking.contains(&op)
    }

    fn task(self, span: Span) -> Task {
        self.oracle.scenario.events[span.event].task
    }

    fn is_racing(self, span: Span) -> bool {
        self.task(span) != Task::MAIN
    }

    fn overlap(self, a: Span, b: Span) -> bool {
        let is_unordered = self.oracle.order == Order::Causal || !a.precedes(b) && !b.precedes(a);
        self.is_racing(a) && self.is_racing(b) && self.task(a) != self.task(b) && is_unordered
    }
}

/// What `call` does in `runs`, as in "gives `1` or `2`".
fn expected(call: &Call, runs: &[&Run]) -> String {
    let mut answers = Vec::new();
    for own in runs.iter().filter_map(|run| run.call(call.span.event)) {
        let answer = format!("`{}`", inert(own.text()));
        if !answers.contains(&answer) {
            answers.push(answer);
        }
    }
    if answers.is_empty() {
        return "does not return".to_owned();
    }
    if answers.len() > LISTED_ANSWERS {
        answers.truncate(LISTED_ANSWERS);
        answers.push("others".to_owned());
    }
    format!("gives {}", answers.join(" or "))
}

/// Makes a hang inconclusive if no two calls ever overlapped. With no model to say otherwise, the
/// call may be meant to wait, as a second `lock` is.
pub(crate) fn mark_lone_hang_inconclusive(failure: &mut Failure, log: &[Record]) {
    let note = match failure.mismatch {
        Mismatch::Deadlock => {
            "if it is meant to wait for another call, mark it `#[blocking]`; if not, this is a bug"
        }
        Mismatch::Livelock => {
            "if it is meant to spin until another call, it needs a `model` with a `blocking op`; \
             if not, this is a bug"
        }
        _ => return,
    };
    if failure.event.is_some() && !calls::have_overlapped(log) {
        failure.mismatch = Mismatch::Engine;
        failure.notes.push(note.to_owned());
    }
}
