//! Reads a signature from a rejected log.

use std::collections::BTreeSet;

use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{Drift, Marking};

use super::footprint::{Family, footprint};
use super::{Detail, Ingredient, Signature, Suspicion, Symptom};
use crate::oracle::history::{Ending, Interval, Segment};
use crate::oracle::{Failure, Layer, Mismatch, Oracle};
use crate::record::log::{Crash, Record};

struct Reader<'a> {
    oracle: Oracle<'a>,
    signature: Signature,
}

impl Oracle<'_> {
    pub(crate) fn cause(self, log: &[Record], failure: &Failure) -> (Signature, Option<Suspicion>) {
        let op = failure.event.map(|event| self.scenario.op_of(event));
        let mut signature = Signature::of_symptom(Symptom {
            mismatch: failure.mismatch,
            op,
            detail: Detail::None,
        });
        signature.family = op.map(|op| Family::of(self.model.net(), op));
        // The other layers cannot read a log that strays from its scenario.
        if failure.mismatch.layer() == Some(Layer::Structural) {
            return (signature, None);
        }
        let log = &log[..failure.shown_by];
        let mut reader = Reader {
            oracle: self,
            signature,
        };
        let last = self.retrace(log, |segment, before, after| {
            reader.add_segment(segment, &before[0], &after[0]);
        });
        let suspicion = last.and_then(|(segment, from)| reader.read_last(&segment, &from, failure));
        log.iter().for_each(|record| reader.read_record(record));
        (reader.signature, suspicion)
    }
}

impl Reader<'_> {
    fn add(&mut self, ingredient: Ingredient) {
        self.signature.ingredients.insert(ingredient);
    }

    fn read_record(&mut self, record: &Record) {
        let symptom = &mut self.signature.symptom;
        match (record, symptom.mismatch) {
            (Record::DestructorPanicked(..), _) => self.add(Ingredient::PanickingDestructor),
            (Record::Crash(_, Crash::Died(death)), Mismatch::Death) => {
                symptom.detail = Detail::Named(death.status.clone());
                let op = symptom.op.take();
                self.signature.ingredients.extend(op.map(Ingredient::Call));
            }
            (Record::Crash(_, Crash::Panic(message)), Mismatch::Panic) => {
                if let Some((_, place)) = message.rsplit_once(" (at ") {
                    symptom.detail = Detail::Named(place.to_owned());
                    symptom.op = None;
                }
            }
            // Either side of a race may come second.
            (Record::Crash(..), Mismatch::DataRace) => self.blame_nobody(),
            _ => {}
        }
    }

    fn blame_nobody(&mut self) {
        self.signature.symptom.op = None;
        self.signature.family = None;
    }

    /// Completes the signature from the segment that the net does not explain.
    fn read_last(
        &mut self,
        segment: &Segment,
        from: &[Marking],
        failure: &Failure,
    ) -> Option<Suspicion> {
        let oracle = self.oracle;
        let event = failure.event?;
        let position = segment.intervals.iter().rposition(|it| it.event == event);
        if let Some(answer) = position.and_then(|it| self.answer(segment, from, it)) {
            self.signature.symptom.detail = answer;
        }
        let drifted = self.drifts_that_explain(segment, &from[0]);
        self.signature.drifts = drifted.iter().map(|(drift, _)| *drift).collect();
        let [interval] = segment.intervals.as_slice() else {
            self.signature.overlapped = true;
            self.add_segment(segment, &from[0], &from[0]);
            // Of calls that crash or hang together, any may be named.
            if position.is_some_and(|position| segment.intervals[position].end.is_none()) {
                self.blame_nobody();
            }
            return None;
        };
        if failure.mismatch == Mismatch::DataRace {
            self.add_footprint(interval);
        }
        self.add_new_waker(interval);
        let is_pending = matches!(interval.end, Some((Ending::Pending, _)));
        if failure.mismatch == Mismatch::NotWoken && !is_pending {
            let after = oracle.follow(segment, from).ok()?.into_iter().next()?;
            self.add_segment(segment, &from[0], &after);
            if after.calls().len() > 1 {
                self.add(Ingredient::SeveralWaiters);
            }
            // The waiter is stuck in the marking after the call, so that is the one that may have drifted.
            let is_at_rest = |(_, marking): &(Drift, Marking)| self.is_at_rest(segment, marking);
            let unstuck = self.drifted(&after).into_iter().filter(is_at_rest);
            self.signature.drifts = unstuck.map(|(drift, _)| drift).collect();
            self.signature.symptom.detail = Detail::Owed(oracle.scenario.op_of(interval.event));
            return None;
        }
        Some(Suspicion {
            event: interval.event,
            marking: from[0].clone(),
            drifted,
        })
    }

    fn answer(&self, segment: &Segment, from: &[Marking], position: usize) -> Option<Detail> {
        let interval = &segment.intervals[position];
        let (Ending::Returned(given), _) = interval.end.as_ref()? else {
            return None;
        };
        let allowed = self.oracle.allowed(segment, from, position).ok()?;
        let activity = self.oracle.activity(interval);
        let unmet = self.oracle.model.unmet(&from[0], activity, given.class);
        Some(Detail::Answer {
            given: given.class,
            allowed: allowed.iter().map(|outcome| outcome.class).collect(),
            unmet: BTreeSet::from_iter(unmet.iter().flatten().map(|it| it.position)),
        })
    }

    fn drifted(&self, marking: &Marking) -> Vec<(Drift, Marking)> {
        let kinds = self.oracle.model.net().handles.iter_enumerated();
        let plain = kinds.filter(|(_, handle)| handle.fields.is_empty());
        marking.drifted(plain.map(|(kind, _)| kind))
    }

    /// The invariants are not asked, since a drift breaks them.
    fn is_at_rest(&self, segment: &Segment, marking: &Marking) -> bool {
        let is_woken = |call| segment.woken.contains(&call);
        !segment.comes_to_rest()
            || matches!(self.oracle.model.stuck_call(marking, is_woken), Ok(None))
    }

    fn drifts_that_explain(&self, segment: &Segment, marking: &Marking) -> Vec<(Drift, Marking)> {
        let mismatch = self.signature.symptom.mismatch;
        let is_an_answer = matches!(self.signature.symptom.detail, Detail::Answer { .. });
        if !is_an_answer && !matches!(mismatch, Mismatch::NotWoken | Mismatch::WronglyRefused) {
            return Vec::new();
        }
        let mut drifted = self.drifted(marking);
        drifted.retain(|(_, marking)| {
            let ends = self.oracle.follow(segment, std::slice::from_ref(marking));
            ends.is_ok_and(|ends| ends.iter().any(|end| self.is_at_rest(segment, end)))
        });
        drifted
    }

    fn add_segment(&mut self, segment: &Segment, before: &Marking, after: &Marking) {
        let net = self.oracle.model.net();
        for interval in &segment.intervals {
            let op = self.oracle.scenario.op_of(interval.event);
            self.add_new_waker(interval);
            if interval.phase == Phase::Cancel {
                self.add(Ingredient::Cancellation(Family::of(net, op)));
            }
            if net.ops[op].is_drop() {
                let kinds = net.ops[op].handle_params().map(|(_, kind, _)| kind);
                let initial = kinds.filter(|kind| net.initial_handles().any(|it| it == *kind));
                self.signature
                    .ingredients
                    .extend(initial.map(Ingredient::Drop));
            }
            if segment.intervals.len() > 1 {
                self.add(Ingredient::Overlap);
                self.add_footprint(interval);
            } else {
                self.add_effect(interval, before, after);
            }
        }
    }

    fn add_new_waker(&mut self, interval: &Interval) {
        if interval.phase != Phase::Poll {
            return;
        }
        let scenario = self.oracle.scenario;
        let is_replaced = matches!(
            scenario.events[interval.event].action,
            Action::Poll(_, Waker::New)
        );
        let is_cancellation = |it: &Ingredient| matches!(it, Ingredient::Cancellation(_));
        if is_replaced || self.signature.ingredients.iter().any(is_cancellation) {
            let family = Family::of(self.oracle.model.net(), scenario.op_of(interval.event));
            if is_replaced
                || (self.signature.ingredients).contains(&Ingredient::Cancellation(family))
            {
                self.add(Ingredient::NewWaker(family));
            }
        }
    }

    /// For a call whose own effect is not known.
    fn add_footprint(&mut self, interval: &Interval) {
        let net = self.oracle.model.net();
        let op = self.oracle.scenario.op_of(interval.event);
        let changes = footprint(net, op);
        if changes.is_empty() && !net.ops[op].is_drop() {
            self.add(Ingredient::Call(op));
        }
        (self.signature.ingredients).extend(changes.into_iter().map(Ingredient::Change));
    }

    /// For a call that nothing overlaps. To make or drop a handle or a future is no effect.
    fn add_effect(&mut self, interval: &Interval, before: &Marking, after: &Marking) {
        let activity = self.oracle.activity(interval);
        let changes = before.changes_to(after);
        let mut others = before.calls().iter().filter(|it| it.id != activity.call);
        let is_polled = |marking: &Marking| marking.call(activity.call).is_some_and(|it| it.polled);
        if !changes.is_empty() {
            (self.signature.ingredients).extend(changes.iter().copied().map(Ingredient::Change));
            self.signature.effects.push(changes);
        } else if others.any(|call| after.call(call.id).is_some_and(|it| it.state != call.state)) {
            self.add(Ingredient::MovesCalls);
        } else if is_polled(before) && is_polled(after) {
            self.add(Ingredient::Repoll);
        } else if interval.phase == Phase::Invoke && before.handles().len() == after.handles().len()
        {
            self.add(Ingredient::Call(activity.op));
        }
    }
}
