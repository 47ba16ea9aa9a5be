//! Judges each execution of a scenario as it ends, and adds it to the report.

use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::{FxBuildHasher, FxHashSet};
use syncpetri_model::scenario::{MAX_TASKS, Task};
use syncpetri_model::{OpId, Outcome};
use syncpetri_worker::execution;

use super::{Body, NoModel, Trial};
use crate::oracle::{
    Accepted, Failure, Families, Fidelity, Layer, Memo, Mismatch, Oracle, Order, OrderingCheck,
    SUCCESS, SequentialRuns,
};
use crate::record::log::{Crash, Exit, Record};
use crate::record::session::{Plan, Session};
use crate::record::trace::{self, Traced};
use crate::report::{Finding, Granularity, Hang, Report};

/// The executions of one scenario so far.
pub(crate) struct Tally {
    pub(crate) report: Report,
    /// Whether calls overlapped although the library seemed to have no switch points.
    pub(crate) misjudged_library: bool,
    /// Whether the latest execution has read old values, so that real time does not order its calls.
    pub(crate) has_stale_reads: bool,
    /// Whether each execution starts afresh, so that one which is cut off leaves nothing behind.
    pub(crate) is_on_machine: bool,
    families: Arc<Families>,
    survivors: Option<usize>,
    unsuccessful: Vec<OpId>,
    /// The executions that have left a message alive. None if such an execution fails at once.
    pub(crate) unfreed: Option<Vec<Arc<Session>>>,
    latest: Option<Arc<Session>>,
    running: bool,
    /// Digests of the logs that were judged; loom runs many schedules that record the same.
    judged: FxHashSet<u64>,
    memo: Memo,
    /// Present if the net has something `ordered`, and the engine has clocks to check that on.
    ordering: Option<OrderingCheck>,
    no_model: Option<NoModel>,
    /// The answers of the executions, if the trial records sequential runs.
    pub(crate) sequential_runs: SequentialRuns,
    pub(crate) started: Instant,
}

impl Tally {
    pub(crate) fn new(trial: &Trial, granularity: Granularity) -> Self {
        let scenario = &trial.scenario;
        let survivors = match trial.body {
            Body::Cached(_, survivors) => Some(survivors),
            Body::Interpreted(_) => None,
        };
        let has_clocks = matches!(granularity, Granularity::Preempt { .. });
        let report = Report {
            scenario: scenario.name.clone(),
            events: scenario.events.len(),
            granularity,
            executions: 0,
            operations: 0,
            digest: 0,
            variants: 0,
            complete: false,
            preemptible: false,
            diverged: false,
            abandoned: false,
            hang: None,
            time: Default::default(),
            failed_in: None,
            ops: Default::default(),
            missed: Vec::new(),
            injection_points: Default::default(),
            discoveries: None,
            markers: None,
            orders: Default::default(),
            cases: Default::default(),
            outcomes: Default::default(),
            coverage: Default::default(),
            fidelity: Fidelity::FULL,
            finding: None,
        };
        Self {
            report,
            misjudged_library: false,
            has_stale_reads: false,
            is_on_machine: false,
            families: Arc::clone(&trial.families),
            survivors,
            unsuccessful: trial.unsuccessful.clone(),
            unfreed: None,
            latest: None,
            running: false,
            judged: FxHashSet::default(),
            memo: Memo::default(),
            ordering: (trial.model.has_ordering() && has_clocks)
                .then(|| OrderingCheck::new(&trial.model)),
            no_model: trial.no_model.clone(),
            sequential_runs: SequentialRuns::default(),
            started: Instant::now(),
        }
    }

    pub(crate) fn begin(&mut self, session: &Arc<Session>) {
        self.report.executions += 1;
        trace::send(|| Traced::Execution(self.report.executions));
        execution::begin();
        self.latest = Some(Arc::clone(session));
        self.running = true;
    }

    /// Lets go of the latest execution, which has been judged.
    pub(crate) fn forget_session(&mut self) {
        self.latest = None;
    }

    /// Judges the running execution, if there is one. Breaks if there is no point in another.
    pub(crate) fn conclude(&mut self) -> ControlFlow<()> {
        if let (true, Some(session)) = (std::mem::take(&mut self.running), self.latest.clone()) {
            execution::end();
            self.report
                .injection_points
                .merge_max(session.injection_points());
            session.with_log(|mut log| {
                if let Some(unfreed) = self.unfreed.as_mut().filter(|_| leaves_a_message(log)) {
                    unfreed.push(Arc::clone(&session));
                    log = &log[..log.len() - 1];
                }
                self.judge(&session.plan, log);
            });
            self.note_output();
        }
        if self.report.finding.is_some() || self.misjudged_library {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Adds what the latest execution has printed to its finding, if it has one.
    pub(crate) fn note_output(&mut self) {
        if let Some(finding) = &mut self.report.finding {
            finding.printed = execution::printed();
        }
    }

    /// Judges the latest execution again, since the engine has found that it crashed.
    pub(crate) fn conclude_with(&mut self, crash: Crash) {
        match &self.latest {
            _ if self.report.finding.is_some() => {}
            Some(session) => {
                session.note_crash(None, crash);
                self.running = true;
                let _ = self.conclude();
            }
            None => panic!("the engine failed before its first execution: {crash:?}"),
        }
    }

    /// The latest execution, if all that is wrong with it is a message that it has left alive.
    pub(crate) fn leaking_session(&self) -> Option<Arc<Session>> {
        let finding = self.report.finding()?;
        let is_leak = finding.mismatch() == Mismatch::Leak;
        self.latest
            .clone()
            .filter(|session| is_leak && session.with_log(leaves_a_message))
    }

    /// Judges an execution again, for a leak that was not held against it at first.
    pub(crate) fn blame(&mut self, session: &Session) {
        self.report.complete = false;
        session.with_log(|log| self.judge(&session.plan, log));
    }

    /// Takes the finding back, so that it can be looked for again.
    pub(crate) fn retract(&mut self) -> Option<Finding> {
        self.judged.clear();
        self.report.finding.take()
    }

    /// Judges the log of the latest execution.
    pub(crate) fn judge(&mut self, plan: &Plan, log: &[Record]) {
        let granularity = self.report.granularity;
        let digest = || FxBuildHasher.hash_one((log, self.has_stale_reads));
        if granularity != Granularity::Steps && !self.judged.insert(digest()) {
            return;
        }
        let order = match granularity {
            Granularity::LoomOperations { .. } => Order::Causal,
            _ => Order::RealTime,
        };
        let oracle = Oracle {
            model: &plan.model,
            scenario: &plan.scenario,
            order,
            survivors: self.survivors,
            has_model: self.no_model.is_none(),
        };
        // The interpreter is the same in each execution, so its structure is checked in the first.
        let is_faithful = self.survivors.is_none() && self.report.executions > 1;
        let accepted = is_faithful
            .then(|| self.memo.accepts(oracle, log))
            .flatten();
        // On `steps`, a log whose segments were all seen before would add nothing to the report.
        let is_new = accepted != Some(Accepted::SeenBefore) || granularity != Granularity::Steps;
        if is_new && !self.has_stale_reads {
            self.count(oracle, log);
        }
        let (fidelity, failure) = match accepted {
            Some(_) => (Fidelity::FULL, None),
            None => oracle.judge(log),
        };
        let failure = match &self.no_model {
            Some(no_model) => no_model.judge(
                oracle,
                log,
                self.has_stale_reads,
                failure,
                &mut self.sequential_runs,
            ),
            None => failure,
        };
        let failure = self.with_weak_memory(oracle, log, failure);
        if self.has_stale_reads && failure.is_none() {
            return;
        }
        if fidelity.share() < self.report.fidelity.share() {
            self.report.fidelity = fidelity;
        }
        if failure.is_none() {
            oracle.cover(log, &mut self.report.coverage);
            let mut cases = self.report.cases.iter();
            if self.report.executions == 1
                && cases.any(|(op, class)| *class != SUCCESS && self.unsuccessful.contains(op))
            {
                self.report.missed = oracle.missed_successes(log, &self.unsuccessful);
            }
        } else {
            self.report.failed_in.get_or_insert(self.started.elapsed());
            let ends_worker = |record: &Record| match record {
                // End the worker, so that the driver can tell the next one to avoid such scenarios.
                // `Confined` is a mistake in the net, and a spin takes a thousand times as long as
                // an execution that ends.
                Record::Crash(_, Crash::Confined(_) | Crash::Spin) => true,
                Record::Crash(..) => !self.is_on_machine,
                _ => false,
            };
            self.report.abandoned |= log.iter().any(ends_worker);
            self.report.hang = log.iter().find_map(|record| match record {
                Record::Crash(_, Crash::Spin | Crash::OutOfMemory(_)) => Some(Hang::Detected),
                Record::Crash(_, Crash::Overdue(limit)) => Some(Hang::TimedOut(*limit)),
                _ => None,
            });
        }
        self.report.finding =
            failure.map(|failure| Finding::new(oracle, &self.families, log, failure));
    }

    /// Adjusts `failure`, which was found with calls ordered by real time, for weak memory. Stale
    /// reads excuse a wrong answer, unless the net's `ordered` tokens forbid it.
    fn with_weak_memory(
        &mut self,
        oracle: Oracle<'_>,
        log: &[Record],
        failure: Option<Failure>,
    ) -> Option<Failure> {
        match failure {
            Some(failure) if !(self.has_stale_reads && failure.mismatch.is_about_answers()) => {
                Some(failure)
            }
            // No other layer can read a log that strays from its scenario.
            Some(failure) if failure.mismatch.layer() == Some(Layer::Structural) => None,
            _ => self
                .ordering
                .as_mut()?
                .failure(oracle, log, self.has_stale_reads),
        }
    }

    fn count(&mut self, oracle: Oracle<'_>, log: &[Record]) {
        let report = &mut self.report;
        let mut markers = 0;
        let mut raced = Vec::new();
        let mut current = [None; MAX_TASKS + 1];
        let mut inside = None;
        for record in log {
            match record {
                Record::Begin(task, mark, _) => {
                    markers += 1;
                    current[task.index()] = mark.event(oracle.scenario);
                    let op = current[task.index()].map(|event| oracle.scenario.op_of(event));
                    report.ops.extend(op);
                    if *task != Task::MAIN && report.granularity != Granularity::Steps {
                        report
                            .orders
                            .extend(raced.iter().map(|earlier| (*earlier, mark.0)));
                        raced.push(mark.0);
                    }
                }
                Record::End(_) => markers += 1,
                Record::Reentered { .. } | Record::Unwound(_) => inside = None,
                Record::Enter(task, _) => {
                    let interrupts = inside.replace(*task).is_some_and(|other| other != *task);
                    self.misjudged_library |=
                        interrupts && report.granularity == Granularity::LoomCalls;
                }
                Record::Exit(task, exit) => {
                    inside = None;
                    if let (Some(event), Exit::Returned(_, observed)) =
                        (current[task.index()], exit)
                    {
                        let op = oracle.scenario.op_of(event);
                        let class = oracle.model.net().ops[op]
                            .classes
                            .position(|class| class.name == observed.class);
                        report.cases.extend(class.map(|class| (op, class)));
                        if let (Some(class), false) =
                            (class, report.granularity == Granularity::Steps)
                        {
                            let values = observed.values.clone();
                            report.outcomes.insert((event, Outcome { class, values }));
                        }
                    }
                }
                _ => {}
            }
        }
        let (fewest, most) = report.markers.unwrap_or((markers, markers));
        report.markers = Some((fewest.min(markers), most.max(markers)));
    }
}

fn leaves_a_message(log: &[Record]) -> bool {
    matches!(log.last(), Some(Record::Unbalanced(entry)) if entry.drops == 0)
}
