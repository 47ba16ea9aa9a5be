//! Timings. Each ratio is taken within one run.

mod builds;
mod engines;
mod first_run;
mod races;
mod search;
mod suites;
mod usage;

use std::collections::BTreeMap;

use anyhow::Result;

/// Each repeated timing is the median of this many.
const ROUNDS: usize = 5;

/// The results, by key.
type Figures = BTreeMap<String, f64>;

#[derive(clap::Args)]
pub struct Options {
    /// What to time.
    #[arg(default_values = ["engines", "races", "search", "samplers", "suites", "builds", "first-run"])]
    parts: Vec<Part>,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// One scenario on each engine, beside plain loom, shuttle and a bare executor.
    Engines,
    /// The time to each race of the seeded channel, beside plain loom and shuttle.
    Races,
    /// The time to cover a bound and to find a bug in the programs of `xtask/peers`, beside loom and shuttle.
    Search,
    /// The executions that POS, PCT and SURW take to each of those bugs.
    Samplers,
    /// How the time and memory of a test grow with the budget.
    Suites,
    /// The expansion of nets, and how both a build and a run grow with the net.
    Builds,
    /// The way from an empty target folder to the result of a one-line test, beside an old commit's.
    FirstRun,
}

pub fn main(options: &Options) -> Result<()> {
    let mut figures = Figures::new();
    for part in &options.parts {
        figures.extend(match part {
            Part::Engines => engines::measure()?,
            Part::Races => races::measure()?,
            Part::Search => search::measure()?,
            Part::Samplers => search::samplers()?,
            Part::Suites => suites::measure()?,
            Part::Builds => builds::measure()?,
            Part::FirstRun => first_run::measure()?,
        });
    }
    if options.json {
        println!("{}", serde_json::to_string_pretty(&figures)?);
    } else {
        for (key, figure) in figures {
            println!("{key:40}{figure:12.2}");
        }
    }
    Ok(())
}
