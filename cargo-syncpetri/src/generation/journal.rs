//! Saves the state of each file's repair loop, so that a later run can resume it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cache::{Goal, write_atomically};
use crate::project::Suite;
use crate::prompt::Rejection;

pub struct Journal {
    file: PathBuf,
    contents: Contents,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    open: BTreeMap<String, Entry>,
    /// A log of how each finished repair loop ended. It is only for the user to read.
    ended: Vec<FinishedEntry>,
}

/// The state of one file's repair loop.
#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    /// None for the adapter.
    scenario: Option<String>,
    author: String,
    /// How many replies have come.
    pub rounds: u32,
    /// The code of the latest reply, until it has been checked.
    pub unchecked: Option<String>,
    pub rejection: Option<Rejection>,
}

#[derive(Serialize, Deserialize)]
struct FinishedEntry {
    name: String,
    author: String,
    rounds: u32,
    accepted: bool,
}

impl Journal {
    /// Starts empty if the file is missing or corrupt. The only cost is that some prompts are sent
    /// again.
    pub fn open(folder: &Path) -> Self {
        let file = folder.join("journal.json");
        let contents = std::fs::read(&file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Self {
            file,
            contents: contents.unwrap_or_default(),
        }
    }

    /// The entry for a file. It is reset if the scenario or the author has changed.
    pub fn entry(&mut self, suite: &Suite, goal: &Goal, author: &str) -> &mut Entry {
        let scenario = match goal {
            Goal::Adapter => None,
            Goal::Scenario(scenario) => Some(suite.printer(scenario).text()),
        };
        let entry = self
            .contents
            .open
            .entry(goal.name().to_owned())
            .or_default();
        if entry.scenario != scenario || entry.author != author {
            *entry = Entry {
                scenario,
                author: author.to_owned(),
                ..Entry::default()
            };
        }
        entry
    }

    pub fn has(&self, name: &str) -> bool {
        self.contents.open.contains_key(name)
    }

    pub fn scenarios(&self) -> impl Iterator<Item = &str> {
        self.contents
            .open
            .values()
            .filter_map(|entry| entry.scenario.as_deref())
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.contents.open.retain(|name, _| keep(name));
    }

    /// Closes a file's entry.
    pub fn end(&mut self, name: &str, accepted: bool) -> Result<()> {
        if let Some(Entry {
            author,
            rounds: rounds @ 1..,
            ..
        }) = self.contents.open.remove(name)
        {
            self.contents.ended.push(FinishedEntry {
                name: name.to_owned(),
                author,
                rounds,
                accepted,
            });
        }
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        write_atomically(&self.file, &serde_json::to_string_pretty(&self.contents)?)
    }
}
