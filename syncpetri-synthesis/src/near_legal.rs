//! Near-legal traces: one event breaks exactly one precondition, and the state must survive.

use crate::Context;
use crate::dice::Best;
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::firing::{Fault, Unmet};
use syncpetri_model::replay::Facts;
use syncpetri_model::scenario::{Action, Scenario, Task, Waker};
use syncpetri_model::{EventId, Marking, Model};

/// How many events are tried for a broken precondition in each state of the prefix.
const DRAWS: usize = 3;

pub(crate) fn near_legal<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let fallible = cx
        .menu
        .calls
        .iter()
        .filter(|op| cx.model.net().ops[**op].classes.len() > 1);
    let mut gestures: Vec<_> = fallible.copied().map(Gesture::Call).collect();
    gestures.push(Gesture::Poll(Waker::Same));

    let mut walk = Walk::new(cx);
    let length = cx.dice.between(0, walk.max_events / 2);
    let mut best = Best::new();
    walk.wander(cx, length, |walk, cx| {
        for _ in 0..DRAWS {
            let Some(gesture) = cx.dice.pick(&gestures) else {
                break;
            };
            let Some(action) = walk.fill(cx, gesture)? else {
                continue;
            };
            if walk.would_break(&action)?.is_none() {
                continue;
            }
            let Some(trial) = walk
                .try_even_panic(action)?
                .filter(|trial| is_refused(trial.facts()))
            else {
                continue;
            };
            let score = mut_score(cx, walk.depth);
            best.offer(score + cx.dice.jitter(), || (walk.clone(), trial));
        }
        Ok(())
    })?;

    let Some((mut walk, trial)) = best.take() else {
        return Ok(None);
    };
    let (op, panics) = (trial.op, trial.facts().may_stop);
    walk.draft.commit(trial)?;
    if !panics {
        walk.observe(cx, &[op])?;
    }
    Ok(Some(walk))
}

fn mut_score(cx: &Context<'_>, depth: f64) -> f64 {
    if !cx.settings.guided {
        return 0.0;
    }
    cx.settings.weights.prefix_depth * depth / (depth + 2.0)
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
    fn would_break(&mut self, action: &Action) -> Result<Option<Unmet<'m>>, Fault> {
        let draft = &mut self.draft;
        let mark = draft.mark();
        let event = draft.append(Task::MAIN, action.clone(), &[]);
        let broken = sole_broken(draft.model, &draft.scenario, event, &draft.replay.markings);
        draft.cut_back(mark);
        broken
    }
}
