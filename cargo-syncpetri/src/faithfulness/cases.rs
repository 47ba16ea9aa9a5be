//! The table that compares each case's expected outcome with the observed one, and the hints drawn
//! from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use syncpetri_model::scenario::Scenario;
use syncpetri_model::{ClassId, EventId, OpId, Outcome};
use syncpetri_suite::TestResult;

use super::traces::{Case, Forced, Sample, Trace};
use crate::cache::CacheStatus;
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

/// A trace, with the result of running it.
type Run<'a> = (&'a Trace, &'a TestResult);

/// A row for each trace, and for each class that has none.
pub fn table(suite: &Suite, cache_status: &CacheStatus, runs: &[Run<'_>]) -> Vec<Row> {
    let mut rows = Vec::new();
    let ops = suite.net().ops.iter_enumerated();
    for (id, op) in ops.filter(|(_, op)| !op.is_drop()) {
        for (class, declared) in op.classes.iter_enumerated() {
            let before = rows.len();
            for (Trace { scenario, forced }, result) in runs {
                if forced.case.op == id && forced.case.class == class {
                    rows.push(row(suite, scenario, forced, result));
                }
            }
            if rows.len() > before {
                continue;
            }
            let reason = match &cache_status.available {
                Some(available) if !available.contains(&id) => "no step",
                _ if op.is_blocking() => "it blocks",
                _ => "no trace forces it",
            };
            rows.push(Row {
                operation: op.name.clone(),
                expected: declared.name.clone(),
                observed: reason.to_owned(),
                standing: Standing::Unchecked,
                trace: Vec::new(),
            });
        }
    }
    rows
}

/// Adds the mismatches that only the covering set shows. Only the first mismatch of a scenario
/// counts, since it may cause the later ones. An operation gets at most one such row, with the
/// shortest trace, and none if it already has a row that differs.
pub fn add_differences<'a>(
    suite: &Suite,
    covering_set: impl Iterator<Item = (&'a Sample<'a>, &'a TestResult)>,
    rows: &mut Vec<Row>,
) {
    let mut differences = Vec::new();
    for (sample, result) in covering_set {
        let differs = |forced: &&Forced| {
            observed(forced.event, result).is_some_and(|outcome| !forced.allowed.contains(outcome))
        };
        let first = sample.forced.iter().find(differs);
        differences.extend(first.map(|forced| row(suite, &sample.scenario, forced, result)));
    }
    differences.sort_by_key(|row| row.trace.len());
    for new in differences {
        let is_same_operation = |row: &Row| row.operation == new.operation;
        if !rows
            .iter()
            .any(|row| is_same_operation(row) && row.standing == Standing::Differs)
        {
            let last = rows.iter().rposition(is_same_operation);
            rows.insert(last.map_or(rows.len(), |last| last + 1), new);
        }
    }
}

fn observed(event: EventId, result: &TestResult) -> Option<&Outcome> {
    result
        .outcomes
        .iter()
        .find(|(id, _)| *id == event)
        .map(|(_, outcome)| outcome)
}

fn row(suite: &Suite, scenario: &Scenario, forced: &Forced, result: &TestResult) -> Row {
    let Case { op, class, .. } = forced.case;
    let printer = suite.printer(scenario);
    let allowed: Vec<_> = forced
        .allowed
        .iter()
        .map(|outcome| printer.outcome(op, outcome))
        .collect();
    let expects_panic = suite.net().ops[op].panic_class() == Some(class);
    let (observed, agrees) = match (observed(forced.event, result), result.findings.first()) {
        (Some(outcome), _) => (
            printer.outcome(op, outcome),
            forced.allowed.contains(outcome),
        ),
        (None, None) if expects_panic => (allowed.concat(), true),
        (None, None) => ("nothing".to_owned(), false),
        (None, Some(finding)) => (format!("nothing: {}", finding.summary), false),
    };
    let events = scenario
        .events
        .indices()
        .filter(|event| *event <= forced.event);
    Row {
        operation: suite.net().ops[op].name.clone(),
        expected: allowed.join(" | "),
        observed,
        standing: if agrees {
            Standing::Agrees
        } else {
            Standing::Differs
        },
        trace: events.map(|event| printer.event(event)).collect(),
    }
}

/// Describes the mismatches that look like a mistake in the adapter: two classes that are swapped,
/// or a class that is never returned.
pub fn hints(suite: &Suite, runs: &[Run<'_>]) -> Vec<String> {
    let mut given: BTreeMap<(OpId, ClassId), ClassId> = BTreeMap::new();
    let mut produced = BTreeSet::new();
    for (Trace { scenario, forced }, result) in runs {
        if let Some(outcome) = observed(forced.event, result) {
            given.insert((forced.case.op, forced.case.class), outcome.class);
        }
        let outcomes = result.outcomes.iter();
        produced.extend(outcomes.map(|(event, outcome)| (scenario.op_of(*event), outcome.class)));
    }
    let mut hints = Vec::new();
    for (&(id, expected), &other) in &given {
        let op = &suite.net().ops[id];
        let name = &op.name;
        let expected_name = &op.classes[expected].name;
        let other_name = &op.classes[other].name;
        if given.get(&(id, other)) == Some(&expected) {
            if expected < other {
                hints.push(format!(
                    "`{name}` has `{expected_name}` and `{other_name}` swapped"
                ));
            }
        } else if !produced.contains(&(id, expected)) {
            hints.push(format!(
                "`{name}` never gives `{expected_name}`; it gives `{other_name}` there"
            ));
        }
    }
    hints
}
