//! `cargo syncpetri check`: tests whether a suite's adapter and cached scenarios do what the net
//! says.
//!
//! An event is *forced* if the net allows it only one case, so that any other result is a mismatch.
//! The adapter runs a short trace that forces each case, and then a covering set of longer
//! scenarios. Each cached scenario is also compared with the same scenario run through the adapter.
//!
//! These results come from running the library. They are for the user only, and must never reach a
//! prompt.

mod cases;
mod comparison;
mod traces;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::EngineName;
use syncpetri_suite::{GENERATE, TestResult, env};

pub use self::cases::{Row, Standing};
pub use self::comparison::Comparison;
use crate::cache::{CacheStatus, State};
use crate::project::{Package, Suite, Tests};
use crate::ui::Progress;

/// The most scenario text that one build gets in `SYNCPETRI_REPLAY`. Windows limits an environment
/// variable to 32,767 characters, so longer text is split over several builds.
const REPLAY_BYTES: usize = 30_000;

#[derive(Serialize)]
pub struct Assessment {
    pub suite: String,
    pub cases: Vec<Row>,
    /// Patterns in `cases` that suggest a mistake in the adapter, such as two swapped classes.
    pub hints: Vec<String>,
    pub scenarios: Vec<Comparison>,
}

pub fn assess(package: &Package, suite: &Suite) -> Result<Assessment> {
    let cache_status = CacheStatus::of(suite)?;
    let net = suite.net();
    let mut available = cache_status
        .available
        .clone()
        .with_context(|| format!("`{}` has no usable adapter; run `{GENERATE}`", suite.name))?;
    available.retain(|op| !net.ops[*op].is_blocking());
    let samples = traces::sample(&suite.instances.models, &available)?;
    let traces = traces::shortest(&samples);
    let covering_set = traces::covering_set(&samples);
    ensure!(
        !traces.is_empty(),
        "the net and the adapter of `{}` allow no scenario",
        suite.name
    );
    let fresh = cache_status
        .files
        .iter()
        .filter(|file| file.state == State::Fresh);
    let cached: Vec<_> = fresh
        .filter_map(|file| file.scenario.as_ref())
        .filter(|scenario| cache_status.can_run(scenario))
        .collect();
    let interpreted: Vec<_> = traces
        .iter()
        .map(|trace| &trace.scenario)
        .chain(covering_set.iter().map(|sample| &sample.scenario))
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
    let pairs = cached
        .iter()
        .zip(replayed.split_off(traces.len() + covering_set.len()));
    let covering_results = replayed.split_off(traces.len());
    let scenarios = pairs.map(|(scenario, through_adapter)| {
        Ok(Comparison::new(
            suite,
            scenario,
            &take(&scenario.name)?,
            &through_adapter,
        ))
    });
    let runs: Vec<_> = traces.iter().zip(&replayed).collect();
    let mut cases = cases::table(suite, &cache_status, &runs);
    cases::add_differences(
        suite,
        covering_set.into_iter().zip(&covering_results),
        &mut cases,
    );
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
            || self
                .scenarios
                .iter()
                .any(|comparison| comparison.difference.is_some())
    }
}

/// Runs the `interpreted` scenarios through the adapter, and the `cached` ones from their files.
/// All use the engine `loom`, as cached scenarios do by default, so that their results can be
/// compared.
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
            Tests::of(package, [suite]).with_env(env::REPLAY, format!("{}: {batch}", suite.name));
        let tests = tests
            .with_env(env::ENGINE, EngineName::Loom.as_str())
            .without_twin();
        tests.build_or_fail("with a trace to each case")?;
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
                .filter(|result| result.suite == suite.name)
                .map(|result| (result.test.clone(), result)),
        );
    }
    Ok(results)
}
