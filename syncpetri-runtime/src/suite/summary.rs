//! Adds up what one test saw, and passes or fails it.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::time::{Duration, Instant};

use syncpetri_model::scenario::Printer;
use syncpetri_model::{ClassId, OpId};
use syncpetri_suite::{FindingRecord, GENERATE, Origin, TestResult, env};

use super::Compiled;
use super::groups::Signature;
use super::loaded::Loaded;
use crate::report::{Granularity, Report, Verdict};
use crate::trial::Trial;

/// Further findings get one line each.
const FULL_REPORTS: usize = 3;

/// What a test has spent up to some point.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    executions: usize,
    time: Duration,
}

pub(super) struct Summary<'a> {
    compiled: &'a Compiled,
    loaded: &'a Loaded,
    result: TestResult,
    started: Instant,
    cases: BTreeSet<(OpId, ClassId)>,
    coarsest: Option<Granularity>,
    /// The blocking operations, if the engine cannot run them.
    skipped: Vec<OpId>,
    stopped_early: bool,
    failures: Vec<String>,
}

impl<'a> Summary<'a> {
    pub(super) fn new(compiled: &'a Compiled, loaded: &'a Loaded, test: &str) -> Self {
        let result = TestResult {
            suite: loaded.manifest.name.clone(),
            test: test.to_owned(),
            ..TestResult::default()
        };
        Self {
            compiled,
            loaded,
            result,
            started: Instant::now(),
            cases: BTreeSet::new(),
            coarsest: None,
            skipped: Vec::new(),
            stopped_early: false,
            failures: Vec::new(),
        }
    }

    pub(super) fn count(&mut self, report: &Report) {
        if self
            .coarsest
            .is_none_or(|so_far| report.granularity < so_far)
        {
            self.coarsest = Some(report.granularity);
            self.result.granularity = report.granularity.to_string();
        }
        self.result.scenarios += 1;
        self.result.executions += report.executions;
        self.result.cut_short += usize::from(report.is_cut_short());
        self.cases.extend(&report.cases);
        self.result.coverage.extend(&report.coverage);
    }

    pub(super) fn skip(&mut self, ops: impl Iterator<Item = OpId>) {
        self.skipped.extend(ops);
    }

    pub(super) fn note_outcomes(&mut self, report: &Report) {
        self.result.outcomes.extend(report.outcomes.iter().cloned());
    }

    pub(super) fn effort(&self) -> Effort {
        Effort {
            executions: self.result.executions,
            time: self.started.elapsed(),
        }
    }

    pub(super) fn stopped_early(&mut self) {
        self.stopped_early = true;
    }

    /// Adds the finding of a scenario that has a test of its own.
    pub(super) fn add_finding(
        &mut self,
        trial: &Trial,
        report: &Report,
        accepted: Option<&str>,
        origin: &Origin,
    ) {
        let mut advice = String::new();
        if *origin == Origin::Cached
            && report
                .finding()
                .is_some_and(|finding| finding.verdict() == Verdict::ConcretizationError)
        {
            let file = self
                .loaded
                .manifest
                .cache_dir
                .join(format!("{}.rs", trial.scenario.name));
            let _ = writeln!(
                advice,
                "mend {}, or delete it and run `{GENERATE}`",
                file.display()
            );
        }
        let text = printer(trial).text();
        let replay = match origin {
            Origin::Replayed => self.replay_command(&text),
            _ => format!(
                "{} {}::{} -- --exact",
                self.compiled.cargo_test(),
                self.compiled.test_path(),
                self.result.test
            ),
        };
        self.add(
            trial,
            report,
            accepted,
            self.effort(),
            &format!("{text}\n\n{advice}replay: {replay}"),
        );
    }

    /// Adds a finding of exploration.
    pub(super) fn add_witness(
        &mut self,
        trial: &Trial,
        report: &Report,
        accepted: Option<&str>,
        found_after: Effort,
    ) {
        let text = printer(trial).text();
        self.add(
            trial,
            report,
            accepted,
            found_after,
            &format!("{text}\n\nreplay: {}", self.replay_command(&text)),
        );
    }

    fn add(
        &mut self,
        trial: &Trial,
        report: &Report,
        accepted: Option<&str>,
        found_after: Effort,
        details: &str,
    ) {
        let Some(finding) = report.finding() else {
            return;
        };
        let witness = printer(trial).text();
        let accepted = accepted.filter(|_| finding.verdict() == Verdict::SemanticFailure);
        match accepted {
            Some(reason) => println!("accepted: {} ({reason})", finding.summary),
            None if self.failures.len() < FULL_REPORTS => {
                self.failures.push(format!("{report}\n\n{details}\n"))
            }
            None => self.failures.push(format!(
                "also: {}\n    in {}",
                finding.headline(),
                one_line(&witness)
            )),
        }
        self.result.findings.push(FindingRecord {
            verdict: finding.verdict(),
            layer: finding.layer().map(|layer| layer.to_string()),
            operation: finding.operation.clone(),
            summary: finding.summary.clone(),
            signature: format!("{:?}", Signature::new(trial, finding)),
            notes: finding.notes.clone(),
            timeline: finding.timeline.clone(),
            events: trial.scenario.events.len(),
            accepted: accepted.map(str::to_owned),
            witness,
            found_after: found_after.executions,
            found_in: found_after.time,
        });
    }

    fn replay_command(&self, scenario: &str) -> String {
        let (suite, scenario) = (&self.loaded.manifest.name, one_line(scenario));
        format!(
            "{}='{suite}: {scenario}' {} {}::replay_",
            env::REPLAY,
            self.compiled.cargo_test(),
            self.compiled.test_path()
        )
    }

    /// The cases that were observed, and those that were not.
    fn case_names(&self) -> (Vec<String>, Vec<String>) {
        let net = self.loaded.net();
        let ops = self
            .loaded
            .covered_ops()
            .filter(|op| !net.ops[*op].is_drop() && !self.skipped.contains(op));
        let cases = ops.flat_map(|op| {
            net.ops[op]
                .returned_classes()
                .map(move |(class, _)| (op, class))
        });
        let (observed, unobserved): (Vec<_>, Vec<_>) =
            cases.partition(|case| self.cases.contains(case));
        let name = |(op, class): (OpId, ClassId)| {
            format!("{}::{}", net.ops[op].name, net.ops[op].classes[class].name)
        };
        (
            observed.into_iter().map(name).collect(),
            unobserved.into_iter().map(name).collect(),
        )
    }

    pub(super) fn coverage(&self) -> String {
        let TestResult {
            scenarios,
            executions,
            granularity,
            ..
        } = &self.result;
        let (observed, unobserved) = self.case_names();
        let mut text = format!("{scenarios} scenarios, {executions} executions ({granularity})\n");
        let _ = write!(
            text,
            "observed {} of {} cases",
            observed.len(),
            observed.len() + unobserved.len()
        );
        let ops = &self.loaded.net().ops;
        let skipped = self.skipped.iter().map(|op| ops[*op].name.clone());
        for (title, names) in [
            ("not observed", unobserved),
            ("left out, for want of a step", self.loaded.left_out()),
            (
                "left to the `preempt` and `threads` engines",
                skipped.collect(),
            ),
        ] {
            if !names.is_empty() {
                let _ = write!(text, "\n{title}: {}", names.join(", "));
            }
        }
        text
    }

    /// Fails the test if there is a finding, or if nothing ran.
    #[track_caller]
    pub(super) fn conclude(mut self) {
        (self.result.observed, self.result.unobserved) = self.case_names();
        self.result.left_out = self.loaded.left_out();
        let ops = &self.loaded.net().ops;
        self.result.skipped = Vec::from_iter(self.skipped.iter().map(|op| ops[*op].name.clone()));
        self.result.time = self.started.elapsed();
        self.result.stopped_early = self.stopped_early;
        self.compiled
            .publish(env::RESULTS, &self.result.test, || &self.result);
        let TestResult {
            suite,
            test,
            scenarios,
            cut_short,
            ..
        } = &self.result;
        if *cut_short > 0 {
            // Past the harness's capture, which would hide this from a passing test.
            let _ = writeln!(
                std::io::stderr(),
                "note: {suite}::{test}: {cut_short} of {scenarios} scenario(s) cut short before every schedule had run"
            );
        }
        assert!(
            *scenarios > 0,
            "{suite}::{test} checked nothing: the net and the adapter allow no scenario"
        );
        if self.stopped_early {
            self.failures.push(
                "exploration stopped before the end of its budget, because of these findings"
                    .to_owned(),
            );
        }
        assert!(self.failures.is_empty(), "\n{}", self.failures.join("\n"));
    }
}

fn printer(trial: &Trial) -> Printer<'_> {
    Printer {
        net: trial.model.net(),
        scenario: &trial.scenario,
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
