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
    /// A hash of the suite, to detect a twin that was built from different source.
    pub(crate) digest: u64,
    pub(crate) engine: EngineChoice,
    pub(crate) work: Work,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    /// Finds out whether the library uses loom's primitives, by running the constructor of this
    /// case.
    Detect(Case),
    Explore(WorkerBatch),
    Run(Case, RunOptions),
    /// Shrinks a case. `answers` says whether each of the first candidates failed, as earlier
    /// workers found, so that this worker can continue where they ended.
    Shrink {
        case: Case,
        original: Signature,
        answers: Vec<bool>,
        /// Whether to stop after replaying `answers`, and try no new candidate.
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
    /// Exploration drew it, as one of thousands.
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

/// The stretch of an exploration that one worker runs. If the worker ends early, the driver starts
/// another with a new batch.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WorkerBatch {
    pub(crate) seed: u64,
    /// The instance to begin with, modulo their number.
    pub(crate) turn: usize,
    /// The batch ends when [`Totals::spent`] reaches this.
    pub(crate) budget: usize,
    /// The batch also ends after this long.
    pub(crate) time: Option<Duration>,
    /// The totals of the earlier batches.
    pub(crate) totals: Totals,
    /// Witnesses that are too slow to meet again. Scenarios that resemble one are skipped.
    pub(crate) avoided: Vec<Scenario>,
    /// Slow witnesses that need an injected fault. Scenarios that resemble one still run, but
    /// without injection.
    pub(crate) skip_injection_for: Vec<Scenario>,
    /// The `Send` and `Sync` bounds that the real types turned out to lack, although the net
    /// assumes them.
    pub(crate) confinements: Vec<Confinement>,
}

/// What some scenarios have covered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) scenarios: usize,
    pub(crate) executions: usize,
    /// How much of the budget is used. A scenario with many executions counts more than once.
    pub(crate) spent: usize,
    /// How many scenarios had more schedules than the engine's limit.
    pub(crate) too_large: usize,
    /// How many scenarios had schedules that could not be repeated.
    pub(crate) diverged: usize,
    /// How many scenarios were skipped for resembling one of [`WorkerBatch::avoided`].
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

/// The scenario that an exploration is about to run. If the worker dies, the driver reads it from
/// the journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) case: Case,
    pub(crate) counts: Counts,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// How the running scenario came out. Exploration and shrinking send it only as their last reply.
    Report(Box<Report>),
    /// A scenario has failed with this signature on this instance. The worker waits for the driver,
    /// and the report is in its journal.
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

/// A scenario costs one unit of the budget for every this many executions, rounded up.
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

/// An exploration writes its totals only when something other than their [`Counts`] has changed.
impl Entry for Totals {
    const JOURNAL: Journal = Journal(Running::JOURNAL.0 + 1);
}

/// The report of the exploration's latest failing scenario.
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

    /// A value that changes whenever anything but the [`Counts`] does. Sizes are enough for that,
    /// because the totals only grow.
    pub(crate) fn coverage_stamp(&self) -> (usize, Option<Granularity>) {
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
        self.coarsest = Some(
            self.coarsest
                .map_or(granularity, |coarsest| coarsest.min(granularity)),
        );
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
