//! `cargo syncpetri report`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use syncpetri_suite::env;

use crate::exit::Exit;
use crate::page::{self, SuiteRun};
use crate::project::{Found, Selection, Tests, discover};
use crate::ui::{self, Progress};

#[derive(Args)]
pub struct Report {
    /// The page to write [default: target/syncpetri/report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let found = discover(&self.selection)?;
        let count = found.iter().map(|found| found.suites.len()).sum();
        let (progress, mut runs) = (Progress::new("Running", count), Vec::new());
        for Found { package, suites } in &found {
            for suite in suites {
                let tests = Tests::of(package, [suite]).with(env::COVERAGE, "1");
                // Discovery gets by without a cache that does not compile; the tests do not.
                if !suite.broken.is_empty() {
                    tests.build_cleanly("with their caches")?;
                }
                let ran = progress.step(&suite.name, || tests.results(&[suite.test_name("")]))?;
                runs.push(SuiteRun::new(suite, ran));
            }
        }
        drop(progress);
        let default = || found[0].package.scratch.with_file_name("report.html");
        ui::save(&self.output.unwrap_or_else(default), &page::render(&runs))?;
        for run in runs.iter().filter(|run| !run.passed()) {
            ui::warning(format_args!("{}: {}", run.suite.name, run.verdict()));
        }
        Ok(Exit::problems_if(!runs.iter().all(SuiteRun::passed)))
    }
}
