//! The source of scenarios, which decides what kind comes next.

use std::collections::BTreeSet;

use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_model::{Model, OpId};

use crate::context::Context;
use crate::coverage::Seen;
use crate::fingerprint::fingerprint;
use crate::landmarks::{BoundaryScan, Discovery};
use crate::trace::{FarTraces, Focus, Prefixes, Tours, boundary_scan, legal, long, near_legal};
use crate::walk::Walk;
use crate::{Mix, Settings, race};

/// After this many failed or duplicate draws in a row, a kind of scenario is taken to be exhausted.
const ATTEMPTS: usize = 500;
/// One legal trace in this many is long.
const LONG_EVERY: u64 = 48;
/// The discoveries of this many first scenarios make no frontiers, since those scenarios reach new
/// code whatever they do.
const WARM_UP_SCENARIOS: u64 = 40;
/// The first boundary scan comes after this many scenarios, and each later one after three times as
/// many as the last.
const FIRST_SCAN: u64 = 12;
const SCAN_DRAWS: usize = 4;

/// What [`Mix`] gives a share to.
#[derive(Clone, Copy)]
enum ScenarioKind {
    Legal(Focus),
    NearLegal,
    Concurrent,
}

const KINDS: [ScenarioKind; 4] = [
    ScenarioKind::Legal(Focus::Any),
    ScenarioKind::Legal(Focus::Blocking),
    ScenarioKind::NearLegal,
    ScenarioKind::Concurrent,
];

/// An endless, seeded source of distinct scenarios, in constant memory.
pub struct Synthesizer<'m> {
    cx: Context<'m>,
    seen: Seen,
    tours: Tours,
    far_traces: FarTraces,
    prefixes: Prefixes<'m>,
    /// The share of each of [`KINDS`], or zero once it has run out.
    shares: [usize; 4],
    drawn: u64,
    legal_drawn: u64,
    /// How many scenarios were passed to [`Self::learn`]. If the engine reports no discoveries,
    /// there are no boundary scans.
    scenarios_learned: u64,
    next_scan: u64,
    discovery_use: DiscoveryUse,
}

/// What to record from the discoveries of the latest scenario.
enum DiscoveryUse {
    Boundaries(BoundaryScan),
    Frontier,
    Nothing,
}

impl<'m> Synthesizer<'m> {
    /// A synthesizer that has drawn nothing yet.
    pub fn new(model: &'m Model, settings: Settings) -> Self {
        let mut cx = Context::new(model, settings);
        let Mix {
            legal,
            blocking,
            near_legal,
            concurrent,
        } = cx.settings.mix;
        let blocking = if cx.ops.blocking.is_empty() {
            0
        } else {
            blocking
        };
        Self {
            seen: Seen::new(),
            tours: Tours::new(&mut cx),
            far_traces: FarTraces::new(&cx),
            prefixes: Prefixes::default(),
            shares: [legal, blocking, near_legal, concurrent].map(usize::from),
            drawn: 0,
            legal_drawn: 0,
            scenarios_learned: 0,
            next_scan: FIRST_SCAN,
            discovery_use: DiscoveryUse::Nothing,
            cx,
        }
    }

    /// Continues from an earlier synthesizer that was lost with its worker. `reached` has the
    /// operations that its scenarios ran.
    ///
    /// If every new synthesizer began with tours and short traces, a bug that often ends the
    /// process would hide all later scenarios.
    pub fn resume(&mut self, reached: &BTreeSet<OpId>) {
        self.tours.skip(reached);
        self.far_traces.keep_at_most_one(&mut self.cx);
        self.legal_drawn = self.cx.random.between(0, LONG_EVERY as usize) as u64;
    }

    /// A new scenario of this family, named after it and a serial number. None if many attempts
    /// found nothing new, and always for [`Family::Written`].
    pub fn next(&mut self, family: Family) -> Result<Option<Scenario>, Fault> {
        match family {
            Family::Written => Ok(None),
            Family::Legal => self.next_of(ScenarioKind::Legal(Focus::Any)),
            Family::NearLegal => self.next_of(ScenarioKind::NearLegal),
            Family::Concurrent => self.next_of(ScenarioKind::Concurrent),
        }
    }

    /// A new scenario of a family drawn by [`Settings::mix`]. None when all have run out.
    ///
    /// The first few are tours, which together call each available operation so that it succeeds.
    pub fn next_mixed(&mut self) -> Result<Option<Scenario>, Fault> {
        while let Some(walk) = self.tours.next(&mut self.cx)? {
            if let Some(scenario) = self.finish(walk, Family::Legal)? {
                return Ok(Some(scenario));
            }
        }
        while let Some(op) = self.tours.next_blocked() {
            if let Some(walk) = race::around_blocked_call(&mut self.cx, op)?
                && let Some(scenario) = self.finish(walk, Family::Concurrent)?
            {
                return Ok(Some(scenario));
            }
        }
        while let Some(walk) = self.far_traces.next(&mut self.cx)? {
            if let Some(scenario) = self.finish(walk, Family::Legal)? {
                self.discovery_use = DiscoveryUse::Nothing;
                return Ok(Some(scenario));
            }
        }
        if let Some(scenario) = self.next_scan()? {
            return Ok(Some(scenario));
        }
        while let Some(position) = self.cx.random.weighted(&self.shares) {
            match self.next_of(KINDS[position])? {
                Some(scenario) => return Ok(Some(scenario)),
                None => self.shares[position] = 0,
            }
        }
        Ok(None)
    }

    /// Records where the library did something new in `scenario`, which must be the latest and must
    /// have passed.
    pub fn learn(&mut self, scenario: &Scenario, discoveries: &[Discovery]) {
        self.scenarios_learned += 1;
        let cx = &mut self.cx;
        let landmarks = &mut self.prefixes.landmarks;
        match std::mem::replace(&mut self.discovery_use, DiscoveryUse::Nothing) {
            DiscoveryUse::Boundaries(boundary_scan) => {
                landmarks.add_boundaries(cx, &boundary_scan, scenario, discoveries);
            }
            DiscoveryUse::Frontier if self.scenarios_learned > WARM_UP_SCENARIOS => {
                landmarks.add_frontier(cx, scenario, discoveries);
            }
            DiscoveryUse::Frontier | DiscoveryUse::Nothing => {}
        }
    }

    fn next_scan(&mut self) -> Result<Option<Scenario>, Fault> {
        let settings = &self.cx.settings;
        let has_deep_races = settings.has_long_traces() && settings.deep_race_percent > 0;
        if !has_deep_races || self.scenarios_learned < self.next_scan {
            return Ok(None);
        }
        self.next_scan *= 3;
        for _ in 0..SCAN_DRAWS {
            if let Some((walk, boundary_scan)) = boundary_scan(&mut self.cx)?
                && let Some(scenario) = self.finish(walk, Family::Legal)?
            {
                self.discovery_use = DiscoveryUse::Boundaries(boundary_scan);
                return Ok(Some(scenario));
            }
        }
        Ok(None)
    }

    /// Keeps `scenario` from being drawn.
    pub(crate) fn exclude(&mut self, scenario: &Scenario) {
        self.seen.insert(fingerprint(self.cx.model, scenario));
    }

    fn next_of(&mut self, kind: ScenarioKind) -> Result<Option<Scenario>, Fault> {
        for _ in 0..ATTEMPTS {
            let (walk, family) = match kind {
                ScenarioKind::Legal(focus) => (self.legal(focus)?, Family::Legal),
                ScenarioKind::NearLegal => (
                    near_legal(&mut self.cx, &mut self.prefixes)?,
                    Family::NearLegal,
                ),
                ScenarioKind::Concurrent => (
                    race::race(&mut self.cx, &mut self.prefixes)?,
                    Family::Concurrent,
                ),
            };
            if let Some(walk) = walk
                && let Some(scenario) = self.finish(walk, family)?
            {
                return Ok(Some(scenario));
            }
        }
        Ok(None)
    }

    fn legal(&mut self, focus: Focus) -> Result<Option<Walk<'m>>, Fault> {
        self.legal_drawn += 1;
        if self.cx.settings.has_long_traces() && self.legal_drawn.is_multiple_of(LONG_EVERY) {
            long(&mut self.cx, focus)
        } else {
            legal(&mut self.cx, focus, &mut self.prefixes).map(Some)
        }
    }

    /// The walk's scenario, if it is new and can be brought to an end.
    fn finish(&mut self, mut walk: Walk<'m>, family: Family) -> Result<Option<Scenario>, Fault> {
        let model = self.cx.model;
        if walk.draft.len() == 0
            || !walk.prepare_teardown(&mut self.cx)?
            || !self.seen.insert(fingerprint(model, &walk.draft.scenario))
        {
            return Ok(None);
        }
        self.drawn += 1;
        self.discovery_use = if walk.draft.beyond_limits {
            DiscoveryUse::Nothing
        } else {
            DiscoveryUse::Frontier
        };
        Ok(family.keyword().map(|keyword| {
            let name = format!("{keyword}_{}", self.drawn);
            walk.draft.finish(name, family, model.args().to_vec())
        }))
    }
}
