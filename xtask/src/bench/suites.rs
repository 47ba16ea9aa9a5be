//! One test of tokio's mpsc suite on each default engine, at its budget and at ten times that.

use anyhow::Result;
use syncpetri_suite::EngineName;
use syncpetri_suite::env;

use super::Figures;
use super::usage::Usage;
use crate::hunt::{Library, Suite};
use crate::workspace;

pub fn measure() -> Result<Figures> {
    let tokio = Library::tokio_in(workspace::tokio_source()?);
    let mut figures = Figures::new();
    for engine in [EngineName::Steps, EngineName::Preempt] {
        let built = Suite::new("mpsc", Some(engine))?.build(&tokio)?;
        // This builds the twin.
        Usage::of(built.command().arg("permit_survives_close"))?;
        for budget in ["1x", "10x"] {
            let mut test = built.command();
            test.arg("explore_1").env(env::BUDGET, budget);
            figures.extend(Usage::of(&mut test)?.figures(&format!("{engine}_{budget}")));
        }
    }
    Ok(figures)
}
