//! The point inside a call at which another task must run for a race to fail.
//!
//! A race that corrupts a library's state can show a different symptom in each later call, and the
//! net sees nothing that they share. But their schedules all have the same preemption.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use syncpetri_model::scenario::{Scenario, Task};
use syncpetri_model::{EventId, OpId};

use super::set_of;

/// The one preemption of a failing schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PreemptionWindow {
    /// The library's frames there, the innermost first. A helper that takes a lock is the innermost
    /// of many windows, so all are kept.
    frames: Vec<String>,
    /// What the other tasks call.
    concurrent_ops: BTreeSet<OpId>,
}

impl PreemptionWindow {
    /// None if the library has no frame there.
    pub(crate) fn new(scenario: &Scenario, preempted: Task, frames: Vec<String>) -> Option<Self> {
        let race = scenario.race().map(EventId::new);
        let others = race.filter(|event| scenario.events[*event].task != preempted);
        let concurrent_ops = set_of(others.map(|event| scenario.op_of(event)));
        (!frames.is_empty() && !concurrent_ops.is_empty()).then_some(Self {
            frames,
            concurrent_ops,
        })
    }

    /// Whether `other` is preempted at the same point, by at least the same calls. Only the frames
    /// that both have are compared, since one method may reach the point through another, as `lock`
    /// does through `try_lock`.
    pub(super) fn matches(&self, other: &Self) -> bool {
        let mut frames = self.frames.iter().zip(&other.frames);
        frames.all(|(ours, theirs)| ours == theirs)
            && self.concurrent_ops.is_subset(&other.concurrent_ops)
    }
}
