//! The workload of a suite: explores, runs and shrinks its scenarios in a worker.
//!
//! Off the machine, a library that has crashed or been left in the middle of a call stays so. The
//! worker then says what it knows and ends, so that no later execution meets that state.

mod audit;
pub(crate) mod cost;
mod deferred_drops;
mod executor;
mod explore;
mod inject;
mod loaded;
pub(crate) mod protocol;
mod sequential;
mod substitutes;

use std::cell::RefCell;
use std::sync::Arc;

use syncpetri_model::scenario::{Family, MAX_TASKS, Scenario};
use syncpetri_suite::EngineName;
use syncpetri_synthesis::shaping::Variant;
use syncpetri_synthesis::shrink::{MAX_CANDIDATES, shrink_within};
use syncpetri_worker::channel::{self, Inbox};
use syncpetri_worker::panics::Panic;
use syncpetri_worker::{Boot, Exceeded, Resources, Workload};

use self::executor::Executor;
use self::inject::Selection;
pub use self::loaded::Compiled;
pub(crate) use self::loaded::Loaded;
use self::protocol::{Case, Job, Reply, RunOptions, Work};
use crate::engine::loom::{self, Library};
use crate::oracle::Signature;
use crate::record::log::{Crash, Record};
use crate::record::session::Session;
use crate::record::{panics, trace};
use crate::report::{Finding, Report};

struct Scenarios(&'static Compiled);

/// What every job has at hand.
struct Worker {
    loaded: Loaded,
    executor: Executor,
    inbox: Inbox,
}

pub(crate) fn serve(compiled: &'static Compiled) -> ! {
    syncpetri_worker::serve(&Scenarios(compiled))
}

impl Workload for Scenarios {
    type Job = Job;
    type Reply = Reply;

    fn boot(&self, job: &Job) -> Option<Boot> {
        // `Work::Detect` constructs the resource outside any engine, so it needs no machine.
        (job.engine.needs_machine() && !matches!(job.work, Work::Detect(_))).then(|| Boot {
            tasks: (1..=MAX_TASKS).map(|task| format!("task {task}")).collect(),
            canary: self.0.canary,
        })
    }

    fn run(&self, job: Job, resources: Resources) {
        if job.engine.name == EngineName::Preempt {
            resources
                .machine
                .iter()
                .for_each(syncpetri_worker::note_unchecked);
        }
        let worker = Worker {
            loaded: Loaded::new(self.0),
            executor: Executor {
                choice: job.engine,
                machine: resources.machine.map(RefCell::new),
            },
            inbox: resources.inbox,
        };
        if worker.loaded.digest != job.digest {
            let why = "the suite has changed since this test was built; run `cargo test` again";
            channel::fail(why.to_owned());
        }
        if job.engine.name == EngineName::Loom {
            loom::prepare();
        }
        panics::on_fatal(|crash| channel::finish(&executor::give_up(crash)));
        match job.work {
            Work::Detect(case) => channel::reply(&Reply::Library(worker.detect(&case))),
            Work::Explore(batch) => worker.explore(batch),
            Work::Run(case, options) => worker.run_alone(&case, options),
            Work::Shrink {
                case,
                original,
                answers,
                is_cut_short,
            } => worker.shrink(&case, &original, answers, is_cut_short),
        }
    }

    fn give_up(&self, exceeded: Exceeded) -> Reply {
        executor::give_up(match exceeded {
            Exceeded::Time(limit) => Crash::Overdue(limit),
            Exceeded::Memory(limit) => Crash::OutOfMemory(limit),
        })
    }

    fn on_panic(panic: &Panic) {
        panics::trace(panic);
    }
}

impl Worker {
    /// Runs a case that may fail as `original` has.
    fn run(&self, case: &Case, original: &Signature) -> Report {
        let trial = self.loaded.trial(self.executor.choice, case);
        inject::run(&self.executor, &trial, Selection::for_repeating(original))
    }

    /// Constructs the resource outside loom. A library that uses loom's primitives panics there,
    /// which gives it away.
    fn detect(&self, case: &Case) -> Library {
        let trial = self.loaded.trial(self.executor.choice, case);
        let session = Arc::new(Session::constructor_only(trial.plan(Variant::default())));
        executor::run_constructor(&trial, &session);
        let is_refusal = |record: &Record| matches!(record, Record::Crash(_, Crash::OutsideLoom));
        if session.with_log(|log| log.iter().any(is_refusal)) {
            Library::OnLoom
        } else {
            Library::Plain
        }
    }

    fn run_alone(&self, case: &Case, options: RunOptions) {
        if options.trace {
            trace::start();
        }
        let mut trial = self.loaded.trial(self.executor.choice, case);
        trial.is_for_report = true;
        let report = inject::run(&self.executor, &trial, Selection::All);
        let untested_causes = report.finding().and_then(|finding| {
            Some((finding.untested_causes.clone()?, finding.signature.clone()))
        });
        let is_fit = !report.abandoned;
        channel::reply(&Reply::Report(Box::new(report)));
        if let Some((untested_causes, signature)) =
            untested_causes.filter(|_| options.confirm_causes && is_fit)
            && let Some(causes) = self.confirm(case, &signature, untested_causes)
        {
            channel::reply(&Reply::Confirmed(causes));
        }
    }

    fn shrink(&self, case: &Case, original: &Signature, answers: Vec<bool>, is_cut_short: bool) {
        let candidates = if is_cut_short {
            answers.len()
        } else {
            MAX_CANDIDATES
        };
        let mut answers = answers.into_iter();
        let mut candidate = case.clone();
        let model = &self.loaded.models[case.instance];
        let shrunk = shrink_within(model, &case.scenario, candidates, |scenario| {
            if let Some(answer) = answers.next() {
                return answer;
            }
            candidate.scenario.clone_from(scenario);
            let report = self.run(&candidate, original);
            if report.abandoned {
                channel::finish(&Reply::Report(Box::new(report)));
            }
            let (answer, cost) = (report.shows(original), report.cost());
            // Any other failure of a candidate is left for exploration to find.
            if report.finding().is_some_and(Finding::is_unrepeated) {
                channel::reply(&Reply::Unrepeated(Box::new((candidate.clone(), report))));
            }
            channel::reply(&Reply::Answer(answer, cost));
            answer
        });
        channel::reply(&Reply::Shrunk(Scenario {
            name: "witness".to_owned(),
            family: Family::Written,
            ..shrunk
        }));
    }
}
