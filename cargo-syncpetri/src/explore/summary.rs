//! What a run has explored, and all that it has not.

use serde::{Deserialize, Serialize};
use syncpetri_harness::results::{Outcome, Record};

use crate::ui::{self, counted};

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub tests: Vec<Record>,
    /// The source of each test binary that has run without libtest, or off the twin's platform.
    pub other_binaries: Vec<String>,
}

impl Summary {
    pub fn new(mut tests: Vec<Record>, other_binaries: Vec<String>) -> Self {
        tests.sort_by(|a, b| (&a.package, &a.test, &a.place).cmp(&(&b.package, &b.test, &b.place)));
        Self {
            tests,
            other_binaries,
        }
    }

    fn count(&self, has_outcome: impl Fn(&Outcome) -> bool) -> usize {
        self.tests
            .iter()
            .filter(|test| has_outcome(&test.outcome))
            .count()
    }

    pub fn explored(&self) -> usize {
        self.count(|outcome| !matches!(outcome, Outcome::NotExplored { .. }))
    }

    pub fn headline(&self) -> String {
        let executions = self.tests.iter().map(|test| test.executions).sum();
        let passed = |wanted: bool| {
            self.count(|outcome| matches!(outcome, Outcome::Passed { is_complete, .. } if *is_complete == wanted))
        };
        format!(
            "explored {} in {}: {} passed within the bound, {} passed in part, {} failed; {} not explored",
            counted(self.explored(), "test"),
            counted(executions, "execution"),
            passed(true),
            passed(false),
            self.count(|outcome| matches!(outcome, Outcome::Failed { .. })),
            self.tests.len() - self.explored() + self.other_binaries.len(),
        )
    }

    /// A line for each test binary that is not explored.
    pub fn binary_notes(&self) -> impl Iterator<Item = String> {
        let note = |source| {
            format!(
                "not explored: {source}: it has a harness of its own, or tests a procedural macro"
            )
        };
        self.other_binaries.iter().map(note)
    }

    /// Prints what libtest's lines do not say.
    pub fn print(&self) {
        for test in &self.tests {
            let name = format!("{} ({})", test.test, test.place);
            match &test.outcome {
                Outcome::Passed {
                    summary,
                    is_complete,
                    warnings,
                    ..
                } => {
                    if !is_complete {
                        ui::print(format_args!("in part: {name}: {summary}"));
                    }
                    for warning in warnings {
                        ui::print(format_args!("warning: {name}: {warning}"));
                    }
                }
                Outcome::NotExplored { reason, .. } => {
                    ui::print(format_args!("not explored: {name}: {reason}"))
                }
                Outcome::Failed { .. } => {}
            }
        }
        self.binary_notes().for_each(ui::print);
        ui::print(self.headline());
    }
}

pub fn is_failure(test: &Record) -> bool {
    matches!(
        test.outcome,
        Outcome::Failed { .. }
            | Outcome::NotExplored {
                has_passed: false,
                ..
            }
    )
}
