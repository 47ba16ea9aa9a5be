//! Races in which a blocking call has to wait, and another task releases it.
//!
//! The net refuses a race that can leave such a call waiting. So in most random races that it
//! accepts, the call never has to wait.

use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Task};
use syncpetri_model::{OpId, SortShort};

use super::plan::{Script, ScriptItem, needs_first_task};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

/// How many actions are drawn to find a release.
const DRAWS: usize = 12;
/// How often the call is repeated to use up what it takes, so that the next one waits.
const REPEATS: usize = 4;

/// A race around the first blocking operation, in a random order, that can be made to wait.
pub(super) fn any_released<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let mut ops = cx.ops.blocking.clone();
    cx.random.shuffle(&mut ops);
    let checkpoint = walk.draft.checkpoint();
    for op in ops {
        let script = released(cx, walk, op)?;
        if !script.is_empty() {
            return Ok(script);
        }
        walk.draft.restore(&checkpoint);
    }
    // The prefix may have closed what there was to wait for.
    *walk = Walk::new(cx);
    match cx.random.pick(&cx.ops.blocking) {
        Some(op) => released(cx, walk, op),
        None => Ok(Script::new()),
    }
}

pub(super) fn released<'m>(
    cx: &mut Context<'m>,
    walk: &mut Walk<'m>,
    op: OpId,
) -> Result<Script, Fault> {
    walk.supply(cx, op, 1)?;
    let Some(waiter) = waiting_call(cx, walk, op)? else {
        return Ok(Script::new());
    };
    let may_release = |kind: &ActionKind| match kind {
        ActionKind::Call(other) => cx.conflicts.affects(*other, op),
        ActionKind::Create(_) => false,
        ActionKind::Poll(_) | ActionKind::Await | ActionKind::Cancel => true,
    };
    let mut kinds: Vec<_> = cx.ops.kinds.iter().copied().filter(may_release).collect();
    cx.random.shuffle(&mut kinds);
    // Calls that may meet the waiter, but are not sure to release it.
    let mut others = Vec::new();
    let mut draws = 0;
    for kind in kinds {
        let Some(release) = walk.action_alongside(cx, kind, &waiter)? else {
            continue;
        };
        let w = &waiter;
        let r = &release;
        let forms: Vec<Vec<Vec<&Action>>> = if accepts(cx, walk, &[vec![w], vec![r]])? {
            let mut forms: Vec<_> = others
                .iter()
                .map(|first| vec![vec![w], vec![first, r]])
                .collect();
            forms.truncate(if cx.random.percent(50) { 3 } else { 0 });
            if cx.random.percent(25) {
                forms.insert(0, vec![vec![w], vec![w], vec![r]]);
                forms.insert(1, vec![vec![w], vec![w], vec![r, r]]);
            }
            forms.push(vec![vec![w], vec![r]]);
            forms
        } else {
            // One release may not be enough, as at a barrier or a latch.
            vec![
                vec![vec![w], vec![r, r]],
                vec![vec![w], vec![r], vec![r]],
                vec![vec![w], vec![r, r, r]],
                vec![vec![w], vec![r], vec![r], vec![r]],
            ]
        };
        for form in forms {
            if accepts(cx, walk, &form)? {
                let steps =
                    |task: Vec<&Action>| task.into_iter().cloned().map(ScriptItem::Exact).collect();
                return Ok(form.into_iter().map(steps).collect());
            }
        }
        others.push(release);
        draws += 1;
        if draws == DRAWS {
            break;
        }
    }
    Ok(Script::new())
}

/// A call of `op` that would wait. It first adds calls of `op` that need not wait, to use up what
/// they take.
fn waiting_call<'m>(
    cx: &mut Context<'m>,
    walk: &mut Walk<'m>,
    op: OpId,
) -> Result<Option<Action>, Fault> {
    for _ in 0..=REPEATS {
        let Some(action) = walk.fill(cx, ActionKind::Call(op))? else {
            break;
        };
        if walk.draft.attempt(action.clone())?.is_none() {
            return Ok(Some(action));
        }
        if walk.room() <= cx.settings.limits.race_events || walk.perform(action)? != Some(true) {
            break;
        }
    }
    Ok(None)
}

/// Whether these tasks are within the limits, and the net accepts their race.
fn accepts(cx: &Context<'_>, walk: &mut Walk<'_>, tasks: &[Vec<&Action>]) -> Result<bool, Fault> {
    let limits = cx.settings.limits;
    if tasks.len() > limits.tasks || tasks.iter().map(Vec::len).sum::<usize>() > limits.race_events
    {
        return Ok(false);
    }
    let draft = &mut walk.draft;
    let mut tasks = tasks.to_vec();
    tasks.sort_short_by_key(|task| !task.iter().any(|action| needs_first_task(draft, action)));
    let fork = draft.checkpoint();
    for (task, actions) in (1..).map(Task).zip(tasks) {
        for action in actions {
            draft.append(task, action.clone(), &[]);
        }
    }
    let accepted = draft.replay_rest()?.is_ok();
    draft.restore(&fork);
    Ok(accepted)
}
