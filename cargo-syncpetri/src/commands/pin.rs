//! `cargo syncpetri pin`

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::Origin;

use crate::cache::Goal;
use crate::exit::Exit;
use crate::generation::{Summary, Work, pin};
use crate::project::{Selection, Suite, discover_one};
use crate::settings::Settings;
use crate::template::signature;
use crate::witness;

#[derive(Args)]
pub struct Pin {
    /// A file with the scenario, or with a whole failure report [default: standard input]
    file: Option<PathBuf>,
    /// The name of the test [default: the scenario's]
    #[arg(long)]
    name: Option<String>,
    /// Replace a cached scenario of the same name
    #[arg(long)]
    force: bool,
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
        let work = Work::new(&package, suite, &self.settings, self.force)?;
        let mut summary = Summary::default();
        let ran = pin(&package, work, scenario, &mut summary);
        summary.conclude(ran, self.json)
    }

    fn read_input(&self) -> Result<String> {
        if let Some(file) = self.file.as_ref().filter(|file| *file != "-") {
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
        let found = suite.admit(text).with_context(refused)?;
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
            signature::is_plain_name(&name),
            "`{name}` cannot be the name of a test"
        );
        let scenario = Scenario {
            name,
            family: Family::Written,
            args: model.args().to_vec(),
            ..found.clone()
        };
        let scenario = suite
            .admit(&suite.printer(&scenario).text())
            .with_context(refused)?;
        let (name, file) = (
            &scenario.name,
            suite
                .cache_dir()
                .join(Goal::Scenario(scenario.clone()).file_name()),
        );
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
        Ok(scenario)
    }
}
