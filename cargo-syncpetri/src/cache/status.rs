//! The state of each file of a cache. It uses the same checks as the macro, so the two agree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use syncpetri_model::OpId;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::{ADAPTER_FILE, INDEX_FILE};
use syncpetri_syntax::suite::{Cache, CacheFile, Content, Defect};

use super::digest::digest;
use crate::project::Suite;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Fresh,
    /// It is there, but cannot be used.
    Stale,
    Missing,
    /// No suite has a use for it.
    Orphaned,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileStatus {
    pub path: PathBuf,
    pub state: State,
    /// Why it is not fresh.
    pub reason: Option<String>,
    pub author: Option<String>,
    /// Whether it has changed since the command wrote it. A file that cannot be read, or has no
    /// digest, counts as edited.
    pub edited: bool,
    /// Its scenario, if the net still allows it.
    #[serde(skip)]
    pub scenario: Option<Scenario>,
    /// Whether its scenario was pinned or written in the net, rather than synthesised. No other
    /// scenario can replace such a one.
    #[serde(skip)]
    pub is_handpicked: bool,
}

pub struct CacheStatus {
    /// The status of each file. The index is included only if something is wrong with it.
    pub files: Vec<FileStatus>,
    /// The operations that scenarios can use, drops included; none without a working adapter.
    pub available: Option<BTreeSet<OpId>>,
}

impl CacheStatus {
    pub fn of(suite: &Suite) -> Result<Self> {
        let folder = suite.cache_dir();
        let cache = Cache::read(folder, &suite.instances, suite.inline.as_ref());
        let cache = cache.with_context(|| format!("cannot read {}", folder.display()))?;
        let present = cache.files.iter().filter(|name| *name != INDEX_FILE);
        let names: BTreeSet<_> = present.chain(cache.defects.keys()).collect();
        let status = |name: &String| {
            let (state, reason) = classify(suite, name, cache.defects.get(name));
            FileStatus::read(&folder.join(name), state, reason, Some(suite))
        };
        let ops_with_steps: Option<Vec<OpId>> = match (&suite.inline, &cache.adapter) {
            // `#[cfg]` may remove steps from an inline adapter, so use the list that the test
            // binary exported.
            (Some(_), _) => suite.export.steps.as_ref().map(|steps| {
                steps
                    .iter()
                    .filter_map(|name| suite.net().op_named(name))
                    .collect()
            }),
            (_, Some(adapter)) if !suite.compile_errors.contains_key(ADAPTER_FILE) => {
                Some(adapter.steps.iter().map(|step| step.op).collect())
            }
            _ => None,
        };
        let drops = suite.net().handles.iter().map(|handle| handle.drop);
        Ok(Self {
            files: names.into_iter().map(status).collect(),
            available: ops_with_steps.map(|ops| drops.chain(ops).collect()),
        })
    }

    pub fn file(&self, name: &str) -> Option<&FileStatus> {
        self.files.iter().find(|file| file.name() == name)
    }

    /// Whether the adapter has a step for each call of `scenario`.
    pub fn can_run(&self, scenario: &Scenario) -> bool {
        let mut ops = scenario.events.indices().map(|event| scenario.op_of(event));
        self.available
            .as_ref()
            .is_some_and(|available| ops.all(|op| available.contains(&op)))
    }
}

fn classify(suite: &Suite, name: &str, defect: Option<&Defect>) -> (State, Option<String>) {
    match (defect, suite.compile_errors.get(name)) {
        (Some(Defect::Missing), _) => (State::Missing, None),
        (Some(defect), _) if name == ADAPTER_FILE && suite.inline.is_some() => {
            (State::Orphaned, Some(defect.reason()))
        }
        (Some(defect), _) => (State::Stale, Some(defect.reason())),
        (None, Some(error)) => {
            let headline = error.lines().next().unwrap_or_default();
            (
                State::Stale,
                Some(format!("it does not compile ({headline})")),
            )
        }
        (None, None) => (State::Fresh, None),
    }
}

impl FileStatus {
    pub fn read(path: &Path, state: State, reason: Option<String>, suite: Option<&Suite>) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let file = CacheFile::parse(&text).ok();
        let recorded = file.as_ref().and_then(|file| file.digest.as_ref());
        let syntax = file.as_ref().and_then(|file| match &file.content {
            Content::Scenario(syntax) => Some(syntax),
            Content::Adapter => None,
        });
        let scenario = suite
            .zip(syntax)
            .and_then(|(suite, syntax)| suite.instances.admit(syntax).ok());
        Self {
            path: path.to_owned(),
            edited: state != State::Missing
                && !path.ends_with(INDEX_FILE)
                && recorded.is_none_or(|recorded| digest(&text).as_ref() != Some(recorded)),
            scenario: scenario.filter(|scenario| path.ends_with(format!("{}.rs", scenario.name))),
            is_handpicked: syntax.is_some_and(|syntax| syntax.family().keyword().is_none()),
            author: file.as_ref().map(|file| file.author.clone()),
            state,
            reason,
        }
    }

    /// The reason why only `--force` may remove the file, or `None` if it is not protected.
    pub fn protection(&self) -> Option<&'static str> {
        if self.edited {
            Some("someone has changed it")
        } else {
            self.is_handpicked.then_some("it was pinned")
        }
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
