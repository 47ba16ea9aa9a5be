//! Passes that make events plainer.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Shrinker, events_but};
use crate::copy::Orphans;
use syncpetri_model::net::{Domain, ParamKind};
use syncpetri_model::scenario::{Action, Event, Scenario, VarKind, Waker};
use syncpetri_model::{Model, Value, VarId};

/// How many older handles are tried in place of each one.
const SUBSTITUTES: usize = 2;

impl Shrinker<'_> {
    /// Turns a future and its polls into one awaited call, where it was created or last polled.
    pub(super) fn merge_polls(&mut self) {
        self.edit_each_event(|_, best, position| {
            let Action::Create(op, args, future) = &best.events[position].action else { return Vec::new() };
            let polls = |other: &usize| {
                matches!(best.events[*other].action, Action::Poll(var, _) | Action::Await(var) if var == *future)
            };
            let Some(last) = (0..best.events.len()).rfind(polls) else { return Vec::new() };
            let merged_at = |at: usize| {
                let mut events = best.events.raw.clone();
                events[at].action = Action::Call(*op, args.clone());
                events[at].bindings = best.events[last].bindings.clone();
                // The repair removes the other polls, which have lost their future.
                events.remove(position + last - at);
                events
            };
            vec![merged_at(last), merged_at(position)]
        });
    }

    /// Uses an older handle in place of one that an event makes, with and without that event.
    pub(super) fn reuse_handles(&mut self) {
        self.edit_each_event(|_, best, position| {
            let mut edits = Vec::new();
            for made in best.events[position].outputs() {
                let kind @ VarKind::Handle(_) = best.vars[made].kind else {
                    continue;
                };
                let older = (0..made.index())
                    .map(VarId::new)
                    .filter(|var| best.vars[*var].kind == kind);
                for substitute in older.take(SUBSTITUTES) {
                    edits.push(renamed(
                        events_but(best, |other| other == position),
                        made,
                        substitute,
                    ));
                    edits.push(renamed(best.events.raw.clone(), made, substitute));
                }
            }
            edits
        });
    }

    /// Brings integers nearer to zero within their ranges: all equal ones at once, then each alone.
    pub(super) fn lower_numbers(&mut self) {
        self.offer_each(|model, best| lowered(model, best, 0..best.events.len()));
        self.edit_each_event(|model, best, position| lowered(model, best, position..position + 1));
    }

    /// Polls with the same waker in place of a new one.
    pub(super) fn keep_wakers(&mut self) {
        self.edit_each_event(|_, best, position| {
            let Action::Poll(future, Waker::New) = best.events[position].action else {
                return Vec::new();
            };
            let mut events = best.events.raw.clone();
            events[position].action = Action::Poll(future, Waker::Same);
            vec![events]
        });
    }

    /// Offers the edits for each event in turn, until none of them helps.
    fn edit_each_event(&mut self, edits: impl Fn(&Model, &Scenario, usize) -> Vec<Vec<Event>>) {
        let mut position = 0;
        while position < self.len() {
            let edits = edits(self.model, &self.best, position);
            if !edits
                .iter()
                .any(|events| self.offer(events, Orphans::Remove))
            {
                position += 1;
            }
        }
    }
}

fn renamed(mut events: Vec<Event>, from: VarId, to: VarId) -> Vec<Event> {
    for event in &mut events {
        if let Action::Call(_, args) | Action::Create(_, args, _) = &mut event.action {
            let uses = args.iter_mut().filter(|arg| **arg == Value::Handle(from));
            uses.for_each(|arg| *arg = Value::Handle(to));
        }
    }
    events
}

/// For each integer in these events, edits that put a smaller one in its place throughout them.
fn lowered(
    model: &Model,
    scenario: &Scenario,
    positions: std::ops::Range<usize>,
) -> Vec<Vec<Event>> {
    let mut steps = BTreeSet::new();
    each_number(
        model,
        &mut scenario.events.raw[positions.clone()].to_vec(),
        &mut |number, least| {
            let nearer = [
                least,
                least + (*number - least) / 2,
                *number - (*number - least).signum(),
            ];
            steps.extend(
                nearer
                    .into_iter()
                    .filter(|to| to != number)
                    .map(|to| (*number, to.unsigned_abs(), to)),
            );
        },
    );
    let edit = |(from, _, to): (i64, u64, i64)| {
        let mut events = scenario.events.raw.clone();
        each_number(
            model,
            &mut events[positions.clone()],
            &mut |number, least| {
                if *number == from && (least.min(from)..=least.max(from)).contains(&to) {
                    *number = to;
                }
            },
        );
        events
    };
    steps.into_iter().map(edit).collect()
}

/// Visits each integer argument, with the value of its range that is nearest to zero.
fn each_number(model: &Model, events: &mut [Event], visit: &mut impl FnMut(&mut i64, i64)) {
    for event in events {
        if let Action::Call(op, args) | Action::Create(op, args, _) = &mut event.action {
            for (param, arg) in model.net().ops[*op].params.iter().zip(args) {
                if let ParamKind::Value(domain) = &param.kind {
                    each_number_in(model, domain, arg, visit);
                }
            }
        }
    }
}

fn each_number_in(
    model: &Model,
    domain: &Domain,
    value: &mut Value,
    visit: &mut impl FnMut(&mut i64, i64),
) {
    match (domain, value) {
        (Domain::Range(low, high), Value::Int(number)) => {
            if let (Ok(Value::Int(low)), Ok(Value::Int(high))) =
                (model.constant(low), model.constant(high))
                && (low..=high).contains(number)
            {
                visit(number, 0.clamp(low, high));
            }
        }
        (Domain::Tuple(domains), Value::Tuple(parts)) => {
            for (domain, part) in domains.iter().zip(Arc::make_mut(parts)) {
                each_number_in(model, domain, part, visit);
            }
        }
        _ => {}
    }
}
