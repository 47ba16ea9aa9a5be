//! Remembers where each segment led, since the executions of one scenario repeat most of theirs.
//!
//! The sets of markings are the states of an automaton that grows as it is used. Orders that meet
//! in the same markings share all that follows, so most executions fire no rule at all.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use syncpetri_model::Marking;

use super::Oracle;
use super::history::{self, Segment};
use crate::record::log::{Record, Stop};

index_vec::define_index_type! {
    struct StateId = u32;
}

/// What the oracle has accepted for one scenario on one engine.
#[derive(Default)]
pub(crate) struct Memory {
    /// The initial marking comes first.
    states: IndexVec<StateId, State>,
    ids: FxHashMap<Vec<Marking>, StateId>,
}

struct State {
    markings: Vec<Marking>,
    accepted: Vec<(Segment, StateId)>,
}

/// How a log that the semantic layers accept compares with earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accepted {
    /// Each of its segments has been seen in that state.
    Familiar,
    New,
}

impl Memory {
    /// None unless the log, which must be faithful to the scenario, is sure to pass.
    pub(crate) fn accepts(&mut self, oracle: Oracle<'_>, log: &[Record]) -> Option<Accepted> {
        // A crash, an unbalanced message or a kept waker would end it otherwise.
        let Record::Stop(Stop::Finished(_)) = log.last()? else {
            return None;
        };
        if self.states.is_empty() {
            self.intern(vec![oracle.model.initial().clone()]);
        }
        let (mut state, mut accepted) = (Some(StateId::new(0)), Accepted::Familiar);
        history::each_segment(oracle, log, |segment| {
            state = state.and_then(|from| {
                self.recall(from, segment).or_else(|| {
                    accepted = Accepted::New;
                    self.learn(oracle, from, segment)
                })
            });
        });
        state.map(|_| accepted)
    }

    fn recall(&self, from: StateId, segment: &Segment) -> Option<StateId> {
        let mut accepted = self.states[from].accepted.iter();
        accepted.find_map(|(known, to)| known.is_like(segment).then_some(*to))
    }

    fn learn(&mut self, oracle: Oracle<'_>, from: StateId, segment: &Segment) -> Option<StateId> {
        let narrowed = oracle.narrow(segment, &self.states[from].markings);
        let to = self.intern(narrowed.ok()?.ok()?);
        self.states[from].accepted.push((segment.clone(), to));
        Some(to)
    }

    fn intern(&mut self, markings: Vec<Marking>) -> StateId {
        *self.ids.entry(markings).or_insert_with_key(|markings| {
            self.states.push(State {
                markings: markings.clone(),
                accepted: Vec::new(),
            })
        })
    }
}
