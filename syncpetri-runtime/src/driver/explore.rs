//! One part of a suite's exploration: keeps a worker going on each engine, and follows up what fails.
//!
//! Waiting for the full limits on time and memory at every hang would take minutes. So exploration
//! and shrinking run under reduced limits, and only the final witness gets the full ones. If the
//! witness then passes, the library is merely slow or large, and the batch starts again under the
//! full limits.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use syncpetri_model::scenario::Scenario;
use syncpetri_suite::EXPLORATION_PARTS;

use super::Driver;
use super::allowance::Allowance;
use super::bugs::Bug;
use super::groups::{self, Group};
use super::limits::{hangs_after, is_resource_limit, limits_to_repeat, reduced_limits};
use super::runner::{Death, IN_A_NEW_PROCESS, Runner};
use crate::oracle::{Mismatch, Signature, Symptom};
use crate::record::log::Confinement;
use crate::report::{Finding, Report};
use crate::worker::cost::WORKER_START;
use crate::worker::protocol::{Case, Reply, Running, Totals, Work, WorkerBatch};
use syncpetri_driver::settings::{self, Budget};
use syncpetri_driver::terminal::Progress;
use syncpetri_driver::{Process, Received, fail};

/// A part stops after this many different findings, because each one has to be shrunk.
const MAX_GROUPS: usize = 64;
/// After this many restarts of the worker on one engine, scenarios that resemble a witness which
/// ends its worker are skipped.
const AVOID_AFTER_RESTARTS: u64 = 24;
/// After this many restarts, a part stops if it already has a finding that is not accepted.
const MAX_RESTARTS: u64 = 96;
/// How many failures with one symptom are always shrunk, if a known bug may explain them. After
/// that, only the 4th, the 8th, the 16th and so on are.
const SHRUNK_IF_KNOWN: usize = 2;
/// The same, if no known bug may explain them.
const SHRUNK_IF_NEW: usize = 8;

/// What one `explore_` test has seen.
#[derive(Default)]
pub(super) struct Part {
    /// One entry for each engine.
    pub(super) totals: Vec<Totals>,
    pub(super) groups: Vec<Group>,
    /// The `Send` and `Sync` bounds that the real types lack, although the net assumes them.
    pub(super) confinements: Vec<Confinement>,
    pub(super) stopped_early: bool,
    pub(super) time: Duration,
}

struct PartExplorer<'a> {
    driver: &'a Driver,
    number: usize,
    part: Part,
    started: Instant,
    progress: Progress,
    uses_full_limits: bool,
    allowance: Allowance,
    /// How often each symptom has occurred without being a new bug. The `bool` is whether a known
    /// bug may explain it.
    repeats: BTreeMap<(Symptom, bool), usize>,
}

/// A scenario that failed during exploration. Its worker had run other scenarios, so the failure
/// must still be repeated in a new process.
struct UnconfirmedFailure {
    case: Case,
    executions: usize,
    evidence: Evidence,
}

enum Evidence {
    Report(Box<Report>),
    Death(Death),
}

impl Driver {
    /// The part with this number, from 0. Each has a seed of its own, and is explored once.
    pub(super) fn part(&self, number: usize) -> &Part {
        self.parts[number].get_or_init(|| {
            let runners = self.exploration_engines();
            let budgets = runners.iter().map(|runner| budget(*runner, runners.len()));
            let mut explorer = PartExplorer {
                driver: self,
                number,
                part: Part::default(),
                started: Instant::now(),
                progress: Progress::start(),
                uses_full_limits: false,
                allowance: Allowance::new(budgets),
                repeats: BTreeMap::new(),
            };
            for runner in &runners {
                if !explorer.part.stopped_early {
                    explorer.explore(*runner, runners.len());
                }
            }
            let mut part = explorer.part;
            part.time = explorer.started.elapsed();
            part
        })
    }
}

impl PartExplorer<'_> {
    fn explore(&mut self, runner: Runner<'_>, engines: usize) {
        let (budget, time) = budget(runner, engines);
        let seed = settings::seed().wrapping_mul(EXPLORATION_PARTS as u64);
        let seed = seed.wrapping_add(self.number as u64);
        let started = Instant::now();
        let mut totals = Totals::default();
        for restarts in 0.. {
            let batch = WorkerBatch {
                // The synthesizer's state is lost with its worker. A new seed keeps the next worker
                // from drawing the same scenarios.
                seed: seed ^ (restarts << 40),
                turn: self.number + totals.scenarios,
                budget,
                time: time.map(|time| time.saturating_sub(started.elapsed())),
                avoided: self
                    .costly_witnesses(restarts, |bug| !bug.identity.signature.needs_injection()),
                skip_injection_for: self.costly_witnesses(AVOID_AFTER_RESTARTS, |bug| {
                    bug.identity.signature.needs_injection()
                }),
                confinements: self.part.confinements.clone(),
                totals,
            };
            let is_over;
            (totals, is_over) = self.run_batch(runner, &batch);
            let gives_up =
                self.allowance.is_spent() || self.has_failed() && restarts >= MAX_RESTARTS;
            self.part.stopped_early |= !is_over && gives_up;
            if is_over || self.part.stopped_early {
                break;
            }
        }
        self.part.totals.push(totals);
    }

    /// Whether it has a finding that is not accepted.
    fn has_failed(&self) -> bool {
        let mut groups = self.part.groups.iter();
        groups.any(|group| group.accepted.is_none())
    }

    /// Charges `cost` to the allowance, but only once the part has failed. A part that may still
    /// pass must use its whole budget.
    fn spend(&mut self, cost: Duration) {
        if self.has_failed() {
            self.allowance.spend(cost);
        }
    }

    /// How long the next shrinking may take. A half-shrunk witness may not match its `accept!` and
    /// would fail the suite, so a suite with an `accept!` has no limit until it has failed.
    fn shrinking_allowance(&self) -> Duration {
        if self.has_failed() {
            self.allowance.share()
        } else if self.driver.accepts_any() {
            Duration::MAX
        } else {
            self.allowance.whole()
        }
    }

    /// The witnesses, among the bugs that `is_wanted` picks, that are too slow to meet again: those
    /// that reach a resource limit and, after enough `restarts`, those that end their worker.
    fn costly_witnesses(&self, restarts: u64, is_wanted: fn(&Bug) -> bool) -> Vec<Scenario> {
        let bugs = self.part.groups.iter().map(|group| &group.bug);
        let costly_witnesses = bugs.filter(|bug| is_wanted(bug)).filter(|bug| {
            is_resource_limit(bug.finding().mismatch())
                || (bug.report.abandoned && restarts >= AVOID_AFTER_RESTARTS)
        });
        costly_witnesses
            .map(|bug| bug.case.scenario.clone())
            .collect()
    }

    /// Gives the totals so far, and whether there is nothing left to explore.
    fn run_batch(&mut self, runner: Runner<'_>, batch: &WorkerBatch) -> (Totals, bool) {
        let mut worker = self
            .with_search_limits(runner)
            .start(Work::Explore(batch.clone()));
        let mut last_report = None;
        while let Some(received) = worker.receive() {
            match received {
                Received::Entry => self.show_progress(runner, batch, &worker),
                Received::Reply(Reply::Explored(totals)) => return (totals, true),
                Received::Reply(Reply::Report(report)) => last_report = Some(report),
                Received::Reply(Reply::Failed(signature, instance)) => {
                    if self.is_worth_shrinking(&signature, instance) {
                        let report = worker.journal().next().expect("it comes first");
                        let (failure, totals) =
                            unconfirmed_failure(&worker, Evidence::Report(Box::new(report)));
                        self.follow_up(runner, failure);
                        if self.part.stopped_early {
                            return (totals, false);
                        }
                    }
                    worker.resume();
                }
                Received::Reply(_) => {}
            }
        }
        let evidence =
            last_report.map_or_else(|| Evidence::Death(Death::of(&mut worker)), Evidence::Report);
        let (failure, mut totals) = unconfirmed_failure(&worker, evidence);
        self.spend(match &failure.evidence {
            Evidence::Report(report) => report.cost(),
            Evidence::Death(_) => WORKER_START,
        });
        // The scenario needs a `Send` or `Sync` that a type lacks, so safe Rust could not run it.
        // That is not a finding, and the next batch draws no more like it.
        if let Evidence::Report(report) = &failure.evidence
            && let Some(confinement) = report
                .finding()
                .and_then(|finding| finding.confinement.as_ref())
            && !self.part.confinements.contains(confinement)
        {
            self.part.confinements.push(confinement.clone());
            totals.spent -= 1;
            return (totals, false);
        }
        let is_new = match &failure.evidence {
            Evidence::Report(report) => report.finding().is_some_and(|finding| {
                self.is_worth_shrinking(&finding.signature, failure.case.instance)
            }),
            Evidence::Death(death) => {
                self.count_and_decide((Signature::of_death(death.status.clone()).symptom, false))
            }
        };
        let used_full_limits = self.uses_full_limits;
        if is_new {
            self.follow_up(runner, failure);
        }
        if self.uses_full_limits != used_full_limits {
            return self.run_batch(runner, batch);
        }
        (totals, false)
    }

    fn with_search_limits<'a>(&self, runner: Runner<'a>) -> Runner<'a> {
        if self.uses_full_limits {
            runner
        } else {
            runner.with(reduced_limits(runner.limits))
        }
    }

    fn show_progress(&mut self, runner: Runner<'_>, batch: &WorkerBatch, worker: &Process<Reply>) {
        let suite = &runner.loaded.manifest.name;
        let engine = runner.engine.name;
        let test = self.number + 1;
        self.progress.show(|| {
            let totals = running(worker)
                .map(|(_, totals)| totals)
                .unwrap_or_default();
            let done = match batch.time {
                Some(_) => format!("{} scenarios", totals.scenarios),
                None => format!("{}%", totals.spent * 100 / batch.budget),
            };
            format!(" {suite}::explore_{test} on {engine}: {done}")
        });
    }

    /// Only shrinking can tell a known bug from a new one with the same symptom. So repeats of a
    /// symptom are still shrunk, but less and less often.
    fn is_worth_shrinking(&mut self, signature: &Signature, instance: usize) -> bool {
        let mut known = self.part.groups.iter().map(|group| &group.bug.identity);
        let is_known = known.any(|known| known.may_explain(signature, instance));
        self.count_and_decide((signature.symptom.clone(), is_known))
    }

    /// Counts one more occurrence of a symptom, and returns whether to shrink it. `key` is as in
    /// `repeats`.
    fn count_and_decide(&mut self, key: (Symptom, bool)) -> bool {
        let mut known = self.part.groups.iter().map(|group| &group.bug.identity);
        if self.allowance.is_low() && known.any(|known| known.signature.symptom == key.0) {
            return false;
        }
        let always = if key.1 {
            SHRUNK_IF_KNOWN
        } else {
            SHRUNK_IF_NEW
        };
        let repeats = self.repeats.entry(key).or_default();
        *repeats += 1;
        *repeats <= always || repeats.is_power_of_two()
    }

    fn add_unrepeated(&mut self, failures: Vec<(Case, Report)>, found_after: (usize, Duration)) {
        for group in Group::of_unrepeated(failures, found_after) {
            groups::insert(&mut self.part.groups, group);
        }
    }

    /// Shrinks a failure, repeats the witness in a new process, and adds it to its group.
    fn follow_up(&mut self, runner: Runner<'_>, failure: UnconfirmedFailure) {
        let signature = match &failure.evidence {
            Evidence::Report(report) => match report.finding() {
                Some(finding) => finding.signature.clone(),
                None => return,
            },
            Evidence::Death(death) => Signature::of_death(death.status.clone()),
        };
        let symptom = signature.symptom.clone();
        let executions = self.part.totals.iter().map(|totals| totals.executions);
        let found_after = (
            executions.sum::<usize>() + failure.executions,
            self.started.elapsed(),
        );
        let is_resource_limit = is_resource_limit(symptom.mismatch);
        if let Evidence::Report(report) = &failure.evidence
            && report.finding().is_some_and(Finding::is_unrepeated)
        {
            return self.add_unrepeated(vec![(failure.case, *report.clone())], found_after);
        }
        let mut shrinker = self.with_search_limits(runner);
        if is_resource_limit && !self.uses_full_limits {
            shrinker = runner.with(limits_to_repeat(&symptom, runner.limits));
        }
        let mut unrepeated_failures = Vec::new();
        let allowance = self.shrinking_allowance();
        let hangs_afterwards =
            matches!(&failure.evidence, Evidence::Report(report) if hangs_after(&symptom, report));
        let shrunk = shrinker.shrink(
            &failure.case,
            &signature,
            allowance,
            hangs_afterwards,
            &mut unrepeated_failures,
        );
        self.add_unrepeated(unrepeated_failures, found_after);
        // The full timeout is only needed to decide whether the suite fails.
        let examiner = if shrunk.hangs_afterwards || is_resource_limit && self.has_failed() {
            self.with_search_limits(runner)
        } else {
            runner
        };
        let mut bug = self.driver.examine(examiner, &shrunk.case);
        if bug.is_none() && is_resource_limit && !self.uses_full_limits {
            self.uses_full_limits = true;
            return;
        }
        if bug.is_none() {
            bug = self.driver.examine(runner, &failure.case);
        }
        // A scenario that has killed a worker may fail in some other way the next time.
        if let (Evidence::Death(death), Some(bug)) = (&failure.evidence, &bug)
            && bug.finding().mismatch() != Mismatch::Death
            && !bug.identity.signature.needs_injection()
            && runner.engine.abilities().is_systematic
        {
            let report = runner.unrepeated_death(&failure.case, death.clone());
            self.add_unrepeated(vec![(failure.case.clone(), report)], found_after);
        }
        let group = |bug| Group {
            accepted: self.driver.acceptance(&bug),
            bug,
            found_after,
        };
        let Some(mut group) = bug.or_else(|| unrepeated(runner, failure)).map(group) else {
            return;
        };
        if let Some(finding) = group
            .bug
            .report
            .finding
            .as_mut()
            .filter(|_| shrunk.is_cut_short)
        {
            let note = "a shorter scenario may show it too; a larger budget shrinks for longer";
            finding.notes.push(note.to_owned());
        }
        // The witness runs once more to be explained, and on each of the other instances.
        let instances = runner.loaded.models.len() as u32;
        let cost = shrunk.cost + group.bug.report.cost() * 2 + WORKER_START * instances;
        let stops = group.accepted.is_none() && settings::fail_fast();
        if groups::insert(&mut self.part.groups, group) {
            self.repeats.remove(&(symptom, false));
        }
        self.spend(cost);
        self.part.stopped_early |=
            stops || self.allowance.is_spent() || self.part.groups.len() >= MAX_GROUPS;
    }
}

/// One part's budget on one engine, of `engines` in all: a number of scenarios, or else a time.
fn budget(runner: Runner<'_>, engines: usize) -> (usize, Option<Duration>) {
    let default = runner.loaded.manifest.budget;
    let default = default.unwrap_or(runner.engine.abilities().scenarios);
    let share = |scenarios: usize| (scenarios.div_ceil(EXPLORATION_PARTS), None);
    match settings::budget(runner.engine.name) {
        Budget::Times(factor) => share((default as f64 * factor).ceil() as usize),
        Budget::Scenarios(scenarios) => share(scenarios),
        Budget::Time(time) => (
            usize::MAX,
            Some(time / (EXPLORATION_PARTS * engines) as u32),
        ),
    }
}

/// The case that the worker is running, and the totals before it. None before its first.
fn running(worker: &Process<Reply>) -> Option<(Case, Totals)> {
    let Running { case, counts } = worker.journal().next()?;
    let mut totals: Totals = worker.journal().next()?;
    totals.set_counts(counts);
    Some((case, totals))
}

/// The failure of the scenario that was running, and the totals including that scenario.
fn unconfirmed_failure(
    worker: &Process<Reply>,
    evidence: Evidence,
) -> (UnconfirmedFailure, Totals) {
    let (case, mut totals) = running(worker)
        .unwrap_or_else(|| fail("a worker has ended before its first scenario".to_owned()));
    match &evidence {
        Evidence::Report(report) => totals.count(&case, report),
        Evidence::Death(_) => {
            totals.count_unfinished(&case);
            let events = case.scenario.events.indices();
            totals
                .ops
                .extend(events.map(|event| case.scenario.op_of(event)));
        }
    }
    let failure = UnconfirmedFailure {
        case,
        executions: totals.executions,
        evidence,
    };
    (failure, totals)
}

/// The bug for a failure that did not repeat in a new process. On real threads it still counts,
/// since their schedules are random. Any other engine should have repeated it, so there it is
/// marked as unrepeated.
fn unrepeated(runner: Runner<'_>, failure: UnconfirmedFailure) -> Option<Bug> {
    let report = match failure.evidence {
        Evidence::Death(death) => runner.unrepeated_death(&failure.case, death),
        Evidence::Report(mut report) => {
            if runner.engine.abilities().is_systematic {
                report.finding.as_mut()?.mark_unrepeated(IN_A_NEW_PROCESS);
            }
            *report
        }
    };
    Bug::new(failure.case, report)
}
