//! `cargo syncpetri check`

use anyhow::Result;
use clap::Args;

use crate::exit::Exit;
use crate::faithfulness::{Assessment, Standing, assess};
use crate::project::{Selection, discover_with_models};
use crate::ui;

#[derive(Args)]
pub struct Check {
    /// Print the tables as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        let mut assessments = Vec::new();
        for found in discover_with_models(&self.selection)? {
            for suite in &found.suites {
                let assessment = assess(&found.package, suite)?;
                if !self.json {
                    print(&assessment);
                }
                assessments.push(assessment);
            }
        }
        if self.json {
            ui::print_json(&assessments)?;
        }
        Ok(Exit::problems_if(
            assessments.iter().any(Assessment::has_problems),
        ))
    }
}

fn print(
    Assessment {
        suite,
        cases,
        hints,
        scenarios,
    }: &Assessment,
) {
    let rows = cases.iter().map(|row| {
        let (mark, observed) = match row.standing {
            Standing::Agrees => ("ok", row.observed.clone()),
            Standing::Differs => ("DIFFERS", row.observed.clone()),
            Standing::Unchecked => ("-", format!("({})", row.observed)),
        };
        [
            mark.to_owned(),
            row.operation.clone(),
            row.expected.clone(),
            observed,
            row.trace.join("; "),
        ]
    });
    let heading = ["", "operation", "expected", "observed", "trace"].map(str::to_owned);
    ui::print(suite);
    ui::print_table(&[heading].into_iter().chain(rows).collect::<Vec<_>>());
    hints
        .iter()
        .for_each(|hint| ui::print(format_args!("look at the adapter: {hint}")));
    for comparison in scenarios {
        if let Some(remark) = comparison
            .difference
            .as_ref()
            .or(comparison.caveat.as_ref())
        {
            ui::print(format_args!("{}.rs: {remark}", comparison.name));
        }
    }
    let count = |standing| cases.iter().filter(|row| row.standing == standing).count();
    ui::print(format_args!(
        "cases: {} agree, {} differ, {} unchecked; cached scenarios: {} of {} differ from the adapter",
        count(Standing::Agrees),
        count(Standing::Differs),
        count(Standing::Unchecked),
        scenarios
            .iter()
            .filter(|comparison| comparison.difference.is_some())
            .count(),
        scenarios.len()
    ));
}
