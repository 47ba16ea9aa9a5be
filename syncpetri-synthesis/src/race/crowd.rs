//! Races inside a call that releases a whole crowd of waiters.
//!
//! A library may let go of its lock between two batches. A task that has seen one waiter released
//! can then meet another that is not yet, make a call that finds the release half done, or begin a
//! wait that is swept up with the last batch.

use syncpetri_model::OpId;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};

use super::plan::{Script, Step};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

/// The share of these races, in percent, in which a new waiter comes. A poll may always give
/// `Pending`, so of those that are left, only one that ends with another answer shows anything.
/// A newcomer that is released shows in every net.
const NEWCOMER: u32 = 50;
/// Of the rest, the share that makes another call, if there is one that matters.
const RIVAL: u32 = 70;

pub(super) fn batched<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let (Some(oldest), Some(newest)) = (walk.waiter()?, walk.futures().last()) else {
        return Ok(Script::new());
    };
    let mut releases = Vec::new();
    for change in walk.changes_for(cx, newest)? {
        // One that serves the newest alone, as from a stack, has no batches.
        if change.release.is_some() && walk.releases(&change.attempt, oldest)? {
            releases.push(change.attempt);
        }
    }
    let Some(release) = cx.random.pick_from(releases.iter()) else {
        return Ok(Script::new());
    };
    let poll = |waiter| Step::Exact(Action::Poll(waiter, Waker::Same));
    let waits_in = walk.draft.op_of(&Action::Cancel(oldest));
    let net = cx.model.net();
    // A call that has to wait could stall the race.
    let rivals = cx.ops.calls.iter().chain(&cx.ops.probes).copied();
    let rivals = rivals.filter(|op| {
        let matters = cx.conflicts.affects(*op, waits_in) || cx.conflicts.affects(release.op, *op);
        matters && !net.ops[*op].can_wait() && can_call(walk, *op)
    });
    // The library may begin at either end.
    let mut watcher = vec![poll(oldest), poll(newest)];
    match cx.random.pick_from(rivals) {
        _ if cx.random.percent(NEWCOMER) => {
            let wait = [ActionKind::Create(waits_in), ActionKind::Poll(Waker::Same)];
            watcher.extend(wait.map(Step::Any));
        }
        Some(op) if cx.random.percent(RIVAL) => watcher.push(Step::Any(ActionKind::Call(op))),
        _ => watcher.push(poll(oldest)),
    }
    Ok(vec![vec![Step::Exact(release.action.clone())], watcher])
}

fn can_call(walk: &Walk<'_>, op: OpId) -> bool {
    let mut params = walk.draft.model.net().ops[op].handle_params();
    params.all(|(_, kind, _)| walk.handles(kind).next().is_some())
}
