//! The beginnings of legal traces, which races and near-legal traces start from.
//!
//! Most of the cost of a scenario is in choosing its events, so reusing the beginning of a legal
//! trace is cheaper than drawing a new one. Each is reused once.

use syncpetri_model::firing::Fault;

use crate::context::Context;
use crate::landmarks::Landmarks;
use crate::walk::Walk;

/// The most prefixes that are kept.
const MAX_KEPT: usize = 16;
/// The share of prefixes, in percent, that are empty. A library may set itself up in its first call.
const EMPTY_PERCENT: u32 = 6;
/// The share of scenarios, in percent, that go on from where the library has done something new.
const FRONTIER_PERCENT: u32 = 10;

#[derive(Default)]
pub(crate) struct Prefixes<'m> {
    kept: Vec<Walk<'m>>,
    pub(crate) landmarks: Landmarks,
}

impl<'m> Prefixes<'m> {
    /// Extends `walk` randomly to `length`, and keeps a copy of it from a random point on the way.
    pub(super) fn extend_and_keep_prefix(
        &mut self,
        cx: &mut Context<'m>,
        walk: &mut Walk<'m>,
        length: usize,
    ) -> Result<(), Fault> {
        let longest = longest(cx);
        let from = cx.random.between(1, longest.min(length));
        let mut wanted = self.kept.len() < MAX_KEPT;
        walk.extend_randomly_visiting(cx, length, &mut |walk, _| {
            if wanted && (from..=longest).contains(&walk.draft.len()) {
                wanted = false;
                self.kept.push(walk.clone());
            }
            Ok(())
        })
    }

    pub(super) fn perhaps_frontier(&self, cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
        if self.landmarks.has_frontiers() && cx.random.percent(FRONTIER_PERCENT) {
            return self.landmarks.at_frontier(cx);
        }
        Ok(None)
    }

    /// A prefix: empty, from a frontier, one that was kept, or else a new one. A new one is half as
    /// long if `short`.
    pub(crate) fn take(&mut self, cx: &mut Context<'m>, short: bool) -> Result<Walk<'m>, Fault> {
        if cx.random.percent(EMPTY_PERCENT) {
            return Ok(Walk::new(cx));
        }
        if let Some(walk) = self.perhaps_frontier(cx)?.or_else(|| self.kept.pop()) {
            return Ok(walk);
        }
        let mut walk = Walk::new(cx);
        let length = cx.random.between(0, longest(cx));
        walk.extend_randomly(cx, if short { length / 2 } else { length })?;
        Ok(walk)
    }
}

/// The longest prefix. It leaves as many events again for the suffix of a race.
fn longest(cx: &Context<'_>) -> usize {
    let limits = cx.settings.limits;
    limits.events.saturating_sub(limits.race_events) / 2
}
