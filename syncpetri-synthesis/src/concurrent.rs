//! Races: a prefix, tasks chosen for conflict pairs not yet covered, and a suffix that observes.

use crate::Context;
use crate::copy::{Copier, Orphans};
use crate::overlaps::Tasks;
use crate::plan::Plan;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::scenario::MAX_TASKS;

/// How many races are planned on one prefix before it is given up.
const PLANS: usize = 3;

/// What a race is about.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A waiter, and what releases it.
    Waking,
    /// A call, and probes.
    Watched,
    /// A call, and another that is repeated.
    Lapping,
    /// The ends of the last two handles of a kind.
    LastTwo,
    /// Any conflicts.
    Free,
}

impl Shape {
    fn draw(cx: &mut Context<'_>) -> Self {
        let watches = cx.settings.probes_in_races && !cx.menu.probes.is_empty();
        match cx.dice.between(0, 99) {
            _ if !cx.settings.guided => Self::Free,
            0..25 => Self::Waking,
            25..45 if watches => Self::Watched,
            45..60 => Self::Lapping,
            60..68 => Self::LastTwo,
            _ => Self::Free,
        }
    }
}

pub(crate) fn concurrent<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let mut walk = Walk::new(cx);
    let limits = cx.settings.limits;
    let most = limits.race_events.min(limits.events);
    if most < 2 {
        return Ok(None);
    }
    let length = cx.dice.between(0, (limits.events - most) / 2);
    let shape = Shape::draw(cx);
    let length = if shape == Shape::Waking {
        length / 2
    } else {
        length
    };
    walk.wander(cx, length, |_, _| Ok(()))?;
    let scripted = match shape {
        Shape::Waking => walk.wake_race(cx, most)?,
        Shape::Watched => walk.watched_race(cx, most)?,
        Shape::Lapping => walk.lapping_race(cx, most)?,
        Shape::LastTwo => walk.last_two_race(cx)?,
        Shape::Free => Tasks::new(),
    };
    let fork = walk.draft.len();
    let most = most.min(walk.room());
    let mut scripted = Some(scripted).filter(|tasks| !tasks.is_empty());
    for _ in (0..PLANS).take_while(|_| most >= 2) {
        let plan = match scripted.take() {
            Some(tasks) => Plan::scripted(cx, &walk, tasks),
            None => {
                let events = cx.dice.smallish(2, most);
                let tasks = cx.dice.smallish(2, limits.tasks.min(MAX_TASKS).min(events));
                let mut sizes = vec![1; tasks];
                (tasks..events).for_each(|_| sizes[cx.dice.between(0, tasks - 1)] += 1);
                Plan::draw(cx, &walk, &sizes)?
            }
        };
        let planned = &plan.draft.scenario;
        let mut draft = walk.draft.clone();
        let raced = Copier::new(&draft, &planned.vars, Orphans::Remove)
            .race(&mut draft, &planned.events.raw[fork..])?;
        if raced
            && draft.replay.facts.raw[fork..]
                .iter()
                .all(|facts| !facts.may_stop && !facts.may_exceed_max)
        {
            walk.draft = draft;
            walk.observe(cx, &plan.ops())?;
            return Ok(Some(walk));
        }
    }
    Ok(None)
}
