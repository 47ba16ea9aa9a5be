//! Whether a suite's code means what the net says. It runs the library and shows its answers to a
//! person, so nothing here may reach a prompt.

mod cases;
mod traces;
mod twins;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::EngineName;
use syncpetri_suite::{GENERATE, TestResult, env};

pub use self::cases::{Row, Standing};
pub use self::twins::Twin;
use crate::cache::{State, Survey};
use crate::project::{Package, Suite, Tests};
use crate::ui::Progress;

/// The most text in one build's variable; Windows allows little more.
const REPLAY_BYTES: usize = 30_000;

#[derive(Serialize)]
pub struct Assessment {
    pub suite: String,
    pub cases: Vec<Row>,
    /// The patterns among them that point to a wrong adapter.
    pub hints: Vec<String>,
    pub scenarios: Vec<Twin>,
}

pub fn assess(package: &Package, suite: &Suite) -> Result<Assessment> {
    let survey = Survey::of(suite)?;
    let net = suite.net();
    let mut available = survey
        .available
        .clone()
        .with_context(|| format!("`{}` has no usable adapter; run `{GENERATE}`", suite.name))?;
    available.retain(|op| !net.ops[*op].is_blocking());
    let drawn = traces::draw(&suite.instances.models, &available)?;
    let traces = traces::shortest(&drawn);
    let sweep = traces::sweep(&drawn);
    ensure!(
        !traces.is_empty(),
        "the net and the adapter of `{}` allow no scenario",
        suite.name
    );
    let fresh = survey
        .files
        .iter()
        .filter(|file| file.state == State::Fresh);
    let cached: Vec<_> = fresh
        .filter_map(|file| file.scenario.as_ref())
        .filter(|it| survey.can_run(it))
        .collect();
    let interpreted: Vec<_> = traces
        .iter()
        .map(|trace| &trace.scenario)
        .chain(sweep.iter().map(|drawn| &drawn.scenario))
        .chain(cached.iter().copied())
        .collect();
    let mut results = run(package, suite, &interpreted, &cached)?;
    let mut take = |name: &str| {
        results
            .remove(name)
            .with_context(|| format!("the test {} gave no result", suite.test_name(name)))
    };
    let mut replayed = (0..interpreted.len())
        .map(|position| take(&format!("replay_check_{position}")))
        .collect::<Result<Vec<_>>>()?;
    let twins = cached
        .iter()
        .zip(replayed.split_off(traces.len() + sweep.len()));
    let swept = replayed.split_off(traces.len());
    let scenarios = twins.map(|(scenario, twin)| {
        Ok(Twin::compare(
            suite,
            scenario,
            &take(&scenario.name)?,
            &twin,
        ))
    });
    let runs: Vec<_> = traces.iter().zip(&replayed).collect();
    let mut cases = cases::table(suite, &survey, &runs);
    cases::add_differences(suite, sweep.into_iter().zip(&swept), &mut cases);
    Ok(Assessment {
        suite: suite.name.clone(),
        scenarios: scenarios.collect::<Result<_>>()?,
        cases,
        hints: cases::hints(suite, &runs),
    })
}

impl Assessment {
    pub fn has_problems(&self) -> bool {
        self.cases
            .iter()
            .any(|row| row.standing == Standing::Differs)
            || self.scenarios.iter().any(|twin| twin.difference.is_some())
    }
}

/// Runs some scenarios through the adapter and others from the cache, all on the cache's engine.
fn run(
    package: &Package,
    suite: &Suite,
    interpreted: &[&Scenario],
    cached: &[&Scenario],
) -> Result<BTreeMap<String, TestResult>> {
    let mut batches = vec![String::new()];
    for (position, scenario) in interpreted.iter().enumerate() {
        let scenario = Scenario {
            name: format!("check_{position}"),
            ..(*scenario).clone()
        };
        let text = suite
            .printer(&scenario)
            .text()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        match batches
            .last_mut()
            .filter(|batch| batch.len() + text.len() < REPLAY_BYTES)
        {
            Some(batch) => *batch += &text,
            None => batches.push(text),
        }
    }
    let mut filters: Vec<_> = cached
        .iter()
        .map(|scenario| suite.test_name(&scenario.name))
        .collect();
    let mut results = BTreeMap::new();
    for batch in batches {
        let tests =
            Tests::of(package, [suite]).with(env::REPLAY, format!("{}: {batch}", suite.name));
        let tests = tests
            .with(env::ENGINE, EngineName::Loom.as_str())
            .without_twin();
        tests.build_cleanly("with a trace to each case")?;
        filters.push(suite.test_name("replay_check_"));
        let ran = Progress::new("Running", 1)
            .step(&suite.name, || tests.results(&std::mem::take(&mut filters)))?;
        ensure!(
            !ran.records.is_empty(),
            "cannot run the tests of `{}`:\n{}",
            suite.name,
            ran.transcript()
        );
        results.extend(
            ran.records
                .into_iter()
                .filter(|it| it.suite == suite.name)
                .map(|it| (it.test.clone(), it)),
        );
    }
    Ok(results)
}
