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
use crate::project::{Found, Package, Suite};
use crate::prompt::Prompts;
use crate::provider::{Files, Writer};
use crate::settings::Settings;
use crate::ui;

/// One suite, and all that writing its files takes.
pub struct Work {
    pub suite: Suite,
    pub settings: Settings,
    /// Whether files that someone edited or chose may be replaced.
    force: bool,
    writer: Writer,
    prompts: Prompts,
    exchange: PathBuf,
    journal: Journal,
}

/// A file to write, for the suite at this position.
type Job = (usize, Goal);

/// What a plan rests on. When it changes, the suite needs a new plan.
#[derive(PartialEq)]
struct Basis {
    has_new_adapter: bool,
    compile_errors: BTreeMap<String, String>,
}

impl Work {
    pub fn new(package: &Package, suite: Suite, flags: &Settings, force: bool) -> Result<Self> {
        let settings = package.configured.resolve(&suite.name, flags)?;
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

    /// The next prompt for a file.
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

    /// Clears away what the plan has no use for, and reports what it must leave.
    fn tidy(&mut self, summary: &mut Summary) -> Result<()> {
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
            self.settle(missing, is_complete, summary)?;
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

    /// Strikes a missing file off the index if another has replaced it, or if the user insists.
    fn settle(&self, missing: &Missing, is_complete: bool, summary: &mut Summary) -> Result<()> {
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
    Found { package, suites }: Found,
    flags: &Settings,
    force: bool,
    summary: &mut Summary,
) -> Result<()> {
    let works = suites
        .into_iter()
        .map(|suite| Work::new(&package, suite, flags, force));
    let mut works = works.collect::<Result<Vec<_>>>()?;
    let mut tried: Vec<(usize, String)> = Vec::new();
    let mut last_basis: Vec<Option<Basis>> = works.iter().map(|_| None).collect();
    loop {
        let mut jobs = Vec::new();
        for (position, work) in works.iter_mut().enumerate() {
            let adapter = work.suite.cache_dir().join(Goal::Adapter.file_name());
            let basis = Some(Basis {
                has_new_adapter: summary.has_written(&adapter),
                compile_errors: work.suite.broken.clone(),
            });
            if last_basis[position] == basis {
                continue;
            }
            last_basis[position] = basis;
            let goals = Plan::of(work)?.goals;
            work.journal
                .retain(|name| goals.iter().any(|goal| goal.name() == name));
            let untried = goals
                .into_iter()
                .filter(|goal| !tried.contains(&(position, goal.file_name())));
            jobs.extend(untried.map(|goal| (position, goal)));
        }
        if jobs.is_empty() {
            return works.iter_mut().try_for_each(|work| work.tidy(summary));
        }
        tried.extend(
            jobs.iter()
                .map(|(position, goal)| (*position, goal.file_name())),
        );
        rounds::run(&package, &mut works, jobs, summary)?;
    }
}

/// Writes the file of one scenario.
pub fn pin(package: &Package, work: Work, scenario: Scenario, summary: &mut Summary) -> Result<()> {
    let survey = cache::Survey::of(&work.suite)?;
    ensure!(
        survey.can_run(&scenario),
        "`{}` has no adapter with a step for each call; run `{GENERATE}` first",
        work.suite.name
    );
    rounds::run(
        package,
        &mut [work],
        vec![(0, Goal::Scenario(scenario))],
        summary,
    )
}
