//! Fills a package's caches: first the adapters, then the scenarios, which depend on them.

mod journal;
mod plan;
mod rounds;
mod stage;
mod summary;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::{GENERATE, INDEX_FILE};

use self::journal::Journal;
use self::plan::Missing;
pub use self::plan::Plan;
pub use self::summary::Summary;
use crate::cache::{self, Goal};
use crate::project::{Package, PackageSuites, Suite};
use crate::prompt::Prompts;
use crate::provider::{Files, Writer};
use crate::settings::Settings;
use crate::ui;

/// Writes the cache files of one suite.
pub struct Generator {
    pub suite: Suite,
    pub settings: Settings,
    /// Whether files that were edited or pinned may be replaced.
    force: bool,
    writer: Writer,
    prompts: Prompts,
    exchange: PathBuf,
    journal: Journal,
}

/// A file to write, and the index of its suite's generator.
type Job = (usize, Goal);

/// The inputs of a plan that can change during a run. When they do, the suite is planned again.
#[derive(PartialEq)]
struct PlanInputs {
    has_new_adapter: bool,
    compile_errors: BTreeMap<String, String>,
}

impl Generator {
    pub fn new(package: &Package, suite: Suite, flags: &Settings, force: bool) -> Result<Self> {
        let settings = package.manifest_settings.resolve(&suite.name, flags)?;
        if let Some(name) = settings
            .skip
            .iter()
            .flatten()
            .find(|name| suite.net().op_named(name).is_none())
        {
            bail!(
                "`skip` names `{name}`, which is no operation of the suite `{}`",
                suite.name
            );
        }
        let exchange = package.exchange(&settings, &suite.name);
        Ok(Self {
            writer: Writer::new(&settings, &exchange)?,
            journal: Journal::open(&exchange),
            prompts: Prompts::default(),
            exchange,
            suite,
            settings,
            force,
        })
    }

    pub fn uses_llm(&self) -> bool {
        self.writer.llm.is_some()
    }

    /// The next prompt for a file. It asks for a repair if the last reply was rejected.
    pub fn prompt(&mut self, package: &Package, goal: &Goal) -> Result<String> {
        let entry = self.journal.entry(&self.suite, goal, &self.writer.author);
        self.prompts.text(
            package,
            &self.suite,
            &self.settings,
            goal,
            entry.rejection.as_ref(),
        )
    }

    /// Ends a suite's run: removes the files that were superseded, and reports those that it may
    /// not touch or cannot replace.
    fn clean_up(&mut self, summary: &mut Summary) -> Result<()> {
        let plan = Plan::of_existing(self)?;
        // A stale file stays until all the new ones are there.
        let is_complete = summary.is_complete(&self.suite);
        for file in plan.superseded.iter().filter(|_| is_complete) {
            cache::remove(self.suite.cache_dir(), &file.name())?;
            ui::status(
                "Removed",
                format_args!(
                    "{}: {}",
                    ui::short(&file.path),
                    file.reason.as_deref().unwrap_or_default()
                ),
            );
            summary.removed.push(file.path.clone());
        }
        for file in &plan.protected {
            let why = file.protection().unwrap_or_default();
            let reason = file.reason.as_deref().unwrap_or_default();
            summary.fail(
                &self.suite,
                &file.path,
                vec![format!(
                    "{reason}; {why}, so mend it, or run `{GENERATE} --force`"
                )],
            );
        }
        for missing in &plan.missing {
            self.handle_missing(missing, is_complete, summary)?;
        }
        if plan.lacks_adapter && !self.uses_llm() {
            let advice = "the provider `template` needs an adapter; write one in the suite's module (see `cargo syncpetri init`), or choose an LLM with `--provider`";
            summary.fail(
                &self.suite,
                &self.suite.cache_dir().join(Goal::Adapter.file_name()),
                vec![advice.to_owned()],
            );
        }
        Files::new(&self.exchange).retain_prompts(|name| self.journal.has(name));
        cache::write_index(self.suite.cache_dir())
    }

    /// Removes a missing file from the index if another scenario has replaced it, or under
    /// `--force`. Otherwise it reports the file. It does nothing while other files have failed or
    /// are waiting.
    fn handle_missing(
        &self,
        missing: &Missing,
        is_complete: bool,
        summary: &mut Summary,
    ) -> Result<()> {
        let folder = self.suite.cache_dir();
        let file = &missing.file;
        let is_replaced = missing.is_replaceable && summary.has_written_scenario(folder);
        if is_complete && (is_replaced || self.force) {
            cache::remove(folder, &file.name())?;
            ui::status("Unlisted", ui::short(&file.path));
            summary.removed.push(file.path.clone());
        } else if is_complete {
            let advice = format!(
                "it is missing, and this run has nothing to put in its place; restore it, or give it \
                 up: delete its line in {INDEX_FILE}, or run `{GENERATE} --force`"
            );
            summary.fail(&self.suite, &file.path, vec![advice]);
        }
        Ok(())
    }
}

/// Writes what is missing or stale.
pub fn generate(
    PackageSuites { package, suites }: PackageSuites,
    flags: &Settings,
    force: bool,
    summary: &mut Summary,
) -> Result<()> {
    let generators = suites
        .into_iter()
        .map(|suite| Generator::new(&package, suite, flags, force));
    let mut generators = generators.collect::<Result<Vec<_>>>()?;
    let mut tried: Vec<(usize, String)> = Vec::new();
    let mut last_inputs: Vec<Option<PlanInputs>> = generators.iter().map(|_| None).collect();
    loop {
        let mut jobs = Vec::new();
        for (position, generator) in generators.iter_mut().enumerate() {
            let adapter = generator.suite.cache_dir().join(Goal::Adapter.file_name());
            let inputs = Some(PlanInputs {
                has_new_adapter: summary.has_written(&adapter),
                compile_errors: generator.suite.compile_errors.clone(),
            });
            if last_inputs[position] == inputs {
                continue;
            }
            last_inputs[position] = inputs;
            let goals = Plan::of(generator)?.goals;
            generator
                .journal
                .retain(|name| goals.iter().any(|goal| goal.name() == name));
            let untried = goals
                .into_iter()
                .filter(|goal| !tried.contains(&(position, goal.file_name())));
            jobs.extend(untried.map(|goal| (position, goal)));
        }
        if jobs.is_empty() {
            return generators
                .iter_mut()
                .try_for_each(|generator| generator.clean_up(summary));
        }
        tried.extend(
            jobs.iter()
                .map(|(position, goal)| (*position, goal.file_name())),
        );
        rounds::run(&package, &mut generators, jobs, summary)?;
    }
}

/// Writes the file of one scenario.
pub fn pin(
    package: &Package,
    generator: Generator,
    scenario: Scenario,
    summary: &mut Summary,
) -> Result<()> {
    let cache_status = cache::CacheStatus::of(&generator.suite)?;
    ensure!(
        cache_status.can_run(&scenario),
        "`{}` has no adapter with a step for each call; run `{GENERATE}` first",
        generator.suite.name
    );
    rounds::run(
        package,
        &mut [generator],
        vec![(0, Goal::Scenario(scenario))],
        summary,
    )
}
