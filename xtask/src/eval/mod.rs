//! The studies behind docs/evaluation.md.

mod ablation;
mod classification;
mod drafts;
mod faults;
mod grouping;
mod mutants;
mod orderings;
mod plain_tests;
mod prompt_only;
mod seeded;
mod target;

use anyhow::Result;
use clap::Parser;

/// What `cargo xtask eval` runs if no study is named.
const EVERYTHING: [&[&str]; 8] = [
    &["faults"],
    &["grouping"],
    &["mutants"],
    &["drafts"],
    &["orderings"],
    &["classification"],
    &["ablation"],
    &["ablation", "--mutants", "150"],
];

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    study: Option<Study>,
}

#[derive(Parser)]
enum Study {
    /// Which faults of the seeded channel exploration finds, and which the prompt-only tests do.
    Faults(faults::Options),
    /// How many findings each seeded fault prints, and what one `accept!` of it covers and hides.
    Grouping(grouping::Options),
    /// Kills of mutants of tokio's sync primitives, beside tokio's own tests. Needs cargo-mutants.
    Mutants(mutants::Options),
    /// Kills of mutants of six crates, by drafted nets beside the stock ones. Needs cargo-mutants.
    Drafts(drafts::Options),
    /// How many orderings of the seeded channel and of tokio are caught when they are made `Relaxed`.
    Orderings(orderings::Options),
    /// Executions to the first finding, with each part of the method switched off in turn.
    Ablation(ablation::Options),
    /// The verdicts for faults of a library, and for broken concretizations.
    Classification(classification::Options),
    /// Writes the prompts whose replies are the tests in xtask/prompt-only.
    Prompts(prompt_only::prompts::Options),
}

pub fn main(options: &Options) -> Result<()> {
    if let Some(study) = &options.study {
        return study.run();
    }
    EVERYTHING.iter().try_for_each(|words| {
        println!("\n## {}\n", words.join(" "));
        Study::parse_from([&["eval"], *words].concat()).run()
    })
}

impl Study {
    fn run(&self) -> Result<()> {
        match self {
            Self::Faults(options) => faults::main(options),
            Self::Grouping(options) => grouping::main(options),
            Self::Mutants(options) => mutants::main(options),
            Self::Drafts(options) => drafts::main(options),
            Self::Orderings(options) => orderings::main(options),
            Self::Ablation(options) => ablation::main(options),
            Self::Classification(options) => classification::main(options),
            Self::Prompts(options) => prompt_only::prompts::main(options),
        }
    }
}
