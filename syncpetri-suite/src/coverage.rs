//! What executions exercised, beyond their cases. The runtime gathers it, and the command shows it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use syncpetri_model::{OpId, StateId};

/// The table that [`LINES`](crate::env::LINES) names has the offset of each instruction, in order, as a
/// `u32`. This bit is added once it has run.
pub const REACHED: u32 = 1 << 31;

/// What some executions exercised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The text of each precondition that was false when a call was refused or left pending.
    pub broken: BTreeSet<(OpId, String)>,
    /// Where and when futures were dropped.
    pub cancelled: BTreeSet<(StateId, Moment)>,
    /// The operations that raced, in the order that they began.
    pub orders: BTreeSet<(OpId, OpId)>,
}

/// A stage in the life of a future, as its task sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Moment {
    /// It has not been polled.
    Unpolled,
    /// It is pending.
    Waiting,
    /// It has been woken, and not polled since.
    Woken,
}

impl Coverage {
    /// Adds all that `other` has.
    pub fn extend(&mut self, other: &Self) {
        self.broken.extend(other.broken.iter().cloned());
        self.cancelled.extend(&other.cancelled);
        self.orders.extend(&other.orders);
    }
}
