//! Markings that are a little off, as the state of a faulty library may be.

use serde::{Deserialize, Serialize};

use crate::marking::{LiveHandle, Tokens};
use crate::{HandleId, Marking, PlaceId, SortShort, VarId};

/// A count is tried up to this far from the right one, and at zero.
const REACH: i64 = 3;

/// A way in which one marking differs from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Drift {
    /// The place has more tokens.
    More(PlaceId),
    /// It has fewer.
    Fewer(PlaceId),
    /// It has as many, but others.
    Other(PlaceId),
    /// There are more handles of this kind.
    MoreHandles(HandleId),
    /// There are fewer.
    FewerHandles(HandleId),
    /// One has other fields.
    Fields(HandleId),
}

impl Marking {
    /// The markings that differ from this one in one count. `plain` are the kinds of handle without fields.
    pub fn drifted(&self, plain: impl Iterator<Item = HandleId>) -> Vec<(Drift, Self)> {
        let mut drifted = Vec::new();
        for (place, tokens) in self.places.iter_enumerated() {
            let count = tokens.count();
            let near = (count - REACH).max(1)..=count + REACH;
            for other in near.chain([0]).filter(|other| *other != count) {
                let mut marking = self.clone();
                match &mut marking.places[place] {
                    Tokens::Count(count) => *count = other,
                    Tokens::Colored(_) if other > count => continue,
                    Tokens::Colored(tokens) => drop(tokens.drain(..(count - other) as usize)),
                }
                drifted.push((Drift::of_count(place, count, other), marking));
            }
        }
        for kind in plain {
            let mut more = self.clone();
            more.add_handle(LiveHandle {
                var: VarId::UNBOUND,
                kind,
                fields: Default::default(),
            });
            drifted.push((Drift::MoreHandles(kind), more));
            if let Some(last) = self.handles.iter().rposition(|it| it.kind == kind) {
                let mut fewer = self.clone();
                fewer.handles.remove(last);
                drifted.push((Drift::FewerHandles(kind), fewer));
            }
        }
        drifted
    }

    /// How the places of `later`, and the fields of the handles that both have, differ from these.
    pub fn changes_to(&self, later: &Self) -> Vec<Drift> {
        let mut changes = Vec::new();
        for (place, tokens) in self.places.iter_enumerated() {
            let after = &later.places[place];
            if tokens != after {
                changes.push(Drift::of_count(place, tokens.count(), after.count()));
            }
        }
        for handle in self.handles.iter() {
            if later.handle(handle.var).is_some_and(|it| it != handle) {
                changes.push(Drift::Fields(handle.kind));
            }
        }
        changes.sort_short();
        changes.dedup();
        changes
    }
}

impl Drift {
    fn of_count(place: PlaceId, from: i64, to: i64) -> Self {
        match to.cmp(&from) {
            std::cmp::Ordering::Greater => Self::More(place),
            std::cmp::Ordering::Less => Self::Fewer(place),
            std::cmp::Ordering::Equal => Self::Other(place),
        }
    }
}
