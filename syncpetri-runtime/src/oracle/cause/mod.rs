//! Tells bugs apart by what a rejected log shows of their cause.
//!
//! A [`Signature`] has three parts. The *symptom* is what went wrong. The *drifts* are the errors in
//! one count that would explain it: they let two answers to one misread state be known as one bug. The
//! *ingredients* are what came before, by their effect on the marking, so that the way to a state or to
//! a handle does not count.

mod footprint;
mod reading;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::{ClassId, Drift, EventId, HandleId, Marking, OpId};

use self::footprint::Family;
use super::Mismatch;

/// How a scenario fails, and what it takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) symptom: Symptom,
    /// That of the call which shows the failure.
    family: Option<Family>,
    /// Whether other calls overlapped that one.
    overlapped: bool,
    drifts: BTreeSet<Drift>,
    /// The drifts that no other call contradicts, once that has been tried.
    pub(crate) confirmed: BTreeSet<Drift>,
    ingredients: BTreeSet<Ingredient>,
    /// What each earlier call changed, if anything, oldest first.
    effects: Vec<Vec<Drift>>,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub(crate) mismatch: Mismatch,
    op: Option<OpId>,
    detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Detail {
    None,
    Answer {
        given: ClassId,
        allowed: BTreeSet<ClassId>,
        /// The positions of the guards of the given case that are false.
        unmet: BTreeSet<usize>,
    },
    /// This call or cancellation owed the wake-up.
    Owed(OpId),
    /// The line of a panic, or how the process ended.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Ingredient {
    Change(Drift),
    /// Some call moved others on, and did nothing else.
    MovesCalls,
    /// A call that the net gives no effect.
    Call(OpId),
    /// The drop of one of the constructor's kinds of handle.
    Drop(HandleId),
    Cancellation(Family),
    /// A poll whose waker replaces an earlier one, or that of a cancelled call.
    NewWaker(Family),
    /// A second poll that leaves a future pending.
    Repoll,
    SeveralWaiters,
    Overlap,
    PanickingDestructor,
}

/// Where the failing call began, and the markings from which the net would have allowed its answer.
#[derive(Clone, Debug)]
pub(crate) struct Suspicion {
    pub(crate) event: EventId,
    pub(crate) marking: Marking,
    pub(crate) drifted: Vec<(Drift, Marking)>,
}

impl Signature {
    fn of_symptom(symptom: Symptom) -> Self {
        Self {
            symptom,
            family: None,
            overlapped: false,
            drifts: BTreeSet::new(),
            confirmed: BTreeSet::new(),
            ingredients: BTreeSet::new(),
            effects: Vec::new(),
        }
    }

    /// All that is known of a worker that has ended with this status.
    pub(crate) fn of_death(status: String) -> Self {
        Self::of_symptom(Symptom {
            mismatch: Mismatch::Death,
            op: None,
            detail: Detail::Named(status),
        })
    }

    /// Whether shrinking may go on from a scenario that fails as `smaller` does.
    pub(crate) fn is_kept_by(&self, smaller: &Self) -> bool {
        let (ours, theirs) = (&self.symptom, &smaller.symptom);
        match (&ours.detail, &theirs.detail) {
            // What the net allows may depend on the calls that overlap, which are to go if they can.
            (
                Detail::Answer { given, allowed, .. },
                Detail::Answer {
                    given: same,
                    allowed: other,
                    ..
                },
            ) => ours.op == theirs.op && given == same && (self.overlapped || allowed == other),
            (Detail::None, _) if self.overlapped => {
                ours.mismatch == theirs.mismatch && ours.op.is_none_or(|op| theirs.op == Some(op))
            }
            _ => ours == theirs,
        }
    }

    /// Whether `other`, which is shrunk, shows this bug.
    pub(crate) fn explains(&self, other: &Self) -> bool {
        self.matches(other, &other.confirmed)
    }

    /// Whether `other` may turn out to, once it is shrunk.
    pub(crate) fn may_explain(&self, other: &Self) -> bool {
        self.matches(other, &other.drifts)
    }

    fn matches(&self, other: &Self, others_state: &BTreeSet<Drift>) -> bool {
        // If it takes a new waker to lose a wake-up, the poll is at fault, whoever owes it.
        let is_lost = |it: &Self| it.symptom.mismatch == Mismatch::NotWoken;
        let mut shared = self.ingredients.intersection(&other.ingredients);
        if is_lost(self) && is_lost(other) && shared.any(|it| matches!(it, Ingredient::NewWaker(_)))
        {
            return true;
        }
        self.ingredients.is_subset(&other.ingredients)
            && (self.is_same_state(other, others_state) || self.is_same_slip(other))
    }

    /// Whether the same call has broken the same count, whichever call has noticed.
    fn is_same_state(&self, other: &Self, others_state: &BTreeSet<Drift>) -> bool {
        // No other call can be tried in the place of one that waits or is overlapped.
        let is_untried = other.overlapped || matches!(other.symptom.detail, Detail::Owed(_));
        let drifts = if is_untried {
            &other.drifts
        } else {
            others_state
        };
        let culprit = self.effects.last();
        !self.confirmed.is_disjoint(drifts)
            && culprit.is_none_or(|it| other.overlapped || other.effects.contains(it))
    }

    /// Whether calls that do the same have gone wrong in the same way.
    fn is_same_slip(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.symptom, &other.symptom);
        let shares_drift = !self.drifts.is_disjoint(&other.drifts);
        let is_alike = self.family == other.family;
        match (&ours.detail, &theirs.detail) {
            (Detail::Owed(debtor), Detail::Owed(other)) => debtor == other && is_alike,
            (_, Detail::Owed(_)) => false,
            (Detail::Owed(_), _) => {
                other.overlapped && is_alike && ours.mismatch == theirs.mismatch
            }
            (Detail::Named(_), _) => ours == theirs,
            // Which of the calls in a race shows it is chance.
            _ if self.overlapped && shares_drift => true,
            _ if shares_drift => is_alike,
            _ if !self.drifts.is_empty() && !other.drifts.is_empty() => false,
            (Detail::None, Detail::None) => {
                ours.mismatch == theirs.mismatch && (is_alike || self.family.is_none())
            }
            (
                Detail::Answer {
                    given,
                    allowed,
                    unmet,
                },
                Detail::Answer {
                    given: same,
                    allowed: also,
                    unmet: more,
                },
            ) => {
                ours.op == theirs.op
                    && given == same
                    && allowed == also
                    && (unmet.is_subset(more) || other.overlapped)
            }
            _ => false,
        }
    }
}
