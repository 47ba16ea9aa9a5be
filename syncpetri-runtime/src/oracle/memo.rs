//! Memoises the markings that each segment leads to, since the executions of one scenario share
//! most of their segments.
//!
//! The sets of markings are the states of an automaton that grows as it is used. Orders that meet
//! in the same markings share all that follows, so most executions fire no rule at all.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use syncpetri_model::Marking;

use super::Oracle;
use super::history;
use crate::record::log::{Record, Stop};

syncpetri_model::ids! {
    StateId(u32);
}

/// What the oracle has accepted for one scenario on one engine.
#[derive(Default)]
pub(crate) struct Memo {
    /// The initial marking comes first.
    states: IndexVec<StateId, Arc<[Marking]>>,
    ids: FxHashMap<Arc<[Marking]>, StateId>,
    /// Where each segment has led from each state, by the segment's digest.
    accepted: FxHashMap<(StateId, u64), StateId>,
}

/// How a log that the semantic layers accept compares with earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accepted {
    /// Each of its segments has been seen in that state.
    SeenBefore,
    New,
}

impl Memo {
    /// None unless the log, which must be faithful to the scenario, is sure to pass.
    pub(crate) fn accepts(&mut self, oracle: Oracle<'_>, log: &[Record]) -> Option<Accepted> {
        // A crash, an unbalanced message or a kept waker would end it otherwise.
        let Record::Stop(Stop::Finished(_)) = log.last()? else {
            return None;
        };
        if self.states.is_empty() {
            self.intern(vec![oracle.model.initial().clone()]);
        }
        let mut state = Some(StateId::new(0));
        let mut accepted = Accepted::SeenBefore;
        history::each_segment(oracle, log, |segment| {
            state = state.and_then(|from| {
                let key = (from, segment.digest());
                self.accepted.get(&key).copied().or_else(|| {
                    accepted = Accepted::New;
                    let narrowed = oracle.narrow(segment, &self.states[from]);
                    let to = self.intern(narrowed.ok()?.ok()?);
                    self.accepted.insert(key, to);
                    Some(to)
                })
            });
        });
        state.map(|_| accepted)
    }

    fn intern(&mut self, markings: Vec<Marking>) -> StateId {
        let entry = self.ids.entry(markings.into());
        *entry.or_insert_with_key(|markings| self.states.push(Arc::clone(markings)))
    }
}
