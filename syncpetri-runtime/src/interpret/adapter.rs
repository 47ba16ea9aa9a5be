//! The adapter as a table of steps, which `#[scenarios]` fills in.

use std::fmt;

use syncpetri_model::net::Net;
use syncpetri_model::scenario::Scenario;
use syncpetri_model::{IndexVec, OpId};

use super::store::{Produced, Step};
use crate::record::log::Exit;
use crate::record::observe::{Observe, Observed};
use crate::record::run::Reply;

/// The constructor and the steps that were compiled in, by name.
pub struct Steps {
    /// `new`. Its arguments are the const parameters, then `m0` if there is one.
    pub constructor: Step,
    /// One for each operation that the adapter covers.
    pub ops: Vec<(&'static str, Step)>,
}

/// The steps, matched to a net.
pub(crate) struct Adapter {
    pub(super) constructor: Step,
    pub(super) ops: IndexVec<OpId, Option<Step>>,
}

impl Adapter {
    pub(crate) fn new(net: &Net, steps: &Steps) -> Self {
        let step_named = |wanted: &str| {
            steps
                .ops
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|(_, step)| *step)
        };
        Self {
            constructor: steps.constructor,
            ops: net.ops.iter().map(|op| step_named(&op.name)).collect(),
        }
    }

    /// Whether it can run `op`. A drop needs no step.
    pub(crate) fn covers(&self, net: &Net, op: OpId) -> bool {
        self.ops[op].is_some() || net.ops[op].is_drop()
    }

    /// An operation of `scenario` that it cannot run.
    pub(crate) fn gap(&self, net: &Net, scenario: &Scenario) -> Option<OpId> {
        scenario
            .events
            .indices()
            .map(|event| scenario.op_of(event))
            .find(|op| !self.covers(net, *op))
    }
}

impl Produced<'_> {
    /// The results of the constructor, without their handles.
    pub fn constructed() -> Self {
        Self::new(Exit::Done)
    }

    /// The results of a call, without their handles.
    pub fn observed(outcome: &impl Observe) -> Self {
        Self::new(outcome.exit())
    }

    /// The same in a suite with no model, where `text` is the whole result.
    pub fn printed(
        op: &'static str,
        class: &'static str,
        has_values: bool,
        text: fmt::Arguments<'_>,
    ) -> Self {
        Self::new(Exit::Returned(
            op,
            Observed::printed(class, has_values, text),
        ))
    }
}
