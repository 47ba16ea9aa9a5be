//! Lays out the events of a race so that they suit the borrow checker. The net plays them later.

use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::replay::{Ownership, claim, may_leave_task};
use syncpetri_model::scenario::{Action, Event, Task, Var};
use syncpetri_model::{IndexVec, OpId, SortShort, VarId};

use crate::arguments::Variables;
use crate::context::Context;
use crate::draft::{Draft, Mark, likely_classes};
use crate::key::{Key, Topic};
use crate::operations::ActionKind;
use crate::walk::Walk;

/// What each task does. It is empty if there is no such race.
pub(super) type Script = Vec<Vec<Step>>;

#[derive(Clone)]
pub(super) enum Step {
    Exact(Action),
    /// With any arguments that the other tasks leave, and if it can, with a handle of the task's own.
    Any(ActionKind),
    /// Drops all that the task has made.
    DropOwn,
}

/// A race on its way. Its events are appended to the walk's draft, whose replay stays at the fork.
pub(super) struct Plan<'a, 'm> {
    pub(super) walk: &'a mut Walk<'m>,
    fork: Mark,
    first_event: usize,
    pub(super) first_var: usize,
    ownership: Ownership,
    here: Key,
    claims: Vec<(VarId, Passing, Task)>,
    racers: Vec<Racer>,
}

/// The events of a race, and the variables that they refer to.
pub(super) struct Planned {
    pub(super) events: Vec<Event>,
    pub(super) vars: IndexVec<VarId, Var>,
}

#[derive(Clone, Copy)]
struct Racer {
    task: Task,
    op: OpId,
    key: Key,
}

impl<'a, 'm> Plan<'a, 'm> {
    pub(super) fn new(walk: &'a mut Walk<'m>) -> Self {
        let draft = &walk.draft;
        Self {
            fork: draft.mark(),
            first_event: draft.len(),
            first_var: draft.scenario.vars.len(),
            ownership: draft.replay.ownership.clone(),
            here: Key::of_markings(&draft.replay.markings),
            claims: Vec::new(),
            racers: Vec::new(),
            walk,
        }
    }

    pub(super) fn scripted(
        cx: &mut Context<'m>,
        walk: &'a mut Walk<'m>,
        mut script: Script,
    ) -> Result<Planned, Fault> {
        let stays = |step: &Step| match step {
            Step::Exact(action) => needs_first_task(&walk.draft, action),
            Step::Any(_) | Step::DropOwn => false,
        };
        script.sort_short_by_key(|steps| !steps.iter().any(stays));
        let mut plan = Self::new(walk);
        for (task, steps) in (1..).map(Task).zip(script) {
            let own = plan.walk.draft.scenario.vars.len();
            for step in steps {
                let action = match step {
                    Step::Exact(action) => Some(action),
                    Step::Any(kind) => plan.fill_with_own(cx, task, kind, own)?,
                    Step::DropOwn => {
                        plan.drop_made(cx, task, own, true);
                        None
                    }
                };
                if let Some(action) = action {
                    plan.add(cx, task, action);
                }
            }
            plan.drop_made(cx, task, own, false);
        }
        Ok(plan.finish())
    }

    pub(super) fn finish(self) -> Planned {
        let draft = &mut self.walk.draft;
        let planned = Planned {
            events: draft.scenario.events.raw.split_off(self.first_event),
            vars: draft.scenario.vars.clone(),
        };
        draft.cut_back(self.fork);
        planned
    }

    /// An action of this kind, with variables that `task` can have and `wanted` accepts.
    pub(super) fn fill(
        &self,
        cx: &mut Context<'m>,
        task: Task,
        kind: ActionKind,
        wanted: &dyn Fn(VarId) -> bool,
    ) -> Result<Option<Action>, Fault> {
        let net = cx.model.net();
        let draft = &self.walk.draft;
        let is_usable = |var: VarId, passing: Passing| {
            let mut others = self
                .claims
                .iter()
                .filter(|(other, _, by)| *other == var && *by != task);
            if var.index() >= self.first_var {
                return wanted(var) && others.next().is_none();
            }
            let Some(own) = claim(net, &draft.scenario, task, var, passing) else {
                return false;
            };
            wanted(var)
                && draft.replay.ownership.allows(var, own)
                && others.all(|(_, how, _)| own.max(*how) == Passing::Shared)
        };
        let variables = Variables {
            scenario: &draft.scenario,
            ownership: &self.ownership,
            is_usable: &is_usable,
        };
        cx.action(kind, &variables)
    }

    /// Like [`Self::fill`], but with a handle or a future from `own` on, if one of those is of the right kind.
    fn fill_with_own(
        &self,
        cx: &mut Context<'m>,
        task: Task,
        kind: ActionKind,
        own: usize,
    ) -> Result<Option<Action>, Fault> {
        let vars = &self.walk.draft.scenario.vars;
        let made = self.ownership.alive().filter(|var| var.index() >= own);
        let wanted = |var: VarId| {
            let is_alike = |other: VarId| vars[other].kind.is_like(vars[var].kind);
            var.index() >= own || !made.clone().any(is_alike)
        };
        match self.fill(cx, task, kind, &wanted)? {
            None => self.fill(cx, task, kind, &|_| true),
            action => Ok(action),
        }
    }

    /// Drops the variables from `own` on: all, or those that the task cannot return.
    pub(super) fn drop_made(&mut self, cx: &mut Context<'m>, task: Task, own: usize, all: bool) {
        loop {
            let draft = &self.walk.draft;
            let borrower = |var: VarId| self.ownership.borrower(var, Passing::Moved);
            let must_end = |var: &VarId| {
                var.index() >= own
                    && (all
                        || borrower(*var).is_some()
                        || !may_leave_task(cx.model.net(), &draft.scenario, task, *var))
            };
            let Some(var) = self.ownership.alive().rfind(must_end) else {
                return;
            };
            let drop = draft.drop_of(borrower(var).unwrap_or(var));
            if !self.add(cx, task, drop) {
                return;
            }
        }
    }

    /// How much `action` would add to the conflict pairs that have been raced.
    pub(super) fn novelty(&self, cx: &Context<'m>, task: Task, action: &Action) -> f64 {
        let pairs = self.pairs(cx, self.racer(task, action));
        pairs.into_iter().map(|key| cx.coverage.novelty(key)).sum()
    }

    fn racer(&self, task: Task, action: &Action) -> Racer {
        let op = self.walk.draft.op_of(action);
        Racer {
            task,
            op,
            key: Key::of_event(op, action),
        }
    }

    /// The keys of the conflict pairs that `racer` would form: as such, and from this marking.
    fn pairs(&self, cx: &Context<'m>, racer: Racer) -> Vec<Key> {
        let mut keys = Vec::new();
        for other in &self.racers {
            if other.task != racer.task && cx.conflicts.between(other.op, racer.op) {
                let pair = Key::new(Topic::Pair).and(other.key.plus(racer.key));
                keys.extend([pair, pair.and(self.here)]);
            }
        }
        keys
    }

    /// Adds the action unless the borrow checker objects.
    pub(super) fn add(&mut self, cx: &mut Context<'m>, task: Task, action: Action) -> bool {
        let net = cx.model.net();
        let racer = self.racer(task, &action);
        // Success is a guess. The copy binds the classes that are really possible.
        let classes = likely_classes(&net.ops[racer.op], &action);
        let draft = &mut self.walk.draft;
        let mark = draft.mark();
        let id = draft.append(task, action, &classes);
        if self.ownership.apply(net, &draft.scenario, id).is_err() {
            draft.cut_back(mark);
            return false;
        }
        let event = &draft.scenario.events[id];
        for (var, how) in event.inputs(net) {
            let captured = claim(net, &draft.scenario, task, var, how);
            self.claims.push((var, captured.unwrap_or(how), task));
        }
        self.claims
            .extend(event.outputs().map(|var| (var, Passing::Moved, task)));
        // Pairs count when planned, or those that cannot run would be planned ever more often.
        for key in self.pairs(cx, racer) {
            cx.coverage.note(key);
        }
        self.racers.push(racer);
        true
    }
}

/// Whether the action uses something that cannot leave the scenario's own thread.
pub(super) fn needs_first_task(draft: &Draft<'_>, action: &Action) -> bool {
    let net = draft.model.net();
    let event = Event::new(Task::MAIN, action.clone());
    let mut inputs = event.inputs(net);
    inputs.any(|(var, how)| claim(net, &draft.scenario, Task(2), var, how).is_none())
}
