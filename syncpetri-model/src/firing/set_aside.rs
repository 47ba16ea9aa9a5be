//! What a pending `waits` call may hide from other calls.
//!
//! A `waits` operation promises no fairness, yet many libraries hand a token to a waiter before
//! it is polled. The marking does not track that. Other calls instead fire on every *view* of the
//! marking that lacks what the waiters could have been given.
//!
//! A thousand plain tokens have a thousand views, which most rules cannot tell apart: `take Free * n`
//! only asks whether there are `n`. So a rule notes its [`Margins`] as it runs, and the views within
//! them are skipped.

use std::cell::Cell;

use index_vec::IndexVec;

use super::{Activity, Fault, Moves, Progress};
use crate::marking::Tokens;
use crate::net::{Net, PlaceKind};
use crate::{EventId, Marking, Model, Outcome, PlaceId, SortShort, Value};

/// Tokens that the library may have set aside for waiters.
#[derive(Default)]
pub(super) struct SetAside(Vec<(PlaceId, Tokens)>);

impl SetAside {
    fn remove_from(&self, marking: &Marking) -> Marking {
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
                        tokens.sort_short();
                    }
                }
                (tokens, _) => {
                    *tokens = Tokens::Count(tokens.count().saturating_add(hidden.count()))
                }
            }
        }
    }
}

/// For each place, how many more tokens could be hidden with the rules running just as they did.
pub(super) struct Margins(IndexVec<PlaceId, Cell<i64>>);

impl Margins {
    pub(super) fn narrow(&self, place: PlaceId, margin: i64) {
        self.0[place].set(self.0[place].get().min(margin));
    }
}

/// A place, and the most of its tokens that waiters may have been given.
type Claim = (PlaceId, i64);

/// Gets a view, what it hides, and where to note margins.
type Visit<'a> = dyn FnMut(&Marking, &SetAside, Option<&Margins>) -> Result<(), Fault> + 'a;

struct Views<'a> {
    net: &'a Net,
    marking: &'a Marking,
    hidden: SetAside,
    margins: Margins,
    count: usize,
}

impl Views<'_> {
    /// Visits each combination of portions of `claims`, on top of what is already hidden.
    fn vary(&mut self, claims: &[Claim], visit: &mut Visit<'_>) -> Result<(), Fault> {
        let Some((&(place, most), rest)) = claims.split_first() else {
            self.count += 1;
            return visit(
                &self.hidden.remove_from(self.marking),
                &self.hidden,
                Some(&self.margins),
            );
        };
        let definition = &self.net.places[place];
        let crowded = || Fault::Crowded(definition.name.clone());
        self.margins.0[place].set(i64::MAX);
        self.vary(rest, visit)?;
        let mut colored = match &self.marking.places[place] {
            Tokens::Count(_) => None,
            Tokens::Colored(tokens) => {
                let portions = portions(&definition.kind, tokens, most as usize);
                Some(portions.ok_or_else(crowded)?.into_iter())
            }
        };
        let mut amount = 0_i64;
        loop {
            let portion = match &mut colored {
                Some(portions) => portions.next().map(Tokens::Colored),
                None => {
                    amount = amount.saturating_add(self.margins.0[place].replace(i64::MAX));
                    amount
                        .checked_add(1)
                        .filter(|next| *next <= most)
                        .map(Tokens::Count)
                }
            };
            let Some(portion) = portion else {
                return Ok(());
            };
            if self.count >= Fault::MAX_HAND_OVERS {
                return Err(crowded());
            }
            amount = portion.count();
            self.hidden.0.push((place, portion));
            self.vary(rest, visit)?;
            self.hidden.0.pop();
        }
    }
}

impl Model {
    /// What waiters other than `viewer` may have been given.
    fn claims(&self, marking: &Marking, viewer: EventId) -> Vec<Claim> {
        let mut claims: Vec<Claim> = Vec::new();
        let waiters = marking
            .calls
            .iter()
            .filter(|call| call.polled && call.id != viewer);
        for wanted in waiters.flat_map(|call| self.hand_overs(call)) {
            let held = marking.places[wanted.place].count();
            let share = if wanted.weighted { held } else { 1 };
            match claims.iter_mut().find(|(place, _)| *place == wanted.place) {
                Some((_, most)) => *most = most.saturating_add(share).min(held),
                None if held > 0 => claims.push((wanted.place, share)),
                None => {}
            }
        }
        claims
    }

    /// Visits the views that a rule of `viewer` could tell apart. The first hides nothing.
    pub(super) fn each_view(
        &self,
        marking: &Marking,
        viewer: EventId,
        visit: &mut Visit<'_>,
    ) -> Result<(), Fault> {
        let claims = self.claims(marking, viewer);
        if claims.is_empty() {
            return visit(marking, &SetAside::default(), None);
        }
        let mut views = Views {
            net: self.net(),
            marking,
            hidden: SetAside::default(),
            margins: Margins(marking.places.iter().map(|_| Cell::new(i64::MAX)).collect()),
            count: 0,
        };
        views.vary(&claims, visit)
    }

    /// Whether a probe that overlaps no other call may have `outcome` in `marking`.
    ///
    /// A probe of a count tells all views apart, so this tries the likely ones first.
    pub fn probe_may_read(
        &self,
        marking: &Marking,
        activity: Activity<'_>,
        outcome: &Outcome,
    ) -> Result<bool, Fault> {
        let Some(call) = self.token_of(marking, activity) else {
            return Ok(false);
        };
        let gives_it = |moves: &Moves| {
            moves
                .iter()
                .any(|found| matches!(&found.progress, Progress::Returned(own) if own == outcome))
        };
        let mut moves = Moves::new();
        self.own_moves(marking, &call, activity, None, &mut moves)?;
        if gives_it(&moves) {
            return Ok(true);
        }
        if let Some(Progress::Returned(whole)) = moves.first().map(|found| &found.progress)
            && let ([Value::Int(whole)], [Value::Int(seen)]) =
                (&whole.values[..], &outcome.values[..])
        {
            let missing = whole.saturating_sub(*seen).saturating_abs();
            for (place, most) in self.claims(marking, call.id) {
                if missing <= most && matches!(marking.places[place], Tokens::Count(_)) {
                    let view = SetAside(vec![(place, Tokens::Count(missing))]).remove_from(marking);
                    self.own_moves(&view, &call, activity, None, &mut moves)?;
                }
            }
        }
        Ok(gives_it(&moves) || gives_it(&self.moves(marking, activity)?))
    }
}

/// The ways to set aside between one and `most` of the tokens. None if there are too many.
fn portions(kind: &PlaceKind, tokens: &[Value], most: usize) -> Option<Vec<Vec<Value>>> {
    if most >= Fault::MAX_HAND_OVERS {
        return None;
    }
    if !matches!(kind, PlaceKind::Bag(..)) {
        return Some((1..=most).map(|count| tokens[..count].to_vec()).collect());
    }
    let mut subsets: Vec<Vec<Value>> = vec![Vec::new()];
    for token in tokens {
        let smaller = subsets.iter().filter(|subset| subset.len() < most);
        let grown: Vec<_> = smaller
            .map(|subset| [subset, std::slice::from_ref(token)].concat())
            .collect();
        subsets.extend(grown);
        if subsets.len() > Fault::MAX_HAND_OVERS {
            return None;
        }
    }
    Some(subsets.split_off(1))
}
