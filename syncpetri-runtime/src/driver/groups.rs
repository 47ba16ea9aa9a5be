//! Keeps one witness for each bug.

use std::cmp::Reverse;
use std::time::Duration;

use super::bugs::Bug;
use crate::report::Report;
use crate::worker::protocol::Case;

/// The failures that one bug explains.
#[derive(Clone)]
pub(super) struct Group {
    /// The failure that explains the others, or else the shortest.
    pub(super) bug: Bug,
    /// The reason, if an `accept!` covers it.
    pub(super) accepted: Option<String>,
    /// How many executions the test had run, and for how long, when it first saw one of these
    /// failures.
    pub(super) found_after: (usize, Duration),
}

impl Group {
    /// A group for each failure that did not repeat. No `accept!` can cover those.
    pub(super) fn of_unrepeated(
        failures: Vec<(Case, Report)>,
        found_after: (usize, Duration),
    ) -> impl Iterator<Item = Self> {
        let bugs = failures
            .into_iter()
            .filter_map(|(case, report)| Bug::new(case, report));
        bugs.map(move |bug| Self {
            bug,
            accepted: None,
            found_after,
        })
    }

    /// The best witness is the shortest, and then the one that shows on the most instances.
    fn rank(&self) -> (usize, Reverse<usize>, usize) {
        let instances = self.bug.identity.instances.len();
        (
            self.bug.events(),
            Reverse(instances),
            self.bug.case.instance,
        )
    }

    /// An accepted bug never stands for one that is not, which would hide it.
    pub(super) fn explains(&self, other: &Self) -> bool {
        self.accepted == other.accepted && self.bug.identity.explains(&other.bug.identity)
    }
}

/// Merges `new` into `groups`. Returns true if it is a new bug, unrelated to all known ones.
pub(super) fn insert(groups: &mut Vec<Group>, mut new: Group) -> bool {
    let is_better = |known: &Group| new.explains(known) && new.rank() < known.rank();
    if groups
        .iter()
        .any(|known| known.explains(&new) && !is_better(known))
    {
        return false;
    }
    let explained: Vec<_> = groups.extract_if(.., |known| new.explains(known)).collect();
    for known in &explained {
        new.found_after = new.found_after.min(known.found_after);
    }
    groups.push(new);
    groups.sort_by_key(Group::rank);
    explained.is_empty()
}
