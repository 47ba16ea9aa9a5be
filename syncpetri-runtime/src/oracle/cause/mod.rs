//! Tells bugs apart by what a rejected log shows of their cause.
//!
//! A [`Signature`] lists the [causes](Cause) that would explain a failure, and the [`Ingredients`] of
//! the history that led to it. One failure explains another if they have a cause in common, and the
//! other's history has all that its own needs. Where the library's own [lines](Lines) show the cause,
//! they decide. Two races that fail through the same [`Window`] are one bug, whatever shows afterwards.

mod families;
mod ingredients;
mod lines;
mod reading;
mod suspicion;
mod window;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::{ClassId, Drift, OpId};

pub(crate) use self::families::Families;
use self::families::Family;
use self::ingredients::Ingredients;
pub(crate) use self::lines::Blame;
use self::lines::Lines;
pub(crate) use self::suspicion::Suspicion;
pub(crate) use self::window::Window;
use super::Mismatch;
use crate::record::fault::Site;

/// How a scenario fails, why it may, and what it takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) symptom: Symptom,
    /// Whether other calls overlapped the one that shows the failure.
    overlapped: bool,
    /// What the failure points to.
    causes: BTreeSet<Cause>,
    /// What joins those once other calls have been tried, unless one of them contradicts it.
    suspected: BTreeSet<Cause>,
    /// What would explain it too, though it takes another failure to show that.
    possible: BTreeSet<Cause>,
    ingredients: Ingredients,
    /// Known only once the machine has explained the failure.
    lines: Option<Lines>,
    /// Likewise, and only if its schedule has one preemption.
    window: Option<Window>,
}

/// What went wrong. Shrinking preserves it.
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
    },
    /// This call or cancellation owed the wake-up.
    Owed(OpId),
    /// The line of a panic, or how the process ended.
    Named(String),
}

/// A fault in the library, as far as one can be told from outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Cause {
    /// This count is off, for every call that reads it.
    Count(Drift),
    /// These calls act as if it were.
    Misread(Family, Drift),
    /// A call that ends in this class changes more than the net says.
    Disturbs(OpId, ClassId),
    /// No call wakes these waiters for this next move, in the words of the report.
    NobodyWakes(Family, String),
    /// This one does not wake them.
    DoesNotWake(OpId, Family),
    /// Their polls keep an old waker.
    OldWaker(Family),
    /// These calls give this answer: against this guard, or else for no reason that a count explains.
    /// Classes and guards go by their text, which the operations of a family share.
    Answer {
        mismatch: Mismatch,
        family: Family,
        given: String,
        allowed: BTreeSet<String>,
        false_guard: Option<String>,
    },
    /// The library panics on this line, or ends the process in this way.
    Ends(String),
    /// This access is in a data race.
    Races(Site),
    /// Whatever once gave this symptom, and not again.
    Unrepeated(Symptom),
    /// Any other failure, of these calls if one is to blame.
    Other(Mismatch, Option<Family>),
}

impl Signature {
    /// One that knows no cause yet.
    fn of_symptom(symptom: Symptom) -> Self {
        Self {
            symptom,
            overlapped: false,
            causes: BTreeSet::new(),
            suspected: BTreeSet::new(),
            possible: BTreeSet::new(),
            ingredients: Ingredients::default(),
            lines: None,
            window: None,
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

    /// Makes it a failure of another kind, which says nothing of the library.
    pub(crate) fn recast(&mut self, mismatch: Mismatch) {
        self.symptom.mismatch = mismatch;
        self.causes = set_of([Cause::Other(mismatch, None)]);
        self.suspected.clear();
        self.possible.clear();
        self.lines = None;
        self.window = None;
    }

    /// Makes it a failure that did not show again. It keeps its causes apart from those of others like it.
    pub(crate) fn mark_unrepeated(&mut self) {
        let seen = self.symptom.clone();
        self.recast(Mismatch::Unrepeatable);
        self.causes = set_of([Cause::Unrepeated(seen)]);
    }

    /// Takes in the suspected causes that no other call has contradicted.
    pub(crate) fn confirm(&mut self, causes: BTreeSet<Cause>) {
        for cause in causes {
            if let Cause::Count(drift) = cause {
                self.ingredients.blame_last_call_for(drift);
            }
            self.causes.insert(cause);
        }
        self.suspected.clear();
    }

    /// Whether it takes a waker or a message that turns on the library.
    pub(crate) fn needs_injection(&self) -> bool {
        self.ingredients.needs_injection()
    }

    /// What a callback's place in the source would say about its cause, if anything.
    pub(crate) fn blame(&self) -> Option<Blame> {
        if self.ingredients.take_a_panic() {
            Some(Blame::NotUnwindSafe)
        } else if self.ingredients.take_reentry() {
            (self.symptom.mismatch == Mismatch::Deadlock).then_some(Blame::HoldsLock)
        } else {
            let mut causes = self.causes.iter();
            let keeps_waker = causes.any(|cause| matches!(cause, Cause::OldWaker(_)));
            keeps_waker.then_some(Blame::KeepsOldWaker)
        }
    }

    /// Takes in the library's frames at the callback to [blame](Self::blame), the innermost first.
    pub(crate) fn locate(&mut self, callers: Vec<String>) {
        self.lines = self.blame().and_then(|blame| Lines::new(blame, callers));
    }

    /// Takes in where its schedule was preempted. A data race needs no particular preemption, and
    /// is known by its accesses.
    pub(crate) fn note_window(&mut self, window: Option<Window>) {
        self.window = window.filter(|_| self.symptom.mismatch != Mismatch::DataRace);
    }

    /// Whether both fail on the same line of the library's, and so in the same code on any instance.
    pub(crate) fn shares_a_line_with(&self, other: &Self) -> bool {
        let panics_alike = self.symptom.mismatch == Mismatch::Panic
            && matches!(self.symptom.detail, Detail::Named(_))
            && self.symptom == other.symptom;
        panics_alike || self.verdict_of_lines(other) == Some(true)
    }

    fn verdict_of_lines(&self, other: &Self) -> Option<bool> {
        self.lines.as_ref()?.agree_with(other.lines.as_ref()?)
    }

    /// Whether shrinking may go on from a scenario that fails as `smaller` does.
    pub(crate) fn is_kept_by(&self, smaller: &Self) -> bool {
        let ours = &self.symptom;
        let theirs = &smaller.symptom;
        // Otherwise one race would shrink to any other that takes fewer calls.
        if ours.mismatch == Mismatch::DataRace && self.causes.is_disjoint(&smaller.causes) {
            return false;
        }
        match (&ours.detail, &theirs.detail) {
            // What the net allows may depend on the calls that overlap, which are to go if they can.
            (
                Detail::Answer { given, allowed },
                Detail::Answer {
                    given: same,
                    allowed: other,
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
        if let Some(verdict) = self.verdict_of_lines(other) {
            return verdict;
        }
        if let (Some(ours), Some(theirs)) = (&self.window, &other.window)
            && ours.is_open_in(theirs)
        {
            return true;
        }
        if self
            .ingredients
            .suspect_other_calls_than(&other.ingredients)
        {
            return false;
        }
        // Shrinking has tried its calls in sequence, where a bug that needs no race would have shown.
        let is_comparable = self.ingredients.take_a_race() == other.ingredients.take_a_race();
        // What is still only suspected could not be tried, so another failure's proof of it counts.
        let explains_by = |causes| self.explains_by(other, causes);
        is_comparable && (explains_by(&other.causes) || explains_by(&other.suspected))
            || explains_by(&other.possible)
    }

    /// Whether `other` may turn out to, once it is shrunk and other calls have been tried.
    pub(crate) fn may_explain(&self, other: &Self) -> bool {
        let all = [&other.causes, &other.suspected, &other.possible];
        all.iter().any(|causes| self.explains_by(other, causes))
    }

    fn explains_by(&self, other: &Self, causes: &BTreeSet<Cause>) -> bool {
        !self.causes.is_disjoint(causes) && self.ingredients.are_in(&other.ingredients)
    }
}

/// `collect` would sort first, which makes the twin's build longer.
pub(crate) fn set_of<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut set = BTreeSet::new();
    set.extend(items);
    set
}
