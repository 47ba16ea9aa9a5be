//! Has workers run and shrink single cases, and replaces those that do not survive.

use std::path::Path;

use syncpetri_synthesis::shaping::Variant;

use super::process::Process;
use crate::engine::EngineChoice;
use crate::engine::loom::Library;
use crate::oracle::Signature;
use crate::record::log::{Crash, Death, Record};
use crate::record::trace::Traced;
use crate::report::{Report, inert};
use crate::trial::Tally;
use crate::worker::Loaded;
use crate::worker::protocol::{Case, Job, Limits, Reply, RunOptions, Work};

/// One engine, on one suite.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub(super) loaded: &'a Loaded,
    /// The twin, or this binary.
    pub(super) program: &'a Path,
    pub(super) engine: EngineChoice,
    pub(super) limits: Limits,
}

/// What a worker has traced of its last execution.
#[derive(Default)]
struct Trace {
    executions: usize,
    log: Vec<Record>,
    panics: Vec<String>,
}

impl Runner<'_> {
    pub(super) fn start(self, work: Work) -> Process {
        let job = Job {
            digest: self.loaded.digest,
            engine: self.engine,
            limits: self.limits,
            work,
        };
        Process::start(self.program, self.loaded.compiled, &job)
    }

    pub(super) fn with(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// A constructor that fails in another way will do so again in a run that can report it.
    pub(super) fn detect(self, case: Case) -> Library {
        let mut worker = self.start(Work::Detect(case));
        while let Some(line) = worker.next() {
            if let Some(Reply::Library(library)) = line.decode() {
                return library;
            }
        }
        worker.death();
        Library::Plain
    }

    /// Runs a case in a new process.
    pub(super) fn run(self, case: &Case, mut options: RunOptions) -> Report {
        let mut death = None;
        let mut failed_in = None;
        loop {
            let mut worker = self.start(Work::Run(case.clone(), options));
            let (report, trace) = read_run(&mut worker);
            let status = worker.death();
            let mut report = match (report, status.or(death.take())) {
                (Some(report), Some(status)) if options.trace && report.finding.is_none() => {
                    self.unrepeated_death(case, status)
                }
                (Some(report), _) => report,
                (None, Some(status)) if options.trace => self.judge_death(case, trace, status),
                (None, status) => {
                    death = status;
                    options.trace = true;
                    continue;
                }
            };
            failed_in = failed_in.or(report.failed_in);
            report.failed_in = failed_in;
            if let Some(finding) = &mut report.finding {
                if finding.unconfirmed && options.exact_from.is_none() {
                    options.exact_from = Some(report.executions);
                    continue;
                }
                let output = worker.output();
                if !output.is_empty() {
                    finding
                        .notes
                        .push(inert(&format!("the process printed:\n{output}")));
                }
            }
            return report;
        }
    }

    /// The report of a case that killed one worker, and not the next.
    pub(super) fn unrepeated_death(self, case: &Case, status: String) -> Report {
        let mut report = self.judge_death(case, Trace::default(), status.clone());
        if let Some(finding) = &mut report.finding {
            finding.summary = format!("the scenario ended the process ({status})");
            if self.engine.abilities().is_systematic {
                finding.mark_unrepeatable();
            }
        }
        report
    }

    fn judge_death(self, case: &Case, mut trace: Trace, status: String) -> Report {
        let trial = self.loaded.trial(self.engine, case);
        let mut tally = Tally::new(&trial, self.engine.engine().granularity(&trial));
        let panics = trace.panics;
        let crash = Crash::Died(Death { status, panics });
        trace.log.push(Record::Crash(None, crash));
        tally.report.executions = trace.executions.max(1);
        tally.judge(&trial.plan(Variant::default()), &trace.log);
        tally.report
    }

    /// The shortest case found that fails in the same way.
    pub(super) fn shrink(self, case: &Case, original: &Signature) -> Case {
        let mut answers = Vec::new();
        loop {
            let mut worker = self.start(Work::Shrink {
                case: case.clone(),
                original: original.clone(),
                answers: answers.clone(),
            });
            while let Some(line) = worker.next() {
                match line.decode() {
                    Some(Reply::Answer(answer)) => answers.push(answer),
                    Some(Reply::Report(report)) => answers.push(report.shows(original)),
                    Some(Reply::Shrunk(scenario)) => {
                        return Case {
                            scenario,
                            ..case.clone()
                        };
                    }
                    _ => {}
                }
            }
            answers.extend(
                worker
                    .death()
                    .map(|it| original.is_kept_by(&Signature::of_death(it))),
            );
        }
    }
}

fn read_run(worker: &mut Process) -> (Option<Report>, Trace) {
    let mut report: Option<Report> = None;
    let mut trace = Trace::default();
    let mut traced = Vec::new();
    while let Some(line) = worker.next() {
        if line.is("Traced\":\"Execution") {
            trace.executions += 1;
            traced.clear();
        } else if line.is("Traced") {
            traced.push(line);
        } else {
            match (line.decode(), &mut report) {
                // A later one is of a call that was tried in place of the failing one.
                (Some(Reply::Report(first)), None) => report = Some(*first),
                (
                    Some(Reply::Confirmed(causes)),
                    Some(Report {
                        finding: Some(finding),
                        ..
                    }),
                ) => {
                    finding.signature.confirm(causes);
                }
                _ => {}
            }
        }
    }
    for line in traced {
        match line.decode() {
            Some(Reply::Traced(Traced::Panic(panic))) => trace.panics.push(panic),
            Some(Reply::Traced(Traced::Record(record))) => {
                // The library has caught them.
                if matches!(record, Record::Exit(..) | Record::Constructed) {
                    trace.panics.clear();
                }
                trace.log.push(record);
            }
            _ => {}
        }
    }
    (report, trace)
}
