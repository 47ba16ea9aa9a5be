//! Near-legal traces: one event breaks exactly one precondition, and the state must survive.

use super::Prefixes;
use crate::context::Context;
use crate::draft::Attempt;
use crate::operations::ActionKind;
use crate::random::Best;
use crate::walk::Walk;
use syncpetri_model::firing::{Fault, Unmet};
use syncpetri_model::replay::Facts;
use syncpetri_model::scenario::{Action, Scenario, Task, Waker};
use syncpetri_model::{EventId, Marking, Model};

/// How many events are tried for a broken precondition in each state.
const DRAWS: usize = 5;
/// How many events may come between the prefix and the broken precondition.
const DETOUR: usize = 4;

pub(crate) fn near_legal<'m>(
    cx: &mut Context<'m>,
    prefixes: &mut Prefixes<'m>,
) -> Result<Option<Walk<'m>>, Fault> {
    let mut walk = prefixes.take(cx, false)?;
    let length = walk.draft.len() + cx.random.between(0, DETOUR.min(walk.room() / 2));
    let mut best = Best::new();
    walk.extend_randomly_visiting(cx, length, &mut |walk, cx| {
        if let Some(attempt) = walk.refused_call(cx)? {
            let score = mut_score(walk.depth) + cx.random.jitter();
            best.offer(score, || (walk.draft.checkpoint(), attempt));
        }
        Ok(())
    })?;
    let Some((checkpoint, attempt)) = best.take() else {
        return Ok(None);
    };
    walk.draft.restore(&checkpoint);
    let op = attempt.op;
    let panics = attempt.facts().may_stop;
    walk.draft.commit(attempt)?;
    if !panics {
        walk.observe(cx, &[op])?;
    }
    Ok(Some(walk))
}

/// The *MutScore* of a near-legal trace: the Depth of its prefix, scaled to lie between 0 and 1.
fn mut_score(depth: f64) -> f64 {
    depth / (depth + 2.0)
}

/// Whether the event surely runs, and surely ends with a class other than the successful one.
pub(crate) fn is_refused(facts: &Facts) -> bool {
    facts.absent.is_empty()
        && !facts.may_pend
        && facts.outcomes.first().is_some_and(|first| first.class != 0)
}

/// The precondition that `event` breaks, if it is the same one, and the only one, in each marking.
pub(crate) fn sole_broken<'m>(
    model: &'m Model,
    scenario: &Scenario,
    event: EventId,
    markings: &[Marking],
) -> Result<Option<Unmet<'m>>, Fault> {
    let mut sole: Option<Unmet<'m>> = None;
    for marking in markings {
        let activity = scenario.activity(model.net(), event, marking);
        // A rule may rely on its `requires` clause.
        if !model.permits(marking, activity)? {
            return Ok(None);
        }
        match model.broken_preconditions(marking, activity)?[..] {
            [unmet] if sole.is_none_or(|earlier| earlier.text == unmet.text) => sole = Some(unmet),
            _ => return Ok(None),
        }
    }
    Ok(sole)
}

impl<'m> Walk<'m> {
    /// A call or a poll that breaks exactly one precondition now.
    fn refused_call(&mut self, cx: &mut Context<'m>) -> Result<Option<Attempt>, Fault> {
        for _ in 0..DRAWS {
            let position = cx.random.between(0, cx.ops.fallible.len());
            let kind = match cx.ops.fallible.get(position) {
                Some(op) => ActionKind::Call(*op),
                None => ActionKind::Poll(Waker::Same),
            };
            if let Some(action) = self.fill(cx, kind)?
                && self.would_break(&action)?.is_some()
                && let Some(attempt) = self.try_even_panic(action)?
                && is_refused(attempt.facts())
            {
                return Ok(Some(attempt));
            }
        }
        Ok(None)
    }

    fn would_break(&mut self, action: &Action) -> Result<Option<Unmet<'m>>, Fault> {
        let draft = &mut self.draft;
        let mark = draft.mark();
        let event = draft.append(Task::MAIN, action.clone(), &[]);
        let broken = sole_broken(draft.model, &draft.scenario, event, &draft.replay.markings);
        draft.cut_back(mark);
        broken
    }
}
