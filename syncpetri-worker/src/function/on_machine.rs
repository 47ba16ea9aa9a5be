//! Explores a test function on the machine, with the threads that it starts.

use std::io::{self, Write};
use std::panic;
use std::time::Instant;

use syncpetri_machine::search::{self, Bound, Explorer, Program};
use syncpetri_machine::{Chooser, Config, Ending, Label, Machine, Outcome, task};
use syncpetri_protocol::function::{Coverage, Progress, Search};
use syncpetri_protocol::{Report, Verdict, inert};
use syncpetri_sys::{Unhooked, panic_message};

use super::acceptances::Race;
use super::verdicts::{Judge, Symptom};
use crate::machine::{note_unchecked, thread_name};
use crate::{channel, execution};

/// With a given bound, one random schedule runs after each so many systematic ones, and at least
/// so many run. Without one, they take turns.
const BOUNDED_PERIOD: usize = 16;
const BOUNDED_MINIMUM: usize = 4;
/// Work counts only what makes a hook. A search that takes this many times as long as its work says ends there.
const SLOWEST: u32 = 6;
/// The driver is told of progress after each so much work, in nanoseconds.
const PROGRESS_STEP: u64 = 200_000_000;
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
    explorer: &'a Explorer,
    /// As of the last word of progress.
    reported_work: u64,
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
    let explorer = explorer(search);
    let mut test = Test {
        body,
        begin_execution,
        judge,
        own_panic: None,
        accepted_races: Vec::new(),
        explorer: &explorer,
        reported_work: 0,
    };
    // The executions that only shorten and explain are not counted.
    let begin_explaining = || {
        super::verdicts::forget_panics();
        execution::begin();
    };
    let (failing, explained) = loop {
        test.begin_execution = begin_execution;
        let failing = match explorer.explore(machine, &mut test) {
            Ok(search::Coverage::All) => return Ok(Coverage::All),
            Ok(search::Coverage::Bounded { preemptions }) => {
                return Ok(Coverage::Bounded { preemptions });
            }
            Ok(search::Coverage::CutShort { preemptions }) => {
                return Ok(Coverage::CutShort { preemptions });
            }
            Ok(search::Coverage::Diverged) => return Ok(Coverage::Diverged),
            Err(failing) => failing,
        };
        test.begin_execution = &begin_explaining;
        let failing = explorer.shorten(machine, &mut test, failing);
        let explained = failing.explain(machine, &mut test);
        // Only now does a race have its places. If one is accepted, the search starts again.
        if !explained
            .as_ref()
            .is_some_and(|again| test.accept_race(&again.outcome))
        {
            break (failing, explained);
        }
    };
    let (repeats, is_first) = (explained.is_some(), failing.progress.executions == 1);
    let failing = explained.unwrap_or(failing);
    let Failure {
        mut report,
        printed,
    } = failing.failure;
    if !repeats {
        report.mark_unrepeated("the same schedule ran again");
    }
    // A test that fails in its first schedule, after a refusal, most likely needs what it was refused.
    if let Some(address) = failing.outcome.refusal().filter(|_| is_first) {
        let why = Ending::Unsupported(format!(
            "it needs an address that it has not opened, {address}"
        ));
        return Err(Report::new(Verdict::Inconclusive, inert(&why.to_string())));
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

fn explorer(search: Search) -> Explorer {
    let mut explorer = Explorer {
        limit: search.limit,
        work: u64::try_from(search.work.as_nanos()).unwrap_or(u64::MAX),
        deadline: Instant::now()
            .checked_add(search.time.unwrap_or(search.work.saturating_mul(SLOWEST))),
        ..Explorer::default()
    };
    explorer.config.checks_leaks = search.checks_leaks;
    explorer.sampling.seed = search.seed;
    if let Some(preemptions) = search.preemptions {
        explorer.bound = Bound::preemptions(preemptions);
        explorer.goes_deeper = false;
        explorer.sampling.period = BOUNDED_PERIOD;
        explorer.sampling.minimum = BOUNDED_MINIMUM;
    }
    explorer.sampling.minimum = explorer.sampling.minimum.min(search.limit);
    explorer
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

    fn note_progress(&mut self, progress: search::Progress) {
        if progress.work.abs_diff(self.reported_work) < PROGRESS_STEP {
            return;
        }
        self.reported_work = progress.work;
        let by_count = progress.executions as f64 / self.explorer.limit as f64;
        let by_work = progress.work as f64 / self.explorer.work as f64;
        channel::replace(&Progress {
            executions: progress.executions,
            preemptions: progress.preemptions,
            percent: (by_count.max(by_work).min(1.0) * 100.0) as u32,
        });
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
