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
use super::announced::Announced;
use super::bugs::Bug;
use super::groups::{self, Group};
use super::process::Line;
use super::runner::Runner;
use super::settings::{self, Budget};
use super::terminal::Progress;
use crate::oracle::{Mismatch, Signature, Symptom};
use crate::record::log::Confinement;
use crate::report::Report;
use crate::worker::protocol::{Case, Leg, Reply, Totals, Work};

/// After this many different findings a part stops; each more would take a shrinking.
const MAX_GROUPS: usize = 64;
/// Once so many workers have been lost on one engine, the witnesses that end them are avoided,
const AVOID_AFTER: u64 = 24;
/// and after so many it stops, if it has failed anyway.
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
    /// How often a symptom has come without being a new bug, by whether a known one may explain it.
    repeats: BTreeMap<(Symptom, bool), usize>,
    /// A failure that a new process does not show. It counts only if nothing else was found.
    unrepeated: Option<Group>,
}

/// A scenario that has failed in a worker that had run others.
struct Suspect {
    case: Case,
    executions: usize,
    evidence: Evidence,
}

enum Evidence {
    Report(Box<Report>),
    /// The worker has died, with this status.
    Death(String),
}

impl Driver {
    /// The part with this number, from 0. Each has a seed of its own, and is explored once.
    pub(super) fn part(&self, number: usize) -> &Part {
        self.parts[number].get_or_init(|| {
            let mut explorer = Explorer {
                driver: self,
                number,
                part: Part::default(),
                started: Instant::now(),
                progress: Progress::new(),
                is_patient: false,
                repeats: BTreeMap::new(),
                unrepeated: None,
            };
            let runners = self.exploration_engines();
            for runner in &runners {
                if !explorer.part.stopped_early {
                    explorer.explore(*runner, runners.len());
                }
            }
            let mut part = explorer.part;
            if part.groups.is_empty() {
                part.groups.extend(explorer.unrepeated);
            }
            part.time = explorer.started.elapsed();
            part
        })
    }
}

impl Explorer<'_> {
    fn explore(&mut self, runner: Runner<'_>, engines: usize) {
        let default = runner.loaded.manifest.budget;
        let default = default.unwrap_or(runner.engine.abilities().scenarios);
        let share = |scenarios: usize| (scenarios.div_ceil(EXPLORATION_PARTS), None);
        let (budget, time) = match settings::budget(runner.engine.name) {
            Budget::Times(factor) => share((default as f64 * factor).ceil() as usize),
            Budget::Scenarios(scenarios) => share(scenarios),
            Budget::Time(time) => (
                usize::MAX,
                Some(time / (EXPLORATION_PARTS * engines) as u32),
            ),
        };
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
                avoided: self.costly(legs, |bug| !bug.identity.signature.is_hostile()),
                tamed: self.costly(AVOID_AFTER, |bug| bug.identity.signature.is_hostile()),
                confinements: self.part.confinements.clone(),
                totals,
            };
            let is_over;
            (totals, is_over) = self.run_leg(runner, &leg);
            let has_failed = self.part.groups.iter().any(|it| it.accepted.is_none());
            self.part.stopped_early |= !is_over && has_failed && legs >= MAX_LEGS;
            if is_over || self.part.stopped_early {
                break;
            }
        }
        self.part.totals.push(totals);
    }

    fn costly(&self, legs: u64, is_wanted: fn(&Bug) -> bool) -> Vec<Scenario> {
        let bugs = self.part.groups.iter().map(|group| &group.bug);
        let costly = bugs.filter(|bug| is_wanted(bug)).filter(|bug| {
            settings::is_limit(bug.finding().mismatch())
                || (bug.report.abandoned && legs >= AVOID_AFTER)
        });
        costly.map(|bug| bug.case.scenario.clone()).collect()
    }

    /// Gives the totals so far, and whether there is nothing left to explore.
    fn run_leg(&mut self, runner: Runner<'_>, leg: &Leg) -> (Totals, bool) {
        let mut worker = self.in_haste(runner).start(Work::Explore(leg.clone()));
        let mut running = Announced::default();
        let mut report = None;
        while let Some(line) = worker.next() {
            if line.is("Running") {
                running.case = Some(line);
                report = None;
                self.show_progress(runner, leg, &running);
            } else if line.is("Covered") {
                running.totals = Some(line);
            } else if line.is("Report") {
                report = Some(line);
            } else {
                match line.decode() {
                    Some(Reply::Explored(totals)) => return (totals, true),
                    Some(Reply::Failed(signature)) => {
                        if self.is_worth_shrinking(&signature, &running) {
                            let (suspect, totals) = suspect(&running, report.take(), None);
                            self.follow_up(runner, suspect);
                            if self.part.stopped_early {
                                return (totals, false);
                            }
                        }
                        worker.send("");
                    }
                    _ => {}
                }
            }
        }
        let (suspect, mut totals) = suspect(&running, report, worker.death());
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
                .is_some_and(|it| self.is_worth_shrinking(&it.signature, &running)),
            Evidence::Death(status) => {
                self.is_due((Signature::of_death(status.clone()).symptom, false))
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
            runner.with(settings::hasty(runner.limits))
        }
    }

    fn show_progress(&mut self, runner: Runner<'_>, leg: &Leg, running: &Announced) {
        let suite = &runner.loaded.manifest.name;
        let engine = runner.engine.name;
        let test = self.number + 1;
        self.progress.show(|| {
            let (_, totals) = running.decode();
            let done = match leg.time {
                Some(_) => format!("{} scenarios", totals.scenarios),
                None => format!("{}%", totals.spent * 100 / leg.budget),
            };
            format!(" {suite}::explore_{test} on {engine}: {done}")
        });
    }

    /// Only shrinking can tell a known bug from a new one with the same symptom, so it goes on, ever less often.
    fn is_worth_shrinking(&mut self, signature: &Signature, running: &Announced) -> bool {
        let mut known = self.part.groups.iter().map(|group| &group.bug.identity);
        let instance = running.instance();
        let is_known = known.any(|known| known.may_explain(signature, instance));
        self.is_due((signature.symptom.clone(), is_known))
    }

    fn is_due(&mut self, key: (Symptom, bool)) -> bool {
        let always = if key.1 {
            SHRUNK_IF_KNOWN
        } else {
            SHRUNK_IF_NEW
        };
        let repeats = self.repeats.entry(key).or_default();
        *repeats += 1;
        *repeats <= always || repeats.is_power_of_two()
    }

    fn follow_up(&mut self, runner: Runner<'_>, suspect: Suspect) {
        let signature = match &suspect.evidence {
            Evidence::Report(report) => match report.finding() {
                Some(finding) => finding.signature.clone(),
                None => return,
            },
            Evidence::Death(status) => Signature::of_death(status.clone()),
        };
        let symptom = signature.symptom.clone();
        let executions = self.part.totals.iter().map(|totals| totals.executions);
        let found_after = (
            executions.sum::<usize>() + suspect.executions,
            self.started.elapsed(),
        );
        let is_limit = settings::is_limit(symptom.mismatch);
        let mut shrinker = self.in_haste(runner);
        if is_limit && !self.is_patient {
            shrinker = runner.with(settings::limits_to_repeat(&symptom, runner.limits));
        }
        let witness = shrinker.shrink(&suspect.case, &signature);
        let mut bug = self.driver.examine(runner, &witness);
        if bug.is_none() && is_limit && !self.is_patient {
            self.is_patient = true;
            return;
        }
        if bug.is_none() {
            bug = self.driver.examine(runner, &suspect.case);
        }
        let group = |bug| Group {
            accepted: self.driver.acceptance(&bug),
            bug,
            found_after,
        };
        let Some(group) = bug.or_else(|| unrepeated(runner, suspect)).map(group) else {
            return;
        };
        if group.bug.finding().mismatch() == Mismatch::Unrepeatable {
            self.unrepeated.get_or_insert(group);
            return;
        }
        let stops = group.accepted.is_none() && settings::fail_fast();
        if groups::file(&mut self.part.groups, group) {
            self.repeats.remove(&(symptom, false));
        }
        self.part.stopped_early |= stops || self.part.groups.len() >= MAX_GROUPS;
    }
}

/// The scenario that was running, and the totals with it.
fn suspect(running: &Announced, report: Option<Line>, death: Option<String>) -> (Suspect, Totals) {
    let (case, mut totals) = running.decode();
    let evidence = match report.and_then(|line| line.decode()) {
        Some(Reply::Report(report)) if death.is_none() => {
            totals.count(&case, &report);
            Evidence::Report(report)
        }
        _ => {
            totals.count_unfinished(&case);
            let events = case.scenario.events.indices();
            totals.ops.extend(events.map(|it| case.scenario.op_of(it)));
            Evidence::Death(death.unwrap_or_default())
        }
    };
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
        Evidence::Death(status) => runner.unrepeated_death(&suspect.case, status),
        Evidence::Report(mut report) => {
            let finding = report.finding.as_mut()?;
            // The engine's short cuts have raised a false alarm.
            if finding.unconfirmed {
                return None;
            }
            if runner.engine.abilities().is_systematic {
                finding.mark_unrepeatable();
            }
            *report
        }
    };
    Bug::new(suspect.case, report)
}
