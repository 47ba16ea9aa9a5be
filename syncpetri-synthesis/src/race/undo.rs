//! Races in which one task undoes and redoes what another is in the middle of.
//!
//! The other task then finds the state as it last saw it, though much has happened: the ABA problem.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::scenario::{Action, Event, Task};

use super::plan::{Script, ScriptItem};
use crate::context::Context;
use crate::draft::Attempt;
use crate::key::{Key, Topic};
use crate::operations::ActionKind;
use crate::trace::distance;
use crate::walk::Walk;

/// How many calls are drawn to find one that undoes another.
const DRAWS: usize = 24;

#[derive(Clone, Copy)]
enum Direction {
    Do,
    Undo,
}

const PATTERNS: [&[Direction]; 5] = {
    use Direction::{Do, Undo};
    [
        &[Do, Undo],
        &[Do, Do, Undo],
        &[Do, Undo, Do],
        &[Do, Do, Undo, Undo],
        &[Do, Undo, Do, Undo],
    ]
};
const WEIGHTS: [usize; 5] = [2, 3, 2, 2, 1];

pub(super) fn undoing<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let is_reversible = |walk: &Walk<'m>, cx: &Context<'m>, attempt: &Attempt| {
        let is_call = matches!(attempt.action, Action::Call(..));
        let moves_tokens = distance(walk.marking(), &attempt.played.markings[0]) > 0;
        (is_call && moves_tokens && !walk.is_irreversible(cx, attempt)).then_some(0.0)
    };
    let Some(first) = walk.rarest_event(cx, Key::new(Topic::Undo), None, &is_reversible)? else {
        return Ok(Script::new());
    };
    let start = walk.marking().clone();
    let checkpoint = walk.draft.checkpoint();
    let mut pair = [first.action.clone(), first.action.clone()];
    walk.draft.commit(first)?;
    let mut second = None;
    for _ in 0..DRAWS {
        if let Some(kind @ ActionKind::Call(_)) = cx.random.pick(&cx.ops.kinds)
            && let Some(attempt) = walk.try_any(cx, kind)?
            && distance(&start, &attempt.played.markings[0]) == 0
        {
            second = Some(attempt.action);
            break;
        }
    }
    let Some(second) = second else {
        return Ok(Script::new());
    };
    pair[1] = second;
    // Either may go first, and there should be something for it to take twice.
    if cx.random.percent(60) {
        walk.perform(pair[0].clone())?;
        if cx.random.percent(40) {
            walk.perform(pair[0].clone())?;
        }
        pair.swap(0, 1);
    } else {
        walk.draft.restore(&checkpoint);
    }

    let net = cx.model.net();
    let ops = [&pair[0], &pair[1]].map(|action| walk.draft.op_of(action));
    let steps = [0, 1].map(|side| {
        let mut params = net.ops[ops[side]].handle_params();
        // A handle that is made or consumed is a different variable each time, so the action cannot
        // be repeated exactly.
        let is_short_lived = params
            .any(|(_, kind, how)| how == Passing::Moved || net.handles[kind].initial.is_empty());
        // The same holds if the call uses a variable that the first call made, and the checkpoint
        // was then restored.
        let event = Event::new(Task::MAIN, pair[side].clone());
        let vars = walk.draft.scenario.vars.len();
        if is_short_lived || event.inputs(net).any(|(var, _)| var.index() >= vars) {
            ScriptItem::Any(ActionKind::Call(ops[side]))
        } else {
            ScriptItem::Exact(pair[side].clone())
        }
    });
    let pattern = PATTERNS[cx.random.weighted(&WEIGHTS).unwrap_or(0)].iter();
    let pattern = pattern.take(cx.settings.limits.long_race_events.saturating_sub(1));
    let undoer = pattern
        .map(|direction| steps[*direction as usize].clone())
        .collect();
    let victim = if cx.random.percent(75) {
        ops[cx.random.weighted(&[2, 1]).unwrap_or(0)]
    } else {
        let rivals = cx
            .ops
            .calls
            .iter()
            .copied()
            .filter(|op| cx.conflicts.between(*op, ops[0]));
        cx.random.pick_from(rivals).unwrap_or(ops[0])
    };
    walk.supply(cx, victim, 2)?;
    Ok(vec![
        undoer,
        vec![ScriptItem::Any(ActionKind::Call(victim))],
    ])
}
