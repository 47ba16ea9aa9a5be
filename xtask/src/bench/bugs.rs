//! How long the engines that switch inside calls take to find each published race in tokio.

use std::time::Duration;

use anyhow::Result;
use syncpetri_suite::EngineName::{Preempt, Threads};
use syncpetri_suite::env;

use super::Figures;
use crate::corpus::{self, Bug};
use crate::hunt::{Built, Run, Suite};

/// Each engine has this long for each bug.
const BUDGET: &str = "60s";

/// A bug that an engine does not find has no time, which JSON shows as `null`.
pub fn measure() -> Result<Figures> {
    let mut figures = Figures::new();
    for bug in corpus::bugs()?
        .iter()
        .filter(|bug| bug.engine == Preempt && bug.library == "tokio")
    {
        for engine in [Preempt, Threads] {
            let built = Suite::new(&bug.suite, Some(engine))?.build(&bug.buggy()?)?;
            let seconds = time_to(bug, &built)?.map_or(f64::NAN, |time| time.as_secs_f64());
            figures.insert(format!("bug_{}_{engine}_s", bug.id), seconds);
        }
    }
    Ok(figures)
}

/// The tests run one at a time, since real threads need the cores to themselves.
fn time_to(bug: &Bug, built: &Built) -> Result<Option<Duration>> {
    let run = Run {
        env: vec![(env::BUDGET, BUDGET.to_owned())],
        ..Run::default()
    };
    let mut spent = Duration::ZERO;
    for test in built.exploration_tests() {
        let outcome = run.test(built, test)?;
        let sightings = outcome.findings.iter().filter(|finding| bug.fits(finding));
        if let Some(first) = sightings.min_by_key(|finding| finding.found_in) {
            eprintln!("{}: {first}", bug.id);
            return Ok(Some(spent + first.found_in));
        }
        spent += outcome.time;
    }
    Ok(None)
}
