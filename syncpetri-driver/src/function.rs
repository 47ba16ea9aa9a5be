//! The test of a plain function, which `#[syncpetri::test]` makes.

use std::path::Path;
use std::time::Duration;

use syncpetri_instrument::package_folder;
use syncpetri_protocol::function::{
    Coverage, Enough, Expectation, Job, Panics, Pass, Progress, Reply, Search, Test,
};
use syncpetri_protocol::{Accepted, EngineName, Limits, Report, Verdict, emulator, env};

use crate::command::{cargo_test, quoted};
use crate::process::{Process, Received};
use crate::settings::{self, Budget};
use crate::{acceptances, fail, terminal, twin};

const SCHEDULES: usize = 20_000;
/// The work that goes with those. A long test gets fewer executions.
const WORK: Duration = Duration::from_secs(10);
/// Work counts only what makes a hook. A search that takes this many times as long as its work says ends there.
const SLOWEST: u32 = 6;
/// With this, an existing test that has threads takes about a second on average, and a long one still gets a few schedules.
const ENOUGH_FOR_EXISTING: Enough = Enough {
    executions: 3,
    work: Duration::from_millis(300),
};
/// Without the machine, the function runs once on real threads for each so many schedules of its budget.
const REAL_SHARE: usize = 200;
const MAX_REAL_RUNS: usize = 10_000;

/// Runs the test, and panics if it fails.
pub fn test_function(test: &Test) {
    settings::check_names();
    let search = search(test);
    let program = match settings::engine() {
        Some(EngineName::Threads) => {
            &twin::itself("`SYNCPETRI_ENGINE` says so".to_owned()).unwrap_or_else(|why| fail(why))
        }
        _ => twin::program(test.package),
    };
    let why_no_search = program.no_twin.as_deref();
    let run = Run::new(
        test,
        &program.path,
        why_no_search.is_none().then_some(search),
    );
    let reply = match why_no_search {
        Some(why) if settings::engine() == Some(EngineName::Preempt) => {
            fail(format!("the `preempt` engine cannot run: {why}"))
        }
        Some(why) => run.on_real_threads(search.limit.div_ceil(REAL_SHARE).min(MAX_REAL_RUNS), why),
        None => run.on_machine(),
    };
    match reply.result {
        Ok(pass) => run.conclude(reply.executions, &pass),
        Err(report) => run.fail(reply.executions, report),
    }
}

/// How far to search, by the attribute and the environment.
pub fn search(test: &Test) -> Search {
    let default = test.budget.unwrap_or(SCHEDULES);
    let (factor, limit, time) = match settings::budget(EngineName::Preempt) {
        Budget::Times(factor) => (factor, default, None),
        Budget::Scenarios(count) => (1.0, count, None),
        Budget::Time(time) => (f64::INFINITY, default, Some(time)),
    };
    // Whoever asks for few executions wants them all, even if they are long.
    let work = WORK.as_secs_f64() * factor * (limit as f64 / SCHEDULES as f64).max(1.0);
    let work = Duration::try_from_secs_f64(work).unwrap_or(Duration::MAX);
    Search {
        preemptions: test.preemptions,
        limit: (limit as f64 * factor).ceil() as usize,
        work,
        enough: None,
        time: time.unwrap_or_else(|| emulator::scale_limit(work.saturating_mul(SLOWEST))),
        checks_leaks: test.checks_leaks,
        seed: settings::seed(),
    }
}

/// How far to search a test that was not written for it. A crate has hundreds of those.
pub fn search_existing(test: &Test) -> Search {
    let factor = match settings::budget(EngineName::Preempt) {
        Budget::Times(factor) => Some(factor),
        Budget::Scenarios(_) | Budget::Time(_) => None,
    };
    let Enough { executions, work } = ENOUGH_FOR_EXISTING;
    let scaled = |factor: f64| {
        Some(Enough {
            executions: (executions as f64 * factor).ceil() as usize,
            work: Duration::try_from_secs_f64(work.as_secs_f64() * factor).ok()?,
        })
    };
    Search {
        enough: factor.and_then(scaled),
        ..search(test)
    }
}

/// One job for the workers of a test function.
pub struct Run<'a> {
    test: &'a Test,
    program: &'a Path,
    job: Job,
}

impl<'a> Run<'a> {
    /// The workers run `program`. It fails the test if its `syncpetri.toml` is wrong.
    pub fn new(test: &'a Test, program: &'a Path, search: Option<Search>) -> Self {
        let acceptances = acceptances::of(&package_folder(test.package), test.name());
        let job = Job {
            search,
            expectation: match test.should_panic {
                None => Expectation::Nothing,
                Some(None | Some("")) => Expectation::AnyPanic,
                Some(Some(text)) => Expectation::Text(text.to_owned()),
            },
            allows_thread_panics: test.allows_thread_panics,
            acceptances: acceptances.unwrap_or_else(|why| fail(why)),
            schedule: std::env::var(env::SCHEDULE)
                .ok()
                .filter(|text| !text.is_empty()),
            own_crates: [test.crate_name(), test.package.name]
                .map(|name| name.replace('-', "_"))
                .into(),
        };
        Self { test, program, job }
    }

    /// Searches the test's schedules.
    pub fn on_machine(&self) -> Reply {
        self.in_new_process().unwrap_or_else(|mut death| {
            // The search is the same each time, so a new process must die too.
            match self.in_new_process() {
                Ok(Reply {
                    result: Err(other), ..
                }) => {
                    death.mark_unrepeated("the test ran again in a new process");
                    death
                        .notes
                        .push(format!("that run ended in {}", other.headline()));
                }
                Ok(_) => death.mark_unrepeated("the test ran again in a new process"),
                Err(_) => {}
            }
            self.judge_death(death)
        })
    }

    /// Each run has a process of its own, so that it finds its statics as new.
    fn on_real_threads(&self, runs: usize, why: &str) -> Reply {
        terminal::note(&format!(
            "{} runs {runs} times on real threads, with no search and no check of memory: {why}",
            self.test.name()
        ));
        let mut all = Pass::new(Coverage::RealThreads);
        for executions in 1..=runs {
            let reply = self
                .in_new_process()
                .unwrap_or_else(|death| self.judge_death(death));
            match reply.result {
                Ok(pass) => {
                    all.expected = all.expected.or(pass.expected);
                    if all.accepted.is_empty() {
                        all.accepted = pass.accepted;
                    }
                }
                result => return Reply { executions, result },
            }
        }
        Reply {
            executions: runs,
            result: Ok(all),
        }
    }

    fn limits(&self) -> Limits {
        let limits = settings::limits();
        let own = self
            .test
            .hold_up_ms
            .map(|time| Duration::from_millis(time as u64));
        Limits {
            hold_up: own.unwrap_or(limits.hold_up),
            ..limits
        }
    }

    /// The worker's reply, or else the report of its death.
    fn in_new_process(&self) -> Result<Reply, Report> {
        let mut worker = Process::start(self.program, self.test.name(), &self.job, self.limits());
        let mut line = terminal::Progress::start();
        let mut reply = None;
        while let Some(received) = worker.receive() {
            match (received, worker.journal().next()) {
                (Received::Reply(first), _) => _ = reply.get_or_insert(first),
                (Received::Entry, Some(progress)) => line.show(|| progress_line(&progress)),
                (Received::Entry, None) => {}
            }
        }
        reply.ok_or_else(|| {
            let status = worker.death().unwrap_or_default();
            let summary = format!("the test ended the process ({status})");
            let mut report = Report::new(Verdict::SemanticFailure, summary);
            report
                .notes
                .extend(worker.journal().flat_map(|Panics(notes)| notes));
            report.notes.extend(worker.printed());
            report
        })
    }

    /// A death takes the count of executions with it.
    fn judge_death(&self, death: Report) -> Reply {
        let mut acceptances = self.job.acceptances.iter();
        let result = if self
            .job
            .expectation
            .is_met_by(death.verdict, &death.summary, false)
        {
            Ok(Pass {
                expected: Some(death.summary),
                ..Pass::new(Coverage::Died)
            })
        } else if let Some(entry) =
            acceptances.find(|entry| entry.covers(death.verdict, &death.summary, &[]))
        {
            let (summary, reason) = (death.summary, entry.reason.clone());
            Ok(Pass {
                accepted: vec![Accepted { summary, reason }],
                ..Pass::new(Coverage::Died)
            })
        } else {
            Err(death)
        };
        Reply {
            executions: 0,
            result,
        }
    }

    /// One line on what a run that passed has covered.
    pub fn summary(&self, executions: usize, pass: &Pass) -> String {
        let covered = match pass.coverage {
            Coverage::All => "every schedule".to_owned(),
            Coverage::Bounded { preemptions } => bounded(preemptions),
            Coverage::CutShort { preemptions: 0 } => "cut short by the budget".to_owned(),
            Coverage::CutShort { preemptions } => {
                format!(
                    "cut short by the budget, after {}",
                    bounded(preemptions - 1)
                )
            }
            Coverage::Diverged => "cut short, as the test is not deterministic".to_owned(),
            Coverage::Died => "cut short, as the process has ended".to_owned(),
            Coverage::RealThreads => "the schedules that the system chose".to_owned(),
        };
        let mut text = match pass.coverage {
            Coverage::Died => covered,
            _ => format!("{executions} executions ({}): {covered}", self.engine()),
        };
        if !matches!(pass.coverage, Coverage::Died | Coverage::RealThreads) {
            text += &format!(
                "; threads were held up for at most {:?}",
                self.limits().hold_up
            );
        }
        for Accepted { summary, reason } in &pass.accepted {
            text += &format!("; some had an accepted finding ({reason}): {summary}");
        }
        text
    }

    fn conclude(&self, executions: usize, pass: &Pass) {
        let text = self.summary(executions, pass);
        let is_complete = matches!(pass.coverage, Coverage::All | Coverage::Bounded { .. });
        match &pass.expected {
            Some(summary) => println!("as expected, {summary}"),
            None if self.job.expectation == Expectation::Nothing => {}
            None => {
                let verdict = if is_complete {
                    Verdict::SemanticFailure
                } else {
                    Verdict::Inconclusive
                };
                self.fail(
                    0,
                    Report::new(verdict, format!("the test did not panic in {text}")),
                );
            }
        }
        println!("{text}");
        if !is_complete && pass.coverage != Coverage::RealThreads || !pass.accepted.is_empty() {
            terminal::note(&format!("{}: {text}", self.test.name()));
        }
    }

    fn fail(&self, executions: usize, mut report: Report) -> ! {
        report.notes.extend(match &self.job.expectation {
            Expectation::Nothing => None,
            Expectation::AnyPanic => Some(
                "`#[should_panic]` asks for a panic of the test's own thread; name any other finding with `expected`".to_owned(),
            ),
            Expectation::Text(text) => Some(format!(
                "`#[should_panic]` asks for a certain finding whose headline has {text:?}, and for no other"
            )),
        });
        let command = cargo_test(self.test.package);
        fail(self.describe(executions, &report, &command))
    }

    /// The text of a failure. `command` runs the tests of this binary.
    pub fn describe(&self, executions: usize, report: &Report, command: &str) -> String {
        let mut text = report.to_string();
        if executions > 0 {
            text += &format!("\nfound by execution {executions} ({})\n", self.engine());
        }
        text += "replay: ";
        // The search is the same each time, given these.
        for name in [env::SEED, env::BUDGET, env::HOLD_UP] {
            if let Some(value) = std::env::var(name)
                .ok()
                .filter(|_| report.schedule.is_none())
            {
                text += &format!("{name}={} ", quoted(&value));
            }
        }
        let test = quoted(self.test.name());
        let Some(schedule) = &report.schedule else {
            return text + &format!("{command} {test} -- --exact");
        };
        let variable = format!("{}={schedule}", env::SCHEDULE);
        let program = quoted(&self.program.to_string_lossy());
        text += &format!("{variable} {command} {test} -- --exact\n");
        text + &format!(
            "debug: {variable} gdb --args {program} {test} --exact --nocapture --include-ignored"
        )
    }

    fn engine(&self) -> EngineName {
        match self.job.search {
            Some(_) => EngineName::Preempt,
            None => EngineName::Threads,
        }
    }
}

fn bounded(preemptions: usize) -> String {
    match preemptions {
        0 => "every schedule with no preemption".to_owned(),
        1 => "every schedule with up to 1 preemption or rare event".to_owned(),
        _ => format!("every schedule with up to {preemptions} preemptions or rare events"),
    }
}

fn progress_line(progress: &Progress) -> String {
    let Progress {
        executions,
        preemptions,
        percent,
    } = progress;
    format!("{percent}% of the budget, {executions} executions, at {preemptions} preemptions")
}
