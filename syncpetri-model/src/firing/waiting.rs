//! When a polled call may stay pending, and what a pending `waits` call may hide from others.
//!
//! A `waits` operation promises no fairness, yet many libraries hand a token to a waiter before
//! it is polled. The marking does not track that. Other calls instead fire on every view of the
//! marking that lacks what the waiters could have been given.

use super::{Activity, Fault, Move, Phase, Progress};
use crate::marking::{Call, Tokens};
use crate::net::{HandOver, Net, Place, PlaceKind, RuleKind};
use crate::{EventId, Marking, Model, PlaceId, Value};

/// Tokens that the library may have set aside for waiters.
#[derive(Clone, Default)]
pub(super) struct SetAside(Vec<(PlaceId, Tokens)>);

impl SetAside {
    pub(super) fn remove_from(&self, marking: &Marking) -> Marking {
        let mut view = marking.clone();
        for (place, hidden) in &self.0 {
            match (&mut view.places[*place], hidden) {
                (Tokens::Colored(tokens), Tokens::Colored(hidden)) => {
                    for token in hidden {
                        if let Some(position) = tokens.iter().position(|other| other == token) {
                            tokens.remove(position);
                        }
                    }
                }
                (tokens, _) => *tokens = Tokens::Count(tokens.count() - hidden.count()),
            }
        }
        view
    }

    pub(super) fn restore_to(&self, net: &Net, marking: &mut Marking) {
        for (place, hidden) in &self.0 {
            match (&mut marking.places[*place], hidden) {
                (Tokens::Colored(tokens), Tokens::Colored(hidden)) => {
                    tokens.splice(0..0, hidden.iter().cloned());
                    if matches!(net.places[*place].kind, PlaceKind::Bag(..)) {
                        tokens.sort();
                    }
                }
                (tokens, _) => {
                    *tokens = Tokens::Count(tokens.count().saturating_add(hidden.count()))
                }
            }
        }
    }
}

impl Model {
    /// The marking after a poll of `call` returns `Pending`.
    pub fn left_pending(&self, marking: &Marking, call: EventId) -> Marking {
        let mut marking = marking.clone();
        if let Some(position) = marking
            .calls
            .iter()
            .position(|other| other.id == call && !other.polled)
        {
            marking.calls[position].polled = true;
        }
        marking
    }

    /// The move by which a blocking call becomes a waiter. A future does so by returning `Pending`.
    pub(super) fn start_blocking(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
    ) -> Result<Option<Move>, Fault> {
        if activity.phase != Phase::Poll || !self.net().ops[activity.op].is_blocking() {
            return Ok(None);
        }
        Ok(match marking.call(activity.call) {
            Some(call) if !call.polled && self.may_wait(marking, call)? => Some(Move {
                marking: self.left_pending(marking, call.id),
                progress: Progress::Continues,
                rule: None,
                stale: false,
            }),
            _ => None,
        })
    }

    /// The position of a required rule with which `call` could go on now, unless a `Pending` rule excuses it.
    pub fn due_rule(&self, marking: &Marking, call: &Call) -> Result<Option<usize>, Fault> {
        let (mut due, mut excused) = (None, false);
        self.each_enabled(
            marking,
            call,
            |kind| Phase::Poll.includes(kind),
            |position, rule, _| {
                match rule.kind {
                    RuleKind::Pending => excused = true,
                    _ if !rule.optional => due = due.or(Some(position)),
                    _ => {}
                }
                Ok(())
            },
        )?;
        Ok(due.filter(|_| !excused))
    }

    /// Whether a correct library could leave `call` pending and unwoken.
    pub fn may_wait(&self, marking: &Marking, call: &Call) -> Result<bool, Fault> {
        Ok(self.rivals(marking, call).next().is_some() || self.due_rule(marking, call)?.is_none())
    }

    /// A polled call that must go on but has not been woken, with the rule that is due.
    pub fn stuck_call<'m>(
        &self,
        marking: &'m Marking,
        woken: impl Fn(EventId) -> bool,
    ) -> Result<Option<(&'m Call, usize)>, Fault> {
        let neglected = |call: &Call| {
            if woken(call.id) {
                Ok(None)
            } else {
                self.due_rule(marking, call)
            }
        };
        'calls: for call in marking.calls.iter().filter(|call| call.polled) {
            let Some(rule) = neglected(call)? else {
                continue;
            };
            for rival in self.rivals(marking, call) {
                if neglected(rival)?.is_none() {
                    continue 'calls;
                }
            }
            return Ok(Some((call, rule)));
        }
        Ok(None)
    }

    /// Each non-empty choice of tokens that waiters other than `viewer` may have been given.
    pub(super) fn set_aside_options(
        &self,
        marking: &Marking,
        viewer: EventId,
    ) -> Result<Vec<SetAside>, Fault> {
        let waiters = marking
            .calls
            .iter()
            .filter(|call| call.polled && call.id != viewer);
        let claims: Vec<&HandOver> = waiters.flat_map(|call| self.hand_overs(call)).collect();
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let mut options = vec![SetAside::default()];
        for (place, tokens) in marking.places.iter_enumerated() {
            let claims = claims.iter().filter(|claim| claim.place == place);
            let most = claims.fold(0_i64, |most, claim| {
                if claim.weighted {
                    tokens.count()
                } else {
                    most.saturating_add(1)
                }
            });
            let Place { name, kind } = &self.net().places[place];
            let room = Fault::MAX_HAND_OVERS / options.len() - 1;
            let portions = portions(kind, tokens, most.min(tokens.count()), room)
                .ok_or_else(|| Fault::Crowded(name.clone()))?;
            for (earlier, portion) in
                (0..options.len()).flat_map(|i| portions.iter().map(move |p| (i, p)))
            {
                let mut option = options[earlier].clone();
                option.0.push((place, portion.clone()));
                options.push(option);
            }
        }
        Ok(options.split_off(1))
    }

    fn hand_overs(&self, call: &Call) -> &[HandOver] {
        &self.net().ops[self.net().states[call.state].op].hand_overs
    }

    /// The other waiters that may have been given tokens that `call` takes or reads.
    fn rivals<'m>(
        &'m self,
        marking: &'m Marking,
        call: &'m Call,
    ) -> impl Iterator<Item = &'m Call> {
        let wanted = |claim: &HandOver| {
            self.hand_overs(call)
                .iter()
                .any(|own| own.place == claim.place)
        };
        let others = marking
            .calls
            .iter()
            .filter(|other| other.polled && other.id != call.id);
        others.filter(move |other| self.hand_overs(other).iter().any(wanted))
    }
}

/// The ways to set aside between one and `most` of the tokens. None if there are more than `room`.
fn portions(kind: &PlaceKind, tokens: &Tokens, most: i64, room: usize) -> Option<Vec<Tokens>> {
    if most > room as i64 {
        return None;
    }
    Some(match (kind, tokens) {
        (_, Tokens::Count(_)) => (1..=most).map(Tokens::Count).collect(),
        (PlaceKind::Bag(..), Tokens::Colored(tokens)) => {
            let mut subsets: Vec<Vec<Value>> = vec![Vec::new()];
            for token in tokens {
                let smaller = subsets.iter().filter(|subset| (subset.len() as i64) < most);
                let grown: Vec<_> = smaller
                    .map(|subset| [subset, std::slice::from_ref(token)].concat())
                    .collect();
                subsets.extend(grown);
                if subsets.len() - 1 > room {
                    return None;
                }
            }
            subsets.into_iter().skip(1).map(Tokens::Colored).collect()
        }
        (_, Tokens::Colored(tokens)) => (1..=most as usize)
            .map(|n| Tokens::Colored(tokens[..n].to_vec()))
            .collect(),
    })
}
