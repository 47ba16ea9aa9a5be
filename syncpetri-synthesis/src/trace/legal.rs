//! Legal traces: scenarios with one task that aim for deep states.

use syncpetri_model::firing::Fault;

use super::Prefixes;
use crate::context::Context;
use crate::operations::ActionKind;
use crate::walk::Walk;

/// The share of traces, in percent, that end by leaving calls waiting and releasing them.
const WAKING_PERCENT: u32 = 40;

/// Which calls a trace is built around.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Focus {
    Any,
    Blocking,
}

impl Focus {
    pub(super) fn new_walk<'m>(self, cx: &mut Context<'m>) -> Walk<'m> {
        if self == Self::Any {
            return Walk::new(cx);
        }
        let mut core = cx.ops.blocking.clone();
        cx.random.shuffle(&mut core);
        core.truncate(2);
        let swarm = cx.swarm_around(&core);
        Walk::with_swarm(cx, swarm)
    }
}

pub(crate) fn legal<'m>(
    cx: &mut Context<'m>,
    focus: Focus,
    prefixes: &mut Prefixes<'m>,
) -> Result<Walk<'m>, Fault> {
    let mut walk = match prefixes.perhaps_frontier(cx)? {
        Some(walk) if focus == Focus::Any => walk,
        _ => focus.new_walk(cx),
    };
    let most = walk.max_events - walk.max_events / 4;
    let wakes = !cx.ops.futures.is_empty() && cx.random.percent(WAKING_PERCENT);
    let length = if wakes {
        cx.random.smallish(0, most * 2 / 3)
    } else {
        cx.random.between(most.min(3), most)
    };
    if focus == Focus::Any {
        prefixes.extend_and_keep_prefix(cx, &mut walk, length)?;
    } else {
        walk.extend_randomly(cx, length)?;
    }
    if wakes {
        for _ in 0..cx.random.smallish(1, 3) {
            walk.park(cx)?;
        }
        while walk.release(cx)? && cx.random.percent(70) {}
    }
    walk.observe(cx, &[])?;
    // A panic ends the scenario, so it can only come last.
    if let Some(op) = cx.random.pick(&cx.ops.panicking)
        && let Some(action) = walk.fill(cx, ActionKind::Call(op))?
        && let Some(attempt) = walk.try_even_panic(action)?
    {
        walk.draft.commit(attempt)?;
    }
    Ok(walk)
}
