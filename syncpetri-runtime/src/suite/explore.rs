//! Exploration: synthesises scenarios at run time, interprets them, and shrinks those that fail.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use syncpetri_model::OpId;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::EXPLORATION_PARTS;
use syncpetri_synthesis::ablation;
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer};

use super::groups::Signature;
use super::loaded::Loaded;
use super::settings::{self, Budget};
use super::summary::{Effort, Summary};
use crate::engine::loom::Library;
use crate::report::Report;
use crate::trial::{Engine, Trial};

/// After this many different findings a part stops; each more would take a shrinking.
const MAX_GROUPS: usize = 64;

/// A scenario counts against the budget once for each so many executions, or part of them.
const EXECUTIONS_PER_UNIT: usize = 50;

/// What an engine can afford.
struct Appetite {
    scenarios: usize,
    executions_per_variant: usize,
    settings: fn(u64) -> Settings,
}

/// The findings with one signature.
struct Group {
    signature: Signature,
    trial: Trial,
    report: Report,
    found_after: Effort,
    /// How many failing scenarios it may explain.
    suspects: usize,
}

impl Appetite {
    fn of(engine: Engine) -> Self {
        let (scenarios, executions_per_variant, settings): (_, _, fn(u64) -> Settings) =
            match engine {
                Engine::Steps => (16_000, 400, Settings::between_calls),
                Engine::Loom(Library::Plain) => (1_600, 1_000, Settings::short),
                Engine::Loom(Library::Instrumented) => (2_400, 2_000, Settings::inside_calls),
                Engine::Threads => (4_000, 100, Settings::at_atomics),
                Engine::Preempt(_) => (24_000, 5_000, Settings::at_atomics),
            };
        Self {
            scenarios,
            executions_per_variant,
            settings,
        }
    }
}

/// Runs one of the suite's parts. Each has a seed of its own, and visits the instances in turn.
pub(super) fn explore(loaded: &Loaded, part: usize, summary: &mut Summary<'_>) {
    let engine = loaded.exploration_engine();
    let appetite = Appetite::of(engine);
    let share = |scenarios: usize| (scenarios.div_ceil(EXPLORATION_PARTS), None);
    let (scenarios, deadline) = match Budget::from_env() {
        Budget::Times(factor) => share(
            (loaded.manifest.budget.unwrap_or(appetite.scenarios) as f64 * factor).ceil() as usize,
        ),
        Budget::Scenarios(scenarios) => share(scenarios),
        Budget::Time(time) => (
            usize::MAX,
            Instant::now().checked_add(time / EXPLORATION_PARTS as u32),
        ),
    };
    let seed = settings::seed()
        .wrapping_mul(EXPLORATION_PARTS as u64)
        .wrapping_add(part as u64);
    let runnable = |op: &OpId| engine.can_block() || !loaded.net().ops[*op].is_blocking();
    summary.skip(loaded.covered_ops().filter(|op| !runnable(op)));
    let settings = Settings {
        available: Some(loaded.covered_ops().filter(runnable).collect()),
        ..(appetite.settings)(seed)
    };
    let mut sources: Vec<_> = loaded
        .models
        .iter()
        .map(|model| (model, Synthesizer::new(model, settings.clone())))
        .collect();
    let (mut groups, mut drawn, mut spent) = (Vec::new(), 0, 0);
    let mut preemptible = false;
    while spent < scenarios
        && !sources.is_empty()
        && (drawn == 0 || deadline.is_none_or(|end| Instant::now() < end))
    {
        let turn = (part + drawn) % sources.len();
        let (model, synthesizer) = &mut sources[turn];
        let next = synthesizer
            .next_mixed()
            .unwrap_or_else(|fault| panic!("the net cannot be evaluated: {fault}"));
        let Some(scenario) = next else {
            sources.remove(turn);
            continue;
        };
        drawn += 1;
        let body = loaded.interpreted(&scenario);
        let trial = loaded.trial(
            model,
            Arc::new(scenario),
            body,
            engine,
            appetite.executions_per_variant,
        );
        let report = trial.run();
        summary.count(&report);
        preemptible |= report.preemptible;
        spent += report.executions.div_ceil(EXECUTIONS_PER_UNIT);
        if file(&mut groups, trial, report, summary.effort()).is_break() {
            summary.stopped_early();
            break;
        }
    }
    assert!(
        preemptible || !groups.is_empty() || !matches!(engine, Engine::Preempt(_)),
        "the `preempt` engine never switched inside a call: in {drawn} scenario(s), no race had an atomic operation that it can see"
    );
    groups.sort_by_key(|group| group.trial.scenario.events.len());
    for Group {
        signature,
        trial,
        report,
        found_after,
        ..
    } in &groups
    {
        summary.add_witness(trial, report, loaded.acceptance(signature), *found_after);
    }
}

/// Puts a failing scenario in its group. Breaks if exploring on would take too long.
fn file(
    groups: &mut Vec<Group>,
    trial: Trial,
    report: Report,
    found_after: Effort,
) -> ControlFlow<()> {
    let Some(finding) = report.finding() else {
        return ControlFlow::Continue(());
    };
    let signature = Signature::new(&trial, finding);
    let is_last = finding.hung || ablation::study().is_some();
    // Only shrinking can tell a known bug from a new one with the same symptom, so it goes on, ever less often.
    if let Some(group) = groups
        .iter_mut()
        .find(|group| group.signature.explains(&signature))
    {
        group.suspects += 1;
        if group.suspects > 4 && !group.suspects.is_power_of_two() {
            return ControlFlow::Continue(());
        }
    }
    let (trial, report) = if is_last {
        (trial, report)
    } else {
        witness(trial, report, &signature)
    };
    let signature = report
        .finding()
        .map_or(signature, |finding| Signature::new(&trial, finding));
    match groups.iter_mut().find(|group| group.signature == signature) {
        Some(group) if group.trial.scenario.events.len() <= trial.scenario.events.len() => {}
        Some(group) => (group.trial, group.report) = (trial, report),
        None => groups.push(Group {
            signature,
            trial,
            report,
            found_after,
            suspects: 1,
        }),
    }
    if is_last || groups.len() >= MAX_GROUPS {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

/// The shortest scenario found that fails with the same symptom.
fn witness(original: Trial, report: Report, signature: &Signature) -> (Trial, Report) {
    let with = |scenario: Scenario| {
        let scenario = Scenario {
            name: "witness".to_owned(),
            family: Family::Written,
            ..scenario
        };
        Trial {
            scenario: Arc::new(scenario),
            ..original.clone()
        }
    };
    let fails_alike = |trial: &Trial, report: &Report| {
        report
            .finding()
            .is_some_and(|finding| Signature::new(trial, finding).symptom == signature.symptom)
    };
    let mut hung = false;
    let shrunk = with(shrink(&original.model, &original.scenario, |candidate| {
        let trial = with(candidate.clone());
        !hung && {
            let report = trial.run();
            hung = report.finding().is_some_and(|finding| finding.hung);
            fails_alike(&trial, &report)
        }
    }));
    let confirmed = shrunk.run();
    // A library that is not deterministic may pass this time.
    if fails_alike(&shrunk, &confirmed) {
        (shrunk, confirmed)
    } else {
        (original, report)
    }
}
