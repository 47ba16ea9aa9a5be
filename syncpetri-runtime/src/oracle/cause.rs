//! Tells bugs apart by what a rejected log shows of their cause.
//!
//! A [`Signature`] has three parts. The *symptom* is what went wrong. The *ingredients* are what came
//! before, each call by its effect on the marking, so that `send` and `try_send` are alike and the way
//! to a handle does not count. The *drifts* are the errors in one count that would explain the last
//! answer: they let two calls that notice one broken state be known as one bug.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{ClassId, Drift, EventId, HandleId, Marking, OpId};

use super::history::{Ending, Interval, Segment};
use super::{Failure, Mismatch, Oracle};
use crate::record::log::{Crash, Record};

/// How a scenario fails, and what it takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) symptom: Symptom,
    ingredients: BTreeSet<Ingredient>,
    drifts: BTreeSet<Drift>,
    /// The drifts that no other call contradicts, once that has been tried.
    pub(crate) confirmed: BTreeSet<Drift>,
}

/// What shrinking must preserve.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub(crate) mismatch: Mismatch,
    site: Site,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Site {
    Call(Option<OpId>),
    /// This operation gave this class, where the net allowed those.
    Answer(OpId, ClassId, BTreeSet<ClassId>),
    /// What this did owed a wake-up to a call on a handle of that kind.
    Owed(Option<Ingredient>, Option<HandleId>),
    /// The line of a panic, or how the process ended.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Ingredient {
    /// Some call made these changes.
    Effect(Vec<Drift>),
    /// Some call moved others on, and did nothing else.
    MovesCalls,
    /// A call that the net gives no effect.
    Call(OpId),
    /// The drop of one of the constructor's kinds of handle.
    Drop(HandleId),
    Cancellation(OpId),
    NewWaker(OpId),
    /// A second poll that leaves a future pending.
    Repoll,
    SeveralWaiters,
    Overlapping(OpId),
    PanickingDestructor,
    /// The guard at this position, in the case that was given, is false.
    FalseGuard(usize),
}

/// Where the failing call began, and the markings from which the net would have allowed its answer.
#[derive(Clone, Debug)]
pub(crate) struct Suspicion {
    pub(crate) event: EventId,
    pub(crate) marking: Marking,
    pub(crate) drifted: Vec<(Drift, Marking)>,
}

impl Symptom {
    pub(crate) fn of_death(status: String) -> Self {
        Self {
            mismatch: Mismatch::Death,
            site: Site::Named(status),
        }
    }
}

impl Signature {
    /// Whether `other`, which is shrunk, shows this bug.
    pub(crate) fn explains(&self, other: &Self) -> bool {
        self.matches(other, &other.confirmed)
    }

    /// Whether `other` may turn out to, once it is shrunk.
    pub(crate) fn may_explain(&self, other: &Self) -> bool {
        self.matches(other, &other.drifts)
    }

    fn matches(&self, other: &Self, others_drifts: &BTreeSet<Drift>) -> bool {
        // If it takes a new waker to lose a wake-up, the poll is at fault, whoever owes it.
        if matches!(
            (&self.symptom.site, &other.symptom.site),
            (Site::Owed(..), Site::Owed(..))
        ) {
            let mut shared = self.ingredients.intersection(&other.ingredients);
            if shared.any(|it| matches!(it, Ingredient::NewWaker(_))) {
                return true;
            }
        }
        let is_same_state = !self.confirmed.is_disjoint(others_drifts);
        let is_same_call = self.symptom == other.symptom
            && (self.drifts.is_empty()
                || other.drifts.is_empty()
                || !self.drifts.is_disjoint(&other.drifts));
        // Another call that notices the same state has other guards.
        let mut missing = self.ingredients.difference(&other.ingredients);
        if is_same_state {
            missing.all(|it| matches!(it, Ingredient::FalseGuard(_)))
        } else {
            is_same_call && missing.next().is_none()
        }
    }
}

impl Oracle<'_> {
    pub(crate) fn cause(self, log: &[Record], failure: &Failure) -> (Signature, Option<Suspicion>) {
        let op = failure.event.map(|event| self.scenario.op_of(event));
        let mut signature = Signature {
            symptom: Symptom {
                mismatch: failure.mismatch,
                site: Site::Call(op),
            },
            ingredients: BTreeSet::new(),
            drifts: BTreeSet::new(),
            confirmed: BTreeSet::new(),
        };
        let Some((log, _)) = log.split_at_checked(failure.shown_by).filter(|_| {
            // The other layers cannot read a log that strays from its scenario.
            failure.mismatch.layer() != Some(super::Layer::Structural)
        }) else {
            return (signature, None);
        };
        let last = self.retrace(log, |segment, before, after| {
            self.add_ingredients(segment, &before[0], &after[0], &mut signature.ingredients);
        });
        let mut suspicion = None;
        if let Some((segment, from)) = last {
            suspicion = self.read_last(&segment, &from, failure, &mut signature);
        }
        for record in log {
            match record {
                Record::DestructorPanicked(..) => {
                    signature
                        .ingredients
                        .insert(Ingredient::PanickingDestructor);
                }
                Record::Crash(_, Crash::Died(death)) if failure.mismatch == Mismatch::Death => {
                    signature.symptom = Symptom::of_death(death.status.clone());
                    signature.ingredients.extend(op.map(Ingredient::Call));
                }
                Record::Crash(_, Crash::Panic(message)) if failure.mismatch == Mismatch::Panic => {
                    if let Some((_, place)) = message.rsplit_once(" (at ") {
                        signature.symptom.site = Site::Named(place.to_owned());
                    }
                }
                _ => {}
            }
        }
        (signature, suspicion)
    }

    /// Completes the signature from the segment that the net does not explain.
    fn read_last(
        self,
        segment: &Segment,
        from: &[Marking],
        failure: &Failure,
        signature: &mut Signature,
    ) -> Option<Suspicion> {
        let event = failure.event?;
        let op = self.scenario.op_of(event);
        let position = segment.intervals.iter().rposition(|it| it.event == event);
        let blamed = position.map(|position| &segment.intervals[position]);
        if let Some((Ending::Returned(seen), _)) = blamed.and_then(|it| it.end.as_ref()) {
            let allowed = self.allowed(segment, from, position?).ok()?;
            let allowed = allowed.iter().map(|outcome| outcome.class).collect();
            signature.symptom.site = Site::Answer(op, seen.class, allowed);
            if segment.intervals.len() == 1 {
                let unmet = (self.model).unmet(&from[0], self.activity(blamed?), seen.class);
                let guards = unmet.iter().flatten().map(|unmet| unmet.position);
                (signature.ingredients).extend(guards.map(Ingredient::FalseGuard));
            }
        }
        let [interval] = segment.intervals.as_slice() else {
            self.add_ingredients(segment, &from[0], &from[0], &mut signature.ingredients);
            // Of calls that crash or hang together, any may be named.
            if blamed.is_some_and(|blamed| blamed.end.is_none()) {
                signature.symptom.site = Site::Call(None);
            }
            return None;
        };
        if failure.mismatch == Mismatch::NotWoken && self.activity(interval).call != event {
            let after = self.follow(segment, from).ok()?.into_iter().next()?;
            self.add_ingredients(segment, &from[0], &after, &mut signature.ingredients);
            if after.calls().len() > 1 {
                signature.ingredients.insert(Ingredient::SeveralWaiters);
            }
            let waiter = self.model.net().ops[op].handle_params().next();
            let debtor = self.effect(interval, &from[0], &after);
            signature.symptom.site = Site::Owed(debtor, waiter.map(|(_, kind, _)| kind));
            return None;
        }
        let drifted = self.drifts_that_explain(segment, &from[0]);
        signature.drifts = drifted.iter().map(|(drift, _)| *drift).collect();
        Some(Suspicion {
            event: interval.event,
            marking: from[0].clone(),
            drifted,
        })
    }

    fn drifts_that_explain(self, segment: &Segment, marking: &Marking) -> Vec<(Drift, Marking)> {
        if !segment.comes_to_rest() {
            return Vec::new();
        }
        let kinds = self.model.net().handles.iter_enumerated();
        let plain = kinds.filter(|(_, handle)| handle.fields.is_empty());
        let mut drifted = marking.drifted(plain.map(|(kind, _)| kind));
        // The invariants are not asked, since a drift breaks them.
        let is_at_rest = |end: &Marking| {
            let stuck = (self.model).stuck_call(end, |call| segment.woken.contains(&call));
            matches!(stuck, Ok(None))
        };
        drifted.retain(|(_, marking)| {
            let ends = self.follow(segment, std::slice::from_ref(marking));
            ends.is_ok_and(|ends| ends.iter().any(is_at_rest))
        });
        drifted
    }

    fn add_ingredients(
        self,
        segment: &Segment,
        before: &Marking,
        after: &Marking,
        ingredients: &mut BTreeSet<Ingredient>,
    ) {
        let net = self.model.net();
        for interval in &segment.intervals {
            let op = self.scenario.op_of(interval.event);
            match self.scenario.events[interval.event].action {
                Action::Poll(_, Waker::New) => _ = ingredients.insert(Ingredient::NewWaker(op)),
                Action::Cancel(_) => _ = ingredients.insert(Ingredient::Cancellation(op)),
                _ => {}
            }
            if segment.intervals.len() > 1 {
                ingredients.insert(Ingredient::Overlapping(op));
                continue;
            }
            ingredients.extend(self.effect(interval, before, after));
            let handles = net.ops[op].handle_params().map(|(_, kind, _)| kind);
            let dropped = handles.filter(|kind| {
                net.ops[op].is_drop() && net.initial_handles().any(|initial| initial == *kind)
            });
            ingredients.extend(dropped.map(Ingredient::Drop));
        }
    }

    /// What a call that nothing overlaps has done. To make or drop a handle or a future is nothing.
    fn effect(self, interval: &Interval, before: &Marking, after: &Marking) -> Option<Ingredient> {
        let activity = self.activity(interval);
        if interval.phase == Phase::Cancel {
            return Some(Ingredient::Cancellation(activity.op));
        }
        let changes = before.changes_to(after);
        if !changes.is_empty() {
            return Some(Ingredient::Effect(changes));
        }
        let mut others = before.calls().iter().filter(|it| it.id != activity.call);
        if others.any(|call| after.call(call.id).is_some_and(|it| it.state != call.state)) {
            return Some(Ingredient::MovesCalls);
        }
        let is_polled = |marking: &Marking| marking.call(activity.call).is_some_and(|it| it.polled);
        if is_polled(before) && is_polled(after) {
            return Some(Ingredient::Repoll);
        }
        let keeps_handles = before.handles().len() == after.handles().len();
        (interval.phase == Phase::Invoke && keeps_handles).then_some(Ingredient::Call(activity.op))
    }
}
