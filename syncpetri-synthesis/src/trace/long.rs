//! Long traces: a short cycle of calls, repeated up to a power of two.
//!
//! Blocks, batches and rings come in such sizes, and narrow counters wrap there.

use syncpetri_model::firing::Fault;

use super::Focus;
use super::cycle::{Cycle, TEST_ROUNDS};
use crate::context::Context;
use crate::landmarks::BoundaryScan;
use crate::operations::{ActionKind, kinds_of};
use crate::random::Best;
use crate::walk::Walk;

/// How many repeatable cycles compete.
const CANDIDATES: usize = 5;
/// How many cycles are drawn to find them.
const DRAWS: usize = 32;
/// How many cycles are drawn after one prefix.
const DRAWS_PER_PREFIX: usize = 8;
/// The most probes after each event of a cycle.
const MAX_PROBES: usize = 3;
/// The most tokens that are put in a buffer before a cycle starts to pass tokens through it.
const MAX_BACKLOG: usize = 40;
/// In a trace of up to this many rounds, probes follow every event. In a longer one, they come only
/// near a power of two.
const MAX_DENSE_ROUNDS: usize = 70;
/// The rounds of a boundary scan: just past 256. A cycle that does not pass tokens through gets
/// half as many, just past 128.
const SCAN_ROUNDS: usize = 270;

/// A number of rounds, and its weight.
type Size = (usize, usize);

const TRACE_SIZES: [Size; 4] = [(32, 35), (64, 20), (128, 5), (256, 40)];
/// Each event costs as much as there are calls pending, so a crowd stays smaller.
const CROWD_SIZES: [Size; 2] = [(32, 50), (64, 50)];
const BATCH_SIZES: [Size; 2] = [(32, 85), (64, 15)];
/// Every schedule of a race runs its prefix again, so prefixes are mostly short.
const PREFIX_SIZES: [Size; 5] = [(8, 15), (16, 15), (32, 55), (64, 13), (256, 2)];

pub(crate) fn long<'m>(cx: &mut Context<'m>, focus: Focus) -> Result<Option<Walk<'m>>, Fault> {
    let Some((mut walk, cycle)) = rarest_cycle(cx, focus, &|_| true)? else {
        return Ok(None);
    };
    let ordinary = cx.settings.limits.events;
    let end = walk.max_events - ordinary;
    let ahead = perhaps_build_backlog(cx, &mut walk, &cycle)?;
    let sizes: &[Size] = if cycle.adds_futures {
        &CROWD_SIZES
    } else {
        &TRACE_SIZES
    };
    let rounds = size(cx, sizes, end / (cycle.actions.len() + 1)) + cx.random.between(0, 4);
    let mut probes = cx.probes_of(&cycle.ops);
    cx.random.shuffle(&mut probes);
    probes.truncate(if cycle.adds_futures { 1 } else { MAX_PROBES });
    for round in TEST_ROUNDS + 1..rounds {
        let is_critical = is_near_power(round) || is_near_power(round + ahead);
        let probes = if is_critical || rounds <= MAX_DENSE_ROUNDS {
            &probes[..]
        } else {
            &[]
        };
        let lasted = walk.repeat(&cycle, &mut |walk| {
            for probe in probes {
                walk.perform_any(cx, ActionKind::Call(*probe))?;
            }
            if is_critical && !cycle.adds_futures {
                walk.add_refusals(cx, &cycle)?;
            }
            Ok(())
        })?;
        if !lasted || walk.draft.len() >= end {
            break;
        }
    }

    walk.probe(cx, MAX_PROBES, &cycle.ops)?;
    if cx.random.percent(70) {
        walk.release(cx)?;
    }
    walk.swarm.extend(cx.swarm());
    let length = walk.draft.len() + cx.random.between(1, ordinary / 3);
    walk.extend_randomly(cx, length)?;
    walk.observe(cx, &[])?;
    Ok(Some(walk))
}

/// A prefix for a race. It repeats a cycle until just short of a power of two. If the cycle builds
/// a crowd, or fills a buffer that is then nearly drained, it stops just past the power. Its swarm
/// has the calls of the cycle.
pub(crate) fn deep_prefix<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let Some((mut walk, cycle)) = rarest_cycle(cx, Focus::Any, &|_| true)? else {
        return Ok(None);
    };
    let ordinary = cx.settings.limits.events;
    let ahead = perhaps_build_backlog(cx, &mut walk, &cycle)?;
    let most = if cycle.adds_futures {
        32
    } else {
        (walk.max_events - ordinary) / (cycle.actions.len() + 1)
    };
    let power = size(cx, &PREFIX_SIZES, most);
    let drains = cycle.adds_tokens && cx.random.percent(50);
    let rounds = if cycle.adds_futures || drains {
        power + cx.random.between(0, 2)
    } else {
        power.saturating_sub(cx.random.between(0, 3) + cx.random.between(0, 1) * ahead)
    };
    for _ in TEST_ROUNDS + 1..rounds {
        if !walk.repeat(&cycle, &mut |_| Ok(()))? {
            break;
        }
    }
    let mut ops = cycle.ops;
    if cycle.adds_tokens
        && let Some(receive) = cx.random.pick(&cx.ops.receives)
    {
        ops.push(receive);
        if drains {
            let left = cx.random.between(1, 3);
            walk.saturate(cx, receive, rounds.saturating_sub(left))?;
        }
    }
    walk.swarm = kinds_of(cx.model.net(), &ops);
    walk.make_room_for_deep_race(cx);
    Ok(Some(walk))
}

/// A walk that leaves just over 32 or 64 calls waiting, which is more than a library wakes in one batch.
pub(crate) fn crowd_prefix<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let Some((mut walk, cycle)) = rarest_cycle(cx, Focus::Any, &|cycle| cycle.adds_waiters)? else {
        return Ok(None);
    };
    let batch = size(cx, &BATCH_SIZES, usize::MAX);
    for _ in TEST_ROUNDS + 1..batch + cx.random.between(1, 2) {
        if !walk.repeat(&cycle, &mut |_| Ok(()))? {
            return Ok(None);
        }
    }
    walk.make_room_for_deep_race(cx);
    // Each waiter is polled once more before anything else is observed.
    walk.max_events += walk.futures().count();
    Ok(Some(walk))
}

/// A trace that only repeats a cycle, to find where the library takes a new path. If the cycle
/// fills a buffer, the trace then drains it.
pub(crate) fn boundary_scan<'m>(
    cx: &mut Context<'m>,
) -> Result<Option<(Walk<'m>, BoundaryScan)>, Fault> {
    let Some((mut walk, cycle)) = rarest_cycle(cx, Focus::Any, &|_| true)? else {
        return Ok(None);
    };
    // A crowd shows nothing new until it is released.
    if cycle.adds_futures || walk.draft.beyond_limits {
        return Ok(None);
    }
    perhaps_build_backlog(cx, &mut walk, &cycle)?;
    let rounds = if cycle.passes_tokens {
        SCAN_ROUNDS
    } else {
        SCAN_ROUNDS / 2
    };
    let end = walk.max_events - cx.settings.limits.events;
    for _ in TEST_ROUNDS + 1..rounds {
        if walk.draft.len() >= end || !walk.repeat(&cycle, &mut |_| Ok(()))? {
            break;
        }
    }
    let mut boundary_scan = BoundaryScan {
        round: cycle.actions.len(),
        ops: cycle.ops,
    };
    if cycle.adds_tokens
        && let Some(receive) = cx.random.pick(&cx.ops.receives)
    {
        boundary_scan.ops.push(receive);
        walk.saturate(
            cx,
            receive,
            rounds.min(end.saturating_sub(walk.draft.len())),
        )?;
    }
    Ok(Some((walk, boundary_scan)))
}

impl Walk<'_> {
    pub(crate) fn make_room_for_deep_race(&mut self, cx: &Context<'_>) {
        let limits = cx.settings.limits;
        self.max_events = (self.draft.len() + limits.events * 2 / 3).min(limits.long_events);
    }
}

/// A weighted random choice among the `sizes` up to `most`. If there is none, `most`.
fn size(cx: &mut Context<'_>, sizes: &[Size], most: usize) -> usize {
    let fitting = sizes.iter().take_while(|(size, _)| *size <= most);
    let weights: Vec<_> = fitting.map(|(_, weight)| *weight).collect();
    cx.random
        .weighted(&weights)
        .map_or(most, |position| sizes[position].0)
}

/// The calls before the cycle are not counted, so the boundary may come a few rounds early.
fn is_near_power(count: usize) -> bool {
    let power = count.saturating_sub(2).next_power_of_two();
    power >= 32 && count + 6 >= power
}

fn perhaps_build_backlog(
    cx: &mut Context<'_>,
    walk: &mut Walk<'_>,
    cycle: &Cycle,
) -> Result<usize, Fault> {
    if cycle.passes_tokens && cx.random.percent(50) {
        walk.build_backlog(cycle, MAX_BACKLOG)
    } else {
        Ok(0)
    }
}

/// A cycle that `fits`, and a walk that ends with its first rounds.
pub(super) fn rarest_cycle<'m>(
    cx: &mut Context<'m>,
    focus: Focus,
    fits: &dyn Fn(&Cycle) -> bool,
) -> Result<Option<(Walk<'m>, Cycle)>, Fault> {
    let mut best = Best::new();
    let mut wanted = CANDIDATES;
    let mut prefix = focus.new_walk(cx);
    for draw in 1..=DRAWS {
        let mut walk = prefix.clone();
        walk.max_events = cx.settings.limits.long_events;
        if let Some(cycle) = walk.find_cycle(cx, focus)?.filter(fits) {
            let rarity = cx.slow_coverage.novelty(cycle.effect)
                + cx.slow_coverage.novelty(cycle.events) / 4.0;
            // Messages that flow through are what makes a library reuse its memory.
            let weight = if cycle.passes_tokens { 2.0 } else { 1.0 };
            best.offer(rarity * weight, || (walk, cycle));
            wanted -= 1;
            if wanted == 0 {
                break;
            }
        }
        if draw % DRAWS_PER_PREFIX == 2 {
            prefix = focus.new_walk(cx);
            let length = cx.random.smallish(0, prefix.max_events / 3);
            prefix.extend_randomly(cx, length)?;
        }
    }
    Ok(best.take().inspect(|(_, cycle)| {
        cx.slow_coverage.note(cycle.effect);
        cx.slow_coverage.note(cycle.events);
    }))
}
