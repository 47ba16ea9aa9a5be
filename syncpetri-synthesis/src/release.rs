//! Races in which a blocking call has to wait, and another task releases it.
//!
//! The net refuses a race that can leave such a call waiting, so of the races drawn by chance
//! mostly those remain in which it need not wait at all.

use crate::Context;
use crate::draft::{Draft, refusal};
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::{Action, Task};

/// The share of races, in percent, that look for a waiter and its release.
const SHARE: u32 = 60;
/// How many gestures are drawn to find a release for each waiter.
const DRAWS: usize = 12;

/// How two tasks of a race begin.
pub(crate) struct Opening {
    /// A blocking call that would wait after the prefix.
    pub(crate) waiter: Action,
    /// What the other task does first: it may meet the waiter, but is not sure to release it.
    pub(crate) meddler: Option<Action>,
    pub(crate) release: Action,
}

/// An opening of at most `events` events for the race after `walk`, if this race is to have one.
pub(crate) fn opening<'m>(
    cx: &mut Context<'m>,
    walk: &Walk<'m>,
    events: usize,
) -> Result<Option<Opening>, Fault> {
    if cx.menu.blocking.is_empty() || !cx.settings.guided || !cx.dice.percent(SHARE) {
        return Ok(None);
    }
    let mut ops = cx.menu.blocking.clone();
    cx.dice.shuffle(&mut ops);
    let mut draft = walk.draft.clone();
    for op in ops {
        let Some(waiter) = walk.fill(cx, Gesture::Call(op))? else {
            continue;
        };
        if draft.attempt(waiter.clone())?.is_some() {
            continue;
        }
        let may_release = |gesture: &Gesture| match gesture {
            Gesture::Call(other) => cx.conflicts.affects(*other, op),
            Gesture::Create(_) => false,
            Gesture::Poll(_) | Gesture::Await | Gesture::Cancel => true,
        };
        let gestures = cx.menu.gestures.iter().copied();
        let gestures: Vec<_> = gestures.filter(may_release).collect();
        let mut meddlers = Vec::new();
        for _ in 0..DRAWS {
            let Some(gesture) = cx.dice.pick(&gestures) else {
                break;
            };
            let Some(release) = walk.fill(cx, gesture)? else {
                continue;
            };
            if !releases(&mut draft, &waiter, &[&release])? {
                meddlers.push(release);
                continue;
            }
            let mut meddler = None;
            for first in meddlers.into_iter().filter(|_| events > 2) {
                if releases(&mut draft, &waiter, &[&first, &release])? {
                    meddler = Some(first);
                    break;
                }
            }
            return Ok(Some(Opening {
                waiter,
                meddler,
                release,
            }));
        }
    }
    Ok(None)
}

/// Whether the net accepts a race between `waiter` and a task that does `others`.
fn releases(draft: &mut Draft<'_>, waiter: &Action, others: &[&Action]) -> Result<bool, Fault> {
    let fork = draft.mark();
    draft.append(Task(1), waiter.clone(), &[]);
    for action in others {
        draft.append(Task(2), (*action).clone(), &[]);
    }
    let played = draft.replay.clone().advance(draft.model, &draft.scenario);
    draft.cut_back(fork);
    Ok(refusal(played)?.is_ok())
}
