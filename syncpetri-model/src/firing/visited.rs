//! The states that a search has been through.

use std::hash::Hash;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How many are compared one by one.
const FEW: usize = 6;

/// A set that hashes nothing while it is small, as it is for nearly every single event.
pub(super) struct Visited<T> {
    first: SmallVec<[T; FEW]>,
    rest: FxHashSet<T>,
}

impl<T: Eq + Hash> Visited<T> {
    pub(super) fn new() -> Self {
        Self {
            first: SmallVec::new(),
            rest: FxHashSet::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.first.len() + self.rest.len()
    }

    /// Whether `state` is new.
    pub(super) fn insert(&mut self, state: T) -> bool {
        if self.first.contains(&state) {
            false
        } else if self.first.len() < FEW {
            self.first.push(state);
            true
        } else {
            self.rest.insert(state)
        }
    }
}
