//! The gap in a call that another task has to get into, for a race to fail.
//!
//! A race that corrupts a library's state has as many symptoms as there are calls to make afterwards,
//! and the net sees nothing that they share. The schedule does: each takes the same preemption.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::{Scenario, Task};
use syncpetri_model::{EventId, OpId};

use super::set_of;

/// The one preemption of a failing schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Window {
    /// The library's frames there, the innermost first. A helper that takes a lock is the innermost
    /// of many windows, so all are kept.
    frames: Vec<String>,
    /// What the other tasks call.
    intruders: BTreeSet<OpId>,
}

impl Window {
    /// None if the library has no frame there.
    pub(crate) fn new(scenario: &Scenario, preempted: Task, frames: Vec<String>) -> Option<Self> {
        let race = scenario.race().map(EventId::new);
        let others = race.filter(|event| scenario.events[*event].task != preempted);
        let intruders = set_of(others.map(|event| scenario.op_of(event)));
        (!frames.is_empty() && !intruders.is_empty()).then_some(Self { frames, intruders })
    }

    /// Whether the same calls get into the same gap in `other`. One method may reach it through
    /// another, as `lock` does through `try_lock`.
    pub(super) fn is_open_in(&self, other: &Self) -> bool {
        let mut frames = self.frames.iter().zip(&other.frames);
        frames.all(|(ours, theirs)| ours == theirs) && self.intruders.is_subset(&other.intruders)
    }
}
