//! How many orderings that are too weak exploration notices. Each in turn becomes `Relaxed`.

mod channel;
mod switch;
mod tokio;
mod tokio_loom;

use anyhow::{Result, ensure};
use syncpetri_suite::{EXPLORATION_PARTS, env};

use self::switch::Site;
use crate::hunt::{Built, Finding, Run};

#[derive(clap::Args)]
pub struct Options {
    /// Only this part of the study.
    part: Option<Part>,
    /// How many of tokio's orderings to draw.
    #[arg(long, value_name = "N", default_value_t = 40)]
    sample: usize,
    /// Decides the order in which they are drawn.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Pass over this many first, to resume a run.
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The seeded channel, beside plain loom.
    Channel,
    /// tokio, judged by exploration.
    Tokio,
    /// The same sample, judged by plain functions that keep data behind tokio's locks and cells.
    TokioLocks,
    /// The same sample, judged by tokio's own loom tests.
    TokioLoom,
}

pub fn main(options: &Options) -> Result<()> {
    let is_wanted = |part| options.part.is_none_or(|wanted| wanted == part);
    if is_wanted(Part::Channel) {
        channel::study()?;
    }
    if is_wanted(Part::Tokio) {
        tokio::Sample::draw(options)?.explore()?;
    }
    if is_wanted(Part::TokioLocks) {
        tokio::Sample::draw(options)?.run_functions()?;
    }
    if is_wanted(Part::TokioLoom) {
        tokio::Sample::draw(options)?.run_loom_tests()?;
    }
    Ok(())
}

/// Explores with `site` weakened, or none, up to the first finding. Gives that, and the executions until then.
fn first_finding(suites: &[&Built], site: Option<&Site>) -> Result<(Option<Finding>, usize)> {
    let mut run = Run::default();
    run.env.push((env::FAIL_FAST, "1".to_owned()));
    run.env.extend(site.map(Site::switch));
    let mut executions = 0;
    for part in 0..EXPLORATION_PARTS {
        for built in suites {
            let outcome = run.test(built, built.exploration_tests()[part])?;
            if let Some(finding) = outcome.findings.into_iter().next() {
                executions += finding.found_after;
                return Ok((Some(finding), executions));
            }
            ensure!(outcome.troubles.is_empty(), "{:?}", outcome.troubles);
            executions += outcome.executions;
        }
    }
    Ok((None, executions))
}

/// Otherwise a finding would say nothing of the weakened site.
fn ensure_clean(suite: &Built) -> Result<()> {
    let (finding, _) = first_finding(&[suite], None)?;
    ensure!(finding.is_none(), "with nothing weakened: {finding:?}");
    Ok(())
}

/// A cell of the table.
fn describe((finding, executions): &(Option<Finding>, usize)) -> String {
    match finding {
        Some(finding) => format!("caught after {executions} executions: {}", finding.summary),
        None => format!("not caught in {executions} executions"),
    }
}
