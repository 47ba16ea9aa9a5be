//! Races in which other calls catch one call halfway: probes, a close, or a repeated call that
//! *laps* it, as a fast producer laps a slow consumer in a ring buffer.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::scenario::{Action, Event, Task, VarKind};
use syncpetri_model::{SortShort, Value, VarId};

use super::last_handles::set_handle_count;
use super::plan::{Script, ScriptItem};
use crate::arguments::Variables;
use crate::context::Context;
use crate::draft::Attempt;
use crate::key::{Key, Topic};
use crate::operations::ActionKind;
use crate::random::Best;
use crate::walk::Walk;

/// How many valid candidates compete.
const CANDIDATES: usize = 3;
/// How many actions are drawn to find them.
const DRAWS: usize = 16;

/// The share of probed events, in percent, that can happen only once in the life of an object.
const IRREVERSIBLE_PERCENT: u32 = 20;

/// What an event scores beyond its rarity. None rejects the event.
type Bonus<'a, 'm> = dyn Fn(&Walk<'m>, &Context<'m>, &Attempt) -> Option<f64> + 'a;

/// An event that changes the marking, against probes that may see it halfway.
pub(super) fn probed<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let changes = |walk: &Walk<'m>, _: &Context<'m>, attempt: &Attempt| {
        walk.changes_marking(attempt).then_some(0.0)
    };
    let mut probed = None;
    if cx.random.percent(IRREVERSIBLE_PERCENT) {
        probed = irreversible_event(cx, walk)?;
    }
    if probed.is_none() {
        probed = walk.rarest_event(cx, Key::new(Topic::Probed), None, &changes)?;
    }
    let Some(probed) = probed else {
        return Ok(Script::new());
    };
    let mut probes = cx.ops.probes.clone();
    cx.random.shuffle(&mut probes);
    // Put last the probes that no call affects in the net, since calls seldom affect them in the
    // library either.
    probes.sort_short_by_key(|probe| {
        !cx.ops
            .calls
            .iter()
            .any(|op| cx.conflicts.affects(*op, *probe))
    });
    let mut probe_calls = Vec::new();
    for probe in probes {
        if probe_calls.len() + 1 < cx.settings.limits.race_events {
            probe_calls.extend(
                walk.action_alongside(cx, ActionKind::Call(probe), &probed.action)?
                    .map(ScriptItem::Exact),
            );
        }
    }
    if probe_calls.is_empty() {
        return Ok(Script::new());
    }
    Ok(vec![probe_calls, vec![ScriptItem::Exact(probed.action)]])
}

/// A task closes something and then asks what is left, while another's call is under way.
pub(super) fn closing<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let closers = cx.ops.calls.iter().filter(|op| cx.conflicts.closes(**op));
    let Some(&closer) = cx.random.pick_from(closers) else {
        return Ok(Script::new());
    };
    let Some(close) = walk.try_any(cx, ActionKind::Call(closer))? else {
        return Ok(Script::new());
    };
    let is_cut_off = |walk: &Walk<'m>, cx: &Context<'m>, attempt: &Attempt| {
        let fits = cx.conflicts.affects(close.op, attempt.op) && walk.changes_marking(attempt);
        (fits && !walk.is_irreversible(cx, attempt)).then_some(0.0)
    };
    let topic = Key::new(Topic::Closing).with(close.op.index());
    let Some(call) = walk.rarest_event(cx, topic, Some(&close.action), &is_cut_off)? else {
        return Ok(Script::new());
    };
    let observers = cx.ops.observers.iter().copied();
    let observers = observers.filter(|op| *op != call.op && cx.conflicts.affects(call.op, *op));
    let Some(observer) = cx.random.pick_from(observers) else {
        return Ok(Script::new());
    };
    Ok(vec![
        vec![ScriptItem::Exact(call.action)],
        vec![
            ScriptItem::Exact(close.action),
            ScriptItem::Any(ActionKind::Call(observer)),
        ],
    ])
}

/// A call that closes something, or the drop of the last handle of a kind that the constructor made.
fn irreversible_event<'m>(
    cx: &mut Context<'m>,
    walk: &mut Walk<'m>,
) -> Result<Option<Attempt>, Fault> {
    let net = cx.model.net();
    let closers = cx
        .ops
        .calls
        .iter()
        .copied()
        .filter(|op| cx.conflicts.closes(*op));
    let kinds = net
        .handles
        .iter_enumerated()
        .filter(|(_, handle)| !handle.initial.is_empty());
    let drops = kinds.map(|(kind, handle)| (handle.drop, Some(kind)));
    let Some((op, kind)) = cx
        .random
        .pick_from(closers.map(|op| (op, None)).chain(drops))
    else {
        return Ok(None);
    };
    if let Some(kind) = kind {
        set_handle_count(cx, walk, kind, 1)?;
    }
    let attempt = walk.try_any(cx, ActionKind::Call(op))?;
    Ok(attempt.filter(|attempt| walk.is_irreversible(cx, attempt)))
}

/// One task repeats a call while another task's event is under way, so that the state which that
/// event first saw is long gone.
pub(super) fn lapping<'m>(cx: &mut Context<'m>, walk: &mut Walk<'m>) -> Result<Script, Fault> {
    let most = cx.settings.limits.race_events;
    let repeats = |walk: &Walk<'m>, cx: &Context<'m>, attempt: &Attempt| {
        let fits = matches!(attempt.action, Action::Call(..))
            && walk.changes_marking(attempt)
            && !cx.conflicts.changes_lifecycle(attempt.op);
        fits.then(|| f64::from(carries_message(&attempt.action)))
    };
    // Messages make a library reuse its memory, and a wide API has few calls that carry one.
    let carries = |walk: &Walk<'m>, cx: &Context<'m>, attempt: &Attempt| {
        repeats(walk, cx, attempt).filter(|_| carries_message(&attempt.action))
    };
    let mut lap = None;
    if cx.settings.calls_overlap && !cx.ops.receives.is_empty() && cx.random.percent(50) {
        lap = walk.rarest_event(cx, Key::new(Topic::Lap), None, &carries)?;
    }
    if lap.is_none() {
        lap = walk.rarest_event(cx, Key::new(Topic::Lap), None, &repeats)?;
    }
    let Some(lap) = lap else {
        return Ok(Script::new());
    };
    if walk.room() > most && cx.random.percent(60) {
        walk.perform(lap.action.clone())?;
    }
    let topic = Key::new(Topic::Lap).with(lap.op.index());
    let conflicts = |_: &Walk<'m>, cx: &Context<'m>, attempt: &Attempt| {
        cx.conflicts.between(lap.op, attempt.op).then_some(0.0)
    };
    let Some(lapped) = walk.rarest_event(cx, topic, Some(&lap.action), &conflicts)? else {
        return Ok(Script::new());
    };
    let room = most.saturating_sub(1);
    let laps = cx.random.between(room.min(2), room.min(3));
    Ok(vec![
        vec![ScriptItem::Exact(lap.action); laps],
        vec![ScriptItem::Exact(lapped.action)],
    ])
}

fn carries_message(action: &Action) -> bool {
    matches!(action, Action::Call(_, args) if args.iter().any(|arg| matches!(arg, Value::Fresh(_))))
}

impl<'m> Walk<'m> {
    /// The event that has least often been chosen for `topic`, among a few that `bonus` accepts.
    pub(super) fn rarest_event(
        &mut self,
        cx: &mut Context<'m>,
        topic: Key,
        rival: Option<&Action>,
        bonus: &Bonus<'_, 'm>,
    ) -> Result<Option<Attempt>, Fault> {
        let mut best = Best::new();
        let mut wanted = CANDIDATES;
        for _ in 0..DRAWS {
            let kinds = if self.is_deep(cx) && cx.random.percent(80) {
                &self.swarm
            } else {
                &cx.ops.kinds
            };
            let Some(kind) = cx
                .random
                .pick(kinds)
                .filter(|kind| cx.ops.acts_alone(*kind))
            else {
                continue;
            };
            let action = match rival {
                Some(rival) => self.action_alongside(cx, kind, rival)?,
                None => self.fill(cx, kind)?,
            };
            if let Some(action) = action
                && let Some(attempt) = self.try_action(action)?
                && let Some(bonus) = bonus(self, cx, &attempt)
            {
                let key = topic.and(Key::of_event(attempt.op, &attempt.action));
                best.offer(
                    bonus + cx.coverage.novelty(key) + cx.random.jitter(),
                    || (attempt, key),
                );
                wanted -= 1;
                if wanted == 0 {
                    break;
                }
            }
        }
        Ok(best.take().map(|(attempt, key)| {
            cx.coverage.note(key);
            attempt
        }))
    }

    /// Whether the walk has repeated a long cycle. Its swarm then has the calls of that cycle.
    pub(super) fn is_deep(&self, cx: &Context<'m>) -> bool {
        self.max_events > cx.settings.limits.events
    }

    /// An action of this kind, with random arguments that another task can use while `rival` runs.
    pub(super) fn action_alongside(
        &self,
        cx: &mut Context<'m>,
        kind: ActionKind,
        rival: &Action,
    ) -> Result<Option<Action>, Fault> {
        let net = cx.model.net();
        let scenario = &self.draft.scenario;
        let rival = Event::new(Task::MAIN, rival.clone());
        let is_usable = |var: VarId, passing: Passing| {
            let is_sync =
                matches!(scenario.vars[var].kind, VarKind::Handle(kind) if net.handles[kind].sync);
            let mut claims = rival.inputs(net);
            claims
                .all(|(other, how)| other != var || is_sync && passing.max(how) == Passing::Shared)
        };
        let variables = Variables {
            scenario,
            ownership: &self.draft.replay.ownership,
            is_usable: &is_usable,
        };
        cx.action(kind, &variables)
    }
}
