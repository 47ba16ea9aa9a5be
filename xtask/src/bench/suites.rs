//! tokio's mpsc suite as `cargo test` runs it, and one of its tests at ten times the budget.

use anyhow::Result;
use syncpetri_suite::EngineName;
use syncpetri_suite::env;

use super::Figures;
use super::usage::Usage;
use crate::hunt::{Library, Run, Suite};
use crate::workspace;

pub fn measure() -> Result<Figures> {
    let tokio = Library::tokio_in(workspace::tokio_source()?);
    let mut figures = Figures::new();
    for engine in [EngineName::Steps, EngineName::Loom] {
        let built = Suite::new("mpsc", Some(engine))?.build(&tokio)?;
        let run = Run {
            env: vec![(env::BUDGET, "1x".to_owned())],
            ..Run::default()
        };
        // This also builds the twin.
        let outcome = run.all(&built)?;
        let usage = Usage::of(built.command().env(env::BUDGET, "1x"))?;
        figures.extend(usage.figures(&format!("suite_{engine}")));
        figures.insert(format!("suite_{engine}_s"), usage.seconds);
        figures.insert(
            format!("suite_{engine}_scenarios"),
            outcome.scenarios as f64,
        );
        figures.insert(
            format!("suite_{engine}_executions"),
            outcome.executions as f64,
        );
        for budget in ["1x", "10x"]
            .into_iter()
            .filter(|_| engine == EngineName::Steps)
        {
            let mut test = built.command();
            test.arg("explore_1").env(env::BUDGET, budget);
            figures.extend(Usage::of(&mut test)?.figures(&format!("scenarios_{budget}")));
        }
    }
    Ok(figures)
}
