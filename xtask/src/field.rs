//! Runs suites against the current releases of widely used crates.

use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::hunt::Suite;
use crate::runs::Runs;
use crate::{files, workspace};

const FINDINGS: u8 = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Only these crates.
    crates: Vec<String>,
    /// How many seeds to run each suite with.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of those seeds.
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u64,
}

#[derive(Deserialize)]
struct Field {
    suite: Vec<Entry>,
}

/// An entry of field.toml, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "crate")]
    library: String,
    file: String,
    only: Option<String>,
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let mut are_clean = true;
    for entry in selected(&options.crates)? {
        let built = Suite::new(&entry.file, None)?.build_unchanged(None)?;
        let command = || {
            let mut command = built.command();
            command.args(&entry.only);
            command
        };
        let runs = Runs::of(command, options.from..options.from + options.seeds)?;
        println!("{}, {}: {runs}", entry.library, entry.file);
        are_clean &= runs.are_clean();
    }
    Ok(ExitCode::from(if are_clean { 0 } else { FINDINGS }))
}

fn selected(crates: &[String]) -> Result<Vec<Entry>> {
    let text = files::read(&workspace::root().join("xtask/field.toml"))?;
    let mut entries = toml::from_str::<Field>(&text)?.suite;
    let mut known = Vec::from_iter(entries.iter().map(|entry| entry.library.clone()));
    known.sort();
    known.dedup();
    if let Some(name) = crates.iter().find(|name| !known.contains(name)) {
        bail!(
            "there is no suite for `{name}`; the crates are {}",
            known.join(", ")
        );
    }
    entries.retain(|entry| crates.is_empty() || crates.contains(&entry.library));
    Ok(entries)
}
