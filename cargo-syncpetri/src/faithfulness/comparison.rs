//! Compares two runs of one scenario: its cached code, and the interpreter calling the adapter.

use serde::Serialize;
use syncpetri_model::EventId;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::TestResult;

use crate::project::Suite;

#[derive(Serialize)]
pub struct Comparison {
    pub name: String,
    /// How the file and the adapter disagree.
    pub difference: Option<String>,
    /// Why their outcomes were not compared.
    pub caveat: Option<String>,
}

impl Comparison {
    pub fn new(
        suite: &Suite,
        scenario: &Scenario,
        cached: &TestResult,
        interpreted: &TestResult,
    ) -> Self {
        let printer = suite.printer(scenario);
        let outcomes = |result: &TestResult, event: EventId| {
            let texts: Vec<_> = result
                .outcomes
                .iter()
                .filter(|(id, _)| *id == event)
                .map(|(_, outcome)| printer.outcome(scenario.op_of(event), outcome))
                .collect();
            if texts.is_empty() {
                "nothing".to_owned()
            } else {
                texts.join(" | ")
            }
        };
        let first_difference = || {
            scenario.events.indices().find_map(|event| {
                let file = outcomes(cached, event);
                let adapter = outcomes(interpreted, event);
                (file != adapter).then(|| {
                    format!(
                        "`{}: {}` gives {file} in the file, but {adapter} through the adapter",
                        event.number(),
                        printer.action(event)
                    )
                })
            })
        };
        // Outcomes are compared only if both runs tried every schedule. A finding ends a run early,
        // so then the findings are compared instead.
        let (difference, caveat) = match (cached.findings.first(), interpreted.findings.first()) {
            (Some(file), Some(adapter)) if file.summary == adapter.summary => {
                (None, Some(format!("both fail: {}", file.summary)))
            }
            (Some(file), Some(adapter)) => (
                Some(format!(
                    "the file fails with: {}; the adapter with: {}",
                    file.summary, adapter.summary
                )),
                None,
            ),
            (Some(file), None) => (Some(format!("only the file fails: {}", file.summary)), None),
            (None, Some(adapter)) => (
                Some(format!("only the adapter fails: {}", adapter.summary)),
                None,
            ),
            (None, None) if cached.cut_short + interpreted.cut_short > 0 => (
                None,
                Some("both pass, but not every schedule was run".to_owned()),
            ),
            (None, None) => (first_difference(), None),
        };
        Self {
            name: scenario.name.clone(),
            difference,
            caveat,
        }
    }
}
