//! One part of a suite's exploration: keeps a worker going on each engine, and follows up what fails.
//!
//! To wait out the full limits on time and memory at each hang would take minutes. So a worker gives
//! up early, that scenario is shrunk in the same haste, and only the witness has the full limits. If it
//! passes, the library is merely slow or large, and exploration starts again with patience.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use syncpetri_model::scenario::Scenario;
use syncpetri_suite::EXPLORATION_PARTS;

use super::Driver;
use super::allowance::Allowance;
use super::bugs::Bug;
use super::groups::{self, Group};
use super::limits::{hasty, is_limit, limits_to_repeat};
use super::runner::{Death, IN_A_NEW_PROCESS, Runner};
use crate::oracle::{Mismatch, Signature, Symptom};
use crate::record::log::Confinement;
use crate::report::{Finding, Report};
use crate::worker::cost::WORKER;
use crate::worker::protocol::{Case, Leg, Reply, Running, Totals, Work};
use syncpetri_driver::settings::{self, Budget};
use syncpetri_driver::terminal::Progress;
use syncpetri_driver::{Process, Received, fail};

/// After this many different findings a part stops; each more would take a shrinking.
const MAX_GROUPS: usize = 64;
/// Once so many workers have been lost on one engine, the witnesses that end them are avoided.
const AVOID_AFTER: u64 = 24;
/// Once so many have, a part stops if it has failed anyway.
const MAX_LEGS: u64 = 96;
/// So many failures with one symptom are shrunk before that becomes ever rarer: if a known bug may
/// explain them, and if none does.
const SHRUNK_IF_KNOWN: usize = 2;
const SHRUNK_IF_NEW: usize = 8;

/// What one `explore_` test has seen.
#[derive(Default)]
pub(super) struct Part {
    /// For each engine.
    pub(super) totals: Vec<Totals>,
    pub(super) groups: Vec<Group>,
    /// What the real types lack, though the net does not say so.
    pub(super) confinements: Vec<Confinement>,
    pub(super) stopped_early: bool,
    pub(super) time: Duration,
}

struct Explorer<'a> {
    driver: &'a Driver,
    number: usize,
    part: Part,
    started: Instant,
    progress: Progress,
    is_patient: bool,
    allowance: Allowance,
    /// How often a symptom has come without being a new bug, by whether a known one may explain it.
    repeats: BTreeMap<(Symptom, bool), usize>,
}

/// A scenario that has failed in a worker that had run others.
struct Suspect {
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
            let mut explorer = Explorer {
                driver: self,
                number,
                part: Part::default(),
                started: Instant::now(),
                progress: Progress::start(),
                is_patient: false,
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

impl Explorer<'_> {
    fn explore(&mut self, runner: Runner<'_>, engines: usize) {
        let (budget, time) = budget(runner, engines);
        let seed = settings::seed().wrapping_mul(EXPLORATION_PARTS as u64);
        let seed = seed.wrapping_add(self.number as u64);
        let started = Instant::now();
        let mut totals = Totals::default();
        for legs in 0.. {
            let leg = Leg {
                // A worker's synthesis ends with it, so the next must not repeat its draws.
                seed: seed ^ (legs << 40),
                turn: self.number + totals.scenarios,
                budget,
                time: time.map(|time| time.saturating_sub(started.elapsed())),
                avoided: self.costly(legs, |bug| !bug.identity.signature.needs_injection()),
                skip_injection_for: self
                    .costly(AVOID_AFTER, |bug| bug.identity.signature.needs_injection()),
                confinements: self.part.confinements.clone(),
                totals,
            };
            let is_over;
            (totals, is_over) = self.run_leg(runner, &leg);
            let gives_up = self.allowance.is_spent() || self.has_failed() && legs >= MAX_LEGS;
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

    /// A part that may still pass must see its budget through, whatever that costs.
    fn spend(&mut self, cost: Duration) {
        if self.has_failed() {
            self.allowance.spend(cost);
        }
    }

    /// A witness that is left long may not match its `accept!`, so that must not fail a suite.
    fn shrinking_allowance(&self) -> Duration {
        if self.has_failed() {
            self.allowance.share()
        } else if self.driver.accepts_any() {
            Duration::MAX
        } else {
            self.allowance.whole()
        }
    }

    fn costly(&self, legs: u64, is_wanted: fn(&Bug) -> bool) -> Vec<Scenario> {
        let bugs = self.part.groups.iter().map(|group| &group.bug);
        let costly = bugs.filter(|bug| is_wanted(bug)).filter(|bug| {
            is_limit(bug.finding().mismatch()) || (bug.report.abandoned && legs >= AVOID_AFTER)
        });
        costly.map(|bug| bug.case.scenario.clone()).collect()
    }

    /// Gives the totals so far, and whether there is nothing left to explore.
    fn run_leg(&mut self, runner: Runner<'_>, leg: &Leg) -> (Totals, bool) {
        let mut worker = self.in_haste(runner).start(Work::Explore(leg.clone()));
        let mut last_report = None;
        while let Some(received) = worker.receive() {
            match received {
                Received::Entry => self.show_progress(runner, leg, &worker),
                Received::Reply(Reply::Explored(totals)) => return (totals, true),
                Received::Reply(Reply::Report(report)) => last_report = Some(report),
                Received::Reply(Reply::Failed(signature, instance)) => {
                    if self.is_worth_shrinking(&signature, instance) {
                        let report = worker.journal().next().expect("it comes first");
                        let (suspect, totals) =
                            suspect(&worker, Evidence::Report(Box::new(report)));
                        self.follow_up(runner, suspect);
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
        let (suspect, mut totals) = suspect(&worker, evidence);
        self.spend(match &suspect.evidence {
            Evidence::Report(report) => report.cost(),
            Evidence::Death(_) => WORKER,
        });
        // No safe program could have run it, so it is no finding, and the next leg makes no more like it.
        if let Evidence::Report(report) = &suspect.evidence
            && let Some(confinement) = report.finding().and_then(|it| it.confinement.as_ref())
            && !self.part.confinements.contains(confinement)
        {
            self.part.confinements.push(confinement.clone());
            totals.spent -= 1;
            return (totals, false);
        }
        let is_new = match &suspect.evidence {
            Evidence::Report(report) => report
                .finding()
                .is_some_and(|it| self.is_worth_shrinking(&it.signature, suspect.case.instance)),
            Evidence::Death(death) => {
                self.is_due((Signature::of_death(death.status.clone()).symptom, false))
            }
        };
        let was_patient = self.is_patient;
        if is_new {
            self.follow_up(runner, suspect);
        }
        if self.is_patient != was_patient {
            return self.run_leg(runner, leg);
        }
        (totals, false)
    }

    fn in_haste<'a>(&self, runner: Runner<'a>) -> Runner<'a> {
        if self.is_patient {
            runner
        } else {
            runner.with(hasty(runner.limits))
        }
    }

    fn show_progress(&mut self, runner: Runner<'_>, leg: &Leg, worker: &Process<Reply>) {
        let suite = &runner.loaded.manifest.name;
        let engine = runner.engine.name;
        let test = self.number + 1;
        self.progress.show(|| {
            let totals = running(worker)
                .map(|(_, totals)| totals)
                .unwrap_or_default();
            let done = match leg.time {
                Some(_) => format!("{} scenarios", totals.scenarios),
                None => format!("{}%", totals.spent * 100 / leg.budget),
            };
            format!(" {suite}::explore_{test} on {engine}: {done}")
        });
    }

    /// Only shrinking can tell a known bug from a new one with the same symptom, so it goes on, ever less often.
    fn is_worth_shrinking(&mut self, signature: &Signature, instance: usize) -> bool {
        let mut known = self.part.groups.iter().map(|group| &group.bug.identity);
        let is_known = known.any(|known| known.may_explain(signature, instance));
        self.is_due((signature.symptom.clone(), is_known))
    }

    fn is_due(&mut self, key: (Symptom, bool)) -> bool {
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

    fn file_unrepeated(&mut self, failures: Vec<(Case, Report)>, found_after: (usize, Duration)) {
        for group in Group::of_unrepeated(failures, found_after) {
            groups::file(&mut self.part.groups, group);
        }
    }

    fn follow_up(&mut self, runner: Runner<'_>, suspect: Suspect) {
        let signature = match &suspect.evidence {
            Evidence::Report(report) => match report.finding() {
                Some(finding) => finding.signature.clone(),
                None => return,
            },
            Evidence::Death(death) => Signature::of_death(death.status.clone()),
        };
        let symptom = signature.symptom.clone();
        let executions = self.part.totals.iter().map(|totals| totals.executions);
        let found_after = (
            executions.sum::<usize>() + suspect.executions,
            self.started.elapsed(),
        );
        let is_limit = is_limit(symptom.mismatch);
        if let Evidence::Report(report) = &suspect.evidence
            && report.finding().is_some_and(Finding::is_unrepeated)
        {
            return self.file_unrepeated(vec![(suspect.case, *report.clone())], found_after);
        }
        let mut shrinker = self.in_haste(runner);
        if is_limit && !self.is_patient {
            shrinker = runner.with(limits_to_repeat(&symptom, runner.limits));
        }
        let mut on_the_way = Vec::new();
        let allowance = self.shrinking_allowance();
        let shrunk = shrinker.shrink(&suspect.case, &signature, allowance, &mut on_the_way);
        self.file_unrepeated(on_the_way, found_after);
        // The full timeout only decides whether a suite fails.
        let examiner = if shrunk.hangs_afterwards || is_limit && self.has_failed() {
            self.in_haste(runner)
        } else {
            runner
        };
        let mut bug = self.driver.examine(examiner, &shrunk.case);
        if bug.is_none() && is_limit && !self.is_patient {
            self.is_patient = true;
            return;
        }
        if bug.is_none() {
            bug = self.driver.examine(runner, &suspect.case);
        }
        // A scenario that has killed a worker may fail in some other way the next time.
        if let (Evidence::Death(death), Some(bug)) = (&suspect.evidence, &bug)
            && bug.finding().mismatch() != Mismatch::Death
            && !bug.identity.signature.needs_injection()
            && runner.engine.abilities().is_systematic
        {
            let report = runner.unrepeated_death(&suspect.case, death.clone());
            self.file_unrepeated(vec![(suspect.case.clone(), report)], found_after);
        }
        let group = |bug| Group {
            accepted: self.driver.acceptance(&bug),
            bug,
            found_after,
        };
        let Some(mut group) = bug.or_else(|| unrepeated(runner, suspect)).map(group) else {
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
        let cost = shrunk.cost + group.bug.report.cost() * 2 + WORKER * instances;
        let stops = group.accepted.is_none() && settings::fail_fast();
        if groups::file(&mut self.part.groups, group) {
            self.repeats.remove(&(symptom, false));
        }
        self.spend(cost);
        self.part.stopped_early |=
            stops || self.allowance.is_spent() || self.part.groups.len() >= MAX_GROUPS;
    }
}

/// One part's budget on one of so many engines: a number of scenarios, or else a time.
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

/// The scenario that was running, and the totals with it.
fn suspect(worker: &Process<Reply>, evidence: Evidence) -> (Suspect, Totals) {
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
    let suspect = Suspect {
        case,
        executions: totals.executions,
        evidence,
    };
    (suspect, totals)
}

/// What real threads have shown once is real. Any other engine would have shown it again.
fn unrepeated(runner: Runner<'_>, suspect: Suspect) -> Option<Bug> {
    let report = match suspect.evidence {
        Evidence::Death(death) => runner.unrepeated_death(&suspect.case, death),
        Evidence::Report(mut report) => {
            if runner.engine.abilities().is_systematic {
                report.finding.as_mut()?.mark_unrepeated(IN_A_NEW_PROCESS);
            }
            *report
        }
    };
    Bug::new(suspect.case, report)
}
