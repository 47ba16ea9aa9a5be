//! The studies behind docs/evaluation.md.

mod ablation;
mod classification;
mod mutants;
mod seeded;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Study {
    /// Which mutants of tokio's sync primitives the suites kill, and which tokio's own tests do. Needs cargo-mutants.
    Mutants(mutants::Options),
    /// Executions to the first finding, with each part of the method switched off in turn.
    Ablation(ablation::Options),
    /// The verdicts for faults of a library, and for broken concretizations.
    Classification(classification::Options),
}

pub fn main(study: &Study) -> Result<()> {
    match study {
        Study::Mutants(options) => mutants::main(options),
        Study::Ablation(options) => ablation::main(options),
        Study::Classification(options) => classification::main(options),
    }
}
