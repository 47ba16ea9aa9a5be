//! The jobs and replies of a suite's workers, and the entries of their journals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::Scenario;
use syncpetri_model::{ClassId, OpId};
use syncpetri_protocol::Wire;
use syncpetri_protocol::frame::{Entry, Journal};
use syncpetri_suite::coverage::Coverage;

use crate::engine::EngineChoice;
use crate::engine::loom::Library;
use crate::oracle::{Cause, Signature};
use crate::record::log::Confinement;
use crate::record::trace::Traced;
use crate::report::{Granularity, Report};
use crate::trial::OPERATIONS_PER_EXECUTION;

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    /// A hash of the suite, by which a twin that has other source is noticed.
    pub(crate) digest: u64,
    pub(crate) engine: EngineChoice,
    pub(crate) work: Work,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    /// Finds out what the library is written on, from the constructor of this case.
    Detect(Case),
    Explore(WorkerBatch),
    Run(Case, RunOptions),
    /// `answers` are those that earlier workers gave for the first candidates.
    Shrink {
        case: Case,
        original: Signature,
        answers: Vec<bool>,
        /// Whether it is to stop after those.
        is_cut_short: bool,
    },
}

/// A scenario on one instance of the net.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    /// A position among the suite's instances.
    pub(crate) instance: usize,
    pub(crate) scenario: Scenario,
    /// Whether its cached code runs, and not the adapter.
    pub(crate) is_cached: bool,
    pub(crate) effort: Effort,
}

/// How many schedules a case is worth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Effort {
    /// It is one of thousands.
    Drawn,
    /// It has a test of its own.
    Named,
    /// It is known to fail, perhaps seldom.
    KnownToFail,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RunOptions {
    /// Whether to send each record as it is made.
    pub(crate) trace: bool,
    /// Whether to try the suspected causes of a finding against other calls.
    pub(crate) confirm_causes: bool,
}

/// As much of an exploration as one worker lives to do.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WorkerBatch {
    pub(crate) seed: u64,
    /// The instance to begin with, modulo their number.
    pub(crate) turn: usize,
    /// It ends when [`Totals::spent`] reaches this,
    pub(crate) budget: usize,
    /// or after this long.
    pub(crate) time: Option<Duration>,
    /// Those of the earlier legs.
    pub(crate) totals: Totals,
    /// The witnesses that cost too much to meet again.
    pub(crate) avoided: Vec<Scenario>,
    /// The same for those that take a hostile waker or message, without which their like still runs.
    pub(crate) skip_injection_for: Vec<Scenario>,
    /// What the real types have turned out to lack, though the net does not say so.
    pub(crate) confinements: Vec<Confinement>,
}

/// What some scenarios have covered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) scenarios: usize,
    pub(crate) executions: usize,
    /// Against the budget.
    pub(crate) spent: usize,
    /// The scenarios that had more schedules than the engine's limit,
    pub(crate) too_large: usize,
    /// those whose schedules could not be repeated,
    pub(crate) diverged: usize,
    /// and those that were not run, since they have all that an avoided witness has.
    pub(crate) avoided: usize,
    pub(crate) coarsest: Option<Granularity>,
    /// Whether any race gave a chance to switch inside a call.
    pub(crate) preemptible: bool,
    pub(crate) raced: bool,
    pub(crate) instances: BTreeSet<usize>,
    pub(crate) ops: BTreeSet<OpId>,
    pub(crate) cases: BTreeSet<(OpId, ClassId)>,
    /// How often each operation did not succeed although it could have, before it first did.
    pub(crate) missed: BTreeMap<OpId, usize>,
    pub(crate) coverage: Coverage,
}

/// The scenarios, executions, spent budget and avoided scenarios of some [`Totals`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Counts([usize; 4]);

/// The scenario that an exploration is about to run, so that its death has a witness.
#[derive(Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) case: Case,
    pub(crate) counts: Counts,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// How the running scenario came out. Exploration and shrinking send it only as their last reply.
    Report(Box<Report>),
    /// Exploration has met this on this instance, and waits for the driver. The report is in its journal.
    Failed(Signature, usize),
    /// Exploration is at the end of its budget, or of what the net allows.
    Explored(Totals),
    Library(Library),
    /// Whether the next candidate of the shrinking fails alike, and the [cost](Report::cost) of finding out.
    Answer(bool, Duration),
    Shrunk(Scenario),
    /// A candidate has failed in another way, and not when it ran again.
    Unrepeated(Box<(Case, Report)>),
    /// The suspected causes that no other call contradicts.
    Confirmed(BTreeSet<Cause>),
}

/// A scenario counts against the budget once for each so many executions, or part of them.
const EXECUTIONS_PER_UNIT: usize = 50;

/// These hold much of the model, which has serde's traits already, so they are sent as JSON.
macro_rules! send_as_json {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn write(&self, bytes: &mut Vec<u8>) {
                let json = syncpetri_json::to_string(self);
                json.expect("a message is plain data").write(bytes);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                syncpetri_json::from_str(&String::read(bytes)?).ok()
            }
        }
    )*};
}

send_as_json!(Job, Reply, Report, Running, Totals, Traced);

impl Entry for Running {
    const JOURNAL: Journal = Journal(Traced::JOURNAL.0 + 1);
}

/// An exploration writes them only when more than their counts has changed.
impl Entry for Totals {
    const JOURNAL: Journal = Journal(Running::JOURNAL.0 + 1);
}

/// That of the latest scenario of an exploration that has failed.
impl Entry for Report {
    const JOURNAL: Journal = Journal(Totals::JOURNAL.0 + 1);
}

impl Totals {
    pub(crate) fn counts(&self) -> Counts {
        Counts([self.scenarios, self.executions, self.spent, self.avoided])
    }

    pub(crate) fn set_counts(&mut self, counts: Counts) {
        [self.scenarios, self.executions, self.spent, self.avoided] = counts.0;
    }

    /// A value that changes with all else, since that only grows.
    pub(crate) fn extent(&self) -> (usize, Option<Granularity>) {
        let Coverage {
            broken,
            cancelled,
            orders,
        } = &self.coverage;
        let sizes = [
            self.too_large + self.diverged,
            usize::from(self.preemptible) + usize::from(self.raced),
            self.instances.len() + self.ops.len() + self.cases.len(),
            self.missed.values().sum(),
            broken.len() + cancelled.len() + orders.len(),
        ];
        (sizes.iter().sum(), self.coarsest)
    }

    pub(crate) fn count(&mut self, case: &Case, report: &Report) {
        let by_work = report.operations / OPERATIONS_PER_EXECUTION;
        self.count_scenario(case, report.executions, by_work as usize);
        if report.is_cut_short() && report.diverged {
            self.diverged += 1;
        } else if report.is_cut_short() {
            self.too_large += 1;
        }
        let granularity = report.granularity;
        self.coarsest = Some(self.coarsest.map_or(granularity, |it| it.min(granularity)));
        self.preemptible |= report.preemptible;
        self.raced |= !case.scenario.race().is_empty();
        self.ops.extend(&report.ops);
        self.cases.extend(&report.cases);
        for op in &report.missed {
            *self.missed.entry(*op).or_default() += 1;
        }
        self.coverage.extend(&report.coverage);
    }

    /// Counts a scenario that has left no report.
    pub(crate) fn count_unfinished(&mut self, case: &Case) {
        self.count_scenario(case, 1, 0);
    }

    fn count_scenario(&mut self, case: &Case, executions: usize, by_work: usize) {
        self.scenarios += 1;
        self.executions += executions;
        self.spent += executions.max(by_work).div_ceil(EXECUTIONS_PER_UNIT).max(1);
        self.instances.insert(case.instance);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.scenarios += other.scenarios;
        self.executions += other.executions;
        self.too_large += other.too_large;
        self.diverged += other.diverged;
        self.avoided += other.avoided;
        self.instances.extend(&other.instances);
        self.ops.extend(&other.ops);
        self.cases.extend(&other.cases);
        for (op, count) in &other.missed {
            *self.missed.entry(*op).or_default() += count;
        }
        self.coverage.extend(&other.coverage);
    }
}
