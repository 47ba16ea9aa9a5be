//! Races inside a call that releases a whole crowd of waiters.
//!
//! A library may let go of its lock between two batches. A task that has seen one waiter released
//! can then meet another that is not yet, make a call that finds the release half done, or begin a
//! wait that is swept up with the last batch.

use syncpetri_model::OpId;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};

use super::plan::{Script, ScriptItem};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

/// The share of these races, in percent, in which a new waiter arrives during the release. A poll
/// may always give `Pending`, so polling an old waiter shows a bug only if it ends with a different
/// answer. A new waiter that is wrongly released shows in every net.
const NEW_WAITER_PERCENT: u32 = 50;
/// Of the rest, the share that makes another call, if there is one that matters.
const OTHER_CALL_PERCENT: u32 = 70;

pub(super) fn batched<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let (Some(oldest), Some(newest)) = (walk.waiter()?, walk.futures().last()) else {
        return Ok(Script::new());
    };
    let mut releases = Vec::new();
    for change in walk.changes_for(cx, newest)? {
        // Skip a release that serves only the newest waiter, as a stack's does. It has no batches.
        if change.release.is_some() && walk.releases(&change.attempt, oldest)? {
            releases.push(change.attempt);
        }
    }
    let Some(release) = cx.random.pick_from(releases.iter()) else {
        return Ok(Script::new());
    };
    let poll = |waiter| ScriptItem::Exact(Action::Poll(waiter, Waker::Same));
    let waits_in = walk.draft.op_of(&Action::Cancel(oldest));
    let net = cx.model.net();
    // A call that has to wait could stall the race.
    let rivals = cx.ops.calls.iter().chain(&cx.ops.probes).copied();
    let rivals = rivals.filter(|op| {
        let matters = cx.conflicts.affects(*op, waits_in) || cx.conflicts.affects(release.op, *op);
        matters && !net.ops[*op].can_wait() && can_call(walk, *op)
    });
    // The library may release the oldest or the newest first, so poll both.
    let mut watcher = vec![poll(oldest), poll(newest)];
    match cx.random.pick_from(rivals) {
        _ if cx.random.percent(NEW_WAITER_PERCENT) => {
            let wait = [ActionKind::Create(waits_in), ActionKind::Poll(Waker::Same)];
            watcher.extend(wait.map(ScriptItem::Any));
        }
        Some(op) if cx.random.percent(OTHER_CALL_PERCENT) => {
            watcher.push(ScriptItem::Any(ActionKind::Call(op)))
        }
        _ => watcher.push(poll(oldest)),
    }
    Ok(vec![
        vec![ScriptItem::Exact(release.action.clone())],
        watcher,
    ])
}

fn can_call(walk: &Walk<'_>, op: OpId) -> bool {
    let mut params = walk.draft.model.net().ops[op].handle_params();
    params.all(|(_, kind, _)| walk.handles(kind).next().is_some())
}
