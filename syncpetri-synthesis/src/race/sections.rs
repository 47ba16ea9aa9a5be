//! Races of critical sections: each task takes a handle, uses it and drops it.
//!
//! No other race can have two calls that wait for one lock, or much use for a guard that is `!Send`.

use syncpetri_model::firing::Fault;
use syncpetri_model::{HandleId, OpId, SortShort};

use super::plan::{Script, ScriptItem};
use crate::context::Context;
use crate::key::{Key, Topic};
use crate::operations::{ActionKind, takes};
use crate::random::Best;
use crate::walk::Walk;

/// How many candidates compete for the call that begins a section.
const CANDIDATES: usize = 2;

/// The weight of this shape: the more the net is about guards, the higher.
pub(super) fn weight(cx: &Context<'_>) -> usize {
    let net = cx.model.net();
    let concerns_them = |op: &OpId| {
        kinds(cx).any(|kind| takes(&net.ops[*op], kind) || cx.ops.makers[kind].contains(op))
    };
    if kinds(cx).next().is_none() {
        0
    } else if kinds(cx).any(|kind| !net.handles[kind].send) {
        120
    } else if cx.ops.calls.iter().all(concerns_them) {
        90
    } else {
        5
    }
}

pub(super) fn sections<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let net = cx.model.net();
    let limits = cx.settings.limits;
    if cx.random.percent(85) {
        let mut held: Vec<_> = kinds(cx).flat_map(|kind| walk.handles(kind)).collect();
        held.sort_short();
        walk.drop_all(&held)?;
    }
    let mut starts = Vec::new();
    for kind in kinds(cx) {
        let makers = cx.ops.makers[kind]
            .iter()
            .filter(|op| !takes(&net.ops[**op], kind));
        starts.extend(makers.map(|op| (kind, *op)));
    }
    let tasks = if limits.tasks > 2 && limits.long_race_events >= 6 && cx.random.percent(12) {
        3
    } else {
        2
    };
    let mut spare = limits.long_race_events.saturating_sub(2 * tasks);
    let mut topic = Key::new(Topic::Section);
    let mut script = Script::new();
    for task in 0..tasks {
        let mut best = Best::new();
        for _ in 0..CANDIDATES {
            if let Some((kind, op)) = cx.random.pick(&starts) {
                let key = topic.with(op.index());
                best.offer(cx.coverage.novelty(key) + cx.random.jitter(), || {
                    (kind, op, key)
                });
            }
        }
        let Some((kind, start, key)) = best.take() else {
            return Ok(Script::new());
        };
        cx.coverage.note(key);
        topic = key;
        walk.supply(cx, start, task + 1)?;
        let mut steps = vec![ScriptItem::Any(ActionKind::Call(start))];
        let wanted = cx.random.weighted(&[15, 70, 15]).unwrap_or(1);
        let probes = if cx.settings.probes_in_races {
            &cx.ops.probes[..]
        } else {
            &[]
        };
        let uses = cx
            .ops
            .calls
            .iter()
            .chain(probes)
            .filter(|op| takes(&net.ops[**op], kind));
        for _ in 0..wanted.min(spare) {
            if let Some(op) = cx.random.pick_from(uses.clone()) {
                steps.push(ScriptItem::Any(ActionKind::Call(*op)));
                spare -= 1;
            }
        }
        steps.push(ScriptItem::DropOwn);
        script.push(steps);
    }
    Ok(script)
}

/// The kinds of handle that come only from available calls.
fn kinds<'a>(cx: &'a Context<'_>) -> impl Iterator<Item = HandleId> + 'a {
    let handles = &cx.model.net().handles;
    let is_made =
        |kind: &HandleId| handles[*kind].initial.is_empty() && !cx.ops.makers[*kind].is_empty();
    handles.indices().filter(is_made)
}
