//! `cargo syncpetri list`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::{ADAPTER_FILE, Origin};

use crate::cache::{CacheStatus, FileStatus, State};
use crate::exit::Exit;
use crate::project::{Selection, Suite, discover};
use crate::ui;

#[derive(Args)]
pub struct List {
    /// Print the suites as JSON, with the text of each scenario
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct ListedSuite {
    name: String,
    package: String,
    source: PathBuf,
    net: String,
    instances: Vec<Vec<i64>>,
    #[serde(skip)]
    instance_names: Vec<String>,
    /// None if it has no usable adapter.
    adapter: Option<Provenance>,
    scenarios: Vec<ListedScenario>,
}

#[derive(Serialize)]
struct ListedScenario {
    name: String,
    family: &'static str,
    events: usize,
    #[serde(flatten)]
    provenance: Provenance,
    text: String,
}

#[derive(Serialize)]
#[serde(tag = "origin", rename_all = "lowercase")]
enum Provenance {
    /// Written in the net or in the suite's module.
    Inline,
    Accepted {
        reason: String,
    },
    Cached {
        author: String,
    },
}

impl List {
    pub fn run(self) -> Result<Exit> {
        let found = discover(&self.selection)?;
        let suites = found
            .iter()
            .flat_map(|found| &found.suites)
            .map(ListedSuite::of);
        let suites = suites.collect::<Result<Vec<_>>>()?;
        if self.json {
            ui::print_json(&suites)?
        } else {
            suites.iter().for_each(ListedSuite::print)
        }
        Ok(Exit::Success)
    }
}

impl ListedSuite {
    fn of(suite: &Suite) -> Result<Self> {
        let manifest = &suite.export.manifest;
        let mut files = CacheStatus::of(suite)?.files;
        files.retain(|file| file.state == State::Fresh);
        let cached = |file: &FileStatus| Provenance::Cached {
            author: file.author.clone().unwrap_or_default(),
        };
        let listed = |scenario: &Scenario, provenance| ListedScenario {
            name: scenario.name.clone(),
            family: scenario.family.keyword().unwrap_or("written"),
            events: scenario.events.len(),
            text: suite.printer(scenario).text(),
            provenance,
        };
        let mut scenarios: Vec<_> = files
            .iter()
            .filter_map(|file| Some(listed(file.scenario.as_ref()?, cached(file))))
            .collect();
        for entry in &manifest.entries {
            let provenance = match &entry.origin {
                _ if scenarios
                    .iter()
                    .any(|listed| listed.name == entry.scenario.name) =>
                {
                    continue;
                }
                Origin::Written => Provenance::Inline,
                Origin::Accepted(reason) => Provenance::Accepted {
                    reason: reason.clone(),
                },
                Origin::Cached | Origin::Replayed => continue,
            };
            scenarios.push(listed(&entry.scenario, provenance));
        }
        let inline = suite.inline.as_ref().map(|_| Provenance::Inline);
        Ok(Self {
            name: suite.name.clone(),
            package: suite.export.package.clone(),
            source: suite.source.clone(),
            net: suite.net().name.clone(),
            instances: manifest.instances.clone(),
            instance_names: suite
                .instances
                .models
                .iter()
                .map(|model| model.name())
                .collect(),
            adapter: inline.or(files
                .iter()
                .find(|file| file.name() == ADAPTER_FILE)
                .map(cached)),
            scenarios,
        })
    }

    fn print(&self) {
        let adapter = self
            .adapter
            .as_ref()
            .map_or("none".to_owned(), Provenance::describe);
        ui::print(format_args!(
            "{} ({}): {}; adapter: {adapter}",
            self.name,
            ui::short(&self.source),
            self.instance_names.join(", ")
        ));
        let rows = self.scenarios.iter().map(|scenario| {
            [
                scenario.name.clone(),
                scenario.family.to_owned(),
                ui::counted(scenario.events, "event"),
                scenario.provenance.describe(),
            ]
        });
        ui::print_table(&rows.collect::<Vec<_>>());
    }
}

impl Provenance {
    fn describe(&self) -> String {
        match self {
            Self::Inline => "inline".to_owned(),
            Self::Accepted { reason } => format!("accepted: {reason}"),
            Self::Cached { author } => format!("cached, by {author}"),
        }
    }
}
