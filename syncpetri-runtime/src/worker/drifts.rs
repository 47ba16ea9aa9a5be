//! Asks whether a wrong answer comes from a broken state, or from the call that gave it.
//!
//! Each drift that would explain the answer also predicts wrong answers from other calls. Each of those
//! is made in place of the failing one, and if it answers rightly, the state has not drifted so.

use std::collections::BTreeSet;

use syncpetri_model::firing::{Activity, Phase, Progress};
use syncpetri_model::net::ParamKind;
use syncpetri_model::scenario::{Action, Event, Task};
use syncpetri_model::{Drift, Marking, Model, OpId, Outcome, Value, Values};
use syncpetri_synthesis::shrink::without_event;

use super::Worker;
use super::protocol::Case;
use crate::oracle::Suspicion;

/// A number that no message of a scenario has.
const NEW_MESSAGE: u32 = u16::MAX as u32;

impl Worker {
    /// The drifts that no other call contradicts.
    pub(super) fn confirm_drifts(&self, case: &Case, suspicion: Suspicion) -> BTreeSet<Drift> {
        let Suspicion {
            event,
            marking,
            mut drifted,
        } = suspicion;
        if case.scenario.events[event].task != Task::MAIN || self.loaded.adapter.is_none() {
            return BTreeSet::new();
        }
        let model = &self.loaded.models[case.instance];
        for op in self.loaded.covered_ops() {
            let Some(args) = arguments(model, &marking, op) else {
                continue;
            };
            let activity = Activity {
                call: event,
                op,
                args: &args,
                phase: Phase::Invoke,
                bindings: &[],
                overlapped: false,
            };
            let right = outcomes(model, &marking, activity);
            let is_contradicted = |(_, marking): &(Drift, Marking)| {
                let predicted = outcomes(model, marking, activity);
                !predicted.is_empty() && predicted.is_disjoint(&right)
            };
            if !drifted.iter().any(is_contradicted) {
                continue;
            }
            let mut other = case.clone();
            other.is_cached = false;
            other.scenario.events.truncate(event.index());
            let call = Event::new(Task::MAIN, Action::Call(op, args.clone()));
            other.scenario.events.push(call);
            match without_event(model, &other.scenario, None) {
                Ok(repaired) if repaired.events.len() == event.number() => {
                    other.scenario = repaired
                }
                _ => continue,
            }
            let report = self.run(&other);
            if report.abandoned {
                return BTreeSet::new();
            }
            if report.finding().is_none() {
                drifted.retain(|drift| !is_contradicted(drift));
            }
        }
        drifted.into_iter().map(|(drift, _)| drift).collect()
    }
}

/// The simplest arguments, if the call does not wait and has its handles.
fn arguments(model: &Model, marking: &Marking, op: OpId) -> Option<Values> {
    let op = &model.net().ops[op];
    if op.can_wait() || op.is_drop() {
        return None;
    }
    let argument = |kind: &ParamKind| match kind {
        ParamKind::Handle(kind, _) => {
            let handle = marking.handles().iter().find(|it| it.kind == *kind)?;
            Some(Value::Handle(handle.var))
        }
        ParamKind::Value(domain) => (model.sample(domain, &mut |_| 0, &mut || NEW_MESSAGE)).ok()?,
    };
    op.params.iter().map(|it| argument(&it.kind)).collect()
}

/// What the call may return when it runs alone.
fn outcomes(model: &Model, marking: &Marking, activity: Activity<'_>) -> BTreeSet<Outcome> {
    let mut outcomes = BTreeSet::new();
    let mut seen = vec![marking.clone()];
    let mut next = 0;
    while let Some(marking) = seen.get(next) {
        for found in model.moves(marking, activity).unwrap_or_default() {
            match found.progress {
                Progress::Returned(outcome) => _ = outcomes.insert(outcome),
                _ if !seen.contains(&found.marking) => seen.push(found.marking),
                _ => {}
            }
        }
        next += 1;
    }
    outcomes
}
