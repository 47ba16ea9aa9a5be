//! Races inside a call that releases a whole crowd of waiters.
//!
//! A library may let go of its lock between two batches. A task that has seen one waiter released
//! can then meet another that is not yet, or make a call that finds the release half done.

use syncpetri_model::OpId;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};

use super::plan::{Script, Step};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

/// The share of these races, in percent, that poll both ends of the crowd and make no other call.
const BOTH_ENDS: u32 = 30;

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
    let watcher = match cx.random.pick_from(rivals) {
        Some(op) if !cx.random.percent(BOTH_ENDS) => {
            vec![poll(oldest), Step::Any(ActionKind::Call(op))]
        }
        // The library may begin at either end.
        _ => vec![poll(oldest), poll(newest), poll(oldest)],
    };
    Ok(vec![vec![Step::Exact(release.action.clone())], watcher])
}

fn can_call(walk: &Walk<'_>, op: OpId) -> bool {
    let mut params = walk.draft.model.net().ops[op].handle_params();
    params.all(|(_, kind, _)| walk.handles(kind).next().is_some())
}
