//! Derives scenarios from a net: legal, near-legal and concurrent ones.
//!
//! Each is built event by event on a replay of the net, so it is valid by construction. Scores
//! choose among a few random candidates, and they favour what has seldom been drawn before.
//! [`shaping`] chooses orders for a race, and [`shrink`] makes a failing scenario small.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

pub mod ablation;
mod concurrent;
pub mod conflict;
mod copy;
mod cycle;
mod dice;
mod draft;
mod fingerprint;
mod key;
mod last_two;
mod legal;
mod long;
mod memory;
mod menu;
mod near_legal;
mod observe;
mod overlaps;
mod plan;
mod release;
mod select;
mod settings;
pub mod shaping;
pub mod shrink;
mod waiters;
mod walk;

pub(crate) use self::copy::{Copier, Orphans};
use self::dice::Dice;
pub(crate) use self::draft::Draft;
pub(crate) use self::fingerprint::fingerprint;
pub(crate) use self::key::Key;
use self::memory::{Coverage, Seen};
use self::menu::Menu;
pub use self::select::{select, select_beside};
pub use self::settings::{Limits, Mix, Settings, Weights};
use crate::conflict::Conflicts;
use syncpetri_model::Model;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Family, Scenario};

const FAMILIES: [Family; 3] = [Family::Legal, Family::NearLegal, Family::Concurrent];

/// After this many failures and duplicates in a row, a family is taken to have no more.
const ATTEMPTS: usize = 500;
/// One legal trace in this many is long.
const LONG_EVERY: u64 = 48;

/// An endless, seeded source of distinct scenarios, in constant memory.
pub struct Synthesizer<'m> {
    cx: Context<'m>,
    seen: Seen,
    /// The share of each of [`FAMILIES`], or zero once it has run out.
    shares: [usize; 3],
    drawn: u64,
    legal_drawn: u64,
}

/// What all scenarios of one synthesizer share.
struct Context<'m> {
    model: &'m Model,
    settings: Settings,
    conflicts: Conflicts,
    menu: Menu,
    dice: Dice,
    coverage: Coverage,
    /// Apart from `coverage`, where counts this slow would fade.
    cycles: Coverage,
}

impl<'m> Synthesizer<'m> {
    /// A synthesizer that has drawn nothing yet.
    pub fn new(model: &'m Model, settings: Settings) -> Self {
        let Mix {
            legal,
            near_legal,
            concurrent,
        } = settings.mix;
        Self {
            seen: Seen::new(),
            shares: [legal, near_legal, concurrent].map(usize::from),
            drawn: 0,
            legal_drawn: 0,
            cx: Context {
                model,
                conflicts: Conflicts::new(model.net()),
                menu: Menu::new(model.net(), &settings),
                dice: Dice::new(settings.seed),
                coverage: Coverage::new(),
                cycles: Coverage::new(),
                settings,
            },
        }
    }

    /// A new scenario of this family, named after it and a serial number. None if many attempts
    /// found nothing new, and always for [`Family::Written`].
    pub fn next(&mut self, family: Family) -> Result<Option<Scenario>, Fault> {
        let Some(keyword) = family.keyword() else {
            return Ok(None);
        };
        let (model, cx) = (self.cx.model, &mut self.cx);
        for _ in 0..ATTEMPTS {
            let walk = match family {
                Family::NearLegal => near_legal::near_legal(cx)?,
                Family::Concurrent => concurrent::concurrent(cx)?,
                Family::Legal | Family::Written => {
                    self.legal_drawn += 1;
                    let Settings { guided, limits, .. } = cx.settings;
                    if guided
                        && limits.long_events > limits.events
                        && self.legal_drawn.is_multiple_of(LONG_EVERY)
                    {
                        long::long(cx)?
                    } else {
                        legal::legal(cx)?
                    }
                }
            };
            if let Some(walk) = walk
                && walk.draft.len() > 0
                && self.seen.insert(fingerprint(model, &walk.draft.scenario))
            {
                self.drawn += 1;
                let name = format!("{keyword}_{}", self.drawn);
                return Ok(Some(walk.draft.finish(name, family, model.args().to_vec())));
            }
        }
        Ok(None)
    }

    /// A new scenario of a family drawn by [`Settings::mix`]. None when all have run out.
    pub fn next_mixed(&mut self) -> Result<Option<Scenario>, Fault> {
        while let Some(last) = self.shares.iter().sum::<usize>().checked_sub(1) {
            let (mut ticket, mut position) = (self.cx.dice.between(0, last), 0);
            while ticket >= self.shares[position] {
                ticket -= self.shares[position];
                position += 1;
            }
            match self.next(FAMILIES[position])? {
                Some(scenario) => return Ok(Some(scenario)),
                None => self.shares[position] = 0,
            }
        }
        Ok(None)
    }
}
