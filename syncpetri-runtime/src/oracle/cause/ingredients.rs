//! What a history is made of.
//!
//! A call counts by its changes to the marking, so that the way to a state or to a handle does not.
//! Only one that changes no place counts by its name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::firing::Phase;
use syncpetri_model::net::{OpKind, Passing};
use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{ClassId, Drift, HandleId, Marking, OpId};
use syncpetri_suite::{MessageMethod, WakerMethod};

use super::families::{Families, Family};
use crate::oracle::Oracle;
use crate::oracle::history::{Ending, Interval, Segment};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ingredients {
    /// What the failure takes, if its scenario is shrunk.
    needed: BTreeSet<Ingredient>,
    /// Those, and all else that the history has.
    present: BTreeSet<Ingredient>,
    /// What the last call before the failure changed, unless it was overlapped.
    last_effect: Vec<Drift>,
    /// That call, if it changed no place. A witness has it only because it does something in the library.
    suspect: Option<Suspect>,
}

/// The sorts of call that never share the code which uses up or passes on a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Suspect {
    /// A poll that ends its future.
    Completion,
    Cancellation,
}

/// A plain call that nothing has overlapped.
#[derive(Clone, Copy)]
pub(super) struct LoneCall {
    pub(super) op: OpId,
    pub(super) class: ClassId,
    /// Whether it left the whole marking as it was.
    pub(super) is_idle: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Ingredient {
    Change(Drift),
    /// One call that made just these changes.
    Effect(Vec<Drift>),
    Call(OpId),
    /// A call that came after this change.
    CallAfter(OpId, Drift),
    /// The drop of one of the constructor's kinds of handle. A call that consumes one may drop it too.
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
    MessageReentry(MessageMethod),
    /// The library has kept a message that it got during the drop that was to free it, or after.
    LateMessage,
    PanickingWaker(WakerMethod),
    PanickingMessage(MessageMethod),
}

/// Gathers the ingredients of a log, a segment at a time.
pub(super) struct Gatherer<'a> {
    pub(super) oracle: Oracle<'a>,
    pub(super) families: &'a Families,
    pub(super) found: Ingredients,
    /// For each call or poll so far, itself if it is a plain call that nothing has overlapped.
    pub(super) lone_calls: Vec<Option<LoneCall>>,
}

impl Ingredients {
    /// Whether the other history has all that this one needs.
    pub(super) fn are_in(&self, other: &Self) -> bool {
        self.needed.is_subset(&other.present)
    }

    pub(super) fn take_a_race(&self) -> bool {
        self.needs(&Ingredient::Overlap)
    }

    pub(super) fn needs_injection(&self) -> bool {
        self.take_reentry() || self.take_a_panic() || self.needs(&Ingredient::PanickingDestructor)
    }

    pub(super) fn take_reentry(&self) -> bool {
        let mut needed = self.needed.iter();
        needed.any(|it| matches!(it, Ingredient::Reentry(_) | Ingredient::MessageReentry(_)))
    }

    /// Whether it takes a callback that was picked to panic.
    pub(super) fn take_a_panic(&self) -> bool {
        use Ingredient::{PanickingMessage, PanickingWaker};
        let mut needed = self.needed.iter();
        needed.any(|it| matches!(it, PanickingWaker(_) | PanickingMessage(_)))
    }

    /// Whether one failure follows a completion that should have changed nothing, and the other such a cancellation.
    pub(super) fn suspect_other_calls_than(&self, other: &Self) -> bool {
        let both = self.suspect.zip(other.suspect);
        both.is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// For a panic in a call of `op`. Its line names the code, whichever call or handle has led there.
    pub(super) fn need_no_way_to_line(&mut self, op: Option<OpId>) {
        self.needed.retain(|ingredient| match ingredient {
            Ingredient::Call(own) => Some(*own) != op,
            Ingredient::Drop(_) => false,
            _ => true,
        });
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

    /// Makes it take a call of `op` that comes after each of the changes that it takes.
    pub(super) fn need_call_after_changes(&mut self, op: OpId) {
        for ingredient in calls_after(op, &self.needed) {
            self.need(ingredient);
        }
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
    /// The last call so far, if the net has it change nothing and it is the only one of its operation and class.
    pub(super) fn last_idle_call(&self) -> Option<LoneCall> {
        let (last, earlier) = self.lone_calls.split_last()?;
        let last = last.filter(|last| last.is_idle)?;
        let mut earlier = earlier.iter().flatten();
        (!earlier.any(|it| (it.op, it.class) == (last.op, last.class))).then_some(last)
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
                self.found.need(Ingredient::Cancellation(family));
            }
            for (_, kind, passing) in net.ops[op].handle_params() {
                if net.ops[op].is_drop() && net.initial_handles().any(|initial| initial == kind) {
                    self.found.need(Ingredient::Drop(kind));
                } else if passing == Passing::Moved {
                    self.found.present.insert(Ingredient::Drop(kind));
                }
            }
            if segment.intervals.len() > 1 {
                self.found.need(Ingredient::Overlap);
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
        self.found.suspect = None;
        self.lone_calls.push(None);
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
        if interval.phase == Phase::Create {
            return;
        }
        let class = match &interval.end {
            Some((Ending::Returned(outcome), _)) => Some(outcome.class),
            _ => None,
        };
        self.found.suspect = match interval.phase {
            _ if !changes.is_empty() => None,
            Phase::Poll => class.map(|_| Suspect::Completion),
            Phase::Cancel => Some(Suspect::Cancellation),
            Phase::Invoke | Phase::Create => None,
        };
        self.found.last_effect = changes;
        let is_plain = self.oracle.model.net().ops[activity.op].kind == OpKind::Sync;
        self.lone_calls
            .push(class.filter(|_| is_plain).map(|class| LoneCall {
                op: activity.op,
                class,
                is_idle: before == after,
            }));
    }

    fn add_changes(&mut self, op: OpId, changes: &[Drift]) {
        for change in changes {
            self.found.need(Ingredient::Change(*change));
        }
        let whole = [Ingredient::Call(op), Ingredient::Effect(changes.to_vec())];
        self.found.present.extend(whole);
    }
}

/// A call of `op` after each change that is among `ingredients`.
fn calls_after(op: OpId, ingredients: &BTreeSet<Ingredient>) -> Vec<Ingredient> {
    let call_after = |ingredient: &Ingredient| match ingredient {
        Ingredient::Change(change) => Some(Ingredient::CallAfter(op, *change)),
        _ => None,
    };
    ingredients.iter().filter_map(call_after).collect()
}
