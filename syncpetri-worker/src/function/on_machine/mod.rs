//! Explores a test function on the machine, with the threads that it starts.

pub(crate) mod debugging;
mod failures;
mod schedule;

use std::io::{self, Write};
use std::panic;
use std::time::{Duration, Instant};

use syncpetri_machine::search::{self, Bound, Enough, Explorer, Program};
use syncpetri_machine::{Chooser, Config, Ending, Label, Machine, Outcome, task};
use syncpetri_protocol::function::{Coverage, Progress, Search};
use syncpetri_protocol::{Report, Verdict};
use syncpetri_sys::{Unhooked, panic_message};

use self::failures::Failure;
use super::acceptances::Race;
use super::verdicts::{Judge, Symptom};
use crate::machine::{note_unchecked, thread_name};
use crate::{channel, execution};

/// With a given bound, one random schedule runs after each so many systematic ones, and at least
/// so many run. Without one, they take turns.
const BOUNDED_PERIOD: usize = 16;
const BOUNDED_MINIMUM: usize = 4;
/// A failure is shortened as if the search had at least this much work, in nanoseconds. A report
/// should not be harder to read because the budget was small.
const WORK_FOR_SHORTENING: u64 = 10_000_000_000;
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
    /// The most executions, and the most work.
    budget: (usize, u64),
    /// As of the last word of progress.
    reported_work: u64,
}

pub(super) fn explore(
    machine: &mut Machine,
    search: Search,
    body: fn(),
    begin_execution: &dyn Fn(),
    judge: &mut Judge<'_>,
) -> Result<Coverage, Report> {
    note_unchecked(machine);
    let mut explorer = explorer(search);
    explorer.config.own_crates = judge.job.own_crates.clone();
    let schedule = judge
        .job
        .schedule
        .as_deref()
        .map(schedule::parse)
        .transpose();
    let schedule = schedule.unwrap_or_else(|why| channel::fail(why));
    let mut test = Test {
        body,
        begin_execution,
        judge,
        own_panic: None,
        budget: (explorer.limit, explorer.work),
        reported_work: 0,
    };
    // The executions that only shorten and explain are not counted.
    let begin_explaining = || {
        super::verdicts::forget_panics();
        execution::begin();
    };
    // A schedule that passes, as after a fix, says nothing of the others. So the search follows.
    if let Some((token, hold_up)) = schedule {
        let usual = machine.replace_hold_up(hold_up);
        if let Err(failing) = token
            .replay(explorer.config.clone())
            .run(machine, &mut test)
            && token.matches(&failing.outcome)
        {
            test.begin_execution = &begin_explaining;
            let explained = failing.explain(machine, &mut test);
            return Err(failures::report(*failing, explained, machine));
        }
        machine.replace_hold_up(usual);
    }
    loop {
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
        let shortener = Explorer {
            work: explorer.work.max(WORK_FOR_SHORTENING),
            ..explorer.clone()
        };
        let failing = shortener.shorten(machine, &mut test, failing);
        let explained = failing.explain(machine, &mut test);
        // Only now does a race have its places. If one is accepted, the search starts again.
        match explained
            .as_ref()
            .and_then(|again| test.accept_race(&again.outcome))
        {
            Some(Race(sites)) => explorer.config.tolerated_races.push(sites),
            None => return Err(failures::report(*failing, explained, machine)),
        }
    }
}

fn explorer(search: Search) -> Explorer {
    let nanoseconds = |work: Duration| u64::try_from(work.as_nanos()).unwrap_or(u64::MAX);
    let mut explorer = Explorer {
        limit: search.limit,
        work: nanoseconds(search.work),
        enough: search.enough.map(|enough| Enough {
            executions: enough.executions,
            work: nanoseconds(enough.work),
        }),
        deadline: Instant::now().checked_add(search.time),
        ..Explorer::default()
    };
    explorer.config.checks_leaks = search.checks_leaks;
    explorer.config.survives_crashes = true;
    explorer.config.tells_interleaving = true;
    explorer.sampling.seed = search.seed;
    if let Some(preemptions) = search.preemptions {
        explorer.bound = Bound::preemptions(preemptions);
        explorer.goes_deeper = false;
        explorer.sampling.period = BOUNDED_PERIOD;
        explorer.sampling.minimum = BOUNDED_MINIMUM;
    }
    explorer.sampling.minimum = explorer.sampling.minimum.min(search.limit / 2);
    explorer
}

impl Test<'_, '_> {
    /// The race in which an explained execution has ended, if that is accepted.
    fn accept_race(&mut self, outcome: &Outcome) -> Option<Race> {
        let (summary, places) = (outcome.ending.to_string(), Race::places(outcome));
        let acceptances = &mut self.judge.acceptances;
        Race::of(outcome)
            .filter(|_| acceptances.accept(Verdict::SemanticFailure, &summary, &places))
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
        let by_count = progress.executions as f64 / self.budget.0 as f64;
        let by_work = progress.work as f64 / self.budget.1 as f64;
        channel::replace(&Progress {
            executions: progress.executions,
            preemptions: progress.preemptions,
            percent: (by_count.max(by_work).min(1.0) * 100.0) as u32,
        });
    }

    fn judge(&mut self, outcome: &Outcome) -> Option<Failure> {
        self.judge.has_seen_threads |= outcome.threads() > 0;
        let ending = match &outcome.ending {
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
