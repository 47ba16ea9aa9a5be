//! What a history is made of.
//!
//! A call counts by its changes to the marking, so that the way to a state or to a handle does not.
//! Only one that changes no place counts by its name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{Drift, HandleId, Marking, OpId};
use syncpetri_suite::{MessageMethod, WakerMethod};

use super::families::{Families, Family};
use crate::oracle::Oracle;
use crate::oracle::history::{Interval, Segment};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ingredients {
    /// What the failure takes, if its scenario is shrunk.
    needed: BTreeSet<Ingredient>,
    /// Those, and all else that the history has.
    present: BTreeSet<Ingredient>,
    /// What the last call before the failure changed, unless it was overlapped.
    last_effect: Vec<Drift>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Ingredient {
    Change(Drift),
    /// One call that made just these changes.
    Effect(Vec<Drift>),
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
    /// With no model, a call that another overlaps.
    Overlapped(OpId),
    PanickingDestructor,
    /// A waker calls the library from this method.
    Reentry(WakerMethod),
    PanickingWaker(WakerMethod),
    PanickingMessage(MessageMethod),
}

/// Gathers the ingredients of a log, a segment at a time.
pub(super) struct Gatherer<'a> {
    pub(super) oracle: Oracle<'a>,
    pub(super) families: &'a Families,
    pub(super) found: Ingredients,
}

impl Ingredients {
    /// Whether the other history has all that this one needs.
    pub(super) fn are_in(&self, other: &Self) -> bool {
        self.needed.is_subset(&other.present)
    }

    pub(super) fn take_a_race(&self) -> bool {
        self.needs(&Ingredient::Overlap)
    }

    pub(super) fn take_hostility(&self) -> bool {
        use Ingredient::{PanickingDestructor, PanickingMessage, PanickingWaker, Reentry};
        self.needed.iter().any(|it| {
            matches!(
                it,
                PanickingDestructor | Reentry(_) | PanickingWaker(_) | PanickingMessage(_)
            )
        })
    }

    pub(super) fn need(&mut self, ingredient: Ingredient) {
        self.present.insert(ingredient.clone());
        self.needed.insert(ingredient);
    }

    pub(super) fn needs(&self, ingredient: &Ingredient) -> bool {
        self.needed.contains(ingredient)
    }

    pub(super) fn need_nothing(&mut self) {
        self.needed.clear();
    }

    /// If the count is as though the last call had not changed it, the failure takes just such a call.
    pub(super) fn blame_last_call_for(&mut self, drift: Drift) {
        let omitted = match drift {
            Drift::More(place) => Drift::Fewer(place),
            Drift::Fewer(place) => Drift::More(place),
            _ => return,
        };
        if self.last_effect.contains(&omitted) {
            self.need(Ingredient::Effect(self.last_effect.clone()));
        }
    }
}

impl Gatherer<'_> {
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
                self.found.need(Ingredient::Cancellation(family));
            }
            if net.ops[op].is_drop() {
                for (_, kind, _) in net.ops[op].handle_params() {
                    if net.initial_handles().any(|initial| initial == kind) {
                        self.found.need(Ingredient::Drop(kind));
                    }
                }
            }
            if segment.intervals.len() > 1 {
                self.found.need(Ingredient::Overlap);
                self.add_footprint(interval);
            } else {
                self.add_effect(interval, before, after);
            }
        }
    }

    /// With no model, calls count by their names. A race needs only those that overlap, since many
    /// others can set it up or show its damage.
    fn add_calls(&mut self, segment: &Segment) {
        let overlaps = segment.intervals.len() > 1;
        if overlaps && !self.found.take_a_race() {
            self.found.need_nothing();
            self.found.need(Ingredient::Overlap);
        }
        for interval in &segment.intervals {
            let op = self.oracle.scenario.op_of(interval.event);
            self.found.present.insert(Ingredient::Call(op));
            if overlaps {
                self.found.need(Ingredient::Overlapped(op));
            } else if !self.found.take_a_race() {
                self.found.need(Ingredient::Call(op));
            }
        }
    }

    pub(super) fn add_new_waker(&mut self, interval: &Interval) {
        let scenario = self.oracle.scenario;
        let family = self.families.of(scenario.op_of(interval.event));
        let action = &scenario.events[interval.event].action;
        let is_new = matches!(action, Action::Poll(_, Waker::New))
            || self.found.needs(&Ingredient::Cancellation(family));
        if interval.phase == Phase::Poll && is_new {
            self.found.need(Ingredient::NewWaker(family));
        }
    }

    /// For a call whose own effect is not known.
    pub(super) fn add_footprint(&mut self, interval: &Interval) {
        let op = self.oracle.scenario.op_of(interval.event);
        let changes = Vec::from_iter(self.families.footprint(op).iter().copied());
        if changes.is_empty() && !self.oracle.model.net().ops[op].is_drop() {
            self.found.need(Ingredient::Call(op));
        }
        self.add_changes(op, &changes);
        self.found.last_effect.clear();
    }

    /// For a call that nothing overlaps. To make or drop a handle or a future is no effect.
    fn add_effect(&mut self, interval: &Interval, before: &Marking, after: &Marking) {
        let activity = self.oracle.activity(interval);
        let changes = before.changes_to(after);
        if changes.is_empty() {
            let mut others = before.calls().iter().filter(|it| it.id != activity.call);
            let moves_calls =
                others.any(|call| after.call(call.id).is_some_and(|it| it.state != call.state));
            let keeps_handles = before.handles().len() == after.handles().len();
            let is_polled = |at: &Marking| at.call(activity.call).is_some_and(|it| it.polled);
            if moves_calls || interval.phase == Phase::Invoke && keeps_handles {
                self.found.need(Ingredient::Call(activity.op));
            } else if is_polled(before) && is_polled(after) {
                self.found.need(Ingredient::Repoll);
            }
        }
        self.add_changes(activity.op, &changes);
        if interval.phase != Phase::Create {
            self.found.last_effect = changes;
        }
    }

    fn add_changes(&mut self, op: OpId, changes: &[Drift]) {
        for change in changes {
            self.found.need(Ingredient::Change(*change));
        }
        let whole = [Ingredient::Call(op), Ingredient::Effect(changes.to_vec())];
        self.found.present.extend(whole);
    }
}
