//! The features of a failing history, by which two failures are compared.
//!
//! A call is described by its changes to the marking, so two ways to reach one state or handle have
//! the same features. Only a call that changes no place is described by its name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::firing::Phase;
use syncpetri_model::net::{OpKind, Passing};
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{ClassId, Drift, HandleId, Marking, OpId};
use syncpetri_suite::{MessageMethod, WakerMethod};

use super::families::{Families, OpFamily};
use crate::oracle::Oracle;
use crate::oracle::history::{Ending, Interval, Segment};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct HistoryFeatures {
    /// The features that the failure needs, assuming that its scenario is shrunk.
    needed: BTreeSet<Feature>,
    /// Every feature of the history, needed or not.
    present: BTreeSet<Feature>,
    /// What the last call before the failure changed, unless it was overlapped.
    last_effect: Vec<Drift>,
    /// The kind of that last call, if it changed no place. Shrinking would have removed it unless
    /// it did something in the library.
    last_no_op: Option<NoOpKind>,
}

/// Two kinds of call that may change no place. A library uses up or passes on a token in different
/// code for each, so their failures are different bugs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum NoOpKind {
    /// A poll that ends its future.
    Completion,
    Cancellation,
}

/// A synchronous call that no other call overlapped.
#[derive(Clone, Copy)]
pub(super) struct IsolatedCall {
    pub(super) op: OpId,
    pub(super) class: ClassId,
    /// Whether it left the whole marking as it was.
    pub(super) is_idle: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Feature {
    Change(Drift),
    /// A change that is made more than once.
    Repeated(Drift),
    /// One call that made just these changes.
    Effect(Vec<Drift>),
    Call(OpId),
    /// A call that came after this change.
    CallAfter(OpId, Drift),
    /// The drop of one of the constructor's kinds of handle. A call that consumes one may drop it too.
    Drop(HandleId),
    Cancellation(OpFamily),
    /// A poll whose waker replaces an earlier one, or that of a cancelled call.
    NewWaker(OpFamily),
    /// A second poll that leaves a future pending.
    Repoll,
    SeveralWaiters,
    Overlap,
    /// With no model, a call that another overlaps.
    Overlapped(OpId),
    PanickingDestructor,
    /// A waker calls the library from this method.
    Reentry(WakerMethod),
    MessageReentry(MessageMethod),
    /// The library has kept a message that it got during the drop that was to free it, or after.
    LateMessage,
    PanickingWaker(WakerMethod),
    PanickingMessage(MessageMethod),
}

/// Collects the features of a log, a segment at a time.
pub(super) struct FeatureCollector<'a> {
    pub(super) oracle: Oracle<'a>,
    pub(super) families: &'a Families,
    pub(super) found: HistoryFeatures,
    /// One entry for each call or poll so far. None unless it is synchronous and nothing overlapped
    /// it.
    pub(super) isolated_calls: Vec<Option<IsolatedCall>>,
}

impl HistoryFeatures {
    /// Whether the other history has all that this one needs.
    pub(super) fn are_present_in(&self, other: &Self) -> bool {
        self.needed.is_subset(&other.present)
    }

    pub(super) fn needs_race(&self) -> bool {
        self.needs(&Feature::Overlap)
    }

    pub(super) fn needs_injection(&self) -> bool {
        self.needs_reentry()
            || self.needs_callback_panic()
            || self.needs(&Feature::PanickingDestructor)
    }

    pub(super) fn needs_reentry(&self) -> bool {
        let mut needed = self.needed.iter();
        needed.any(|feature| matches!(feature, Feature::Reentry(_) | Feature::MessageReentry(_)))
    }

    /// Whether the failure needs a panic in a callback.
    pub(super) fn needs_callback_panic(&self) -> bool {
        use Feature::{PanickingMessage, PanickingWaker};
        let mut needed = self.needed.iter();
        needed.any(|feature| matches!(feature, PanickingWaker(_) | PanickingMessage(_)))
    }

    /// Whether one failure follows a completion and the other a cancellation, where neither should
    /// have changed a place.
    pub(super) fn follows_other_no_op_than(&self, other: &Self) -> bool {
        let both = self.last_no_op.zip(other.last_no_op);
        both.is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// For a panic in a call of `op`, stops needing that call and any drops. The panic's line
    /// identifies the code, whichever call or handle led there.
    pub(super) fn forget_path_to_panic(&mut self, op: Option<OpId>) {
        self.needed.retain(|feature| match feature {
            Feature::Call(own) => Some(*own) != op,
            Feature::Drop(_) => false,
            _ => true,
        });
    }

    pub(super) fn need(&mut self, feature: Feature) {
        self.present.insert(feature.clone());
        self.needed.insert(feature);
    }

    pub(super) fn needs(&self, feature: &Feature) -> bool {
        self.needed.contains(feature)
    }

    pub(super) fn clear_needed(&mut self) {
        self.needed.clear();
    }

    fn need_change(&mut self, change: Drift) {
        if self.present.contains(&Feature::Change(change)) {
            self.present.insert(Feature::Repeated(change));
        }
        self.need(Feature::Change(change));
    }

    /// Also needs each change to be repeated, if this history repeats it.
    pub(super) fn need_repeats(&mut self) {
        let present = self.present.iter();
        let repeats = present.filter(|feature| matches!(feature, Feature::Repeated(_)));
        self.needed.extend(repeats.cloned());
    }

    /// For each change that the failure needs, also needs a call of `op` after that change.
    pub(super) fn need_call_after_changes(&mut self, op: OpId) {
        for feature in calls_after(op, &self.needed) {
            self.need(feature);
        }
    }

    /// If `drift` looks as though the last call had skipped one of its changes, the failure needs a
    /// call with exactly that call's effect.
    pub(super) fn blame_last_call_for(&mut self, drift: Drift) {
        let omitted = match drift {
            Drift::More(place) => Drift::Fewer(place),
            Drift::Fewer(place) => Drift::More(place),
            _ => return,
        };
        if self.last_effect.contains(&omitted) {
            self.need(Feature::Effect(self.last_effect.clone()));
        }
    }
}

impl FeatureCollector<'_> {
    /// The last call so far, if the net has it change nothing and it is the only one of its operation and class.
    pub(super) fn last_idle_call(&self) -> Option<IsolatedCall> {
        let (last, earlier) = self.isolated_calls.split_last()?;
        let last = last.filter(|last| last.is_idle)?;
        let mut earlier = earlier.iter().flatten();
        (!earlier.any(|call| (call.op, call.class) == (last.op, last.class))).then_some(last)
    }

    pub(super) fn add_segment(&mut self, segment: &Segment, before: &Marking, after: &Marking) {
        if !self.oracle.has_model {
            return self.add_calls(segment);
        }
        let net = self.oracle.model.net();
        for interval in &segment.intervals {
            let op = self.oracle.scenario.op_of(interval.event);
            self.add_new_waker(interval);
            if interval.phase == Phase::Cancel {
                let family = self.families.of(op);
                self.found.need(Feature::Cancellation(family));
            }
            for (_, kind, passing) in net.ops[op].handle_params() {
                if net.ops[op].is_drop() && net.initial_handles().any(|initial| initial == kind) {
                    self.found.need(Feature::Drop(kind));
                } else if passing == Passing::Moved {
                    self.found.present.insert(Feature::Drop(kind));
                }
            }
            if segment.intervals.len() > 1 {
                self.found.need(Feature::Overlap);
                self.add_footprint(interval);
            } else {
                self.add_effect(interval, before, after);
            }
        }
        for interval in &segment.intervals {
            let op = self.oracle.scenario.op_of(interval.event);
            let calls = calls_after(op, &self.found.present);
            self.found.present.extend(calls);
        }
    }

    /// With no model, calls count by their names. A race needs only those that overlap, since many
    /// others can set it up or show its damage.
    fn add_calls(&mut self, segment: &Segment) {
        let overlaps = segment.intervals.len() > 1;
        if overlaps && !self.found.needs_race() {
            self.found.clear_needed();
            self.found.need(Feature::Overlap);
        }
        for interval in &segment.intervals {
            let op = self.oracle.scenario.op_of(interval.event);
            self.found.present.insert(Feature::Call(op));
            if overlaps {
                self.found.need(Feature::Overlapped(op));
            } else if !self.found.needs_race() {
                self.found.need(Feature::Call(op));
            }
        }
    }

    pub(super) fn add_new_waker(&mut self, interval: &Interval) {
        let scenario = self.oracle.scenario;
        let family = self.families.of(scenario.op_of(interval.event));
        let action = &scenario.events[interval.event].action;
        let is_new = matches!(action, Action::Poll(_, Waker::New))
            || self.found.needs(&Feature::Cancellation(family));
        if interval.phase == Phase::Poll && is_new {
            self.found.need(Feature::NewWaker(family));
        }
    }

    /// Adds every change that the call's operation may make. This is for a call whose actual effect
    /// is unknown.
    pub(super) fn add_footprint(&mut self, interval: &Interval) {
        let op = self.oracle.scenario.op_of(interval.event);
        let changes: Vec<_> = self.families.footprint(op).iter().copied().collect();
        if changes.is_empty() && !self.oracle.model.net().ops[op].is_drop() {
            self.found.need(Feature::Call(op));
        }
        self.add_changes(op, &changes);
        self.found.last_effect.clear();
        self.found.last_no_op = None;
        self.isolated_calls.push(None);
    }

    /// Adds the changes of a call that nothing overlaps. Making or dropping a handle or a future
    /// does not count as a change.
    fn add_effect(&mut self, interval: &Interval, before: &Marking, after: &Marking) {
        let activity = self.oracle.activity(interval);
        let changes = before.changes_to(after);
        if changes.is_empty() {
            let mut others = before
                .calls()
                .iter()
                .filter(|call| call.id != activity.call);
            let moves_calls = others.any(|call| {
                after
                    .call(call.id)
                    .is_some_and(|later| later.state != call.state)
            });
            let keeps_handles = before.handles().len() == after.handles().len();
            let is_polled = |at: &Marking| at.call(activity.call).is_some_and(|call| call.polled);
            if moves_calls || interval.phase == Phase::Invoke && keeps_handles {
                self.found.need(Feature::Call(activity.op));
            } else if is_polled(before) && is_polled(after) {
                self.found.need(Feature::Repoll);
            }
        }
        self.add_changes(activity.op, &changes);
        if interval.phase == Phase::Create {
            return;
        }
        let class = match &interval.end {
            Some((Ending::Returned(outcome), _)) => Some(outcome.class),
            _ => None,
        };
        self.found.last_no_op = match interval.phase {
            _ if !changes.is_empty() => None,
            Phase::Poll => class.map(|_| NoOpKind::Completion),
            Phase::Cancel => Some(NoOpKind::Cancellation),
            Phase::Invoke | Phase::Create => None,
        };
        self.found.last_effect = changes;
        let is_plain = self.oracle.model.net().ops[activity.op].kind == OpKind::Sync;
        self.isolated_calls
            .push(class.filter(|_| is_plain).map(|class| IsolatedCall {
                op: activity.op,
                class,
                is_idle: before == after,
            }));
    }

    fn add_changes(&mut self, op: OpId, changes: &[Drift]) {
        for change in changes {
            self.found.need_change(*change);
        }
        let whole = [Feature::Call(op), Feature::Effect(changes.to_vec())];
        self.found.present.extend(whole);
    }
}

/// A `CallAfter` of `op` for each change in `features`.
fn calls_after(op: OpId, features: &BTreeSet<Feature>) -> Vec<Feature> {
    let call_after = |feature: &Feature| match feature {
        Feature::Change(change) => Some(Feature::CallAfter(op, *change)),
        _ => None,
    };
    features.iter().filter_map(call_after).collect()
}

#[cfg(test)]
mod tests {
    use syncpetri_model::PlaceId;

    use super::*;

    fn sends(count: usize) -> HistoryFeatures {
        let mut features = HistoryFeatures::default();
        (0..count).for_each(|_| features.need_change(Drift::More(PlaceId::new(0))));
        features
    }

    #[test]
    fn a_repeat_counts_only_where_it_is_needed() {
        let mut twice = sends(2);
        assert!(twice.are_present_in(&sends(1)));
        twice.need_repeats();
        assert!(!twice.are_present_in(&sends(1)));
        assert!(twice.are_present_in(&sends(3)));
    }
}
