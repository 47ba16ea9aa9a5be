//! Makes other calls in place of the failing one, to tell a bug in that call from a bug that
//! affects them all.

use std::collections::BTreeSet;

use syncpetri_model::net::ParamKind;
use syncpetri_model::scenario::{Action, Event, Task};
use syncpetri_model::{EventId, Marking, Model, OpId, Value, Values};
use syncpetri_synthesis::shrink::without_event;

use super::Worker;
use super::protocol::Case;
use crate::oracle::{Cause, Signature, UntestedCauses, set_of};

/// A number that no message of a scenario has.
const NEW_MESSAGE: u32 = u16::MAX as u32;

/// How many handles or values are tried for each parameter. The first number is often 0, which does nothing.
const CHOICES: usize = 2;

impl Worker {
    /// The suspected causes that no other call contradicts. None if no call can be tried in that place.
    pub(super) fn confirm(
        &self,
        case: &Case,
        signature: &Signature,
        mut untested_causes: UntestedCauses,
    ) -> Option<BTreeSet<Cause>> {
        let event = untested_causes.event;
        if case.scenario.events[event].task != Task::MAIN || self.loaded.adapter.is_none() {
            return None;
        }
        let model = &self.loaded.models[case.instance];
        // Blocking calls are left out: one that failed as predicted would end this worker.
        let ops = self.loaded.covered_ops();
        for op in ops.filter(|op| !model.net().ops[*op].is_blocking()) {
            let choices =
                (0..CHOICES).map(|choice| arguments(model, &untested_causes.marking, op, choice));
            let mut choices: Vec<_> = choices.flatten().collect();
            choices.dedup();
            for args in choices {
                let mut is_abandoned = false;
                untested_causes.test(model, op, &args, || {
                    let call = Action::Call(op, args.clone());
                    let report = ending_with(model, case, event, call)
                        .map(|substitute| self.run(&substitute, signature));
                    is_abandoned = report.as_ref().is_some_and(|report| report.abandoned);
                    report.is_some_and(|report| report.finding().is_none())
                });
                if is_abandoned {
                    return Some(BTreeSet::new());
                }
            }
        }
        Some(set_of(untested_causes.causes()))
    }
}

/// The case with `call` in place of `event` and what follows it, if that is a valid scenario.
fn ending_with(model: &Model, case: &Case, event: EventId, call: Action) -> Option<Case> {
    let mut scenario = case.scenario.clone();
    scenario.events.truncate(event.index());
    scenario.events.push(Event::new(Task::MAIN, call));
    let scenario = without_event(model, &scenario, None).ok()?;
    (scenario.events.len() == event.number()).then_some(Case {
        scenario,
        is_cached: false,
        ..*case
    })
}

/// For each parameter, the handle or value at position `choice`, or else the last.
fn arguments(model: &Model, marking: &Marking, op: OpId, choice: usize) -> Option<Values> {
    let argument = |kind: &ParamKind| match kind {
        ParamKind::Handle(kind, _) => {
            let handles = marking
                .handles()
                .iter()
                .filter(|handle| handle.kind == *kind);
            Some(Value::Handle(handles.take(choice + 1).last()?.var))
        }
        ParamKind::Value(domain) => {
            let mut pick = |count: u64| (choice as u64).min(count - 1);
            model.sample(domain, &mut pick, &mut || NEW_MESSAGE).ok()?
        }
    };
    let params = model.net().ops[op].params.iter();
    params.map(|param| argument(&param.kind)).collect()
}
