//! Explores a test function on the machine, with the threads that it starts.

use std::io::{self, Write};
use std::panic;
use std::time::Instant;

use syncpetri_machine::search::{self, Bound, Explorer, Program};
use syncpetri_machine::{Chooser, Config, Ending, Label, Machine, Outcome, task};
use syncpetri_protocol::function::{Coverage, Expectation, Search};
use syncpetri_protocol::{Report, Verdict};
use syncpetri_sys::{Unhooked, panic_message};

use super::acceptances::Race;
use super::verdicts::{Judge, Symptom};
use crate::execution;
use crate::machine::{note_unchecked, thread_name};

/// After the schedules within the bound come random ones: one for each so many of those, and at least so many.
const RANDOM_SHARE: usize = 50;
const MIN_RANDOM: usize = 12;
/// A test goes on after a finding that is expected or accepted, which may be a livelock that takes very
/// many operations to show. So each schedule of its budget stands for this many.
const OPERATIONS_PER_SCHEDULE: u64 = 1_000;
/// The leak check excuses the blocks that are made under [`Label::SETUP`], so the test runs under another label.
const RUNNING: Label = Label(1);

struct Test<'a, 'job> {
    body: fn(),
    begin_execution: &'a dyn Fn(),
    judge: &'a mut Judge<'job>,
    /// That of the latest execution.
    own_panic: Option<Symptom>,
    /// Those that have been explained, and were at an accepted place.
    accepted_races: Vec<Race>,
}

/// A finding, with what its execution has printed.
struct Failure {
    report: Report,
    printed: Option<String>,
}

pub(super) fn explore(
    machine: &mut Machine,
    search: Search,
    body: fn(),
    begin_execution: &dyn Fn(),
    judge: &mut Judge<'_>,
) -> Result<Coverage, Report> {
    note_unchecked(machine);
    let first_seed = search.seed.wrapping_mul(0x9e37_79b9) % (1 << 62);
    let random = (search.limit / RANDOM_SHARE).max(MIN_RANDOM);
    let mut config = Config::default();
    config.checks_leaks = search.checks_leaks;
    let explorer = Explorer {
        config,
        bound: Bound::preemptions(search.preemptions),
        limit: search.limit,
        operations: match judge.job.expectation {
            Expectation::Nothing if judge.job.acceptances.is_empty() => u64::MAX,
            _ => search.limit as u64 * OPERATIONS_PER_SCHEDULE,
        },
        deadline: search.time.map(|time| Instant::now() + time),
        seeds: first_seed..first_seed + random as u64,
        checks_determinism: true,
    };
    let mut test = Test {
        body,
        begin_execution,
        judge,
        own_panic: None,
        accepted_races: Vec::new(),
    };
    // The execution that only explains is not counted.
    let begin_explaining = || {
        super::verdicts::forget_panics();
        execution::begin();
    };
    let (failing, explained) = loop {
        test.begin_execution = begin_execution;
        let failing = match explorer.explore(machine, &mut test) {
            Ok(search::Coverage::All) => return Ok(Coverage::All),
            Ok(search::Coverage::Bounded) => return Ok(Coverage::Bounded),
            Ok(search::Coverage::CutShort { preemptions }) => {
                return Ok(Coverage::CutShort { preemptions });
            }
            Ok(search::Coverage::Diverged) => return Ok(Coverage::Diverged),
            Err(failing) => explorer.shorten(machine, &mut test, failing),
        };
        test.begin_execution = &begin_explaining;
        let explained = failing.explain(machine, &mut test);
        // Only now does a race have its places. If one is accepted, the search starts again.
        if !explained
            .as_ref()
            .is_some_and(|again| test.accept_race(&again.outcome))
        {
            break (failing, explained);
        }
    };
    let repeats = explained.is_some();
    let failing = explained.unwrap_or(failing);
    let Failure {
        mut report,
        printed,
    } = failing.failure;
    if !repeats {
        report.mark_unrepeated("the same schedule ran again");
    }
    let fault = failing.outcome.fault_report();
    report.notes.extend(
        fault
            .iter()
            .flat_map(|fault| fault.notes(|access| thread_name(access.thread))),
    );
    report
        .notes
        .extend(failing.outcome.schedule_notes(thread_name));
    report.notes.extend(printed);
    Err(report)
}

impl Test<'_, '_> {
    /// Tells whether an explained execution has ended in a new race that is accepted.
    fn accept_race(&mut self, outcome: &Outcome) -> bool {
        let race = Race::of(outcome).filter(|race| !self.accepted_races.contains(race));
        let (summary, places) = (outcome.ending.to_string(), Race::places(outcome));
        let acceptances = &mut self.judge.acceptances;
        let is_accepted =
            race.is_some() && acceptances.accept(Verdict::SemanticFailure, &summary, &places);
        self.accepted_races.extend(race.filter(|_| is_accepted));
        is_accepted
    }
}

impl Program for Test<'_, '_> {
    type Failure = Failure;

    fn run(
        &mut self,
        machine: &mut Machine,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> Outcome {
        (self.begin_execution)();
        let (body, own_panic) = (self.body, &mut self.own_panic);
        let expectation = &self.judge.job.expectation;
        let main = move || {
            task::set_label(RUNNING);
            let Err(payload) = panic::catch_unwind(body) else {
                return;
            };
            let is_expected = {
                let _unhooked = Unhooked::begin();
                own_panic
                    .insert(Symptom::own_panic(panic_message(&*payload)))
                    .meets(expectation)
            };
            // After a panic that is expected, the other threads go on, and may show another finding.
            if !is_expected {
                task::stop_exploring();
                let _ = io::stdout().flush();
                task::halt();
            }
        };
        let outcome = machine.run(main, chooser, config);
        execution::end();
        outcome
    }

    fn judge(&mut self, outcome: &Outcome) -> Option<Failure> {
        let is_accepted = |race| self.accepted_races.contains(&race);
        let ending = match &outcome.ending {
            _ if Race::of(outcome).is_some_and(is_accepted) => None,
            Ending::Finished | Ending::Halted => None,
            Ending::Stalled(_) | Ending::Unsupported(_) => Some(Verdict::Inconclusive),
            _ => Some(Verdict::SemanticFailure),
        };
        let ending = ending.map(|verdict| Symptom {
            verdict,
            summary: outcome.ending.to_string(),
            message: None,
            is_own_panic: false,
        });
        // In an execution that was cut off, they might yet have been joined.
        let counts =
            matches!(outcome.ending, Ending::Finished) && !self.judge.job.allows_thread_panics;
        let unjoined = outcome.unjoined_panics.iter().filter(|_| counts);
        let unjoined =
            unjoined.map(|panic| Symptom::panic(&thread_name(panic.thread), &panic.message));
        let symptoms = self
            .own_panic
            .take()
            .into_iter()
            .chain(ending)
            .chain(unjoined);
        Some(Failure {
            report: self.judge.first_unexpected(symptoms)?,
            printed: execution::printed(),
        })
    }
}
