//! Races: a prefix, tasks chosen for conflict pairs not yet covered, and a suffix that observes.

use super::Context;
use super::copy::{Copier, Orphans};
use super::dice::Best;
use super::draft::{Classes, Draft};
use super::key::{Key, Topic};
use super::menu::Gesture;
use super::release;
use super::walk::Walk;
use crate::firing::Fault;
use crate::net::{Passing, Source};
use crate::scenario::{Action, MAX_TASKS, Task, VarKind, Waker};
use crate::{ClassId, OpId, VarId};

/// How many races are planned on one prefix before it is given up.
const PLANS: usize = 3;
/// How many candidates compete for each racing event.
const CANDIDATES: usize = 3;
/// How many gestures are drawn to find them.
const DRAWS: usize = 24;

/// A race that suits the borrow checker. The net has yet to play it.
struct Plan<'m> {
    /// Its replay stays at the fork, apart from the ownership.
    draft: Draft<'m>,
    here: Key,
    claims: Vec<(VarId, Passing, Task)>,
    racers: Vec<Racer>,
}

#[derive(Clone, Copy)]
struct Racer {
    task: Task,
    op: OpId,
    key: Key,
}

pub(super) fn concurrent<'m>(cx: &mut Context<'m>) -> Result<Option<Walk<'m>>, Fault> {
    let mut walk = Walk::new(cx);
    let limits = cx.settings.limits;
    let most = limits.race_events.min(limits.events);
    if most < 2 {
        return Ok(None);
    }
    let length = cx.dice.between(0, (limits.events - most) / 2);
    walk.wander(cx, length, |_, _| Ok(()))?;
    let fork = walk.draft.len();
    for _ in 0..PLANS {
        let events = cx.dice.smallish(2, most);
        let tasks = cx.dice.smallish(2, limits.tasks.min(MAX_TASKS).min(events));
        let mut sizes = vec![1; tasks];
        (tasks..events).for_each(|_| sizes[cx.dice.between(0, tasks - 1)] += 1);

        let plan = Plan::draw(cx, &walk, &sizes)?;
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
            let focus: Vec<_> = plan.racers.iter().map(|racer| racer.op).collect();
            walk.observe(cx, &focus)?;
            return Ok(Some(walk));
        }
    }
    Ok(None)
}

impl<'m> Plan<'m> {
    fn draw(cx: &mut Context<'m>, walk: &Walk<'m>, sizes: &[usize]) -> Result<Self, Fault> {
        let mut plan = Self {
            draft: walk.draft.clone(),
            here: Key::of_markings(&walk.draft.replay.markings),
            claims: Vec::new(),
            racers: Vec::new(),
        };
        let mut openings = release::openings(cx, walk)?.into_iter().flatten();
        for (task, size) in (1..).map(Task).zip(sizes) {
            let mut next = openings.next();
            for _ in 0..*size {
                let action = match next.take() {
                    Some(action) => Some(action),
                    None => plan.choose(cx, walk, task)?,
                };
                let Some(action) = action else { break };
                next = plan
                    .add(cx, task, action)
                    .filter(|_| cx.settings.guided && cx.dice.percent(70))
                    .map(|future| Action::Poll(future, Waker::Same));
            }
        }
        Ok(plan)
    }

    fn choose(
        &self,
        cx: &mut Context<'m>,
        walk: &Walk<'m>,
        task: Task,
    ) -> Result<Option<Action>, Fault> {
        let (at_fork, now) = (&walk.draft, &self.draft);
        let usable = |var: VarId, passing: Passing| {
            let contends = |&(other, how, by): &(VarId, Passing, Task)| {
                other == var && by != task && passing.max(how) != Passing::Shared
            };
            let made_in_race = var.index() >= at_fork.scenario.vars.len();
            !self.claims.iter().any(contends)
                && (made_in_race || at_fork.replay.ownership.allows(var, passing))
        };
        let mut wanted = if cx.settings.guided { CANDIDATES } else { 1 };
        let mut best = Best::new();
        for _ in 0..DRAWS {
            let Some(gesture) = self.gesture(cx, walk) else {
                continue;
            };
            let Some(action) = cx.action(gesture, &now.scenario, &now.replay.ownership, usable)?
            else {
                continue;
            };
            let uncovered: f64 = self
                .pairs(cx, self.racer(task, &action))
                .into_iter()
                .map(|key| cx.coverage.novelty(key))
                .sum();
            best.offer(
                cx.settings.weights.uncovered_pairs * uncovered + cx.dice.jitter(),
                || action,
            );
            wanted -= 1;
            if wanted == 0 {
                break;
            }
        }
        Ok(best.take())
    }

    /// From the swarm that shaped the prefix, or from all, unless it is sure to pass a limit.
    fn gesture(&self, cx: &mut Context<'m>, walk: &Walk<'m>) -> Option<Gesture> {
        let net = cx.model.net();
        let gesture = if cx.settings.probes_in_races && cx.dice.percent(20) {
            Gesture::Call(cx.dice.pick(&cx.menu.probes)?)
        } else if cx.dice.percent(60) {
            cx.dice.pick(&walk.swarm)?
        } else {
            cx.dice.pick(&cx.menu.gestures)?
        };
        let fits = match gesture {
            Gesture::Create(_) => {
                let created = self.draft.scenario.vars.raw[walk.draft.scenario.vars.len()..].iter();
                walk.futures().count()
                    + created
                        .filter(|var| matches!(var.kind, VarKind::Future(_)))
                        .count()
                    < walk.max_futures
            }
            Gesture::Call(op) => {
                let op = &net.ops[op];
                let at_max = |kind| {
                    self.draft.replay.markings[0].count(Source::Handle(kind))
                        >= net.handles[kind].max.into()
                };
                (cx.settings.probes_in_races || !op.is_probe())
                    && !op.classes.iter().all(|class| class.handles().any(at_max))
            }
            _ => true,
        };
        fits.then_some(gesture)
    }

    fn racer(&self, task: Task, action: &Action) -> Racer {
        let scenario = &self.draft.scenario;
        let op = match action {
            Action::Call(op, _) | Action::Create(op, ..) => *op,
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => {
                scenario.op_of(scenario.creator(*var))
            }
        };
        Racer {
            task,
            op,
            key: Key::of_event(op, action),
        }
    }

    /// The keys of the conflict pairs that `racer` would form: as such, and from this marking.
    fn pairs(&self, cx: &Context<'m>, racer: Racer) -> Vec<Key> {
        let rivals = self
            .racers
            .iter()
            .filter(|other| other.task != racer.task && cx.conflicts.between(other.op, racer.op));
        let pairs = rivals.map(|other| Key::new(Topic::Pair).and(other.key.plus(racer.key)));
        pairs.flat_map(|pair| [pair, pair.and(self.here)]).collect()
    }

    /// Adds the action unless the borrow checker objects, and returns the future that it creates.
    fn add(&mut self, cx: &mut Context<'m>, task: Task, action: Action) -> Option<VarId> {
        let net = cx.model.net();
        let racer = self.racer(task, &action);
        // Success is a guess. The copy binds the classes that are really possible.
        let may_end = !matches!(action, Action::Create(..) | Action::Cancel(_));
        let returns_handle = |class: &ClassId| {
            may_end && net.ops[racer.op].classes[*class].handles().next().is_some()
        };
        let classes: Classes = net.ops[racer.op]
            .classes
            .indices()
            .take(1)
            .filter(returns_handle)
            .collect();

        let mark = self.draft.mark();
        let id = self.draft.append(task, action, &classes);
        if self
            .draft
            .replay
            .ownership
            .apply(net, &self.draft.scenario, id)
            .is_err()
        {
            self.draft.cut_back(mark);
            return None;
        }
        // Pairs count when planned, or those that cannot run would be planned ever more often.
        for key in self.pairs(cx, racer) {
            cx.coverage.note(key);
        }
        self.racers.push(racer);
        let event = &self.draft.scenario.events[id];
        let made = event.outputs().map(|var| (var, Passing::Moved));
        self.claims.extend(
            event
                .inputs(net)
                .chain(made)
                .map(|(var, how)| (var, how, task)),
        );
        match event.action {
            Action::Create(_, _, future) => Some(future),
            _ => None,
        }
    }
}
