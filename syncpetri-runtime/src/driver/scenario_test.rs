//! The test of one cached, written, accepted or replayed scenario.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use syncpetri_model::OpId;
use syncpetri_model::scenario::Scenario;
use syncpetri_suite::{EngineName, Entry, GENERATE, Origin, Verdict, env};

use super::bugs::Bug;
use super::groups::Group;
use super::limits::is_resource_limit;
use super::runner::{IN_A_NEW_PROCESS, Runner};
use super::{Driver, gaps};
use crate::oracle::Mismatch;
use crate::report::{Granularity, Report};
use crate::worker::protocol::{Case, Effort, RunOptions, Totals};
use syncpetri_driver::{fail, terminal, twin};

impl Driver {
    pub(super) fn entry(&self, name: &str) -> &Entry {
        let manifest = &self.loaded.manifest;
        let mut entries = manifest.entries.iter();
        let Some(entry) = entries.find(|entry| entry.scenario.name == name) else {
            let suite = &manifest.name;
            let problems = manifest.problems.join("\n");
            fail(format!(
                "the suite `{suite}` has no scenario `{name}`\n{problems}"
            ));
        };
        if entry.origin != Origin::Cached {
            if self.loaded.adapter.is_none() {
                fail(format!("`{name}` needs an adapter; run `{GENERATE}`"));
            }
            if let Some(op) = self.missing_step(&entry.scenario) {
                let op = &self.loaded.net().ops[op].name;
                fail(format!(
                    "`{name}` cannot run: the adapter has no step for `{op}`"
                ));
            }
        }
        entry
    }

    /// An operation of the scenario that the interpreter cannot run.
    pub(super) fn missing_step(&self, scenario: &Scenario) -> Option<OpId> {
        match &self.loaded.adapter {
            Some(adapter) => adapter.gap(self.loaded.net(), scenario),
            None => scenario
                .events
                .indices()
                .map(|event| scenario.op_of(event))
                .next(),
        }
    }

    /// The entry's scenario on each instance that it belongs to.
    pub(super) fn cases(&self, entry: &Entry) -> Vec<Case> {
        let mut cases = Vec::new();
        for (instance, model) in self.loaded.models.iter().enumerate() {
            if entry.scenario.belongs_to(model.args()) {
                cases.push(Case {
                    instance,
                    scenario: Scenario {
                        args: model.args().to_vec(),
                        ..entry.scenario.clone()
                    },
                    is_cached: entry.origin == Origin::Cached,
                    effort: match entry.origin {
                        Origin::Cached | Origin::Written => Effort::Named,
                        Origin::Replayed | Origin::Accepted(_) => Effort::KnownToFail,
                    },
                });
            }
        }
        cases
    }

    /// Runs a case on each engine, until one has a finding. Only the last report has one.
    pub(super) fn reports(&self, entry: &Entry, case: &Case) -> Vec<(Runner<'_>, Report)> {
        let mut reports = Vec::new();
        let mut inconclusive = None;
        for mut runner in self.entry_engines(entry) {
            let mut report = self.judge(runner, case);
            if report
                .finding()
                .is_some_and(|finding| finding.mismatch() == Mismatch::OwnThreads)
            {
                runner.engine.name = EngineName::Preempt;
                report = self.judge(runner, case);
            }
            if self.is_from_stale_statics(runner, case, &mut report) {
                terminal::note(&format!(
                    "`{}` left out `loom`, which cannot reset the library's statics between executions",
                    entry.scenario.name
                ));
                runner.engine.name = EngineName::Preempt;
                report = self.judge(runner, case);
            }
            match report.finding() {
                None => reports.push((runner, report)),
                // A type is not `Send` or `Sync`, but an earlier engine has run the scenario on one
                // thread. So this is only a note.
                Some(finding) if finding.confinement.is_some() && !reports.is_empty() => {
                    let name = &entry.scenario.name;
                    let engine = runner.engine.name;
                    terminal::note(&format!(
                        "`{name}` left out `{engine}`: {}",
                        finding.summary
                    ));
                }
                // A later engine may reach a verdict.
                Some(finding) if finding.verdict() == Verdict::Inconclusive => {
                    inconclusive.get_or_insert((runner, report));
                }
                Some(_) => {
                    reports.push((runner, report));
                    return reports;
                }
            }
        }
        reports.extend(inconclusive);
        reports
    }

    /// Whether a failure on loom comes only from what earlier executions have left in the library's statics.
    ///
    /// When loom switches only between calls, the machine runs every order that loom does, each
    /// from fresh state. So we compare the two.
    fn is_from_stale_statics(&self, runner: Runner<'_>, case: &Case, report: &mut Report) -> bool {
        let is_on_twin = twin::program(self.loaded.compiled.package)
            .no_twin
            .is_none();
        let may_be = is_on_twin && report.granularity == Granularity::LoomCalls;
        let Some(finding) = report.finding.as_mut().filter(|_| may_be) else {
            return false;
        };
        let mut fresh = runner;
        fresh.engine.name = match (finding.signature.needs_injection(), case.is_cached) {
            _ if finding.verdict() != Verdict::SemanticFailure => return false,
            (false, _) => EngineName::Preempt,
            // Only `steps` runs every injection, and it cannot run a cached scenario's compiled
            // code.
            (true, false) => EngineName::Steps,
            (true, true) => return false,
        };
        if !fresh.run(case, RunOptions::default()).is_complete() {
            return false;
        }
        let repeats = runner.run(case, RunOptions::default()).finding().is_some();
        if !repeats {
            finding.mark_unrepeated(IN_A_NEW_PROCESS);
        }
        repeats
    }

    /// Runs a case, and decides whether a failure is the fault of its cached code.
    ///
    /// Markers cannot show a wrong argument, or a call that is reported but never made. But cached
    /// code with such a mistake fails every time, while the same scenario passes in every schedule
    /// when it is interpreted.
    fn judge(&self, runner: Runner<'_>, case: &Case) -> Report {
        let run = |case: &Case| runner.run(case, RunOptions::default());
        let mut report = run(case);
        let manifest = &self.loaded.manifest;
        // A candidate for the cache is not compared, since nothing that the library answers may steer its repair.
        let is_comparable = case.is_cached
            && manifest.read_dir == manifest.cache_dir
            && !manifest.standalone.contains(&case.scenario.name)
            && self.missing_step(&case.scenario).is_none();
        let interpreted = || Case {
            is_cached: false,
            ..case.clone()
        };
        // The order of teardown is left open, so two faithful bodies may differ there.
        if let Some(finding) = &mut report.finding
            && finding.verdict() == Verdict::SemanticFailure
            && finding.event.is_some()
            && is_comparable
            && run(&interpreted()).is_complete()
            && (is_resource_limit(finding.mismatch()) || run(case).finding().is_some())
        {
            finding.blame_cached_code();
        }
        report
    }

    pub(crate) fn test_scenario(&self, name: &str) {
        let entry = self.entry(name);
        let started = Instant::now();
        let mut by_engine = BTreeMap::<_, Totals>::new();
        let mut outcomes = Vec::new();
        let mut groups = Vec::new();
        let mut unrepeated = Vec::new();
        for case in self.cases(entry) {
            for (runner, report) in self.reports(entry, &case) {
                let totals = by_engine.entry(runner.engine.name).or_default();
                totals.count(&case, &report);
                outcomes.extend(report.outcomes.iter().cloned());
                if report.finding().is_none() {
                    println!("{report}");
                }
                groups.extend(Bug::new(case.clone(), report).map(|bug| Group {
                    accepted: self.acceptance_of(entry, runner, &bug, &mut unrepeated),
                    found_after: (totals.executions, bug.report.failed_in.unwrap_or_default()),
                    bug,
                }));
            }
        }
        groups.extend(Group::of_unrepeated(unrepeated, Default::default()));
        let totals: Vec<_> = by_engine.into_values().collect();
        self.publish(env::RESULTS, name, || {
            let mut result = self.result(name, &totals, &[], started.elapsed());
            outcomes.sort_unstable();
            outcomes.dedup();
            result.outcomes = outcomes;
            result.findings = groups.iter().map(|group| self.record(group, &[])).collect();
            result
        });
        self.conclude_scenario(entry, &groups, &totals);
    }

    fn acceptance_of(
        &self,
        entry: &Entry,
        runner: Runner<'_>,
        bug: &Bug,
        unrepeated: &mut Vec<(Case, Report)>,
    ) -> Option<String> {
        if bug.finding().verdict() != Verdict::SemanticFailure {
            return None;
        }
        if let Origin::Accepted(reason) = &entry.origin
            && !self.fails_early(runner, bug)
        {
            return Some(reason.clone());
        }
        if !self.accepts_any() {
            return None;
        }
        let accepted = self.acceptance(&self.examine(runner, &bug.case)?);
        if accepted.is_some() || self.missing_step(&bug.case.scenario).is_some() {
            return accepted;
        }
        // Shrink first. The full scenario may have things that the failure does not need, such as a
        // race, and then would not match the `accept!`.
        let interpreted = Case {
            is_cached: false,
            ..bug.case.clone()
        };
        let signature = &bug.identity.signature;
        let shrunk = runner.shrink(&interpreted, signature, Duration::MAX, false, unrepeated);
        self.acceptance(&self.examine(runner, &shrunk.case)?)
    }

    fn conclude_scenario(&self, entry: &Entry, groups: &[Group], totals: &[Totals]) {
        let name = &entry.scenario.name;
        let mut open = Vec::new();
        for group in groups {
            match &group.accepted {
                Some(reason) => println!("accepted: {} ({reason})", group.bug.finding().summary),
                None => open.push(&group.bug),
            }
        }
        if !open.is_empty() {
            fail(
                self.describe(&open, |bug, text| self.next_steps(entry, bug, text))
                    .join("\n"),
            );
        }
        let test = format!("{}::{name}", self.loaded.manifest.name);
        if let (Origin::Accepted(reason), []) = (&entry.origin, groups) {
            let mut engines = self.entry_engines(entry).into_iter();
            if entry.scenario.race().is_empty()
                || engines.all(|runner| runner.engine.abilities().is_systematic)
            {
                fail(format!(
                    "`{name}` no longer fails, so remove its `accept!`. The reason given was: {reason}"
                ));
            }
            terminal::note(&format!(
                "{test} did not fail, but real threads may miss its race"
            ));
        }
        for cut in gaps::cut_short(&totals.iter().collect::<Vec<_>>()) {
            terminal::note(&format!("{test}: {cut}"));
        }
    }

    /// The last lines of a finding.
    fn next_steps(&self, entry: &Entry, bug: &Bug, scenario: &str) -> String {
        let name = &entry.scenario.name;
        let replay = match entry.origin {
            Origin::Replayed => self.replay_command(scenario),
            _ => self.test_command(name),
        };
        if entry.origin == Origin::Cached && bug.finding().verdict() == Verdict::ConcretizationError
        {
            let file = self.loaded.manifest.cache_dir.join(format!("{name}.rs"));
            let file = file.display();
            return format!("mend {file}, or delete it and run `{GENERATE}`\nreplay: {replay}");
        }
        if matches!(entry.origin, Origin::Accepted(_))
            && bug.finding().verdict() == Verdict::SemanticFailure
        {
            return format!(
                "`{name}` fails before its end, so its `accept!` does not cover this. \
                 If this is the bug that you accepted, remove the calls after it\nreplay: {replay}"
            );
        }
        format!("replay: {replay}")
    }
}
