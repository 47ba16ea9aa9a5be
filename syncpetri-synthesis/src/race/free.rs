//! Races of no particular shape, whose events are chosen for conflict pairs not yet covered.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Source;
use syncpetri_model::scenario::{Action, MAX_TASKS, Task, VarKind, Waker};

use super::plan::{PlannedRace, RacePlanner};
use crate::context::Context;
use crate::operations::ActionKind;
use crate::random::Best;
use crate::walk::Walk;

/// How many candidates compete for each racing event.
const CANDIDATES: usize = 4;
/// How many actions are drawn to find them.
const DRAWS: usize = 24;

impl<'a, 'm> RacePlanner<'a, 'm> {
    pub(super) fn free(cx: &mut Context<'m>, walk: &'a mut Walk<'m>) -> Result<PlannedRace, Fault> {
        let limits = cx.settings.limits;
        let events = cx.random.smallish(2, limits.race_events.min(walk.room()));
        let tasks = cx
            .random
            .smallish(2, limits.tasks.min(MAX_TASKS).min(events));
        let mut sizes = vec![1; tasks];
        for _ in tasks..events {
            sizes[cx.random.between(0, tasks - 1)] += 1;
        }
        let mut plan = Self::new(walk);
        for (task, size) in (1..).map(Task).zip(sizes) {
            let own = plan.walk.draft.scenario.vars.len();
            let mut next = None;
            for left in (0..size).rev() {
                let action = match next.take() {
                    Some(action) => Some(action),
                    None => plan.choose(cx, task, left == 0)?,
                };
                let Some(action) = action else { break };
                let creates = matches!(action, Action::Create(..));
                if plan.add(cx, task, action) && creates && cx.random.percent(70) {
                    let future = plan.walk.draft.scenario.vars.last_idx();
                    next = Some(Action::Poll(future, Waker::Same));
                }
            }
            plan.drop_made(cx, task, own, false);
        }
        Ok(plan.finish())
    }

    fn choose(
        &self,
        cx: &mut Context<'m>,
        task: Task,
        is_last: bool,
    ) -> Result<Option<Action>, Fault> {
        let mut wanted = CANDIDATES;
        let mut best = Best::new();
        let from_swarm = self.swarm_percent(cx);
        for _ in 0..DRAWS {
            let Some(kind) = self.kind(cx, from_swarm) else {
                continue;
            };
            if is_last && !cx.ops.acts_alone(kind) && cx.random.percent(80) {
                continue;
            }
            let Some(action) = self.fill(cx, task, kind, &|_| true)? else {
                continue;
            };
            let uncovered = self.novelty(cx, task, &action);
            best.offer(uncovered + cx.random.jitter(), || action);
            wanted -= 1;
            if wanted == 0 {
                break;
            }
        }
        Ok(best.take())
    }

    /// The chance, in percent, that a candidate is from the swarm that shaped the prefix.
    fn swarm_percent(&self, cx: &mut Context<'m>) -> u32 {
        // After a long cycle, mostly use the swarm alone. A rarer pair from outside it would nearly
        // always outscore the cycle's calls.
        if self.walk.is_deep(cx) && cx.random.percent(80) {
            100
        } else {
            60
        }
    }

    /// A random kind of action. None if it is sure to exceed a limit on futures or handles.
    fn kind(&self, cx: &mut Context<'m>, from_swarm: u32) -> Option<ActionKind> {
        let net = cx.model.net();
        let walk = &*self.walk;
        let kind = if cx.settings.probes_in_races && from_swarm < 100 && cx.random.percent(8) {
            ActionKind::Call(cx.random.pick(&cx.ops.probes)?)
        } else if cx.random.percent(from_swarm) {
            cx.random.pick(&walk.swarm)?
        } else {
            cx.random.pick(&cx.ops.kinds)?
        };
        let fits = match kind {
            ActionKind::Create(_) => {
                let made = walk.draft.scenario.vars.raw[self.first_var..].iter();
                let created = made.filter(|var| matches!(var.kind, VarKind::Future(_)));
                walk.futures().count() + created.count() < walk.max_futures
            }
            ActionKind::Call(op) => {
                let op = &net.ops[op];
                let at_max = |kind| {
                    walk.marking().count(Source::Handle(kind)) >= net.handles[kind].max.into()
                };
                (cx.settings.probes_in_races || !op.is_probe())
                    && !op.classes.iter().all(|class| class.handles().any(at_max))
            }
            _ => true,
        };
        fits.then_some(kind)
    }
}
