//! Long traces: a short cycle of calls, repeated past the sizes at which libraries change gear.

use crate::Context;
use crate::cycle::{Cycle, TEST_ROUNDS};
use crate::dice::Best;
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::OpId;
use syncpetri_model::firing::Fault;

/// How many lasting cycles compete.
const CANDIDATES: usize = 6;
/// How many cycles are drawn to find them.
const DRAWS: usize = 32;
/// The most probes after each event of a cycle.
const PROBES: usize = 4;

pub(crate) fn long<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let Some((mut walk, cycle)) = rarest_cycle(cx)? else {
        return Ok(None);
    };
    // Blocks, batches and rings come in powers of two, so stop at one or just past it.
    let ordinary = cx.settings.limits.events;
    let end = walk.max_events - ordinary;
    // Each event costs as much as there are calls pending, so a crowd stays smaller.
    let largest = if cycle.piles_up { 64 } else { 128 };
    let power = (end / (cycle.actions.len() + 1)).clamp(1, largest).ilog2() as usize;
    let rounds = (1 << cx.dice.smallish(power.min(5), power)) + cx.dice.between(0, 4);
    let spare = (end / rounds / cycle.actions.len()).saturating_sub(1);
    let mut probes = cx.probes_of(&cycle.ops).to_vec();
    cx.dice.shuffle(&mut probes);
    probes.truncate(spare.min(if cycle.piles_up { 1 } else { PROBES }));
    for _ in TEST_ROUNDS + 1..rounds {
        let lasted = walk.repeat(&cycle, |walk| {
            let call = |probe: &OpId| walk.perform_any(cx, Gesture::Call(*probe)).map(drop);
            probes.iter().try_for_each(call)
        })?;
        if !lasted || walk.draft.len() >= end {
            break;
        }
    }

    walk.probe(cx, PROBES, &cycle.ops)?;
    if cx.dice.percent(70) {
        walk.release(cx)?;
    }
    walk.swarm.extend(cx.swarm());
    let length = walk.draft.len() + cx.dice.between(1, ordinary / 3);
    walk.wander(cx, length, |_, _| Ok(()))?;
    walk.observe(cx, &[])?;
    Ok(Some(walk))
}

/// A cycle, and a walk that ends with its first rounds.
fn rarest_cycle<'m>(cx: &mut Context<'m>) -> Result<Option<(Walk<'m>, Cycle)>, Fault> {
    let mut best = Best::new();
    let mut wanted = CANDIDATES;
    for _ in 0..DRAWS {
        let mut walk = Walk::new(cx);
        if cx.dice.percent(50) {
            let prefix = cx.dice.smallish(1, walk.max_events / 3);
            walk.wander(cx, prefix, |_, _| Ok(()))?;
        }
        (walk.max_events, walk.max_futures) = (cx.settings.limits.long_events, usize::MAX);
        let Some(cycle) = walk.find_cycle(cx)? else {
            continue;
        };
        let rarity = cx.cycles.novelty(cycle.effect) + cx.cycles.novelty(cycle.events) / 4.0;
        best.offer(rarity, || (walk, cycle));
        wanted -= 1;
        if wanted == 0 {
            break;
        }
    }
    Ok(best.take().inspect(|(_, cycle)| {
        cx.cycles.note(cycle.effect);
        cx.cycles.note(cycle.events);
    }))
}
