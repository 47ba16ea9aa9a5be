//! Decides which files a suite needs. A fresh file is always kept, even if synthesis would no
//! longer choose its scenario.

use anyhow::Result;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::{ADAPTER_FILE, INDEX_FILE, Origin};
use syncpetri_synthesis::{Settings, select_beside};

use super::Generator;
use crate::cache::{CacheStatus, FileStatus, Goal, Index, State};

#[derive(Default)]
pub struct Plan {
    /// The files to write: the adapter, or once there is one, scenarios.
    pub goals: Vec<Goal>,
    /// Unusable files that cannot be rewritten, and are removed once their replacements are
    /// written.
    pub superseded: Vec<FileStatus>,
    /// Unusable files that were edited or pinned, which only `--force` may replace or remove.
    pub protected: Vec<FileStatus>,
    /// The scenarios that the index lists, and that are not there.
    pub missing: Vec<Missing>,
    pub lacks_adapter: bool,
}

pub struct Missing {
    pub file: FileStatus,
    /// Whether synthesis chose it, so that another scenario can take its place.
    pub is_replaceable: bool,
}

impl Plan {
    pub fn of(generator: &Generator) -> Result<Self> {
        let cache_status = CacheStatus::of(&generator.suite)?;
        let mut plan = Self::classify_files(generator, &cache_status)?;
        let wants_adapter = matches!(plan.goals.first(), Some(Goal::Adapter));
        if plan.lacks_adapter || wants_adapter {
            return Ok(plan);
        }
        if generator.settings.count() == 0 {
            plan.goals.clear();
            return Ok(plan);
        }
        // Plan the scenarios of unfinished repair loops before new ones, so that their replies are
        // not wasted.
        let pending = generator
            .journal
            .scenarios()
            .filter_map(|text| generator.suite.parse_scenario(text).ok());
        for scenario in net_scenarios(generator).chain(pending) {
            let file = cache_status.file(&format!("{}.rs", scenario.name));
            let is_absent = file.is_none_or(|file| file.state == State::Missing);
            let is_planned = plan.goals.iter().any(|goal| goal.name() == scenario.name);
            let has_room = scenario.family == Family::Written
                || plan.synthesised(&cache_status).count() < generator.settings.count();
            if is_absent && !is_planned && has_room && cache_status.can_run(&scenario) {
                plan.goals.push(Goal::Scenario(scenario));
            }
        }
        plan.synthesise(generator, &cache_status)?;
        Ok(plan)
    }

    /// The plan for the files that are there, without new scenarios.
    pub fn of_existing(generator: &Generator) -> Result<Self> {
        Self::classify_files(generator, &CacheStatus::of(&generator.suite)?)
    }

    fn classify_files(generator: &Generator, cache_status: &CacheStatus) -> Result<Self> {
        let mut plan = Self {
            lacks_adapter: cache_status.available.is_none(),
            ..Self::default()
        };
        let adapter = cache_status
            .file(ADAPTER_FILE)
            .filter(|file| file.state != State::Missing);
        let is_protected = adapter.is_some_and(|file| file.edited && !generator.force);
        let ops = generator.suite.net().ops.iter_enumerated();
        let mut wanted = ops
            .filter(|(_, op)| !generator.settings.skips(&op.name))
            .map(|(id, _)| id);
        let has_all_steps = cache_status
            .available
            .as_ref()
            .is_some_and(|available| wanted.all(|op| available.contains(&op)));
        if generator.suite.inline.is_none()
            && generator.uses_llm()
            && !has_all_steps
            && !is_protected
        {
            plan.goals.push(Goal::Adapter);
            return Ok(plan);
        }
        if plan.lacks_adapter {
            plan.protected
                .extend(adapter.filter(|_| is_protected).cloned());
            return Ok(plan);
        }
        let index = Index::open(generator.suite.cache_dir())?;
        for file in cache_status
            .files
            .iter()
            .filter(|file| file.name() != INDEX_FILE)
        {
            match file.state {
                State::Fresh => {}
                State::Stale | State::Orphaned => {
                    plan.classify_unusable(generator, cache_status, &index, file)
                }
                State::Missing => plan.missing.push(Missing {
                    is_replaceable: index.comment_on(&file.name()).is_none()
                        && has_synthesised_name(generator, &file.name()),
                    file: file.clone(),
                }),
            }
        }
        Ok(plan)
    }

    /// Decides whether a stale or orphaned file is rewritten, kept or removed.
    fn classify_unusable(
        &mut self,
        generator: &Generator,
        cache_status: &CacheStatus,
        index: &Index,
        file: &FileStatus,
    ) {
        let is_named = |scenario: &Scenario| file.name() == format!("{}.rs", scenario.name);
        let is_from_net =
            !index.is_pinned(&file.name()) && generator.suite.net().scenarios.iter().any(is_named);
        let scenario = if is_from_net {
            net_scenarios(generator).find(is_named)
        } else {
            file.scenario.clone()
        };
        let is_usable = |scenario: &Scenario| {
            cache_status.can_run(scenario) && is_for_one_instance(generator, scenario)
        };
        match scenario.filter(is_usable) {
            _ if file.edited && !generator.force => self.protected.push(file.clone()),
            Some(scenario) => self.goals.push(Goal::Scenario(scenario)),
            None if file.is_handpicked && !generator.force && !is_from_net => {
                self.protected.push(file.clone())
            }
            None => self.superseded.push(file.clone()),
        }
    }

    /// The scenarios that the cache will have.
    fn scenarios<'a>(
        &'a self,
        cache_status: &'a CacheStatus,
    ) -> impl Iterator<Item = &'a Scenario> {
        let fresh = cache_status
            .files
            .iter()
            .filter(|file| file.state == State::Fresh);
        let planned = self.goals.iter().filter_map(|goal| match goal {
            Goal::Scenario(scenario) => Some(scenario),
            Goal::Adapter => None,
        });
        fresh
            .filter_map(|file| file.scenario.as_ref())
            .chain(planned)
    }

    fn synthesised<'a>(
        &'a self,
        cache_status: &'a CacheStatus,
    ) -> impl Iterator<Item = &'a Scenario> {
        self.scenarios(cache_status)
            .filter(|scenario| scenario.family != Family::Written)
    }

    /// Adds scenarios up to the count, spread evenly over the suite's instances.
    fn synthesise(&mut self, generator: &Generator, cache_status: &CacheStatus) -> Result<()> {
        let suite = &generator.suite;
        let models = &generator.suite.instances.models;
        let settings = Settings {
            available: cache_status.available.clone(),
            ..Settings::short(0)
        };
        for (position, model) in models.iter().enumerate() {
            let count = generator.settings.count();
            let total = self.synthesised(cache_status).count();
            let share = (count + models.len() - 1 - position) / models.len();
            let of_instance = self
                .synthesised(cache_status)
                .filter(|scenario| scenario.args == model.args())
                .count();
            let wanted = share
                .saturating_sub(of_instance)
                .min(count.saturating_sub(total));
            if wanted == 0 {
                continue;
            }
            // Pass the names of other tests and files as empty scenarios. Synthesis then avoids
            // those names, without counting anything as covered.
            let tests = suite
                .export
                .manifest
                .entries
                .iter()
                .filter(|entry| entry.origin != Origin::Cached);
            let tests = tests.map(|entry| entry.scenario.name.clone()).chain(
                suite
                    .net()
                    .scenarios
                    .iter()
                    .map(|scenario| scenario.name.clone()),
            );
            let irreplaceable = self
                .missing
                .iter()
                .filter(|missing| !missing.is_replaceable);
            let files = self
                .protected
                .iter()
                .chain(irreplaceable.map(|missing| &missing.file))
                .map(|file| file.name().trim_end_matches(".rs").to_owned());
            let taken = tests
                .chain(files)
                .map(|name| Scenario::empty(suite.net(), name, Family::Written, Vec::new()));
            let existing: Vec<_> = self.scenarios(cache_status).cloned().chain(taken).collect();
            self.goals.extend(
                select_beside(model, &settings, &existing, wanted)?
                    .into_iter()
                    .map(Goal::Scenario),
            );
        }
        Ok(())
    }
}

/// The net's own scenarios that belong to just one of the suite's instances. A file is for one
/// instance, so the others are left to the adapter, which runs them on all.
fn net_scenarios(generator: &Generator) -> impl Iterator<Item = Scenario> {
    let net = generator.suite.net();
    net.scenarios
        .iter()
        .filter(|scenario| scenario.blocking_op_or_drop(net).is_none())
        .filter_map(|scenario| {
            let models: Vec<_> = generator.suite.models_of(scenario).collect();
            let [model] = models.as_slice() else {
                return None;
            };
            Some(Scenario {
                args: model.args().to_vec(),
                ..scenario.clone()
            })
        })
}

/// Whether the file's name looks synthesised: a family and then an operation, as in
/// `race_send_recv`. The file is missing, so its name is the only evidence.
fn has_synthesised_name(generator: &Generator, file: &str) -> bool {
    let ops = &generator.suite.net().ops;
    ["legal_", "near_", "race_"]
        .iter()
        .filter_map(|family| file.strip_prefix(family))
        .any(|rest| rest.starts_with("drop_") || ops.iter().any(|op| rest.starts_with(&op.name)))
}

fn is_for_one_instance(generator: &Generator, scenario: &Scenario) -> bool {
    scenario.args.len() == generator.suite.net().params().count()
}
