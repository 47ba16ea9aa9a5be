//! Races between a pending future and what releases it. Lost wake-ups are found here.

use syncpetri_model::SortShort;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Waker};

use super::plan::{Script, ScriptItem};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

pub(super) fn waking<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let limits = cx.settings.limits;
    if walk.waiter()?.is_none() || cx.random.percent(25) {
        walk.park(cx)?;
    }
    let Some(mut waiter) = walk.waiter()?.filter(|_| walk.room() >= limits.race_events) else {
        return Ok(Script::new());
    };
    let mut changes = walk.changes_for(cx, waiter)?;
    cx.random.shuffle(&mut changes);
    // Two releases that compete are the hardest for a library.
    changes.sort_short_by_key(|change| change.release.is_none());
    changes.truncate(
        cx.random
            .between(1, limits.race_events.saturating_sub(1).min(2)),
    );
    cx.random.shuffle(&mut changes);
    // A library may wake a crowd in batches, and the newest waiter is in the last batch.
    if walk.futures().count() > limits.futures && cx.random.percent(50) {
        waiter = walk.futures().last().unwrap_or(waiter);
    }
    let own = match cx.random.between(0, 3) {
        0 => Action::Poll(waiter, Waker::Same),
        1 => Action::Poll(waiter, Waker::New),
        2 => Action::Await(waiter),
        _ => Action::Cancel(waiter),
    };
    let apart = limits.tasks > changes.len() && cx.random.percent(25);
    let others = changes
        .into_iter()
        .map(|change| ScriptItem::Exact(change.attempt.action));
    let mut script = vec![vec![ScriptItem::Exact(own)]];
    if apart {
        script.extend(others.map(|step| vec![step]));
    } else {
        script.push(others.collect());
    }
    Ok(script)
}

/// A task that waits twice, and one that releases it twice. The second wait may begin while the first release still runs.
pub(super) fn streaming<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    if walk.waiter()?.is_none() {
        walk.park(cx)?;
    }
    let Some(waiter) = walk.waiter()? else {
        return Ok(Script::new());
    };
    let mut releases = walk.changes_for(cx, waiter)?;
    releases
        .retain(|change| change.release.is_some() && !walk.is_irreversible(cx, &change.attempt));
    let Some(release) = cx
        .random
        .pick_from(releases.iter().map(|change| &change.attempt))
    else {
        return Ok(Script::new());
    };
    // The future may hold the handle that the task needs.
    let cancel = Action::Cancel(waiter);
    let waits_in = walk.draft.op_of(&cancel);
    walk.perform(cancel)?;
    let any = |op| ScriptItem::Any(ActionKind::Call(op));
    Ok(vec![
        vec![ScriptItem::Exact(release.action.clone()), any(release.op)],
        vec![any(waits_in); 2],
    ])
}
