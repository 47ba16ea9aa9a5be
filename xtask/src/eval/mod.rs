//! The studies behind docs/evaluation.md.

mod ablation;
mod mutants;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Study {
    /// Which mutants of tokio's sync primitives the suites kill, and which tokio's own tests do. Needs cargo-mutants.
    Mutants(mutants::Options),
    /// Executions to the first finding, with each part of the method switched off in turn.
    Ablation(ablation::Options),
}

pub fn main(study: &Study) -> Result<()> {
    match study {
        Study::Mutants(options) => mutants::main(options),
        Study::Ablation(options) => ablation::main(options),
    }
}
