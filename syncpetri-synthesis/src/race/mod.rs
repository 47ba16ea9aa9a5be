//! Races: a prefix, the tasks, and a suffix that observes.

mod blocking;
mod crowd;
mod free;
mod last_handles;
mod overlaps;
mod plan;
mod sections;
mod shape;
mod undo;
mod waking;

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Class;
use syncpetri_model::{EventId, OpId};

use self::plan::{PlannedRace, RacePlanner};
use self::shape::Shape;
use crate::context::Context;
use crate::copy::{Copier, Orphans};
use crate::operations::ActionKind;
use crate::trace::{Prefixes, crowd_prefix, deep_prefix};
use crate::walk::Walk;

/// How many races are planned on one prefix before it is given up.
const PLANS: usize = 3;
/// The share of prefixes, in percent, that end by repeating a call until a place is full or empty.
const SATURATED_PERCENT: u32 = 8;
/// The share of races after a long prefix, in percent, that release a whole crowd, if the net has
/// futures.
const BATCHED_PERCENT: u32 = 25;

pub(crate) fn race<'m>(
    cx: &mut Context<'m>,
    prefixes: &mut Prefixes<'m>,
) -> Result<Option<Walk<'m>>, Fault> {
    let share = cx.settings.deep_race_percent;
    let is_deep = cx.settings.has_long_traces() && cx.random.percent(share);
    let is_at_boundary = prefixes.landmarks.has_boundaries() && cx.random.percent(2 * share);
    let is_batched = is_deep && !cx.ops.futures.is_empty() && cx.random.percent(BATCHED_PERCENT);
    let (mut walk, shape) = if is_batched {
        let Some(walk) = crowd_prefix(cx)? else {
            return Ok(None);
        };
        (walk, Shape::Batched)
    } else if is_deep || is_at_boundary {
        let walk = if is_deep {
            deep_prefix(cx)?
        } else {
            prefixes.landmarks.before_boundary(cx)?
        };
        let Some(walk) = walk else {
            return Ok(None);
        };
        let shape = Shape::after_cycle(cx, &walk);
        (walk, shape)
    } else {
        let shape = Shape::draw(cx);
        let mut walk = prefixes.take(cx, shape.prepares_itself())?;
        if cx.random.percent(SATURATED_PERCENT)
            && let Some(ActionKind::Call(op)) = cx.random.pick(&walk.swarm)
            && !cx.conflicts.changes_lifecycle(op)
        {
            walk.saturate(cx, op, walk.room() / 3)?;
        }
        (walk, shape)
    };
    let script = shape.script(cx, &mut walk)?;
    if !script.is_empty() {
        let planned = RacePlanner::scripted(cx, &mut walk, script)?;
        if walk.fork(cx, &planned, shape)? {
            return Ok(Some(walk));
        }
    }
    // Fall back on a free race, except after a crowd: that prefix is too costly for a race that has
    // nothing to do with it.
    for _ in 0..if is_batched { 0 } else { PLANS } {
        let planned = RacePlanner::free(cx, &mut walk)?;
        if walk.fork(cx, &planned, Shape::Free)? {
            return Ok(Some(walk));
        }
    }
    Ok(None)
}

/// A race in which a call of the blocking operation `op` has to wait, and is released.
pub(crate) fn around_blocked_call<'m>(
    cx: &mut Context<'m>,
    op: OpId,
) -> Result<Option<Walk<'m>>, Fault> {
    const DRAWS: usize = 24;
    for _ in 0..DRAWS {
        let mut walk = Walk::new(cx);
        let script = blocking::released(cx, &mut walk, op)?;
        let planned = RacePlanner::scripted(cx, &mut walk, script)?;
        if walk.fork(cx, &planned, Shape::Released)? {
            let draft = &walk.draft;
            let succeeds = |id: EventId| {
                let first = draft.replay.facts[id].outcomes.first();
                draft.scenario.op_of(id) == op && first.is_some_and(|first| first.class == 0)
            };
            if draft.scenario.events.indices().any(succeeds) {
                return Ok(Some(walk));
            }
        }
    }
    Ok(None)
}

impl<'m> Walk<'m> {
    /// Adds the events of the race that the net accepts, and a suffix. If they make no valid race,
    /// it adds nothing and returns false.
    fn fork(
        &mut self,
        cx: &mut Context<'m>,
        planned: &PlannedRace,
        shape: Shape,
    ) -> Result<bool, Fault> {
        let most = cx.settings.limits.long_race_events.min(self.room());
        if !(2..=most).contains(&planned.events.len()) {
            return Ok(false);
        }
        let net = cx.model.net();
        let checkpoint = self.draft.checkpoint();
        let first = self.draft.len();
        let was_beyond_limits = self.draft.beyond_limits;
        // Allow handles beyond the default `max`. Otherwise the handle that is being dropped would
        // leave no room for those that the other tasks make.
        let spares_handle = shape == Shape::LastHandle;
        self.draft.beyond_limits |= spares_handle;
        let mut copier = Copier::new(&self.draft, &planned.vars, Orphans::Remove);
        let raced = copier.race(&mut self.draft, &planned.events)?;
        let race = (first..self.draft.len()).map(EventId::new);
        let ops: Vec<_> = race
            .clone()
            .map(|id| self.draft.scenario.op_of(id))
            .collect();
        let mut exceeds_max = false;
        let is_sound = race.zip(&ops).all(|(id, op)| {
            let facts = &self.draft.replay.facts[id];
            let mut made = net.ops[*op].classes.iter().flat_map(Class::handles);
            exceeds_max |= facts.may_exceed_max;
            !facts.may_stop
                && (self.may_block || !net.ops[*op].is_blocking())
                && (!facts.may_exceed_max
                    || spares_handle && made.all(|kind| net.handles[kind].max_is_default))
        });
        if !(raced && is_sound) {
            self.draft.restore(&checkpoint);
            self.draft.beyond_limits = was_beyond_limits;
            return Ok(false);
        }
        self.draft.beyond_limits = was_beyond_limits || exceeds_max;
        self.observe(cx, &ops)?;
        Ok(true)
    }
}
