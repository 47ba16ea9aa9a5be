//! The beginnings of legal traces, which races and near-legal traces start from.
//!
//! Most of the cost of a scenario is in choosing its events, and a beginning that a legal trace has
//! paid for is as good as a new one. Each is used once.

use syncpetri_model::firing::Fault;

use crate::context::Context;
use crate::landmarks::Landmarks;
use crate::walk::Walk;

/// How many are kept.
const STOCK: usize = 16;
/// The share of prefixes, in percent, that are empty. A library may set itself up in its first call.
const EMPTY: u32 = 6;
/// The share of scenarios, in percent, that go on from where the library has done something new.
const FROM_FRONTIER: u32 = 10;

#[derive(Default)]
pub(crate) struct Prefixes<'m> {
    stock: Vec<Walk<'m>>,
    pub(crate) landmarks: Landmarks,
}

impl<'m> Prefixes<'m> {
    /// Lets `walk` wander to `length`, and keeps a copy of it from somewhere on the way.
    pub(super) fn keep_one_of(
        &mut self,
        cx: &mut Context<'m>,
        walk: &mut Walk<'m>,
        length: usize,
    ) -> Result<(), Fault> {
        let longest = longest(cx);
        let from = cx.random.between(1, longest.min(length));
        let mut wanted = self.stock.len() < STOCK;
        walk.wander_visiting(cx, length, &mut |walk, _| {
            if wanted && (from..=longest).contains(&walk.draft.len()) {
                wanted = false;
                self.stock.push(walk.clone());
            }
            Ok(())
        })
    }

    pub(super) fn perhaps_frontier(&self, cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
        if self.landmarks.has_frontiers() && cx.random.percent(FROM_FRONTIER) {
            return self.landmarks.at_frontier(cx);
        }
        Ok(None)
    }

    /// One that was kept, or else a new one, which is half as long if `short`.
    pub(crate) fn take(&mut self, cx: &mut Context<'m>, short: bool) -> Result<Walk<'m>, Fault> {
        if cx.random.percent(EMPTY) {
            return Ok(Walk::new(cx));
        }
        if let Some(walk) = self.perhaps_frontier(cx)?.or_else(|| self.stock.pop()) {
            return Ok(walk);
        }
        let mut walk = Walk::new(cx);
        let length = cx.random.between(0, longest(cx));
        walk.wander(cx, if short { length / 2 } else { length })?;
        Ok(walk)
    }
}

/// It leaves as many events for the suffix of a race.
fn longest(cx: &Context<'_>) -> usize {
    let limits = cx.settings.limits;
    limits.events.saturating_sub(limits.race_events) / 2
}
