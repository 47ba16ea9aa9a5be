//! What a trial has in place of a model.

use std::sync::Arc;

use syncpetri_suite::Inference;
use syncpetri_synthesis::shaping::Variant;

use crate::interpret::Adapter;
use crate::oracle::{SequentialRuns, Specification};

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
    /// Nothing more. The library's sequential runs have only themselves to agree with.
    Unjudged,
    /// They are sequential runs of the reference, in each order.
    RecordsReference,
    /// They are sequential runs of the library, in the one order that these edges leave.
    RecordsLibrary(Variant),
    /// They must agree with these.
    Judged(Arc<SequentialRuns>),
}

impl NoModel {
    pub(crate) fn specification(&self) -> Specification {
        match self.reference {
            Some(_) => Specification::Reference,
            None => Specification::Library,
        }
    }
}
