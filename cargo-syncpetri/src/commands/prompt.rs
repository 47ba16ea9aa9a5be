//! `cargo syncpetri prompt`

use anyhow::{Context, Result};
use clap::Args;

use crate::cache::{CacheStatus, Goal};
use crate::exit::Exit;
use crate::generation::{Generator, Plan};
use crate::project::{Selection, discover_one};
use crate::settings::Settings;
use crate::ui;

#[derive(Args)]
pub struct Prompt {
    /// `adapter`, or a scenario that is cached or that `generate` would write
    #[arg(default_value = "adapter")]
    name: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
}

impl Prompt {
    pub fn run(self) -> Result<Exit> {
        let (package, suite) = discover_one(&self.selection)?;
        suite.ensure_model()?;
        let mut generator = Generator::new(&package, suite, &self.settings, false)?;
        let cached = CacheStatus::of(&generator.suite)?
            .files
            .into_iter()
            .filter_map(|file| file.scenario);
        let mut goals: Vec<_> = [Goal::Adapter]
            .into_iter()
            .chain(cached.map(Goal::Scenario))
            .collect();
        let is_named = |goal: &Goal| goal.name() == self.name.trim_end_matches(".rs");
        if !goals.iter().any(is_named) {
            goals.extend(Plan::of(&generator)?.goals);
        }
        let goal = goals.iter().find(|goal| is_named(goal)).with_context(|| {
            let names: std::collections::BTreeSet<_> = goals.iter().map(Goal::name).collect();
            format!(
                "there is no prompt for `{}`; there are prompts for {}",
                self.name,
                names.into_iter().collect::<Vec<_>>().join(", ")
            )
        })?;
        ui::print(generator.prompt(&package, goal)?.trim_end());
        Ok(Exit::Success)
    }
}
