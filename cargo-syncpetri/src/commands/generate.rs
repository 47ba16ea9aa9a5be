//! `cargo syncpetri generate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::cache::Goal;
use crate::exit::Exit;
use crate::generation::{Generator, Plan, Summary, generate};
use crate::project::{PackageSuites, Selection, discover_with_models};
use crate::settings::Settings;
use crate::ui::{self, counted};

#[derive(Args)]
pub struct Generate {
    /// Say what would be written and how large the prompts are; ask nothing and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace stale files even if someone has edited or pinned them, and give up on missing ones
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

/// What `generate` would do, as `--dry-run` reports it.
#[derive(Default, Serialize)]
struct DryRun {
    write: Vec<PlannedFile>,
    remove: Vec<PathBuf>,
}

#[derive(Serialize)]
struct PlannedFile {
    path: PathBuf,
    /// `None` if the template writes the file.
    prompt_bytes: Option<usize>,
}

impl Generate {
    pub fn run(self) -> Result<Exit> {
        let found = discover_with_models(&self.selection)?;
        if self.dry_run {
            return self.print_dry_run(found);
        }
        let mut summary = Summary::default();
        let result = found
            .into_iter()
            .try_for_each(|found| generate(found, &self.settings, self.force, &mut summary));
        summary.finish(result, self.json)
    }

    fn print_dry_run(&self, found: Vec<PackageSuites>) -> Result<Exit> {
        let mut dry_run = DryRun::default();
        for PackageSuites { package, suites } in found {
            for suite in suites {
                let mut generator = Generator::new(&package, suite, &self.settings, self.force)?;
                let plan = Plan::of(&generator)?;
                for goal in &plan.goals {
                    let prompt = generator
                        .uses_llm()
                        .then(|| generator.prompt(&package, goal))
                        .transpose()?;
                    let path = generator.suite.cache_dir().join(goal.file_name());
                    dry_run.write.push(PlannedFile {
                        path,
                        prompt_bytes: prompt.map(|prompt| prompt.len()),
                    });
                }
                let name = &generator.suite.name;
                let count = generator.settings.count();
                if matches!(plan.goals.first(), Some(Goal::Adapter)) && count > 0 {
                    ui::status(
                        "Then",
                        format_args!(
                            "prompts for {count} scenarios of {name} and the net's own, once it has its adapter"
                        ),
                    );
                } else if plan.lacks_adapter && plan.goals.is_empty() {
                    ui::warning(format_args!(
                        "{name} has no usable adapter, and this run would not write one"
                    ));
                }
                dry_run
                    .remove
                    .extend(plan.superseded.into_iter().map(|file| file.path));
            }
        }
        if self.json {
            ui::print_json(&dry_run)?;
        } else {
            dry_run.print();
        }
        Ok(Exit::Success)
    }
}

impl DryRun {
    fn print(&self) {
        for PlannedFile { path, prompt_bytes } in &self.write {
            let source = prompt_bytes.map_or("the template".to_owned(), |bytes| {
                format!("a prompt of {bytes} bytes")
            });
            ui::print(format_args!(
                "would write {}, from {source}",
                ui::short(path)
            ));
        }
        self.remove
            .iter()
            .for_each(|path| ui::print(format_args!("would remove {}", ui::short(path))));
        let sizes: Vec<_> = self
            .write
            .iter()
            .filter_map(|planned| planned.prompt_bytes)
            .collect();
        let files = counted(self.write.len(), "file");
        let prompts = counted(sizes.len(), "prompt");
        ui::print(format_args!(
            "{files}; {prompts}, {} bytes in all",
            sizes.iter().sum::<usize>()
        ));
    }
}
