//! Tells bugs apart by what a rejected log shows of their cause.
//!
//! A [`Signature`] lists the [causes](Cause) that would explain a failure, and the
//! [`HistoryFeatures`] of the calls that led to it. Failure A *explains* failure B if they share a
//! cause, and B's history has every feature that A needs.
//!
//! Two kinds of evidence come before that rule. If both failures have [`BlamedLines`] in the
//! library's source, those may decide. And two races that fail through the same
//! [`PreemptionWindow`] are one bug, whatever their symptoms.

mod families;
mod features;
mod hypotheses;
mod lines;
mod reading;
mod window;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::{ClassId, Drift, OpId};

pub(crate) use self::families::Families;
use self::families::OpFamily;
use self::features::HistoryFeatures;
pub(crate) use self::hypotheses::UntestedCauses;
use self::lines::BlamedLines;
pub(crate) use self::lines::CallbackMisuse;
pub(crate) use self::window::PreemptionWindow;
use super::Mismatch;
use crate::record::fault::Site;

/// A failure's symptom, its likely causes, and the features of the history that it needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) symptom: Symptom,
    /// Whether other calls overlapped the one that shows the failure.
    overlapped: bool,
    /// The causes that the failure is evidence for.
    causes: BTreeSet<Cause>,
    /// Causes that move to `causes` after other calls have been tried, unless one of those calls
    /// contradicts them.
    suspected: BTreeSet<Cause>,
    /// Causes that would also explain the failure, but count only if another failure has them in
    /// its `causes`.
    possible: BTreeSet<Cause>,
    features: HistoryFeatures,
    /// Known only once the machine has explained the failure.
    lines: Option<BlamedLines>,
    /// Known only once the machine has explained the failure, and only if its schedule has one
    /// preemption.
    window: Option<PreemptionWindow>,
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
    /// A call or a cancellation of this operation should have woken the waiter.
    ShouldHaveWoken(OpId),
    /// The line of a panic, or how the process ended.
    Named(String),
}

/// A fault in the library, as far as one can be told from outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Cause {
    /// This count is off, for every call that reads it.
    Count(Drift),
    /// The calls of this family act as if this count were off.
    Misread(OpFamily, Drift),
    /// A call that ends in this class changes more than the net says.
    Disturbs(OpId, ClassId),
    /// No call wakes the waiters of this family when they can make this move. The text is that of
    /// the report.
    NobodyWakes(OpFamily, String),
    /// This operation does not wake the waiters of this family.
    DoesNotWake(OpId, OpFamily),
    /// The polls of this family keep an old waker.
    OldWaker(OpFamily),
    /// The calls of this family give this answer although `false_guard` forbids it or, if that is
    /// none, for a reason that no count explains. Classes and guards are compared by their text,
    /// which the operations of a family share.
    Answer {
        mismatch: Mismatch,
        family: OpFamily,
        given: String,
        allowed: BTreeSet<String>,
        false_guard: Option<String>,
    },
    /// The library panics on this line, or ends the process in this way.
    CrashesAt(String),
    /// This access is in a data race.
    Races(Site),
    /// The unknown cause of a failure that had this symptom and did not repeat.
    Unrepeated(Symptom),
    /// Any other failure, with the family of the call to blame if there is one.
    Other(Mismatch, Option<OpFamily>),
}

impl Signature {
    /// A signature with no causes yet.
    fn of_symptom(symptom: Symptom) -> Self {
        Self {
            symptom,
            overlapped: false,
            causes: BTreeSet::new(),
            suspected: BTreeSet::new(),
            possible: BTreeSet::new(),
            features: HistoryFeatures::default(),
            lines: None,
            window: None,
        }
    }

    /// The signature of a worker that has died with this status. Nothing else is known.
    pub(crate) fn of_death(status: String) -> Self {
        Self::of_symptom(Symptom {
            mismatch: Mismatch::Death,
            op: None,
            detail: Detail::Named(status),
        })
    }

    /// Changes the kind of failure to one that does not blame the library, and forgets the causes.
    pub(crate) fn reclassify(&mut self, mismatch: Mismatch) {
        self.symptom.mismatch = mismatch;
        self.causes = set_of([Cause::Other(mismatch, None)]);
        self.suspected.clear();
        self.possible.clear();
        self.lines = None;
        self.window = None;
    }

    /// Marks the failure as one that did not repeat. Its old symptom becomes its cause, so that
    /// unrepeated failures with different symptoms stay apart.
    pub(crate) fn mark_unrepeated(&mut self) {
        let seen = self.symptom.clone();
        self.reclassify(Mismatch::Unrepeatable);
        self.causes = set_of([Cause::Unrepeated(seen)]);
    }

    /// Adds the suspected causes that no other call has contradicted.
    pub(crate) fn confirm(&mut self, causes: BTreeSet<Cause>) {
        for cause in causes {
            if let Cause::Count(drift) = cause {
                self.features.blame_last_call_for(drift);
            }
            self.causes.insert(cause);
        }
        self.suspected.clear();
    }

    /// Whether the failure needs a waker or a message that panics or calls the library.
    pub(crate) fn needs_injection(&self) -> bool {
        self.features.needs_injection()
    }

    /// How the library has misused a callback, if the callback's backtrace would identify this bug.
    pub(crate) fn blame(&self) -> Option<CallbackMisuse> {
        if self.features.needs_callback_panic() {
            Some(CallbackMisuse::NotUnwindSafe)
        } else if self.features.needs_reentry() {
            (self.symptom.mismatch == Mismatch::Deadlock).then_some(CallbackMisuse::HoldsLock)
        } else {
            let mut causes = self.causes.iter();
            let keeps_waker = causes.any(|cause| matches!(cause, Cause::OldWaker(_)));
            keeps_waker.then_some(CallbackMisuse::KeepsOldWaker)
        }
    }

    /// Stores the library's frames at the callback to [blame](Self::blame), the innermost first.
    pub(crate) fn locate(&mut self, callers: Vec<String>) {
        self.lines = self
            .blame()
            .and_then(|blame| BlamedLines::new(blame, callers));
    }

    /// Stores where the schedule was preempted. A data race is left out: it needs no particular
    /// preemption, and its accesses identify it.
    pub(crate) fn note_window(&mut self, window: Option<PreemptionWindow>) {
        self.window = window.filter(|_| self.symptom.mismatch != Mismatch::DataRace);
    }

    /// Whether both fail on the same line of the library's, and so in the same code on any instance.
    pub(crate) fn shares_a_line_with(&self, other: &Self) -> bool {
        let panics_alike = self.symptom.mismatch == Mismatch::Panic
            && matches!(self.symptom.detail, Detail::Named(_))
            && self.symptom == other.symptom;
        panics_alike || self.same_bug_by_lines(other) == Some(true)
    }

    fn same_bug_by_lines(&self, other: &Self) -> Option<bool> {
        self.lines.as_ref()?.agree_with(other.lines.as_ref()?)
    }

    /// Whether `smaller`, the signature of a candidate in shrinking, is still the same failure.
    pub(crate) fn is_reproduced_by(&self, smaller: &Self) -> bool {
        let ours = &self.symptom;
        let theirs = &smaller.symptom;
        // Without this, one data race could shrink to a different one that needs fewer calls.
        if ours.mismatch == Mismatch::DataRace && self.causes.is_disjoint(&smaller.causes) {
            return false;
        }
        match (&ours.detail, &theirs.detail) {
            // Overlapping calls change what the net allows, and shrinking should be free to remove
            // them. So `allowed` must match only if nothing overlapped.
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
        if let Some(verdict) = self.same_bug_by_lines(other) {
            return verdict;
        }
        if let (Some(ours), Some(theirs)) = (&self.window, &other.window)
            && ours.matches(theirs)
        {
            return true;
        }
        if self.features.follows_other_no_op_than(&other.features) {
            return false;
        }
        // Shrinking has tried a race's calls in sequence. If the witness still has a race, a bug
        // that needs none does not explain it.
        let is_comparable = self.features.needs_race() == other.features.needs_race();
        // A cause that is still only suspected could not be tested. It counts here because this
        // failure has it as a cause.
        let explains_by = |causes| self.explains_by(other, causes);
        is_comparable && (explains_by(&other.causes) || explains_by(&other.suspected))
            || explains_by(&other.possible)
    }

    /// Whether `other` may turn out to be this bug, once it is shrunk and other calls have been
    /// tried.
    pub(crate) fn may_explain(&self, other: &Self) -> bool {
        let all = [&other.causes, &other.suspected, &other.possible];
        all.iter().any(|causes| self.explains_by(other, causes))
    }

    fn explains_by(&self, other: &Self, causes: &BTreeSet<Cause>) -> bool {
        !self.causes.is_disjoint(causes) && self.features.are_present_in(&other.features)
    }
}

/// Collects into a set. `collect` would sort first, and compiling that sort makes the twin's build
/// longer.
pub(crate) fn set_of<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut set = BTreeSet::new();
    set.extend(items);
    set
}
