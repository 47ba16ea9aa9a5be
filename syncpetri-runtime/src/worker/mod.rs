//! A worker: the test binary again, or its twin, doing one job for the driver.
//!
//! Only workers run the library. One whose library has crashed, hung or been left in the middle of a
//! call says what it knows and ends, so that no later execution meets that state.

mod channel;
mod explore;
pub(crate) mod function;
mod hostile;
mod late_frees;
mod loaded;
pub(crate) mod protocol;
mod stand_ins;
mod watchdog;

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::{env, thread};

use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_suite::EngineName;
use syncpetri_synthesis::shaping::Variant;
use syncpetri_synthesis::shrink::shrink;

use self::hostile::Share;
pub use self::loaded::Compiled;
pub(crate) use self::loaded::Loaded;
use self::protocol::{Case, Job, Reply, RunOptions, WORKER_ARGUMENT, Work};
use crate::engine::loom::{self, Library};
use crate::engine::{EngineChoice, preempt};
use crate::oracle::Signature;
use crate::platform;
use crate::record::log::{Crash, Record};
use crate::record::session::Session;
use crate::record::{panics, trace};
use crate::report::Report;

/// What every job has at hand.
struct Worker {
    loaded: Loaded,
    engine: EngineChoice,
    /// The driver's further lines.
    lines: Receiver<String>,
}

/// Whether a driver has started this process.
pub(crate) fn is_worker() -> bool {
    env::args_os().any(|argument| argument == WORKER_ARGUMENT)
}

pub(crate) fn serve(compiled: &'static Compiled) -> ! {
    platform::forgo_core_dumps();
    let lines = channel::connect().expect("a worker has its pipes");
    channel::send(&Reply::Started);
    let job = lines.recv().expect("the process ends with its input");
    let job: Job = serde_json::from_str(&job).expect("the driver has the same version");
    let limits = job.limits;
    let work = move || {
        if let Err(crash) = panics::catch(|| work(compiled, job, lines)) {
            channel::finish(&Reply::Error(format!("a worker has failed: {crash:?}")));
        }
        channel::end()
    };
    let builder = thread::Builder::new().stack_size(platform::stack_bytes());
    if let Err(error) = builder.name("syncpetri".to_owned()).spawn(work) {
        channel::finish(&Reply::Error(format!("cannot start a thread: {error}")));
    }
    watchdog::supervise(limits)
}

fn work(compiled: &'static Compiled, job: Job, lines: Receiver<String>) {
    let worker = Worker {
        loaded: Loaded::new(compiled),
        engine: job.engine,
        lines,
    };
    if worker.loaded.digest != job.digest {
        let why = "the suite has changed since this test was built; run `cargo test` again";
        channel::finish(&Reply::Error(why.to_owned()));
    }
    if job.engine.name == EngineName::Loom {
        loom::prepare();
    }
    panics::watch(watchdog::give_up);
    let is_preempt = job.engine.name == EngineName::Preempt;
    if is_preempt || job.engine.name == EngineName::Steps && syncpetri_hooks::EXPORTED {
        match preempt::check(compiled.canary) {
            Ok(Some(limit)) if is_preempt => channel::send(&Reply::Note(limit.to_owned())),
            Ok(_) => {}
            Err(why) => {
                let why = format!("the `preempt` engine cannot run: {why}");
                channel::finish(&Reply::Error(why));
            }
        }
    }
    // The check has read the code as it was built.
    if let Some(table) =
        env::var_os(syncpetri_suite::env::LINES).filter(|_| syncpetri_hooks::EXPORTED)
        && let Err(error) = preempt::mark_reached_in(table.as_ref())
    {
        channel::finish(&Reply::Error(format!(
            "cannot use {}: {error}",
            table.display()
        )));
    }
    match job.work {
        Work::Detect(case) => channel::send(&Reply::Library(worker.detect(&case))),
        Work::Explore(leg) => worker.explore(leg),
        Work::Run(case, options) => worker.run_alone(&case, options),
        Work::Shrink {
            case,
            original,
            answers,
        } => worker.shrink(&case, &original, answers),
    }
}

impl Worker {
    /// Runs a case that may fail as `original` has.
    fn run(&self, case: &Case, original: &Signature) -> Report {
        let trial = self.loaded.trial(self.engine, case);
        hostile::run(self.engine, &trial, Share::for_repeating(original))
    }

    /// Constructs the resource outside loom. A library that is written on loom's primitives refuses.
    fn detect(&self, case: &Case) -> Library {
        let trial = self.loaded.trial(self.engine, case);
        let session = Arc::new(Session::rehearsal(trial.plan(Variant::default())));
        watchdog::rehearse(&trial, &session);
        let is_refusal = |record: &Record| matches!(record, Record::Crash(_, Crash::OutsideLoom));
        if session.with_log(|log| log.iter().any(is_refusal)) {
            Library::OnLoom
        } else {
            Library::Plain
        }
    }

    fn run_alone(&self, case: &Case, options: RunOptions) {
        if options.trace {
            trace::start(|traced| channel::send(&Reply::Traced(traced)));
        }
        let mut trial = self.loaded.trial(self.engine, case);
        trial.confirms = true;
        trial.exact_from = options.exact_from;
        let report = hostile::run(self.engine, &trial, Share::All);
        let suspicion =
            (report.finding()).and_then(|it| Some((it.suspicion.clone()?, it.signature.clone())));
        let is_fit = !report.abandoned;
        channel::send(&Reply::Report(Box::new(report)));
        if let Some((suspicion, signature)) = suspicion.filter(|_| options.confirm_causes && is_fit)
        {
            channel::send(&Reply::Confirmed(self.confirm(case, &signature, suspicion)));
        }
    }

    fn shrink(&self, case: &Case, original: &Signature, answers: Vec<bool>) {
        let mut answers = answers.into_iter();
        let mut candidate = case.clone();
        let model = &self.loaded.models[case.instance];
        let shrunk = shrink(model, &case.scenario, |scenario| {
            if let Some(answer) = answers.next() {
                return answer;
            }
            candidate.scenario.clone_from(scenario);
            let report = self.run(&candidate, original);
            if report.abandoned {
                channel::finish(&Reply::Report(Box::new(report)));
            }
            let answer = report.shows(original);
            channel::send(&Reply::Answer(answer));
            answer
        });
        channel::send(&Reply::Shrunk(Scenario {
            name: "witness".to_owned(),
            family: Family::Written,
            ..shrunk
        }));
    }
}
