//! The outcome, invariant and liveness layers.
//!
//! They keep every marking that fits the history so far. Each segment narrows the set by its
//! outcomes. Where no call is running, liveness drops the markings in which an unwoken call must go
//! on. The history fails at the first point that leaves no marking.

use syncpetri_model::firing::Fault;
use syncpetri_model::marking::Call;
use syncpetri_model::net::{Rule, RuleKind};
use syncpetri_model::{ClassId, Marking, Outcome, SortShort};

use super::history::{self, Ending, Interval, Segment};
use super::{Failure, Oracle};
use crate::oracle::Mismatch;
use crate::record::log::Record;

impl Oracle<'_> {
    pub(super) fn semantic_failure(self, log: &[Record]) -> Result<Option<Failure>, Fault> {
        let mut markings = vec![self.model.initial().clone()];
        let mut raced = false;
        let segments = history::segments(self, log);
        for (position, segment) in segments.iter().enumerate() {
            raced |= segment.intervals.len() > 1;
            match self.narrow(segment, &markings)? {
                Ok(next) => markings = next,
                Err(mut failure) => {
                    let advice =
                        self.atomicity_advice(&failure, &segments[position..], &markings)?;
                    failure.notes.extend(advice);
                    return Ok(Some(Failure { raced, ..failure }));
                }
            }
        }
        Ok(None)
    }

    pub(super) fn narrow(
        self,
        segment: &Segment,
        from: &[Marking],
    ) -> Result<Result<Vec<Marking>, Failure>, Fault> {
        let markings = self.follow(segment, from)?;
        if markings.is_empty() {
            return self.blame(segment, from).map(Err);
        }
        if !segment.ends_quiescent() {
            return Ok(Ok(markings));
        }
        let mut kept = Vec::new();
        let mut rejected = Vec::new();
        for marking in markings {
            let stuck = self
                .model
                .stuck_call(&marking, |call| segment.woken.contains(&call))?
                .is_some();
            let fits = !stuck && self.model.broken_invariant(&marking)?.is_none();
            if fits {
                kept.push(marking)
            } else {
                rejected.push(marking)
            }
        }
        if !kept.is_empty() {
            return Ok(Ok(kept));
        }
        // Report the marking in which the most calls have started, since it explains the failure
        // best.
        let unstarted = |marking: &&Marking| {
            marking
                .calls()
                .iter()
                .filter(|call| self.is_new(call))
                .count()
        };
        let marking = rejected
            .iter()
            .min_by_key(unstarted)
            .unwrap_or(&rejected[0]);
        self.failure_when_quiescent(segment, marking).map(Err)
    }

    fn is_new(self, call: &Call) -> bool {
        let net = self.model.net();
        net.ops[net.states[call.state].op].start == call.state
    }

    fn failure_when_quiescent(
        self,
        segment: &Segment,
        marking: &Marking,
    ) -> Result<Failure, Fault> {
        let ends = segment
            .intervals
            .iter()
            .filter_map(|interval| Some((interval.end.as_ref()?.1, interval.event)));
        let (shown_by, last) = ends
            .max()
            .expect("a segment at rest has an interval that ended");
        let mut failure = match self
            .model
            .stuck_call(marking, |call| segment.woken.contains(&call))?
        {
            Some((call, rule)) => {
                let (mismatch, what) = if segment.self_waking == Some(call.id) {
                    (Mismatch::Livelock, "keeps waking itself and stays pending")
                } else {
                    (Mismatch::NotWoken, "is pending and has not been woken")
                };
                let summary = format!("{} {what}", self.label(call.id));
                let mut failure = Failure::new(mismatch, Some(call.id), shown_by, summary);
                failure.notes.push(format!(
                    "after {} the net requires it to {}",
                    self.label(last),
                    self.required_move(call, rule)
                ));
                failure
            }
            None => {
                let invariant = self
                    .model
                    .broken_invariant(marking)?
                    .expect("the marking was rejected");
                let summary = format!(
                    "the invariant `{}: {}` is broken",
                    invariant.name, invariant.condition.text
                );
                Failure::new(Mismatch::Invariant, Some(last), shown_by, summary)
            }
        };
        failure
            .notes
            .push(format!("marking: {}", self.marking_text(marking)));
        Ok(failure)
    }

    pub(super) fn required_move(self, call: &Call, rule: usize) -> String {
        let state = &self.model.net().states[call.state];
        match state.rules[rule].kind {
            RuleKind::Case(class, _) => format!(
                "end with `{}`",
                self.model.net().ops[state.op].classes[class].name
            ),
            _ => format!("leave the state `{}`", state.name),
        }
    }

    /// A note on the call's time limit, if the call gave up.
    fn timing_note(self, interval: &Interval) -> Option<String> {
        let (net, (_, op, args)) = (self.model.net(), self.scenario.call_of(interval.event));
        let time_limit = net.ops[op].patience(args)?;
        let (Ending::Returned(seen), _) = interval.end.as_ref()? else {
            return None;
        };
        let gives_up = |rule: &Rule| rule.timed && rule.class() == Some(seen.class);
        net.rules_of(op).any(gives_up).then(|| {
            if interval.reached_time_limit {
                "it gave up at its time limit, though it could have gone on before".to_owned()
            } else {
                format!("it gave up before its time limit of {time_limit:?}")
            }
        })
    }

    /// Finds the shortest part of a segment that nothing explains, and describes its last interval.
    fn blame(self, segment: &Segment, from: &[Marking]) -> Result<Failure, Fault> {
        let ends = segment.intervals.iter().enumerate();
        let mut ends: Vec<_> = ends
            .filter_map(|(position, interval)| Some((interval.end.as_ref()?.1, position)))
            .collect();
        ends.sort_short();
        for (length, position) in ends {
            let part = segment.until(length);
            if self.follow(&part, from)?.is_empty() {
                let allowed = self.allowed(&part, from, position)?;
                return Ok(self.wrong_outcome(&part, &part.intervals[position], &allowed, from));
            }
        }
        unreachable!("the whole segment is one of its parts")
    }

    fn wrong_outcome(
        self,
        part: &Segment,
        interval: &Interval,
        allowed: &[Outcome],
        from: &[Marking],
    ) -> Failure {
        let (ending, shown_by) = interval
            .end
            .as_ref()
            .expect("the blamed interval has ended");
        let op = self.scenario.op_of(interval.event);
        let text = |outcome: &Outcome| format!("`{}`", self.printer().outcome(op, outcome));
        let (mismatch, what) = match ending {
            Ending::Panicked(message) => (Mismatch::Panic, format!("panicked: {message}")),
            Ending::Returned(seen) => {
                let mismatch = if self.model.net().ops[op].is_probe() {
                    Mismatch::Probe
                } else if allowed.iter().any(|outcome| outcome.class == seen.class) {
                    Mismatch::WrongValue
                } else if allowed
                    .iter()
                    .any(|outcome| outcome.class == ClassId::new(0))
                {
                    Mismatch::WronglyRefused
                } else {
                    Mismatch::WronglyAnswered
                };
                (mismatch, format!("gave {}", text(seen)))
            }
            // The answers of the overlapping calls are possible only if this poll took effect.
            Ending::Pending => (Mismatch::WronglyRefused, "gave `Pending`".to_owned()),
            Ending::Done | Ending::Omitted | Ending::Any => (
                Mismatch::NetFault,
                "returned, but no case is enabled".to_owned(),
            ),
        };
        let mut failure = Failure::new(
            mismatch,
            Some(interval.event),
            *shown_by,
            format!("{} {what}", self.label(interval.event)),
        );
        if !self.has_model {
            return failure;
        }
        let alone = part.intervals.len() == 1;
        let allowed_note = self.allowed_note(interval, allowed);
        failure.notes.extend(allowed_note.map(|note| {
            if alone {
                note
            } else {
                note + ", given what the overlapping calls returned"
            }
        }));
        if let (true, Ending::Returned(seen)) = (alone, ending) {
            let unmet = self
                .model
                .unmet(&from[0], self.activity(interval), seen.class)
                .unwrap_or_default();
            let class = &self.model.net().ops[op].classes[seen.class].name;
            failure.notes.extend(
                unmet
                    .iter()
                    .map(|unmet| format!("`{class}` needs `{}`, which does not hold", unmet.text)),
            );
        }
        failure.notes.extend(self.timing_note(interval));
        failure.notes.push(self.marking_before(part, from));
        failure
    }
}
