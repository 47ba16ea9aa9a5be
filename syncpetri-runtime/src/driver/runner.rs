//! Has workers run and shrink single cases, and replaces those that do not survive.

use std::path::Path;
use std::time::Duration;

use syncpetri_driver::Process;
use syncpetri_protocol::Limits;
use syncpetri_suite::READY_TEST;
use syncpetri_synthesis::shaping::Variant;

use super::limits::{hangs_after, short_timeout};
use crate::engine::EngineChoice;
use crate::engine::loom::Library;
use crate::oracle::Signature;
use crate::record::log::{self, Crash, Record};
use crate::record::trace::Traced;
use crate::report::Report;
use crate::trial::Tally;
use crate::worker::Loaded;
use crate::worker::cost::WORKER_START;
use crate::worker::protocol::{Case, Job, Reply, RunOptions, Work};

/// Completes "…, but not when" in the summary of a failure that a new worker did not repeat.
pub(super) const IN_A_NEW_PROCESS: &str = "the scenario ran again in a new process";

/// One engine, on one suite.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub(super) loaded: &'a Loaded,
    /// The twin, or this binary.
    pub(super) program: &'a Path,
    pub(super) engine: EngineChoice,
    pub(super) limits: Limits,
}

/// How a worker has died.
#[derive(Clone)]
pub(super) struct Death {
    pub(super) status: String,
    /// A note with what its last execution printed.
    printed: Option<String>,
}

/// The result of shrinking one case.
pub(super) struct ShrinkResult {
    /// The shortest case found that fails in the same way.
    pub(super) case: Case,
    pub(super) cost: Duration,
    /// Whether it ran out of its allowance.
    pub(super) is_cut_short: bool,
    /// Whether a candidate showed the failure and then timed out. If so, the witness may hang too.
    pub(super) hangs_afterwards: bool,
}

/// What a worker has traced of its last execution.
#[derive(Default)]
struct Trace {
    executions: usize,
    log: Vec<Record>,
    panics: Vec<String>,
}

impl Runner<'_> {
    pub(super) fn start(self, work: Work) -> Process<Reply> {
        let job = Job {
            digest: self.loaded.digest,
            engine: self.engine,
            work,
        };
        let test = self.loaded.compiled.test_name(READY_TEST);
        Process::start(self.program, &test, &job, self.limits)
    }

    pub(super) fn with(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Finds out whether the library uses loom's primitives. Any other failure of the constructor
    /// is ignored here, since a later run will repeat and report it.
    pub(super) fn detect(self, case: Case) -> Library {
        let mut worker = self.start(Work::Detect(case));
        match worker.next_reply() {
            Some(Reply::Library(library)) => library,
            _ => Library::Plain,
        }
    }

    /// Runs a case in a new process.
    pub(super) fn run(self, case: &Case, options: RunOptions) -> Report {
        let mut worker = self.start(Work::Run(case.clone(), options));
        if let Some(report) = read_run(&mut worker) {
            return report;
        }
        // Only a run that is traced tells where the worker has died.
        let death = Death::of(&mut worker);
        let trace = true;
        let mut worker = self.start(Work::Run(case.clone(), RunOptions { trace, ..options }));
        match read_run(&mut worker) {
            None => self.judge_death(case, Trace::of(&worker), Death::of(&mut worker)),
            Some(report) if report.finding.is_some() => report,
            Some(_) => self.unrepeated_death(case, death),
        }
    }

    /// The report of a case that killed one worker, and not the next.
    pub(super) fn unrepeated_death(self, case: &Case, death: Death) -> Report {
        let summary = format!("the scenario ended the process ({})", death.status);
        let mut report = self.judge_death(case, Trace::default(), death);
        if let Some(finding) = &mut report.finding {
            finding.summary = summary;
            if self.engine.abilities().is_systematic {
                finding.mark_unrepeated(IN_A_NEW_PROCESS);
            }
        }
        report
    }

    fn judge_death(self, case: &Case, mut trace: Trace, death: Death) -> Report {
        let trial = self.loaded.trial(self.engine, case);
        let mut tally = Tally::new(&trial, self.engine.engine().granularity(&trial));
        let (status, panics) = (death.status, trace.panics);
        let crash = Crash::Died(log::Death { status, panics });
        trace.log.push(Record::Crash(None, crash));
        tally.report.executions = trace.executions.max(1);
        tally.judge(&trial.plan(Variant::default()), &trace.log);
        if let Some(finding) = &mut tally.report.finding {
            finding.printed = death.printed;
        }
        tally.report
    }

    /// Shrinks a case until that has cost `allowance`. Failures that did not repeat on the way are added to `unrepeated`.
    ///
    /// `hangs_afterwards` says that the case is known to time out after it has shown its failure.
    pub(super) fn shrink(
        self,
        case: &Case,
        original: &Signature,
        allowance: Duration,
        mut hangs_afterwards: bool,
        unrepeated: &mut Vec<(Case, Report)>,
    ) -> ShrinkResult {
        let mut answers = Vec::new();
        let mut cost = Duration::ZERO;
        'workers: loop {
            let is_cut_short = cost > allowance;
            let runner = if hangs_afterwards {
                self.with(short_timeout(self.limits))
            } else {
                self
            };
            let mut worker = runner.start(Work::Shrink {
                case: case.clone(),
                original: original.clone(),
                answers: answers.clone(),
                is_cut_short,
            });
            while let Some(reply) = worker.next_reply() {
                let (answer, own_cost) = match reply {
                    Reply::Answer(answer, cost) => (answer, cost),
                    Reply::Report(report) => {
                        let answer = report.shows(original);
                        hangs_afterwards |= answer && hangs_after(&original.symptom, &report);
                        (answer, report.cost())
                    }
                    Reply::Unrepeated(failure) => {
                        unrepeated.push(*failure);
                        continue;
                    }
                    Reply::Shrunk(scenario) => {
                        let case = Case {
                            scenario,
                            ..case.clone()
                        };
                        return ShrinkResult {
                            case,
                            cost: cost + WORKER_START,
                            is_cut_short,
                            hangs_afterwards,
                        };
                    }
                    _ => continue,
                };
                answers.push(answer);
                cost += own_cost;
                if cost > allowance {
                    continue 'workers;
                }
            }
            if let Some(status) = worker.death() {
                answers.push(original.is_reproduced_by(&Signature::of_death(status)));
                cost += WORKER_START;
            }
        }
    }
}

fn read_run(worker: &mut Process<Reply>) -> Option<Report> {
    let mut report: Option<Report> = None;
    while let Some(reply) = worker.next_reply() {
        match (reply, &mut report) {
            // Only the first report counts. Later ones are about calls that were tried in place of
            // the failing one.
            (Reply::Report(first), None) => report = Some(*first),
            (
                Reply::Confirmed(causes),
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
    report
}

impl Death {
    /// Reads how `worker` died. It must have sent its last frame.
    pub(super) fn of(worker: &mut Process<Reply>) -> Self {
        Self {
            status: worker.death().unwrap_or_default(),
            printed: worker.printed(),
        }
    }
}

impl Trace {
    fn of(worker: &Process<Reply>) -> Self {
        let mut trace = Self::default();
        for traced in worker.journal() {
            match traced {
                Traced::Execution(number) => trace.executions = number,
                Traced::Panic(panic) => trace.panics.push(panic),
                Traced::Record(record) => {
                    // The call returned, so the library caught the panics so far.
                    if matches!(record, Record::Exit(..) | Record::Constructed) {
                        trace.panics.clear();
                    }
                    trace.log.push(record);
                }
            }
        }
        trace
    }
}
