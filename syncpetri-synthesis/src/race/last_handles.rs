//! Races in which the last handles of a kind end.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::{HandleId, OpId};

use super::plan::{Script, ScriptItem};
use crate::context::Context;
use crate::key::{Key, Topic};
use crate::operations::{ActionKind, takes};
use crate::random::Best;
use crate::walk::Walk;

/// The most handles that are made or dropped to reach the wanted number.
const PREPARATIONS: usize = 4;

/// The last two handles of a kind end at once. Each may then leave the clean-up to the other.
pub(super) fn last_two<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let net = cx.model.net();
    let can_be_two = |kind: &HandleId| {
        let handle = &net.handles[*kind];
        handle.initial.len() > 1 || handle.max > 1 && !cx.ops.makers[*kind].is_empty()
    };
    let kinds: Vec<_> = net.handles.indices().filter(can_be_two).collect();
    let Some(kind) = cx.random.pick(&kinds) else {
        return Ok(Script::new());
    };
    if !set_handle_count(cx, walk, kind, 2)? {
        return Ok(Script::new());
    }
    Ok(Vec::from([(); 2].map(|()| {
        vec![ScriptItem::Any(ActionKind::Call(consuming_op(cx, kind)))]
    })))
}

/// The last handle of a kind ends while two other tasks make the same call. One of them may then
/// act on what the other has half done.
pub(super) fn last_handle<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let net = cx.model.net();
    let mut best = Best::new();
    for (kind, handle) in net.handles.iter_enumerated() {
        for &op in &cx.ops.calls {
            if takes(&net.ops[op], kind) || !cx.conflicts.affects(handle.drop, op) {
                continue;
            }
            let key = Key::new(Topic::LastHandle)
                .with(kind.index())
                .with(op.index());
            // Prefer a kind that the constructor made, since its count decides how long the whole
            // resource lives. Above all, prefer a call that makes another of that kind.
            let is_initial = !handle.initial.is_empty();
            let remakes_kind = cx.ops.makers[kind].contains(&op);
            let weight = 1.0 + f64::from(is_initial) + 4.0 * f64::from(is_initial && remakes_kind);
            let score = weight * cx.slow_coverage.novelty(key) * (0.5 + cx.random.jitter());
            best.offer(score, || (kind, op, key));
        }
    }
    let Some((kind, op, key)) = best.take().filter(|_| cx.settings.limits.tasks >= 3) else {
        return Ok(Script::new());
    };
    cx.slow_coverage.note(key);
    if !walk.supply(cx, op, 2)? || !set_handle_count(cx, walk, kind, 1)? {
        return Ok(Script::new());
    }
    let consuming_op = if cx.random.percent(70) {
        net.handles[kind].drop
    } else {
        consuming_op(cx, kind)
    };
    Ok(Vec::from(
        [consuming_op, op, op].map(|op| vec![ScriptItem::Any(ActionKind::Call(op))]),
    ))
}

/// Makes or drops handles of this kind until there are `count`. False if it cannot.
pub(super) fn set_handle_count<'m>(
    cx: &mut Context<'m>,
    walk: &mut Walk<'m>,
    kind: HandleId,
    count: usize,
) -> Result<bool, Fault> {
    for _ in 0..PREPARATIONS {
        let now = walk.handles(kind).count();
        if now < count {
            walk.make(cx, kind)?;
        } else if now > count {
            walk.perform_any(cx, ActionKind::Call(cx.model.net().handles[kind].drop))?;
        }
    }
    Ok(walk.handles(kind).count() == count)
}

/// The drop of this kind, or a call that consumes one.
fn consuming_op(cx: &mut Context<'_>, kind: HandleId) -> OpId {
    let net = cx.model.net();
    let consumes = |op: &OpId| {
        let mut params = net.ops[*op].handle_params();
        params.any(|(_, taken, passing)| taken == kind && passing == Passing::Moved)
    };
    let drop = net.handles[kind].drop;
    let consuming_ops = cx.ops.calls.iter().copied().filter(consumes).chain([drop]);
    cx.random.pick_from(consuming_ops).unwrap_or(drop)
}
