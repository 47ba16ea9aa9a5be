//! What the net expects of each case against what the adapter gave, and the patterns in that.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use syncpetri_model::{ClassId, Outcome};
use syncpetri_suite::TestResult;

use super::traces::{Case, Trace};
use crate::cache::Survey;
use crate::project::Suite;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Agrees,
    Differs,
    Unchecked,
}

#[derive(Serialize)]
pub struct Row {
    pub operation: String,
    pub expected: String,
    /// For a case that is unchecked, the reason.
    pub observed: String,
    pub standing: Standing,
    pub trace: Vec<String>,
}

/// `results` has one entry for each trace.
pub fn table(
    suite: &Suite,
    survey: &Survey,
    traces: &BTreeMap<Case, Trace>,
    results: &[TestResult],
) -> (Vec<Row>, Vec<String>) {
    let runs: BTreeMap<_, _> = traces
        .iter()
        .zip(results)
        .map(|((case, trace), result)| (*case, (trace, result)))
        .collect();
    let mut rows = Vec::new();
    for (id, op) in suite
        .net()
        .ops
        .iter_enumerated()
        .filter(|(_, op)| !op.is_drop())
    {
        for (class, declared) in op.classes.iter_enumerated() {
            let reason = match &survey.available {
                Some(available) if !available.contains(&id) => "no step",
                _ if op.is_blocking() => "it blocks",
                _ => "no trace forces it",
            };
            rows.push(match runs.get(&(id, class)) {
                Some((trace, result)) => row(suite, (id, class), trace, result),
                None => Row {
                    operation: op.name.clone(),
                    expected: declared.name.clone(),
                    observed: reason.to_owned(),
                    standing: Standing::Unchecked,
                    trace: Vec::new(),
                },
            });
        }
    }
    (rows, hints(suite, &runs))
}

fn observed<'a>(trace: &Trace, result: &'a TestResult) -> Option<&'a Outcome> {
    result
        .outcomes
        .iter()
        .find(|(event, _)| *event == trace.event)
        .map(|(_, outcome)| outcome)
}

fn row(suite: &Suite, (op, class): Case, trace: &Trace, result: &TestResult) -> Row {
    let (printer, finding) = (suite.printer(&trace.scenario), result.findings.first());
    let allowed: Vec<_> = trace
        .allowed
        .iter()
        .map(|outcome| printer.outcome(op, outcome))
        .collect();
    let expects_panic = suite.net().ops[op].panic_class() == Some(class);
    let (observed, agrees) = match (observed(trace, result), finding) {
        (Some(outcome), _) => (
            printer.outcome(op, outcome),
            trace.allowed.contains(outcome),
        ),
        (None, None) if expects_panic => (allowed.concat(), true),
        (None, None) => ("nothing".to_owned(), false),
        (None, Some(finding)) => (format!("nothing: {}", finding.summary), false),
    };
    Row {
        operation: suite.net().ops[op].name.clone(),
        expected: allowed.join(" | "),
        observed,
        standing: if agrees {
            Standing::Agrees
        } else {
            Standing::Differs
        },
        trace: trace
            .scenario
            .events
            .indices()
            .map(|event| printer.event(event))
            .collect(),
    }
}

fn hints(suite: &Suite, runs: &BTreeMap<Case, (&Trace, &TestResult)>) -> Vec<String> {
    let given = |case: &Case| -> Option<ClassId> {
        let (trace, result) = runs.get(case)?;
        Some(observed(trace, result)?.class)
    };
    let produced: BTreeSet<Case> = runs
        .values()
        .flat_map(|(trace, result)| {
            result
                .outcomes
                .iter()
                .map(|(event, it)| (trace.scenario.op_of(*event), it.class))
        })
        .collect();
    let hints = runs.keys().filter_map(|case @ &(id, expected)| {
        let (op, other) = (
            &suite.net().ops[id],
            given(case).filter(|class| *class != expected)?,
        );
        let (name, expected_name, other_name) = (
            &op.name,
            &op.classes[expected].name,
            &op.classes[other].name,
        );
        if given(&(id, other)) == Some(expected) {
            return (expected < other)
                .then(|| format!("`{name}` has `{expected_name}` and `{other_name}` swapped"));
        }
        (!produced.contains(case)).then(|| {
            format!("`{name}` never gives `{expected_name}`; it gives `{other_name}` there")
        })
    });
    hints.collect()
}
