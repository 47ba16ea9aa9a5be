//! Chooses the events of a race, for conflict pairs not yet covered.

use crate::Context;
use crate::dice::Best;
use crate::draft::{Draft, likely_classes};
use crate::key::{Key, Topic};
use crate::menu::Gesture;
use crate::overlaps::Tasks;
use crate::release::{self, Opening};
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Passing, Source};
use syncpetri_model::scenario::{Action, Task, VarKind, Waker};
use syncpetri_model::{OpId, VarId};

/// How many candidates compete for each racing event.
const CANDIDATES: usize = 4;
/// How many gestures are drawn to find them.
const DRAWS: usize = 24;

/// A race that suits the borrow checker. The net has yet to play it.
pub(crate) struct Plan<'m> {
    /// Its replay stays at the fork, apart from the ownership.
    pub(crate) draft: Draft<'m>,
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

impl<'m> Plan<'m> {
    fn new(walk: &Walk<'m>) -> Self {
        Self {
            draft: walk.draft.clone(),
            here: Key::of_markings(&walk.draft.replay.markings),
            claims: Vec::new(),
            racers: Vec::new(),
        }
    }

    /// These actions, a list for each task.
    pub(crate) fn scripted(cx: &mut Context<'m>, walk: &Walk<'m>, tasks: Tasks) -> Self {
        let mut plan = Self::new(walk);
        for (task, actions) in (1..).map(Task).zip(tasks) {
            for action in actions {
                plan.add(cx, task, action);
            }
        }
        plan
    }

    /// Random actions, so many for each task.
    pub(crate) fn draw(
        cx: &mut Context<'m>,
        walk: &Walk<'m>,
        sizes: &[usize],
    ) -> Result<Self, Fault> {
        let openings = match release::opening(cx, walk, sizes.iter().sum())? {
            Some(Opening {
                waiter,
                meddler: Some(meddler),
                release,
            }) => {
                return Ok(Self::scripted(
                    cx,
                    walk,
                    vec![vec![waiter], vec![meddler, release]],
                ));
            }
            opening => opening.map(|it| [it.waiter, it.release]),
        };
        let (mut plan, mut openings) = (Self::new(walk), openings.into_iter().flatten());
        for (task, size) in (1..).map(Task).zip(sizes) {
            let mut next = openings.next();
            for left in (0..*size).rev() {
                let action = match next.take() {
                    Some(action) => Some(action),
                    None => plan.choose(cx, walk, task, left == 0)?,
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

    pub(crate) fn ops(&self) -> Vec<OpId> {
        self.racers.iter().map(|racer| racer.op).collect()
    }

    fn choose(
        &self,
        cx: &mut Context<'m>,
        walk: &Walk<'m>,
        task: Task,
        is_last: bool,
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
            if is_last && cx.settings.guided && !cx.acts_alone(gesture) && cx.dice.percent(80) {
                continue;
            }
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
        let gesture = if cx.settings.probes_in_races && cx.dice.percent(8) {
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
        let op = self.draft.op_of(action);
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
        let classes = likely_classes(&net.ops[racer.op], &action);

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
