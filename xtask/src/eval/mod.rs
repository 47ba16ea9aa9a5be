//! The studies behind docs/evaluation.md.

mod faults;
mod grouping;
mod mutants;
mod no_model;
mod orderings;
mod plain_tests;
mod seeded;
mod target;

use anyhow::Result;
use clap::Parser;

/// What `cargo xtask eval` runs if no study is named.
const EVERYTHING: [&str; 5] = ["faults", "grouping", "mutants", "no-model", "orderings"];

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    study: Option<Study>,
}

#[derive(Parser)]
enum Study {
    /// Which faults of the seeded channel exploration finds.
    Faults(faults::Options),
    /// How many findings each seeded fault prints, and what one `accept!` of it covers and hides.
    Grouping(grouping::Options),
    /// Kills of mutants of tokio's sync primitives, beside tokio's own tests. Needs cargo-mutants.
    Mutants(mutants::Options),
    /// Which seeded faults a suite with no net finds, and whether such suites raise false alarms.
    NoModel(no_model::Options),
    /// How many orderings of the seeded channel and of tokio are caught when they are made `Relaxed`.
    Orderings(orderings::Options),
}

pub fn main(options: &Options) -> Result<()> {
    if let Some(study) = &options.study {
        return study.run();
    }
    EVERYTHING.iter().try_for_each(|name| {
        println!("\n## {name}\n");
        Study::parse_from(["eval", name]).run()
    })
}

impl Study {
    fn run(&self) -> Result<()> {
        match self {
            Self::Faults(options) => faults::main(options),
            Self::Grouping(options) => grouping::main(options),
            Self::Mutants(options) => mutants::main(options),
            Self::NoModel(options) => no_model::main(options),
            Self::Orderings(options) => orderings::main(options),
        }
    }
}
