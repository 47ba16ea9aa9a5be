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

/// The actions of each task of a race. It is empty if no race of the wanted shape is possible.
pub(super) type Script = Vec<Vec<ScriptItem>>;

#[derive(Clone)]
pub(super) enum ScriptItem {
    Exact(Action),
    /// An action of this kind, with any arguments that the other tasks leave free. It prefers a
    /// handle that this task has made.
    Any(ActionKind),
    /// Drops all that the task has made.
    DropOwn,
}

/// Builds a race. Its events are appended to the walk's draft, whose replay stays at the fork.
pub(super) struct RacePlanner<'a, 'm> {
    pub(super) walk: &'a mut Walk<'m>,
    fork: Mark,
    first_event: usize,
    pub(super) first_var: usize,
    ownership: Ownership,
    fork_marking: Key,
    claims: Vec<(VarId, Passing, Task)>,
    racing_events: Vec<RacingEvent>,
}

/// The events of a race, and the variables that they refer to.
pub(super) struct PlannedRace {
    pub(super) events: Vec<Event>,
    pub(super) vars: IndexVec<VarId, Var>,
}

#[derive(Clone, Copy)]
struct RacingEvent {
    task: Task,
    op: OpId,
    key: Key,
}

impl<'a, 'm> RacePlanner<'a, 'm> {
    pub(super) fn new(walk: &'a mut Walk<'m>) -> Self {
        let draft = &walk.draft;
        Self {
            fork: draft.mark(),
            first_event: draft.len(),
            first_var: draft.scenario.vars.len(),
            ownership: draft.replay.ownership.clone(),
            fork_marking: Key::of_markings(&draft.replay.markings),
            claims: Vec::new(),
            racing_events: Vec::new(),
            walk,
        }
    }

    pub(super) fn scripted(
        cx: &mut Context<'m>,
        walk: &'a mut Walk<'m>,
        mut script: Script,
    ) -> Result<PlannedRace, Fault> {
        let stays = |step: &ScriptItem| match step {
            ScriptItem::Exact(action) => needs_first_task(&walk.draft, action),
            ScriptItem::Any(_) | ScriptItem::DropOwn => false,
        };
        script.sort_short_by_key(|steps| !steps.iter().any(stays));
        let mut plan = Self::new(walk);
        for (task, steps) in (1..).map(Task).zip(script) {
            let first_own = plan.walk.draft.scenario.vars.len();
            for step in steps {
                let action = match step {
                    ScriptItem::Exact(action) => Some(action),
                    ScriptItem::Any(kind) => plan.fill_with_own(cx, task, kind, first_own)?,
                    ScriptItem::DropOwn => {
                        plan.drop_made(cx, task, first_own, true);
                        None
                    }
                };
                if let Some(action) = action {
                    plan.add(cx, task, action);
                }
            }
            plan.drop_made(cx, task, first_own, false);
        }
        Ok(plan.finish())
    }

    pub(super) fn finish(self) -> PlannedRace {
        let draft = &mut self.walk.draft;
        let planned = PlannedRace {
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
            let Some(wanted_claim) = claim(net, &draft.scenario, task, var, passing) else {
                return false;
            };
            wanted(var)
                && draft.replay.ownership.allows(var, wanted_claim)
                && others.all(|(_, how, _)| wanted_claim.max(*how) == Passing::Shared)
        };
        let variables = Variables {
            scenario: &draft.scenario,
            ownership: &self.ownership,
            is_usable: &is_usable,
        };
        cx.action(kind, &variables)
    }

    /// Like [`Self::fill`], but prefers the task's own handles and futures, which are the variables
    /// from `first_own` on.
    fn fill_with_own(
        &self,
        cx: &mut Context<'m>,
        task: Task,
        kind: ActionKind,
        first_own: usize,
    ) -> Result<Option<Action>, Fault> {
        let vars = &self.walk.draft.scenario.vars;
        let made = self
            .ownership
            .alive()
            .filter(|var| var.index() >= first_own);
        let wanted = |var: VarId| {
            let is_alike = |other: VarId| vars[other].kind.is_like(vars[var].kind);
            var.index() >= first_own || !made.clone().any(is_alike)
        };
        match self.fill(cx, task, kind, &wanted)? {
            None => self.fill(cx, task, kind, &|_| true),
            action => Ok(action),
        }
    }

    /// Drops the task's own variables, those from `first_own` on: either `all`, or only those that
    /// the task cannot return.
    pub(super) fn drop_made(
        &mut self,
        cx: &mut Context<'m>,
        task: Task,
        first_own: usize,
        all: bool,
    ) {
        loop {
            let draft = &self.walk.draft;
            let borrower = |var: VarId| self.ownership.borrower(var, Passing::Moved);
            let must_end = |var: &VarId| {
                var.index() >= first_own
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
        let pairs = self.pairs(cx, self.racing_event(task, action));
        pairs.into_iter().map(|key| cx.coverage.novelty(key)).sum()
    }

    fn racing_event(&self, task: Task, action: &Action) -> RacingEvent {
        let op = self.walk.draft.op_of(action);
        RacingEvent {
            task,
            op,
            key: Key::of_event(op, action),
        }
    }

    /// The coverage keys of the conflict pairs that this event would form. Each pair has two: one
    /// alone, and one with the marking at the fork.
    fn pairs(&self, cx: &Context<'m>, racing_event: RacingEvent) -> Vec<Key> {
        let mut keys = Vec::new();
        for other in &self.racing_events {
            if other.task != racing_event.task && cx.conflicts.between(other.op, racing_event.op) {
                let pair = Key::new(Topic::Pair).and(other.key.and_unordered(racing_event.key));
                keys.extend([pair, pair.and(self.fork_marking)]);
            }
        }
        keys
    }

    /// Adds the action unless the borrow checker objects.
    pub(super) fn add(&mut self, cx: &mut Context<'m>, task: Task, action: Action) -> bool {
        let net = cx.model.net();
        let racing_event = self.racing_event(task, &action);
        // Assume for now that the call succeeds. `Copier` later binds the classes that are really
        // possible.
        let classes = likely_classes(&net.ops[racing_event.op], &action);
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
        // A pair is counted when it is planned, not when it runs. Otherwise a pair that cannot run
        // would stay rare, and be planned again and again.
        for key in self.pairs(cx, racing_event) {
            cx.coverage.note(key);
        }
        self.racing_events.push(racing_event);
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
