//! Races in which a blocking call has to wait, and another task releases it.
//!
//! The net refuses a race that can leave such a call waiting, so of the races drawn by chance
//! mostly those remain in which it need not wait at all.

use super::Context;
use super::draft::refusal;
use super::menu::Gesture;
use super::walk::Walk;
use crate::firing::Fault;
use crate::scenario::{Action, Task};

/// The share of races, in percent, that look for such a pair.
const SHARE: u32 = 60;
/// How many gestures are drawn to find a release for each waiter.
const DRAWS: usize = 12;

/// The first events of two tasks: a blocking call that would wait after `walk`, and its release.
pub(super) fn openings<'m>(
    cx: &mut Context<'m>,
    walk: &Walk<'m>,
) -> Result<Option<[Action; 2]>, Fault> {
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
        for _ in 0..DRAWS {
            let Some(gesture) = cx.dice.pick(&gestures) else {
                break;
            };
            let Some(release) = walk.fill(cx, gesture)? else {
                continue;
            };
            let fork = draft.mark();
            draft.append(Task(1), waiter.clone(), &[]);
            draft.append(Task(2), release.clone(), &[]);
            let played = draft.replay.clone().advance(cx.model, &draft.scenario);
            draft.cut_back(fork);
            if refusal(played)?.is_ok() {
                return Ok(Some([waiter, release]));
            }
        }
    }
    Ok(None)
}
