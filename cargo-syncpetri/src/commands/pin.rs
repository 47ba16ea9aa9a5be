//! `cargo syncpetri pin`

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::{FindingRecord, Origin, Verdict, env};

use crate::cache::{Goal, write_atomically};
use crate::exit::Exit;
use crate::generation::{Generator, Summary, pin};
use crate::project::{Module, Package, Selection, Suite, Tests, discover_one};
use crate::settings::Settings;
use crate::template::signature;
use crate::ui::{self, Progress};
use crate::{library, plain, witness};

#[derive(Args)]
pub struct Pin {
    /// A file with the scenario, or with a whole failure report [default: standard input]
    file: Option<PathBuf>,
    /// The name of the test [default: the scenario's]
    #[arg(long)]
    name: Option<String>,
    /// Replace a test of the same name
    #[arg(long)]
    force: bool,
    /// Write tests/NAME.rs instead, which needs only the library and std, for a bug report
    #[arg(long, conflicts_with = "json")]
    plain: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
}

impl Pin {
    pub fn run(self) -> Result<Exit> {
        let input = self.read_input()?;
        let text = witness::find(&input)
            .context("the input has no `scenario NAME { … }`; give it a failure report")?;
        let (package, suite) = discover_one(&self.selection)?;
        let scenario = self.scenario(&suite, text)?;
        if self.plain {
            suite.ensure_model()?;
            return self.write_plain(&package, &suite, &scenario);
        }
        self.check_name(&suite, &scenario)?;
        let mut summary = Summary::default();
        let result = if suite.has_model() {
            let generator = Generator::new(&package, suite, &self.settings, self.force)?;
            pin(&package, generator, scenario, &mut summary)
        } else {
            add_to_module(&package, &suite, &scenario).map(|()| summary.wrote(suite.source, 0))
        };
        summary.finish(result, self.json)
    }

    fn read_input(&self) -> Result<String> {
        if let Some(file) = self.file.as_ref().filter(|file| file.as_os_str() != "-") {
            return std::fs::read_to_string(file)
                .with_context(|| format!("cannot read {}", file.display()));
        }
        let mut input = String::new();
        std::io::stdin()
            .read_to_string(&mut input)
            .context("cannot read standard input")?;
        Ok(input)
    }

    fn scenario(&self, suite: &Suite, text: &str) -> Result<Scenario> {
        let refused = || format!("the suite `{}` refuses the scenario", suite.name);
        let found = suite.parse_scenario(text).with_context(refused)?;
        let models: Vec<_> = suite.models_of(&found).collect();
        let [model] = models.as_slice() else {
            bail!(
                "say which instance the scenario is for: `scenario {} for {}<…>`",
                found.name,
                suite.net().name
            );
        };
        let name = self.name.clone().unwrap_or(found.name.clone());
        ensure!(
            signature::is_valid_name(&name),
            "`{name}` cannot be the name of a test"
        );
        let scenario = Scenario {
            name,
            family: Family::Written,
            args: model.args().to_vec(),
            ..found.clone()
        };
        suite
            .parse_scenario(&suite.printer(&scenario).text())
            .with_context(refused)
    }

    fn write_plain(&self, package: &Package, suite: &Suite, scenario: &Scenario) -> Result<Exit> {
        let name = &scenario.name;
        let file = package.root().join(format!("tests/{name}.rs"));
        let old = std::fs::read_to_string(&file).ok();
        ensure!(
            self.force || !file.exists(),
            "{} exists; choose another `--name`, or replace it with `--force`",
            file.display()
        );
        let finding = replay(package, suite, scenario)?;
        write_atomically(
            &file,
            &plain::test(suite, scenario, &finding, &library::crates(package)?)?,
        )?;
        let tests = Tests::new(package, vec![format!("--test={name}")]);
        if let Err(error) = tests.build_or_fail("with the plain test") {
            match old {
                Some(text) => write_atomically(&file, &text)?,
                None => std::fs::remove_file(&file)?,
            }
            return Err(error.context("the adapter does not stand alone"));
        }
        ui::status("Wrote", ui::short(&file));
        let ran = Progress::new("Running", 1).step(name, || tests.results(&[]))?;
        let transcript = ran.transcript();
        let is_verdict = |line: &&str| {
            plain::FAILURE_PREFIXES
                .iter()
                .any(|prefix| line.starts_with(prefix))
        };
        match transcript.lines().find(is_verdict) {
            Some(line) => ui::status("Confirmed", line),
            None if ran.output.status.success() => {
                ui::warning("the test passes: on real threads, this run did not meet the failure");
                return Ok(Exit::Problems);
            }
            // cargo says this unless libtest itself has reported the failure.
            None if transcript.contains("process didn't exit successfully") => {
                ui::status("Confirmed", "the test's process dies")
            }
            None => {
                ui::warning(format_args!(
                    "the test fails for another reason:\n{transcript}"
                ));
                return Ok(Exit::Problems);
            }
        }
        Ok(Exit::Success)
    }

    fn check_name(&self, suite: &Suite, scenario: &Scenario) -> Result<()> {
        let name = &scenario.name;
        let file = suite
            .cache_dir()
            .join(Goal::Scenario(scenario.clone()).file_name());
        let mut others = suite
            .export
            .manifest
            .entries
            .iter()
            .filter(|entry| entry.origin != Origin::Cached);
        let is_taken = others.any(|entry| entry.scenario.name == *name)
            || suite.net().op_named(name).is_some();
        ensure!(
            !is_taken,
            "the suite has a test or a step called `{name}`; choose another with `--name`"
        );
        ensure!(
            self.force || !file.exists(),
            "{} exists; choose another `--name`, or replace it with `--force`",
            file.display()
        );
        Ok(())
    }
}

/// A suite with no model has no cache, so its scenarios are kept in `scenario!`.
fn add_to_module(package: &Package, suite: &Suite, scenario: &Scenario) -> Result<()> {
    let module = Module::of(suite)?;
    let text = suite.printer(scenario).text();
    let body: String = text.lines().map(|line| format!("    {line}\n")).collect();
    let item = format!("{}::scenario! {{\n{body}}}", package.syncpetri_name());
    // If the file is a link, it must stay one.
    let file = suite.source.canonicalize()?;
    write_atomically(&file, &module.with_item(&item))?;
    let tests = Tests::of(package, [suite]).without_twin();
    if let Err(error) = tests.build_or_fail("with the new scenario") {
        write_atomically(&file, &module.file_text)?;
        return Err(error);
    }
    ui::status(
        "Wrote",
        format_args!("`{}` in {}", scenario.name, ui::short(&suite.source)),
    );
    Ok(())
}

/// Replays the scenario, and returns its semantic failure, even if the suite accepts that finding.
fn replay(package: &Package, suite: &Suite, scenario: &Scenario) -> Result<FindingRecord> {
    let request = format!("{}: {}", suite.name, suite.printer(scenario).text());
    let tests = Tests::of(package, [suite]).with_env(env::REPLAY, request);
    tests.build_or_fail("to replay the scenario")?;
    let replay = || tests.results(&[suite.test_name("replay_")]);
    let results = Progress::new("Replaying", 1)
        .step(&scenario.name, replay)?
        .records;
    let mut findings = results.into_iter().flat_map(|result| result.findings);
    let finding = findings.find(|finding| finding.verdict == Verdict::SemanticFailure);
    finding.context("the scenario shows no failure of the library")
}
