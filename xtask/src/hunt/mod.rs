//! Runs a suite against a version of its library other than the one that it was written for.

mod build;
mod finding;
mod library;
mod prune;
mod run;
mod scratch;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use syncpetri_suite::EngineName;

pub use self::build::{Built, Suite};
pub use self::finding::Finding;
pub use self::library::Library;
pub use self::run::{Outcome, Run};

const FINDINGS: u8 = 3;

/// The most text in one environment variable; Linux refuses 128 KiB.
const REPLAY_BYTES: usize = 100_000;

#[derive(clap::Args)]
pub struct Options {
    /// The name of a file in examples/tokio-sync/tests, such as `mpsc`.
    suite: String,
    /// A published version, or a folder with tokio's source.
    #[arg(long, value_name = "VERSION|PATH", value_parser = tokio)]
    tokio: Library,
    /// Keep only the findings whose witness passes on this tokio.
    #[arg(long, value_name = "VERSION|PATH", value_parser = tokio)]
    fixed: Option<Library>,
    /// The engine that explores.
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineName>,
    /// Run only this scenario, and print its report.
    #[arg(long, value_name = "MODULE: SCENARIO", conflicts_with = "fixed")]
    replay: Option<String>,
    /// Give up on a test that has run for this long.
    #[arg(long, value_name = "SECONDS", default_value_t = run::PATIENCE.as_secs())]
    timeout: u64,
}

fn tokio(source: &str) -> Result<Library> {
    Library::new("tokio", source)
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let suite = Suite::new(&options.suite, options.engine)?;
    if let Some(replay) = &options.replay {
        return show(&suite.build_with_replay(&options.tokio, replay)?);
    }
    let run = Run {
        patience: Duration::from_secs(options.timeout),
        ..Run::default()
    };
    let mut outcome = run.all(&suite.build(&options.tokio)?)?;
    eprintln!(
        "{} tests, {} scenarios, {} executions",
        outcome.tests, outcome.scenarios, outcome.executions
    );
    if let Some(fixed) = &options.fixed {
        outcome.findings = passing_on(fixed, &suite, outcome.findings, None)?;
    }
    for trouble in &outcome.troubles {
        eprintln!("warning: {trouble}");
    }
    let findings = finding::distinct(outcome.findings);
    for finding in &findings {
        println!("finding: {finding}");
        eprintln!("replay: {}", options.replay_command(finding)?);
    }
    match (findings.is_empty(), outcome.troubles.len()) {
        (false, _) => Ok(ExitCode::from(FINDINGS)),
        (true, 0) => Ok(ExitCode::SUCCESS),
        (true, count) => bail!("{count} test(s) reached no verdict"),
    }
}

impl Options {
    fn replay_command(&self, finding: &Finding) -> Result<String> {
        let scenario = format!("{}: {}", finding.module, finding.witness);
        let tokio = self.tokio.source.entry().1;
        let mut words = vec!["cargo", "xtask", "hunt", &self.suite];
        words.extend(["--tokio", tokio.trim_start_matches('=')]);
        words.extend(self.engine.iter().flat_map(|it| ["--engine", it.as_str()]));
        words.extend(["--replay", &scenario]);
        Ok(shlex::try_join(words)?)
    }
}

/// Runs the replayed scenarios in the open.
fn show(built: &Built) -> Result<ExitCode> {
    let mut tests = built.suite_tests().to_vec();
    tests.retain(|test| test.contains("::replay_"));
    ensure!(!tests.is_empty(), "the suite has no module of that name");
    let status = built.command().arg("--exact").args(tests).status()?;
    match status.code() {
        Some(0) => Ok(ExitCode::SUCCESS),
        Some(run::TEST_FAILED) => Ok(ExitCode::from(FINDINGS)),
        _ => bail!("the test crashed ({status})"),
    }
}

/// The findings whose witness, explored again, passes on `fixed`. That may be too old to bear
/// hostile wakers and messages, which counts only against a finding that takes them. It may also
/// have a known `other_fault`, which counts against none.
pub fn passing_on(
    fixed: &Library,
    suite: &Suite,
    findings: Vec<Finding>,
    other_fault: Option<&str>,
) -> Result<Vec<Finding>> {
    let mut witnesses: Vec<_> = findings.iter().map(Finding::identity).collect();
    witnesses.sort_unstable();
    witnesses.dedup();
    let mut passing = Vec::new();
    let mut rest = witnesses.as_slice();
    while let Some(((module, _), _)) = rest.split_first() {
        let mut replay = format!("{module}:");
        let mut count = 0;
        for (_, witness) in rest.iter().take_while(|(other, _)| other == module) {
            if count > 0 && replay.len() + witness.len() > REPLAY_BYTES {
                break;
            }
            replay += &format!(" scenario w{count} {witness}");
            count += 1;
        }
        let built = suite.build_with_replay(fixed, &replay)?;
        for (number, witness) in rest[..count].iter().enumerate() {
            let left = Run::default().findings(&built, module, &format!("replay_w{number}"))?;
            let is_tame = findings
                .iter()
                .any(|it| it.identity() == *witness && !it.is_hostile);
            if left.iter().all(|it| {
                it.is_hostile && is_tame
                    || other_fault.is_some_and(|words| it.summary.contains(words))
            }) {
                passing.push((witness.0.to_owned(), witness.1.to_owned()));
            }
        }
        rest = &rest[count..];
    }
    eprintln!(
        "{} of {} witnesses pass on {fixed}",
        passing.len(),
        witnesses.len()
    );
    let passes = |finding: &Finding| {
        let mut passing = passing.iter();
        passing.any(|(module, witness)| finding.identity() == (module, witness))
    };
    Ok(findings.into_iter().filter(passes).collect())
}
