//! Copies events into a draft from a plan that may not replay, and repairs them on the way.

use smallvec::SmallVec;
use syncpetri_model::IndexVec;

use crate::draft::{Classes, Draft, classes_with_handles};
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::scenario::{Action, Event, Task, Var};
use syncpetri_model::{EventId, Value, VarId};

/// How often the bindings of a race are corrected before it is given up.
const RACE_ROUNDS: usize = 8;

/// What becomes of a call whose handle is no longer there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Orphans {
    /// It is left out.
    Remove,
    /// It takes the newest handle of that kind, unless it is a drop.
    Rebind,
}

/// Copies events from a plan, and maps each of the plan's variables to one of the draft's.
#[derive(Clone)]
pub(crate) struct Copier<'p> {
    vars: &'p IndexVec<VarId, Var>,
    copies: IndexVec<VarId, Option<VarId>>,
    orphans: Orphans,
}

impl<'p> Copier<'p> {
    /// For a plan whose variables start with those that `draft` has now.
    pub(crate) fn new(draft: &Draft<'_>, vars: &'p IndexVec<VarId, Var>, orphans: Orphans) -> Self {
        let shared = |var: VarId| (var.index() < draft.scenario.vars.len()).then_some(var);
        Self {
            vars,
            copies: vars.indices().map(shared).collect(),
            orphans,
        }
    }

    /// Copies events in sequence, without those that the net refuses.
    pub(crate) fn sequence(
        &mut self,
        draft: &mut Draft<'_>,
        events: &[Event],
    ) -> Result<(), Fault> {
        for event in events {
            let Some(action) = self.translate(draft, event) else {
                continue;
            };
            if let Some(attempt) = draft.attempt(action)? {
                let id = draft.commit(attempt)?;
                self.link_outputs(draft, event, id);
            }
        }
        Ok(())
    }

    /// Copies a race, without the events that the net refuses. If fewer than two tasks are left,
    /// it changes nothing and returns false.
    pub(crate) fn race(&mut self, draft: &mut Draft<'_>, events: &[Event]) -> Result<bool, Fault> {
        let fork = draft.checkpoint();
        let first = draft.len();
        let bound = |event: &Event| event.bindings.iter().map(|binding| binding.class).collect();
        let mut plan: Vec<(&Event, Classes)> =
            events.iter().map(|event| (event, bound(event))).collect();
        for _ in 0..RACE_ROUNDS {
            let mut copier = self.clone();
            let sources = copier.append_race(draft, &plan);
            if draft.scenario.tasks().len() < 2 {
                break;
            }
            if let Err(refused) = draft.replay_rest()? {
                plan.remove(sources[refused.index() - first]);
            } else {
                let mut exact = true;
                for (id, source) in (first..).map(EventId::new).zip(sources) {
                    let op = &draft.model.net().ops[draft.scenario.op_of(id)];
                    let possible = classes_with_handles(op, &draft.replay.facts[id]);
                    exact &= plan[source].1 == possible;
                    plan[source].1 = possible;
                }
                if exact {
                    *self = copier;
                    (first..draft.len()).for_each(|id| draft.mark_optional(id.into()));
                    return Ok(true);
                }
            }
            draft.restore(&fork);
        }
        draft.restore(&fork);
        Ok(false)
    }

    /// Appends the events that have their inputs, and returns their positions in `plan`.
    fn append_race(&mut self, draft: &mut Draft<'_>, plan: &[(&Event, Classes)]) -> Vec<usize> {
        let mut sources = Vec::new();
        let mut planned_task = Task::MAIN;
        let mut task = Task::MAIN;
        for (position, (event, classes)) in plan.iter().enumerate() {
            let Some(action) = self.translate(draft, event) else {
                continue;
            };
            if event.task != planned_task {
                planned_task = event.task;
                task = Task(task.0 + 1);
            }
            let id = draft.append(task, action, classes);
            self.link_outputs(draft, event, id);
            sources.push(position);
        }
        sources
    }

    /// The event's action on the draft's variables.
    fn translate(&self, draft: &Draft<'_>, event: &Event) -> Option<Action> {
        let mut action = event.action.clone();
        match &mut action {
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => {
                *var = self.copies[*var]?
            }
            Action::Call(op, args) | Action::Create(op, args, _) => {
                let op = &draft.model.net().ops[*op];
                for (position, _, passing) in op.handle_params() {
                    let Value::Handle(var) = &mut args[position] else {
                        return None;
                    };
                    *var = match self.copies[*var] {
                        Some(copy) => copy,
                        None if op.is_drop() => return None,
                        None => self.substitute(draft, *var, passing)?,
                    };
                }
            }
        }
        Some(action)
    }

    fn substitute(&self, draft: &Draft<'_>, missing: VarId, passing: Passing) -> Option<VarId> {
        let ownership = &draft.replay.ownership;
        let fits = |var: &VarId| {
            draft.scenario.vars[*var].kind == self.vars[missing].kind
                && ownership.allows(*var, passing)
        };
        (self.orphans == Orphans::Rebind).then(|| ownership.alive().rfind(fits))?
    }

    /// Pairs the variables that `event` fills with those that its copy fills, kind by kind.
    fn link_outputs(&mut self, draft: &Draft<'_>, event: &Event, copy: EventId) {
        let mut linked: SmallVec<[VarId; 4]> = SmallVec::new();
        for var in event.outputs() {
            let same_kind = |other: &VarId| {
                self.vars[var]
                    .kind
                    .is_like(draft.scenario.vars[*other].kind)
            };
            if self.copies[var].is_none() {
                let mut outputs = draft.scenario.events[copy].outputs();
                self.copies[var] =
                    outputs.find(|other| same_kind(other) && !linked.contains(other));
                linked.extend(self.copies[var]);
            }
        }
    }
}
