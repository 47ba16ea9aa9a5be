//! Checks that `ordered` tokens carry happens-before, and judges stale reads as far as they do.
//!
//! Tokens of one place are alike, so the log cannot say which one a call took. Instead, the race is
//! searched again without the tokens of the calls that the taker has not synchronized with. If it
//! could not have succeeded then, it has used one of those.
//!
//! After a stale read, real time orders nothing. But a token still cannot be taken before it is put,
//! or twice, and a task sees its own calls. So the successes must fit some order of the calls, and
//! each answer of a call that takes such tokens must fit beside them. All other answers may be stale.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use syncpetri_model::{Marking, Model, Outcome};

use super::history::{self, Ending, Segment};
use super::search::Withholding;
use super::{Failure, Mismatch, Oracle, Order, SUCCESS};
use crate::record::log::Record;

/// The state of this check, shared by the executions of one scenario.
pub(crate) struct OrderingCheck {
    withholding: Model,
    /// A hash of the latest log up to its race, and the markings that fit it.
    at_fork: Option<(u64, Vec<Marking>)>,
}

/// A race, and where it stands in its log.
struct Race<'a> {
    oracle: Oracle<'a>,
    segment: Segment,
    from: &'a [Marking],
    /// How many records come before it.
    start: usize,
}

/// What a call that may take `ordered` tokens has returned.
struct Answer<'a> {
    /// The position of the call's interval in the race.
    position: usize,
    outcome: &'a Outcome,
    /// How many records of the race there were by then.
    length: usize,
}

impl OrderingCheck {
    pub(crate) fn new(model: &Model) -> Self {
        Self {
            withholding: model.withholding(),
            at_fork: None,
        }
    }

    /// Checks a log that the net has accepted, or one that has stale reads.
    pub(crate) fn failure(
        &mut self,
        oracle: Oracle<'_>,
        log: &[Record],
        has_stale_reads: bool,
    ) -> Option<Failure> {
        let order = if has_stale_reads {
            Order::Causal
        } else {
            Order::RealTime
        };
        let oracle = Oracle { order, ..oracle };
        let race = Race::of(oracle, log, &mut self.at_fork)?;
        let mut answers: Vec<_> = race.answers().collect();
        answers.sort_by_key(|answer| answer.length);
        answers.iter().find_map(|answer| {
            let part = race.until(answer);
            // Without some tokens the net may not make sense, which is no fault of the library's.
            let fails = |withholding| oracle.fits(&part, race.from, withholding) == Ok(false);
            if has_stale_reads && fails(None) {
                return Some(race.too_stale(answer));
            }
            let interval = &part.intervals[answer.position];
            let mut givers = interval
                .synchronized
                .filter(|_| answer.outcome.class == SUCCESS)?;
            givers[interval.task.index()] = u16::MAX;
            let withholding = Withholding {
                taker: answer.position,
                givers,
                model: &self.withholding,
            };
            fails(Some(withholding)).then(|| race.unsynchronized(answer))
        })
    }
}

impl<'a> Race<'a> {
    /// None if the log has no race, or the net says nothing of it.
    fn of(
        oracle: Oracle<'a>,
        log: &[Record],
        at_fork: &'a mut Option<(u64, Vec<Marking>)>,
    ) -> Option<Self> {
        let start = log
            .iter()
            .position(|record| matches!(record, Record::Fork(_)))?;
        let (before, rest) = log.split_at(start);
        if log
            .iter()
            .any(|record| matches!(record, Record::InjectedPanic(..)))
        {
            return None;
        }
        let hash = FxBuildHasher.hash_one(before);
        if at_fork.as_ref().is_none_or(|(known, _)| *known != hash) {
            let mut markings = vec![oracle.model.initial().clone()];
            let unexplained = oracle.retrace(before, |_, _, after| markings = after.to_vec());
            *at_fork = unexplained.is_none().then_some((hash, markings));
        }
        Some(Self {
            oracle,
            segment: history::race(oracle, rest)?,
            from: &at_fork.as_ref()?.1,
            start,
        })
    }

    fn answers(&self) -> impl Iterator<Item = Answer<'_>> {
        let Oracle {
            model, scenario, ..
        } = self.oracle;
        let intervals = self.segment.intervals.iter().enumerate();
        intervals.filter_map(move |(position, interval)| {
            let (Ending::Returned(outcome), length) = interval.end.as_ref()? else {
                return None;
            };
            let acquires = model.net().acquires(scenario.op_of(interval.event));
            acquires.then_some(Answer {
                position,
                outcome,
                length: *length,
            })
        })
    }

    /// The race up to this answer, without the other answers that may be stale.
    fn until(&self, answer: &Answer<'_>) -> Segment {
        let mut part = self.segment.until(answer.length);
        for (position, interval) in part.intervals.iter_mut().enumerate() {
            if let Some((ending, _)) = &mut interval.end
                && let Ending::Returned(outcome) = ending
                && (outcome.class != SUCCESS || !outcome.values.is_empty())
                && self.oracle.order == Order::Causal
                && position != answer.position
            {
                *ending = Ending::Any;
            }
        }
        part
    }

    fn unsynchronized(&self, answer: &Answer<'_>) -> Failure {
        let what = "without synchronizing with the call that let it";
        let notes = [
            "it needs an `ordered` token from another task, so what that task did before must be visible to it",
            "look for a memory ordering that is too weak: to give the token takes `Release`, and to get it `Acquire`",
        ];
        self.failure(Mismatch::Unsynchronized, answer, what, &notes)
    }

    fn too_stale(&self, answer: &Answer<'_>) -> Failure {
        let what = "where no order of the tasks' calls allows it";
        let notes = ["a stale read does not excuse that, since its tokens are `ordered`"];
        self.failure(Mismatch::TooStale, answer, what, &notes)
    }

    fn failure(
        &self,
        mismatch: Mismatch,
        answer: &Answer<'_>,
        what: &str,
        notes: &[&str],
    ) -> Failure {
        let oracle = self.oracle;
        let event = self.segment.intervals[answer.position].event;
        let outcome = oracle
            .printer()
            .outcome(oracle.scenario.op_of(event), answer.outcome);
        let summary = format!("{} gave `{outcome}` {what}", oracle.label(event));
        let mut failure = Failure::new(mismatch, Some(event), self.start + answer.length, summary);
        failure.raced = true;
        failure
            .notes
            .extend(notes.iter().map(|&note| note.to_owned()));
        let marking = oracle.marking_text(&self.from[0]);
        failure
            .notes
            .push(format!("marking before the race: {marking}"));
        failure
    }
}
