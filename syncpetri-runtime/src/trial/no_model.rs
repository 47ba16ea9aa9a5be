//! What a trial has in place of a model.

use std::sync::Arc;

use syncpetri_suite::Inference;
use syncpetri_synthesis::shaping::Variant;

use crate::interpret::Adapter;
use crate::oracle::{
    Failure, Oracle, SequentialOracle, SequentialRuns, Specification, mark_lone_hang_inconclusive,
};
use crate::record::log::Record;

/// How a trial of a suite with no model is run and judged.
#[derive(Clone)]
pub(crate) struct NoModel {
    pub(crate) inference: Arc<Inference>,
    pub(crate) reference: Option<Arc<Adapter>>,
    pub(crate) role: Role,
}

/// What the executions of such a trial are for. Crashes and memory are checked in each role.
#[derive(Clone)]
pub(crate) enum Role {
    /// The answers are not checked, because there is nothing to compare them with.
    Unjudged,
    /// The executions are sequential runs of the reference, one for each order.
    RecordsReference,
    /// The execution is a sequential run of the library, in the one order that these edges allow.
    RecordsLibrary(Variant),
    /// The executions must agree with these sequential runs.
    Judged(Arc<SequentialRuns>),
}

impl NoModel {
    pub(super) fn runs_reference(&self) -> bool {
        matches!(self.role, Role::RecordsReference)
    }

    /// Judges the answers in `log`. `failure` is what the inferred net has found, and that net
    /// allows every answer. A sequential run is added to `recorded`.
    pub(super) fn judge(
        &self,
        oracle: Oracle<'_>,
        log: &[Record],
        has_stale_reads: bool,
        mut failure: Option<Failure>,
        recorded: &mut SequentialRuns,
    ) -> Option<Failure> {
        let sequential = SequentialOracle {
            oracle,
            inference: &self.inference,
            specification: match self.reference {
                Some(_) => Specification::Reference,
                None => Specification::Library,
            },
            has_stale_reads,
        };
        let deadlock = failure.take_if(|failure| sequential.is_waiting(failure, log));
        if let Some(mut failure) = failure {
            // In the role `Judged`, the sequential runs have already shown that no unmarked call is
            // meant to wait.
            if !matches!(self.role, Role::Judged(_)) {
                mark_lone_hang_inconclusive(&mut failure, log);
            }
            return Some(failure);
        }
        let lost_wake_up = oracle.lost_wake_up(log).filter(|_| !self.runs_reference());
        lost_wake_up.or_else(|| match &self.role {
            Role::Unjudged => None,
            Role::RecordsReference | Role::RecordsLibrary(_) => {
                recorded.add(oracle.scenario, log);
                None
            }
            Role::Judged(runs) => sequential.compare(runs, log, deadlock),
        })
    }
}
