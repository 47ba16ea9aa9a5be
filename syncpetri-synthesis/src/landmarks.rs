//! The places at which the library has done something new, from which later scenarios start.
//!
//! A *boundary* is where a cycle of calls that has long been the same takes a new path: a block
//! ends, or a table grows. Races start just before one. A *frontier* is any other event that has
//! reached new code once the common paths are known, and traces and races go on from there.

use std::rc::Rc;

use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Event, Scenario};
use syncpetri_model::{EventId, OpId};

use crate::context::Context;
use crate::copy::{Copier, Orphans};
use crate::operations::kinds_of;
use crate::walk::Walk;

/// The most boundaries that are kept, and the most frontiers.
const MAX_KEPT: usize = 24;
/// A discovery in this many first calls of an operation is not a boundary, since first calls take
/// new paths anyway.
const FIRST_CALLS: usize = 4;
/// Boundaries within this many events get the most races. Deeper ones get fewer, since every
/// schedule runs the prefix again.
const CHEAP_EVENTS: usize = 64;

/// An event in which the library did something new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discovery {
    /// The event, which is outside the race.
    pub event: EventId,
    /// Whether no earlier scenario had done it. Otherwise it is new only in this one.
    pub is_first: bool,
}

/// A trace that only repeats a cycle, to find its boundaries.
#[derive(Clone)]
pub(crate) struct BoundaryScan {
    pub(crate) ops: Vec<OpId>,
    /// The number of events in one round.
    pub(crate) round: usize,
}

#[derive(Default)]
pub(crate) struct Landmarks {
    boundaries: Vec<(Landmark, BoundaryScan)>,
    frontiers: Vec<Landmark>,
}

#[derive(Clone)]
struct Landmark {
    scenario: Rc<Scenario>,
    event: EventId,
}

impl Landmarks {
    pub(crate) fn add_boundaries(
        &mut self,
        cx: &mut Context<'_>,
        boundary_scan: &BoundaryScan,
        scenario: &Scenario,
        discoveries: &[Discovery],
    ) {
        let is_late = |event: &EventId| {
            let earlier = (0..event.index()).map(|index| scenario.op_of(EventId::new(index)));
            earlier.filter(|op| *op == scenario.op_of(*event)).count() >= FIRST_CALLS
        };
        let events: Vec<_> = discoveries
            .iter()
            .map(|discovery| discovery.event)
            .filter(is_late)
            .collect();
        let Some(last) = events.last() else {
            return;
        };
        let scenario = up_to(scenario, *last);
        for event in events {
            let scenario = Rc::clone(&scenario);
            let boundary = (Landmark { scenario, event }, boundary_scan.clone());
            keep(cx, &mut self.boundaries, boundary);
        }
    }

    pub(crate) fn add_frontier(
        &mut self,
        cx: &mut Context<'_>,
        scenario: &Scenario,
        discoveries: &[Discovery],
    ) {
        let race = scenario.race();
        let longest = cx.settings.limits.events / 2;
        let is_usable = |discovery: &&Discovery| {
            let is_in_prefix = race.is_empty() || discovery.event.index() < race.start;
            discovery.is_first && is_in_prefix && discovery.event.index() < longest
        };
        if let Some(Discovery { event, .. }) = discoveries.iter().rfind(is_usable).copied() {
            let scenario = up_to(scenario, event);
            keep(cx, &mut self.frontiers, Landmark { scenario, event });
        }
    }

    pub(crate) fn has_boundaries(&self) -> bool {
        !self.boundaries.is_empty()
    }

    pub(crate) fn has_frontiers(&self) -> bool {
        !self.frontiers.is_empty()
    }

    /// A walk that stops up to two rounds short of a boundary. Its swarm has the calls of the cycle.
    pub(crate) fn before_boundary<'m>(
        &self,
        cx: &mut Context<'m>,
    ) -> Result<Option<Walk<'m>>, Fault> {
        let weight =
            |(landmark, _): &(Landmark, _)| 100_000 / landmark.event.index().max(CHEAP_EVENTS);
        let weights: Vec<_> = self.boundaries.iter().map(weight).collect();
        let Some(position) = cx.random.weighted(&weights) else {
            return Ok(None);
        };
        let (landmark, boundary_scan) = &self.boundaries[position];
        let short = cx.random.between(0, 2 * boundary_scan.round);
        let mut walk = Walk::with_swarm(cx, kinds_of(cx.model.net(), &boundary_scan.ops));
        landmark.copy(&mut walk, landmark.event.index().saturating_sub(short))?;
        walk.make_room_for_deep_race(cx);
        Ok(Some(walk))
    }

    /// A walk that stops just before a frontier, or just after it.
    pub(crate) fn at_frontier<'m>(&self, cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
        let Some(landmark) = cx.random.pick_from(self.frontiers.iter()) else {
            return Ok(None);
        };
        let op = landmark.scenario.op_of(landmark.event);
        let passes = cx.model.net().ops[op].panic_class().is_none() && cx.random.percent(70);
        let core = Some(op).filter(|op| cx.ops.calls.contains(op));
        let swarm = cx.swarm_around(core.as_slice());
        let mut walk = Walk::with_swarm(cx, swarm);
        landmark.copy(&mut walk, landmark.event.index() + usize::from(passes))?;
        Ok(Some(walk))
    }
}

impl Landmark {
    /// Copies the first `length` events of its scenario into a new walk.
    fn copy(&self, walk: &mut Walk<'_>, length: usize) -> Result<(), Fault> {
        let events: &[Event] = &self.scenario.events.raw[..length];
        let mut copier = Copier::new(&walk.draft, &self.scenario.vars, Orphans::Remove);
        copier.sequence(&mut walk.draft, events)
    }
}

fn up_to(scenario: &Scenario, last: EventId) -> Rc<Scenario> {
    let mut scenario = scenario.clone();
    scenario.events.truncate(last.number());
    scenario.events.shrink_to_fit();
    Rc::new(scenario)
}

fn keep<T>(cx: &mut Context<'_>, kept: &mut Vec<T>, item: T) {
    if kept.len() == MAX_KEPT {
        kept.swap_remove(cx.random.between(0, MAX_KEPT - 1));
    }
    kept.push(item);
}
