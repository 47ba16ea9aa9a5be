//! What running a scenario showed.

mod history;
mod table;
mod timeline;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_model::{ClassId, EventId, OpId, Outcome};
use syncpetri_protocol::{UNREPEATED, inert};
pub use syncpetri_suite::Verdict;
use syncpetri_suite::coverage::Coverage;
use syncpetri_suite::history::History;
use syncpetri_suite::timeline::Row;
use syncpetri_synthesis::Discovery;

use crate::oracle::{
    BugFamily, Failure, Families, Fidelity, Layer, Mismatch, Oracle, Signature, UntestedCauses,
    counted,
};
use crate::record::injection::InjectionPoints;
use crate::record::log::{Confinement, Crash, Record};

/// The result of running one scenario in all its schedules, or up to its first finding.
///
/// [`Suite`](crate::Suite) has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub(crate) scenario: String,
    pub(crate) events: usize,
    pub(crate) granularity: Granularity,
    pub(crate) executions: usize,
    /// The atomic operations that the engine has scheduled in them.
    pub(crate) operations: u64,
    /// A hash of all that the machine has seen in them, or 0 off the machine.
    #[serde(skip)]
    pub(crate) digest: u64,
    pub(crate) variants: usize,
    /// Whether every schedule was run.
    pub(crate) complete: bool,
    /// Whether the `preempt` engine had a chance to switch inside a call.
    pub(crate) preemptible: bool,
    /// Whether the library took other steps when a schedule was repeated.
    pub(crate) diverged: bool,
    /// Whether its worker must end, as it does when the library is left in the middle of a call for good.
    pub(crate) abandoned: bool,
    /// How its last execution failed to end, if so. The finding may be about something earlier.
    pub(crate) hang: Option<Hang>,
    pub(crate) time: Duration,
    /// How long the search had run when an execution first failed. To confirm and explain that takes longer.
    pub(crate) failed_in: Option<Duration>,
    /// The operations that began.
    pub(crate) ops: BTreeSet<OpId>,
    /// The operations in [`Trial::unsuccessful`](crate::trial::Trial) that could have succeeded and
    /// did not, once for each such call.
    pub(crate) missed: Vec<OpId>,
    #[serde(skip)]
    pub(crate) injection_points: InjectionPoints,
    /// Where the library did something new in the first execution, if the engine can tell.
    #[serde(skip)]
    pub(crate) discoveries: Option<Vec<Discovery>>,
    pub(crate) markers: Option<(usize, usize)>,
    pub(crate) orders: BTreeSet<(usize, usize)>,
    pub(crate) cases: BTreeSet<(OpId, ClassId)>,
    /// The outcomes of each event. The `steps` engine does not collect them.
    pub(crate) outcomes: BTreeSet<(EventId, Outcome)>,
    pub(crate) coverage: Coverage,
    pub(crate) fidelity: Fidelity,
    pub(crate) finding: Option<Finding>,
}

/// How an execution fails to end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Hang {
    /// The engine is sure that it spins, or it has reached the limit on memory.
    Detected,
    /// It has reached this limit on time.
    TimedOut(Duration),
}

/// Where an engine switched tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Granularity {
    Steps,
    LoomCalls,
    LoomOperations { preemptions: usize },
    Preempt { preemptions: usize },
    Threads,
}

/// One execution that the oracle rejects.
///
/// [`Suite`](crate::Suite) has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub(crate) signature: Signature,
    #[serde(skip)]
    pub(crate) untested_causes: Option<UntestedCauses>,
    pub(crate) event: Option<EventId>,
    /// The operation at fault, or `teardown`.
    pub(crate) operation: String,
    pub(crate) summary: String,
    /// The trait that a type lacks, if that is all that is wrong.
    pub(crate) confinement: Option<Confinement>,
    pub(crate) notes: Vec<String>,
    /// A note with what the execution has printed.
    pub(crate) printed: Option<String>,
    pub(crate) timeline: Vec<Row>,
    pub(crate) history: Option<History>,
    raced: bool,
}

impl Report {
    /// The number of events in the scenario.
    pub fn events(&self) -> usize {
        self.events
    }

    /// The number of schedules that were run, over all harness variants.
    pub fn executions(&self) -> usize {
        self.executions
    }

    /// The fewest and the most markers that one execution recorded.
    pub fn markers_per_execution(&self) -> RangeInclusive<usize> {
        let (fewest, most) = self.markers.unwrap_or_default();
        fewest..=most
    }

    /// Whether, in some execution of the race, the event numbered `first` began before `then`.
    pub fn saw_order(&self, first: usize, then: usize) -> bool {
        self.orders.contains(&(first, then))
    }

    /// The share of events that passed the structural layer, from 0 to 1, in the worst execution.
    pub fn fidelity(&self) -> f64 {
        self.fidelity.share()
    }

    /// Whether every schedule was run: neither a finding nor the limit on executions cut it short.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// How long its executions took, without the start of their process.
    #[doc(hidden)]
    pub fn time(&self) -> Duration {
        self.time
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        matches!(self.hang, Some(Hang::TimedOut(_)))
    }

    /// Whether it fails in the same way.
    pub(crate) fn shows(&self, original: &Signature) -> bool {
        self.finding()
            .is_some_and(|finding| original.is_reproduced_by(&finding.signature))
    }

    /// Whether it passed without running every schedule. This is false on real threads, which never
    /// promise to run them all.
    pub(crate) fn is_cut_short(&self) -> bool {
        !self.complete && self.finding.is_none() && self.granularity != Granularity::Threads
    }

    /// What the oracle rejected, if anything.
    pub fn finding(&self) -> Option<&Finding> {
        self.finding.as_ref()
    }
}

impl Finding {
    pub(crate) fn new(
        oracle: Oracle<'_>,
        families: &Families,
        log: &[Record],
        failure: Failure,
    ) -> Self {
        let op = failure
            .event
            .map(|event| &oracle.model.net().ops[oracle.scenario.op_of(event)]);
        let (signature, untested_causes) = oracle.cause(families, log, &failure);
        Self {
            timeline: timeline::rows(oracle, log, &failure),
            history: history::of(oracle, log, &failure),
            operation: op.map_or("teardown", |op| &op.name).to_owned(),
            confinement: log.iter().find_map(|record| match record {
                Record::Crash(_, Crash::Confined(why))
                    if failure.mismatch == Mismatch::WrongCall =>
                {
                    Some(why.clone())
                }
                _ => None,
            }),
            printed: None,
            signature,
            untested_causes,
            event: failure.event,
            summary: inert(&failure.summary),
            raced: failure.raced,
            notes: failure.notes,
        }
    }

    /// Blames a cached scenario that passes when it is interpreted through the adapter.
    pub(crate) fn blame_cached_code(&mut self) {
        self.summary += " in this file, but not through the adapter";
        self.notes.insert(0, "the same scenario passes in every schedule when the adapter makes its calls, so the file must be making others".to_owned());
        self.signature.reclassify(Mismatch::WrongCall);
    }

    /// Makes the finding inconclusive, because the failure did not repeat. `repetition` says what
    /// was tried, such as "the same schedule ran again".
    pub(crate) fn mark_unrepeated(&mut self, repetition: &str) {
        self.summary += &format!(", but not when {repetition}");
        self.notes.insert(0, UNREPEATED.to_owned());
        self.signature.mark_unrepeated();
    }

    /// Makes it `Inconclusive`, for the reason in `note`.
    pub(crate) fn withdraw(&mut self, note: &str) {
        self.notes.insert(0, note.to_owned());
        self.signature.reclassify(Mismatch::Engine);
    }

    pub(crate) fn is_unrepeated(&self) -> bool {
        self.mismatch() == Mismatch::Unrepeatable
    }

    pub(crate) fn mismatch(&self) -> Mismatch {
        self.signature.symptom.mismatch
    }

    /// Its notes, and last what was printed.
    pub(crate) fn all_notes(&self) -> Vec<String> {
        self.notes.iter().chain(&self.printed).cloned().collect()
    }

    /// The finding as it is printed.
    pub(crate) fn to_report(&self) -> syncpetri_protocol::Report {
        syncpetri_protocol::Report {
            schedule: None,
            verdict: self.verdict(),
            kind: self.layer().map(|layer| match self.family() {
                Some(family) => format!("{layer} layer, {family} bug"),
                None => format!("{layer} layer"),
            }),
            summary: self.summary.clone(),
            table: table::lines(&self.timeline),
            notes: self.all_notes(),
        }
    }

    /// Whose fault it is.
    pub fn verdict(&self) -> Verdict {
        match self.layer() {
            Some(Layer::Structural) => Verdict::ConcretizationError,
            Some(_) => Verdict::SemanticFailure,
            None => Verdict::Inconclusive,
        }
    }

    /// The layer that objects; none if the verdict is [`Verdict::Inconclusive`].
    pub fn layer(&self) -> Option<Layer> {
        self.mismatch().layer()
    }

    /// The sort of bug, if the verdict is [`Verdict::SemanticFailure`].
    pub fn family(&self) -> Option<BugFamily> {
        self.mismatch().family(self.raced)
    }
}

impl fmt::Display for Granularity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Steps => f.write_str("steps, switching between calls"),
            Self::LoomCalls => f.write_str("loom, switching between calls"),
            Self::LoomOperations { preemptions } => write!(
                f,
                "loom, switching inside calls, up to {preemptions} preemptions"
            ),
            Self::Preempt { preemptions } => write!(
                f,
                "preempt, switching at atomic operations, up to {}",
                counted(*preemptions, "preemption")
            ),
            Self::Threads => f.write_str("threads, switching where the system likes"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            scenario,
            events,
            executions,
            variants,
            granularity,
            ..
        } = self;
        if let Some(finding) = &self.finding {
            writeln!(f, "{finding}")?;
        }
        let events = counted(*events, "event");
        let executions = counted(*executions, "execution");
        write!(f, "{scenario}: {events}, {executions}")?;
        if *variants > 1 {
            write!(f, " in {variants} variants")?;
        }
        write!(f, " ({granularity})")?;
        write!(f, ", fidelity {:.0}%", (self.fidelity() * 100.0).floor())?;
        if self.is_cut_short() {
            f.write_str("; cut short before every schedule had run")?;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_report().fmt(f)
    }
}
