//! Bugs: failures that were repeated in a new process. Each is identified by its cause.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_model::net::{Domain, ParamKind};
use syncpetri_model::scenario::{Action, Scenario};
use syncpetri_model::{EventId, Model, Value};
use syncpetri_suite::EngineName;
use syncpetri_synthesis::shrink::without_event;

use super::Driver;
use super::limits::{hangs_after, limits_to_repeat, short_timeout};
use super::runner::Runner;
use crate::oracle::Signature;
use crate::record::lock;
use crate::report::{Finding, Report};
use crate::worker::Loaded;
use crate::worker::protocol::{Case, RunOptions};

/// How many variants of each kind [`on_other_instance`] tries.
const MAX_OMISSIONS: usize = 4;

/// A case that fails.
#[derive(Clone)]
pub(super) struct Bug {
    pub(super) case: Case,
    pub(super) report: Report,
    pub(super) identity: Identity,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) signature: Signature,
    /// The instances on which the scenario fails in the same way. Two instances of one suite may
    /// run different code.
    pub(super) instances: BTreeSet<usize>,
}

/// A memoised result of [`Driver::examine`], keyed by engine, timeout and case. Several tests often
/// shrink to the same case.
pub(super) type Examined = ((EngineName, Duration), Case, Arc<OnceLock<Option<Bug>>>);

impl Identity {
    pub(super) fn explains(&self, other: &Self) -> bool {
        let is_same_code = !self.instances.is_disjoint(&other.instances)
            || self.signature.shares_a_line_with(&other.signature);
        is_same_code && self.signature.explains(&other.signature)
    }

    pub(super) fn may_explain(&self, signature: &Signature, instance: usize) -> bool {
        self.signature.may_explain(signature) && self.instances.contains(&instance)
    }
}

impl Bug {
    /// None if the report has no finding.
    pub(super) fn new(case: Case, report: Report) -> Option<Self> {
        let identity = Identity {
            signature: report.finding()?.signature.clone(),
            instances: BTreeSet::from([case.instance]),
        };
        Some(Self {
            case,
            report,
            identity,
        })
    }

    pub(super) fn finding(&self) -> &Finding {
        self.report.finding().expect("a bug has a finding")
    }

    pub(super) fn events(&self) -> usize {
        self.case.scenario.events.len()
    }
}

impl Driver {
    /// Runs a case in a new process. If it fails, this also finds the bug's [`Identity`].
    pub(super) fn examine(&self, runner: Runner<'_>, case: &Case) -> Option<Bug> {
        let key = (runner.engine.name, runner.limits.timeout);
        let cell = {
            let mut examined = lock(&self.examined);
            let known = examined
                .iter()
                .position(|entry| entry.0 == key && entry.1 == *case);
            let position = known.unwrap_or_else(|| {
                examined.push((key, case.clone(), Arc::default()));
                examined.len() - 1
            });
            Arc::clone(&examined[position].2)
        };
        cell.get_or_init(|| examine(runner, case)).clone()
    }
}

fn examine(runner: Runner<'_>, case: &Case) -> Option<Bug> {
    let options = RunOptions {
        confirm_causes: true,
        ..RunOptions::default()
    };
    let mut bug = Bug::new(case.clone(), runner.run(case, options))?;
    if runner.loaded.adapter.is_none() {
        return Some(bug);
    }
    let signature = &bug.identity.signature;
    let runner = runner.with(if hangs_after(&signature.symptom, &bug.report) {
        short_timeout(runner.limits)
    } else {
        limits_to_repeat(&signature.symptom, runner.limits)
    });
    let fails_alike = |other: Case| {
        let report = runner.run(&other, RunOptions::default());
        report.finding().is_some_and(|finding| {
            signature.may_explain(&finding.signature) || finding.signature.may_explain(signature)
        })
    };
    for instance in (0..runner.loaded.models.len()).filter(|other| *other != case.instance) {
        if on_other_instance(runner.loaded, case, instance).any(fails_alike) {
            bug.identity.instances.insert(instance);
        }
    }
    Some(bug)
}

/// Versions of `case` for another instance.
///
/// The first has the same events. A smaller buffer fills after fewer calls, so for a smaller
/// instance the next ones each omit one of the first events. An argument may depend on the
/// instance's size, so the last ones each shift the integers of one call by the difference between
/// the instances.
fn on_other_instance<'a>(
    loaded: &'a Loaded,
    case: &'a Case,
    instance: usize,
) -> impl Iterator<Item = Case> + 'a {
    let model = &loaded.models[instance];
    let is_smaller = model.args() < case.scenario.args.as_slice();
    let omissions = (0..case.scenario.race().start.min(MAX_OMISSIONS)).filter(move |_| is_smaller);
    let shorter = omissions.map(|omitted| without_event(model, &case.scenario, Some(omitted)));
    let differences = model.args().iter().zip(&case.scenario.args);
    let shift = differences
        .map(|(to, from)| to - from)
        .find(|difference| *difference != 0);
    let events = case.scenario.events.indices();
    let shifted = events.filter_map(move |event| shifted(model, &case.scenario, event, shift?));
    let shifted = shifted.take(MAX_OMISSIONS);
    std::iter::once(without_event(model, &case.scenario, None))
        .chain(shorter)
        .chain(shifted.map(|scenario| without_event(model, &scenario, None)))
        .filter_map(move |scenario| {
            let scenario = scenario.ok()?;
            Some(Case {
                instance,
                scenario: Scenario {
                    args: model.args().to_vec(),
                    ..scenario
                },
                is_cached: false,
                effort: case.effort,
            })
        })
}

/// The scenario with `shift` added to the integers of one event. None if none stays in its range.
fn shifted(model: &Model, scenario: &Scenario, event: EventId, shift: i64) -> Option<Scenario> {
    let mut shifted = scenario.clone();
    let (Action::Call(op, args) | Action::Create(op, args, _)) = &mut shifted.events[event].action
    else {
        return None;
    };
    let end = |expr| model.integer(expr).ok();
    for (param, arg) in model.net().ops[*op].params.iter().zip(args) {
        if let (ParamKind::Value(Domain::Range(low, high)), Value::Int(number)) = (&param.kind, arg)
            && (end(low)?..=end(high)?).contains(&(*number + shift))
        {
            *number += shift;
        }
    }
    (shifted != *scenario).then_some(shifted)
}
