//! `cargo syncpetri report`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cargo_metadata::MetadataCommand;
use clap::Args;
use syncpetri_suite::env;

use crate::exit::Exit;
use crate::lines::LineTable;
use crate::page::{self, SuiteRun};
use crate::project::{Package, PackageSuites, Selection, Suite, Tests, discover};
use crate::ui::{self, Progress};
use crate::{explore, library};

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
        let mut metadata = MetadataCommand::new();
        if let Some(path) = &self.selection.cargo.manifest_path {
            metadata.manifest_path(path);
        }
        let results_file = explore::results_file(&metadata.no_deps().exec()?);
        let packages = Package::selected(&self.selection.cargo)?;
        let has_suites = packages.into_iter().any(|package| package.uses_syncpetri());
        // If the user selected suites or packages, leave out the results of the latest `test`,
        // which the selection does not filter.
        let is_narrowed =
            !self.selection.is_unfiltered() || !self.selection.cargo.package.is_empty();
        let tests = match has_suites && is_narrowed {
            true => None,
            false => explore::load(&results_file)?,
        };
        ensure!(
            has_suites || tests.is_some(),
            "there is nothing to report; run `cargo syncpetri test` first"
        );
        let found = if has_suites {
            discover(&self.selection)?
        } else {
            Vec::new()
        };
        let count = found.iter().map(|found| found.suites.len()).sum();
        let progress = Progress::new("Running", count);
        let mut runs = Vec::new();
        for PackageSuites { package, suites } in &found {
            for suite in suites {
                let tests = Tests::of(package, [suite]).with_env(env::COVERAGE, "1");
                // Discovery falls back to an empty cache if the real one does not compile. The
                // tests need the real one, so report its errors now.
                if !suite.compile_errors.is_empty() {
                    tests.build_or_fail("with their caches")?;
                }
                runs.push(progress.step(&suite.name, || run(package, suite, tests))?);
            }
        }
        drop(progress);
        let default = || results_file.with_file_name("report.html");
        ui::save(
            &self.output.unwrap_or_else(default),
            &page::render(&runs, tests.as_ref()),
        )?;
        for run in runs.iter().filter(|run| !run.passed()) {
            ui::warning(format_args!("{}: {}", run.suite.name, run.verdict()));
        }
        let has_failed = tests.is_some_and(|summary| summary.tests.iter().any(explore::is_failure));
        Ok(Exit::problems_if(
            has_failed || !runs.iter().all(SuiteRun::passed),
        ))
    }
}

fn run<'a>(package: &Package, suite: &'a Suite, mut tests: Tests<'_>) -> Result<SuiteRun<'a>> {
    let folder = package.temporary_folder()?;
    let table = line_table(package, suite, folder.path().join("lines"))?;
    if let Some(table) = &table {
        tests = tests.with_env(env::LINES, &table.file);
    }
    let ran = tests.results(&[suite.test_name("")])?;
    let lines = table.map(|table| table.read()).transpose()?;
    Ok(SuiteRun::new(suite, ran, lines))
}

/// Prepares line coverage. The twin must exist before its line tables can be read, and only a run
/// builds it, so this first runs at most two tests with the smallest budget.
fn line_table(package: &Package, suite: &Suite, file: PathBuf) -> Result<Option<LineTable>> {
    let entries = suite.export.manifest.entries.iter();
    let names = entries.take(1).map(|entry| entry.scenario.name.as_str());
    let mut arguments = vec!["--exact".to_owned()];
    arguments.extend(names.chain(["explore_1"]).map(|name| suite.test_name(name)));
    let tests = Tests::of(package, [suite]).with_env(env::BUDGET, "1");
    let results = tests.results(&arguments)?.records;
    let Some(twin) = results.into_iter().find_map(|result| result.twin) else {
        return Ok(None);
    };
    let folders = library::source_folders(package)?;
    LineTable::new(&twin, file, |source| {
        source != suite.source && folders.iter().any(|folder| source.starts_with(folder))
    })
}
