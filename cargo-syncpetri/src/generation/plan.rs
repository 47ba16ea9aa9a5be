//! Decides which files a suite needs. What is fresh stays, whatever synthesis would choose today.

use anyhow::Result;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::{ADAPTER_FILE, INDEX_FILE, Origin};
use syncpetri_synthesis::{Settings, select_beside};

use super::Work;
use crate::cache::{FileStatus, Goal, Index, State, Survey};

#[derive(Default)]
pub struct Plan {
    /// The files to write: the adapter, or once there is one, scenarios.
    pub goals: Vec<Goal>,
    /// The files that cannot be used or rewritten, and that may go.
    pub superseded: Vec<FileStatus>,
    /// The files that cannot be used, and that must not be touched.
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
    pub fn of(work: &Work) -> Result<Self> {
        let survey = Survey::of(&work.suite)?;
        let mut plan = Self::sort(work, &survey)?;
        let wants_adapter = matches!(plan.goals.first(), Some(Goal::Adapter));
        if plan.lacks_adapter || wants_adapter {
            return Ok(plan);
        }
        if work.settings.count() == 0 {
            plan.goals.clear();
            return Ok(plan);
        }
        // A scenario that waits for a reply or a repair keeps its place.
        let pending = work
            .journal
            .scenarios()
            .filter_map(|text| work.suite.admit(text).ok());
        for scenario in written(work).chain(pending) {
            let file = survey.file(&format!("{}.rs", scenario.name));
            let is_free = file.is_none_or(|file| file.state == State::Missing);
            let is_planned = plan.goals.iter().any(|goal| goal.name() == scenario.name);
            let has_room = scenario.family == Family::Written
                || plan.synthesised(&survey).count() < work.settings.count();
            if is_free && !is_planned && has_room && survey.can_run(&scenario) {
                plan.goals.push(Goal::Scenario(scenario));
            }
        }
        plan.synthesise(work, &survey)?;
        Ok(plan)
    }

    /// The plan for the files that are there, without new scenarios.
    pub fn of_existing(work: &Work) -> Result<Self> {
        Self::sort(work, &Survey::of(&work.suite)?)
    }

    fn sort(work: &Work, survey: &Survey) -> Result<Self> {
        let mut plan = Self {
            lacks_adapter: survey.available.is_none(),
            ..Self::default()
        };
        let adapter = survey
            .file(ADAPTER_FILE)
            .filter(|file| file.state != State::Missing);
        let is_locked = adapter.is_some_and(|file| file.edited && !work.force);
        let ops = work.suite.net().ops.iter_enumerated();
        let mut wanted = ops
            .filter(|(_, op)| !work.settings.skips(&op.name))
            .map(|(id, _)| id);
        let is_whole = survey
            .available
            .as_ref()
            .is_some_and(|available| wanted.all(|op| available.contains(&op)));
        if work.suite.inline.is_none() && work.uses_llm() && !is_whole && !is_locked {
            plan.goals.push(Goal::Adapter);
            return Ok(plan);
        }
        if plan.lacks_adapter {
            plan.protected
                .extend(adapter.filter(|_| is_locked).cloned());
            return Ok(plan);
        }
        let index = Index::open(work.suite.cache_dir())?;
        for file in survey.files.iter().filter(|file| file.name() != INDEX_FILE) {
            match file.state {
                State::Fresh => {}
                State::Stale | State::Orphaned => plan.place(work, survey, &index, file),
                State::Missing => plan.missing.push(Missing {
                    is_replaceable: index.comment_on(&file.name()).is_none()
                        && has_synthesised_name(work, &file.name()),
                    file: file.clone(),
                }),
            }
        }
        Ok(plan)
    }

    /// Decides whether a stale or orphaned file is rewritten, kept or removed.
    fn place(&mut self, work: &Work, survey: &Survey, index: &Index, file: &FileStatus) {
        let is_named = |scenario: &Scenario| file.name() == format!("{}.rs", scenario.name);
        let is_from_net =
            !index.is_pinned(&file.name()) && work.suite.net().scenarios.iter().any(is_named);
        let scenario = if is_from_net {
            written(work).find(is_named)
        } else {
            file.scenario.clone()
        };
        let is_usable = |it: &Scenario| survey.can_run(it) && is_for_one_instance(work, it);
        match scenario.filter(is_usable) {
            _ if file.edited && !work.force => self.protected.push(file.clone()),
            Some(scenario) => self.goals.push(Goal::Scenario(scenario)),
            None if file.chosen && !work.force && !is_from_net => self.protected.push(file.clone()),
            None => self.superseded.push(file.clone()),
        }
    }

    /// The scenarios that the cache will have.
    fn scenarios<'a>(&'a self, survey: &'a Survey) -> impl Iterator<Item = &'a Scenario> {
        let fresh = survey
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

    fn synthesised<'a>(&'a self, survey: &'a Survey) -> impl Iterator<Item = &'a Scenario> {
        self.scenarios(survey)
            .filter(|scenario| scenario.family != Family::Written)
    }

    /// Adds scenarios up to the count, spread evenly over the suite's instances.
    fn synthesise(&mut self, work: &Work, survey: &Survey) -> Result<()> {
        let suite = &work.suite;
        let models = &work.suite.instances.models;
        let settings = Settings {
            available: survey.available.clone(),
            ..Settings::short(0)
        };
        for (position, model) in models.iter().enumerate() {
            let count = work.settings.count();
            let have = self.synthesised(survey).count();
            let share = (count + models.len() - 1 - position) / models.len();
            let own = self
                .synthesised(survey)
                .filter(|scenario| scenario.args == model.args())
                .count();
            let wanted = share.saturating_sub(own).min(count.saturating_sub(have));
            if wanted == 0 {
                continue;
            }
            // These cover nothing, but their names are taken.
            let tests = suite
                .export
                .manifest
                .entries
                .iter()
                .filter(|entry| entry.origin != Origin::Cached);
            let tests = tests
                .map(|entry| entry.scenario.name.clone())
                .chain(suite.net().scenarios.iter().map(|it| it.name.clone()));
            let lost = self.missing.iter().filter(|it| !it.is_replaceable);
            let files = self
                .protected
                .iter()
                .chain(lost.map(|it| &it.file))
                .map(|file| file.name().trim_end_matches(".rs").to_owned());
            let taken = tests
                .chain(files)
                .map(|name| Scenario::empty(suite.net(), name, Family::Written, Vec::new()));
            let existing: Vec<_> = self.scenarios(survey).cloned().chain(taken).collect();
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
fn written(work: &Work) -> impl Iterator<Item = Scenario> {
    let net = work.suite.net();
    net.scenarios
        .iter()
        .filter(|scenario| scenario.blocking_op_or_drop(net).is_none())
        .filter_map(|scenario| {
            let models: Vec<_> = work.suite.models_of(scenario).collect();
            let [model] = models.as_slice() else {
                return None;
            };
            Some(Scenario {
                args: model.args().to_vec(),
                ..scenario.clone()
            })
        })
}

/// Synthesis names a scenario after its family and an operation.
fn has_synthesised_name(work: &Work, file: &str) -> bool {
    let ops = &work.suite.net().ops;
    ["legal_", "near_", "race_"]
        .iter()
        .filter_map(|family| file.strip_prefix(family))
        .any(|rest| rest.starts_with("drop_") || ops.iter().any(|op| rest.starts_with(&op.name)))
}

fn is_for_one_instance(work: &Work, scenario: &Scenario) -> bool {
    scenario.args.len() == work.suite.net().params().count()
}
