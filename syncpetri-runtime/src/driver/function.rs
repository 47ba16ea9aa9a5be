//! The test of a plain function, which `#[syncpetri::test]` makes.

use std::path::Path;
use std::process::{ExitCode, Termination};

use syncpetri_protocol::Package;
use syncpetri_suite::{EngineName, env};

use super::process::Process;
use super::replay::{cargo_test, quoted};
use super::settings::{self, Budget};
use super::{fail, terminal, twin};
use crate::engine::function::{Failure, LOUD, Request, Searched, Verdict};
use crate::report::inert;
use crate::worker;
use crate::worker::protocol::Reply;

const PREEMPTIONS: usize = 2;
const SCHEDULES: usize = 20_000;
/// The most schedules of a budget that is a time. The search's queues grow with this.
const TIMED_SCHEDULES: usize = 2_000_000;
/// Without the engine, the function runs once on real threads for each so many schedules of its budget.
const REAL_SHARE: usize = 200;

/// What `#[syncpetri::test]` hands over.
pub struct Function {
    /// Its path, from the crate's name on.
    pub path: &'static str,
    /// It panics if the function fails.
    pub body: fn(),
    /// The attribute's `preemptions`.
    pub preemptions: Option<usize>,
    /// The attribute's `budget`.
    pub budget: Option<usize>,
    /// Does one atomic operation, to show whether the crate is instrumented.
    pub canary: fn(),
    /// Its package.
    pub package: Package,
}

impl Function {
    /// Panics if the function has returned an error.
    #[track_caller]
    pub fn expect_success(result: impl Termination) {
        let is_success = result.report() == ExitCode::SUCCESS;
        assert!(is_success, "the test has returned an error");
    }

    /// Runs the test.
    pub fn test(&self) {
        if worker::is_worker() {
            worker::function::serve(self.body, self.canary);
        }
        // This also spares the twin's build the whole driver.
        if cfg!(syncpetri_twin) {
            panic!("a twin only serves as a worker; run the test that it is the twin of");
        }
        settings::check_names();
        let request = self.request();
        if settings::engine() == Some(EngineName::Threads) {
            return self.on_real_threads(&request, "`SYNCPETRI_ENGINE` says so");
        }
        let program = twin::program(self.package);
        match &program.no_twin {
            Some(why) if settings::engine() == Some(EngineName::Preempt) => {
                fail(format!("the `preempt` engine cannot run: {why}"))
            }
            Some(why) => self.on_real_threads(&request, why),
            None => self.explore(&program.path, request),
        }
    }

    fn name(&self) -> &str {
        self.path.split_once("::").map_or(self.path, |(_, it)| it)
    }

    fn request(&self) -> Request {
        let default = self.budget.unwrap_or(SCHEDULES);
        let (limit, time) = match settings::budget(EngineName::Preempt) {
            Budget::Times(factor) => ((default as f64 * factor).ceil() as usize, None),
            Budget::Scenarios(count) => (count, None),
            Budget::Time(time) => (TIMED_SCHEDULES, Some(time)),
        };
        Request {
            preemptions: self.preemptions.unwrap_or(PREEMPTIONS),
            limit,
            time,
            seed: settings::seed(),
            exact_from: None,
        }
    }

    fn on_real_threads(&self, request: &Request, why: &str) {
        let runs = request.limit.div_ceil(REAL_SHARE);
        terminal::note(&format!(
            "{} runs {runs} times on real threads, with no search and no check of memory: {why}",
            self.name()
        ));
        (0..runs).for_each(|_| (self.body)());
    }

    fn explore(&self, program: &Path, mut request: Request) {
        let mut verdict = self.run(program, &request, false);
        if verdict.outcome.as_ref().is_err_and(|it| !it.is_exact) {
            // A new process repeats the search, and traces the execution that failed.
            request.exact_from = Some(verdict.executions).filter(|it| *it > 0);
            let again = self.run(program, &request, request.exact_from.is_none());
            if again.outcome.is_err() {
                verdict = again;
            }
        }
        match verdict.outcome {
            Ok(searched) => self.pass(verdict.executions, searched, &request),
            Err(failure) => fail(self.describe(verdict.executions, &failure)),
        }
    }

    /// After a death, the verdict has no count.
    fn run(&self, program: &Path, request: &Request, is_loud: bool) -> Verdict {
        let mut filters = vec![self.name()];
        filters.extend(is_loud.then_some(LOUD));
        let mut worker = Process::start_test(program, &filters, &(request, settings::limits()));
        let mut verdict = None;
        while let Some(line) = worker.next() {
            if let Some(Reply::Tested(own)) = line.decode() {
                verdict = Some(own);
            }
        }
        let status = worker.death().unwrap_or_default();
        let mut verdict = verdict.unwrap_or_else(|| Verdict {
            executions: 0,
            outcome: Err(Failure {
                summary: format!("the test ended the process ({status})"),
                notes: Vec::new(),
                is_certain: true,
                is_exact: false,
            }),
        });
        if let Err(failure) = &mut verdict.outcome
            && let output = worker.output()
            && !output.is_empty()
        {
            let note = format!("the process printed, in this and earlier executions:\n{output}");
            failure.notes.push(inert(&note));
        }
        verdict
    }

    fn pass(&self, executions: usize, searched: Searched, request: &Request) {
        let bounded = |most| format!("every schedule with up to {most} preemptions or stale reads");
        let covered = match searched {
            Searched::All => "every schedule".to_owned(),
            Searched::Bounded => bounded(request.preemptions),
            Searched::CutShort { preemptions: 0 } => "cut short by the budget".to_owned(),
            Searched::CutShort { preemptions } => {
                format!(
                    "cut short by the budget, after {}",
                    bounded(preemptions - 1)
                )
            }
            Searched::Diverged => "cut short, as the test is not deterministic".to_owned(),
        };
        let text = format!("{executions} executions (preempt): {covered}");
        println!("{text}");
        if matches!(searched, Searched::CutShort { .. } | Searched::Diverged) {
            terminal::note(&format!("{}: {text}", self.name()));
        }
    }

    fn describe(&self, executions: usize, failure: &Failure) -> String {
        let verdict = if failure.is_certain {
            "SemanticFailure"
        } else {
            "Inconclusive"
        };
        let mut text = format!("{verdict}: {}\n\n", failure.summary);
        for note in &failure.notes {
            text += &format!("  = {note}\n");
        }
        if executions > 0 {
            text += &format!("\nfound by execution {executions} (preempt)\n");
        }
        text += "replay: ";
        // The search is the same each time, given these.
        for name in [env::SEED, env::BUDGET] {
            if let Ok(value) = std::env::var(name) {
                text += &format!("{name}={} ", quoted(&value));
            }
        }
        let test = quoted(self.name());
        text + &format!("{} {test} -- --exact", cargo_test(self.package))
    }
}
