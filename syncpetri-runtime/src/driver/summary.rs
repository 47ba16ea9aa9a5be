//! A test's findings and coverage as text for people, and as data for the command.

use std::fmt::Write as _;
use std::time::Duration;

use syncpetri_model::OpId;
use syncpetri_model::scenario::Printer;
use syncpetri_suite::{FindingRecord, TestResult};

use super::Driver;
use super::bugs::Bug;
use super::groups::Group;
use crate::worker::protocol::Totals;
use syncpetri_driver::twin;

/// Further findings get one line each.
const FULL_REPORTS: usize = 3;

impl Driver {
    pub(super) fn witness(&self, bug: &Bug) -> String {
        let printer = Printer {
            net: self.loaded.net(),
            scenario: &bug.case.scenario,
        };
        printer.text()
    }

    /// The text of the bugs. `last_lines` says how to go on from one, given its scenario on one line.
    pub(super) fn describe(
        &self,
        bugs: &[&Bug],
        last_lines: impl Fn(&Bug, &str) -> String,
    ) -> Vec<String> {
        let text = |(position, bug): (usize, &&Bug)| {
            let witness = self.witness(bug);
            let one_line = witness.split_whitespace().collect::<Vec<_>>().join(" ");
            if position < FULL_REPORTS {
                format!(
                    "{}\n\n{witness}\n\n{}\n",
                    bug.report,
                    last_lines(bug, &one_line)
                )
            } else {
                format!(
                    "also: {}\n    in {one_line}",
                    bug.finding().to_report().headline()
                )
            }
        };
        bugs.iter().enumerate().map(text).collect()
    }

    /// `totals` are those of each engine.
    pub(super) fn coverage(&self, totals: &[Totals], result: &TestResult) -> String {
        let mut text = String::new();
        for totals in totals {
            if let Some(granularity) = totals.coarsest {
                let scenarios = totals.scenarios;
                let executions = totals.executions;
                let _ = writeln!(
                    text,
                    "{scenarios} scenarios, {executions} executions ({granularity})"
                );
            }
        }
        let observed = result.observed.len();
        let cases = observed + result.unobserved.len();
        let _ = write!(text, "observed {observed} of {cases} cases");
        for (title, names) in [
            ("not observed", &result.unobserved),
            (
                "left out, as the adapter has no function for them",
                &result.left_out,
            ),
            (
                "left to the `preempt` and `threads` engines",
                &result.skipped,
            ),
        ] {
            if !names.is_empty() {
                let _ = write!(text, "\n{title}: {}", names.join(", "));
            }
        }
        text
    }

    pub(super) fn result(
        &self,
        test: &str,
        totals: &[Totals],
        skipped: &[OpId],
        time: Duration,
    ) -> TestResult {
        let mut sum = Totals::default();
        totals.iter().for_each(|totals| sum.add(totals));
        let [observed, unobserved] = self.case_names(&sum, skipped);
        let granularities = totals.iter().filter_map(|totals| totals.coarsest);
        let program = twin::program(self.loaded.compiled.package);
        TestResult {
            twin: program.no_twin.is_none().then(|| program.path.clone()),
            suite: self.loaded.manifest.name.clone(),
            test: test.to_owned(),
            granularities: granularities
                .map(|granularity| granularity.to_string())
                .collect(),
            scenarios: sum.scenarios,
            cut_short: sum.too_large + sum.diverged,
            executions: sum.executions,
            time,
            observed,
            unobserved,
            left_out: self.left_out(),
            skipped: self.op_names(skipped.iter().copied()),
            coverage: sum.coverage,
            ..TestResult::default()
        }
    }

    /// The record of one finding. `merged` has the groups of all parts if exploration found it, and
    /// is otherwise empty.
    pub(super) fn record(&self, group: &Group, merged: &[Group]) -> FindingRecord {
        let own = merged
            .iter()
            .position(|other| other.bug.case == group.bug.case);
        let bug = own.or_else(|| merged.iter().position(|other| other.explains(group)));
        let finding = group.bug.finding();
        FindingRecord {
            verdict: finding.verdict(),
            layer: finding.layer().map(|layer| layer.to_string()),
            operation: finding.operation.clone(),
            summary: finding.summary.clone(),
            bug,
            is_printed: own.is_some() || bug.is_none(),
            is_hostile: finding.signature.needs_injection(),
            notes: finding.all_notes(),
            timeline: finding.timeline.clone(),
            history: finding.history.clone(),
            events: group.bug.events(),
            accepted: group.accepted.clone(),
            witness: self.witness(&group.bug),
            found_after: group.found_after.0,
            found_in: group.found_after.1,
        }
    }
}
