//! A scenario under construction, which replays on its net after every event.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use syncpetri_model::firing::Fault;
use syncpetri_model::net::{Class, Op};
use syncpetri_model::replay::{self, Facts, Played, Refusal, Replay, ReplayError};
use syncpetri_model::scenario::{
    Action, Binding, Event, Family, Printer, Scenario, Task, Var, VarKind,
};
use syncpetri_model::{ClassId, EventId, Model, OpId, Value, VarId};

/// The classes of one event whose handles get variables.
pub(crate) type Classes = SmallVec<[ClassId; 4]>;

/// A scenario and its replay. It works out bindings, `?` marks, names and message numbers.
#[derive(Clone)]
pub(crate) struct Draft<'m> {
    pub(crate) model: &'m Model,
    pub(crate) scenario: Scenario,
    pub(crate) replay: Replay,
    /// Whether the scenario may have more handles or futures than the net's `max` and the usual
    /// limits allow. A broken invariant or another fault then only means that the net was not
    /// written for so many, and the event is refused.
    pub(crate) beyond_limits: bool,
    messages: u32,
}

/// An event that the net accepts next, and what it would do.
pub(crate) struct Attempt {
    pub(crate) action: Action,
    pub(crate) op: OpId,
    pub(crate) played: Played,
}

/// A point to which a draft's scenario can be cut back.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    events: usize,
    vars: usize,
    messages: u32,
}

/// An earlier state of a draft and its replay.
pub(crate) struct Checkpoint(Mark, replay::Checkpoint);

impl Attempt {
    pub(crate) fn facts(&self) -> &Facts {
        &self.played.facts[0]
    }
}

impl<'m> Draft<'m> {
    pub(crate) fn new(model: &'m Model) -> Self {
        Self {
            model,
            scenario: Scenario::empty(model.net(), String::new(), Family::Written, Vec::new()),
            replay: Replay::skipping_probes(model),
            beyond_limits: false,
            messages: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.scenario.events.len()
    }

    /// The operation that `action` calls, polls or cancels.
    pub(crate) fn op_of(&self, action: &Action) -> OpId {
        match action {
            Action::Call(op, _) | Action::Create(op, ..) => *op,
            Action::Poll(var, _) | Action::Await(var) | Action::Cancel(var) => {
                self.scenario.op_of(self.scenario.creator(*var))
            }
        }
    }

    /// The action that drops a handle or cancels a future.
    pub(crate) fn drop_of(&self, var: VarId) -> Action {
        self.scenario.drop_of(self.model.net(), var)
    }

    /// Whether it can end here, with no blocking drop left to wait for ever.
    pub(crate) fn can_end(&self) -> bool {
        let checked = self.replay.check_teardown(self.model, &self.scenario);
        checked.is_ok()
    }

    /// What `action` would do as the next event, unless the net refuses it.
    pub(crate) fn attempt(&mut self, action: Action) -> Result<Option<Attempt>, Fault> {
        let mark = self.mark();
        let op = self.op_of(&action);
        let guess = likely_classes(&self.model.net().ops[op], &action);
        self.append(Task::MAIN, action, &guess);
        let played = self.replay.attempt(self.model, &self.scenario);
        let played = self.refusal(played);
        let event = self.scenario.events.pop().expect("it was just appended");
        self.cut_back(mark);
        let Ok(played) = played? else {
            return Ok(None);
        };
        let is_sound = |marking| matches!(self.model.broken_invariant(marking), Ok(None));
        if self.beyond_limits && !played.markings.iter().all(is_sound) {
            return Ok(None);
        }
        Ok(Some(Attempt {
            action: event.action,
            op,
            played,
        }))
    }

    /// Replays the events that were appended, and gives the one that the net refuses, if any.
    pub(crate) fn replay_rest(&mut self) -> Result<Result<(), EventId>, Fault> {
        let advanced = self.replay.advance(self.model, &self.scenario);
        self.refusal(advanced)
    }

    fn refusal<T>(&self, result: Result<T, ReplayError>) -> Result<Result<T, EventId>, Fault> {
        if self.beyond_limits {
            return Ok(result.map_err(|error| error.event));
        }
        refusal(result).map_err(|fault| {
            let printer = Printer {
                net: self.model.net(),
                scenario: &self.scenario,
            };
            let events: Vec<_> = self
                .scenario
                .events
                .indices()
                .map(|id| printer.event(id))
                .collect();
            Fault::After(Box::new(fault), events.join("; "))
        })
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.mark(), self.replay.checkpoint())
    }

    /// Removes the events since `checkpoint`, replayed or not.
    pub(crate) fn restore(&mut self, checkpoint: &Checkpoint) {
        self.cut_back(checkpoint.0);
        self.replay.restore(&checkpoint.1);
    }

    /// Adds an event that was attempted since the last change.
    pub(crate) fn commit(&mut self, attempt: Attempt) -> Result<EventId, Fault> {
        let op = &self.model.net().ops[attempt.op];
        let classes = classes_with_handles(op, attempt.facts());
        let as_played = classes.is_empty() || classes == likely_classes(op, &attempt.action);
        let id = self.append(Task::MAIN, attempt.action, &classes);
        let accepted = if as_played {
            self.replay
                .accept(self.model, &self.scenario, attempt.played)
        } else {
            // The attempt's markings hold the new handles without their variables.
            self.replay.advance(self.model, &self.scenario)
        };
        refusal(accepted)?.expect("the net accepted this event when it was attempted");
        self.mark_optional(id);
        Ok(id)
    }

    /// Adds an event without replaying it. Its messages, and its future if it creates one, are new.
    pub(crate) fn append(
        &mut self,
        task: Task,
        mut action: Action,
        classes: &[ClassId],
    ) -> EventId {
        let id = self.scenario.events.next_idx();
        if let Action::Call(_, args) | Action::Create(_, args, _) = &mut action {
            args.iter_mut().for_each(|arg| self.number_messages(arg));
        }
        if let Action::Create(_, _, future) = &mut action {
            *future = self.add_var(VarKind::Future(id));
        }
        self.scenario.events.push(Event::new(task, action));
        if !classes.is_empty() {
            self.scenario.events[id].bindings = self.bind(self.scenario.op_of(id), classes);
        }
        id
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark {
            events: self.len(),
            vars: self.scenario.vars.len(),
            messages: self.messages,
        }
    }

    /// Removes events that were appended, but not replayed.
    pub(crate) fn cut_back(&mut self, mark: Mark) {
        self.scenario.events.truncate(mark.events);
        self.scenario.vars.truncate(mark.vars);
        self.messages = mark.messages;
    }

    pub(crate) fn mark_optional(&mut self, id: EventId) {
        let absent = &self.replay.facts[id].absent;
        if !absent.is_empty() {
            let inputs = self.scenario.events[id].inputs(self.model.net());
            let mut marked: Vec<_> = inputs
                .map(|(var, _)| var)
                .filter(|var| absent.contains(var))
                .collect();
            marked.dedup();
            self.scenario.events[id].optional = marked;
        }
    }

    /// The scenario, with names for its variables.
    pub(crate) fn finish(self, name: String, family: Family, args: Vec<i64>) -> Scenario {
        let mut scenario = Scenario {
            name,
            family,
            args,
            ..self.scenario
        };
        let mut uses: FxHashMap<&str, u32> = FxHashMap::default();
        for var in (self.model.initial().handles().len()..scenario.vars.len()).map(VarId::new) {
            let stem = match scenario.vars[var].kind {
                VarKind::Handle(kind) => &self.model.net().handles[kind].variable,
                VarKind::Future(_) => "f",
            };
            let number = uses.entry(stem).or_default();
            scenario.vars[var].name = loop {
                *number += 1;
                let name = match (*number, stem) {
                    (1, _) => stem.to_owned(),
                    // `m2` is a message.
                    (_, "m") => format!("m_{number}"),
                    _ => format!("{stem}{number}"),
                };
                if scenario.vars.iter().all(|other| other.name != name) {
                    break name;
                }
            };
        }
        scenario
    }

    fn add_var(&mut self, kind: VarKind) -> VarId {
        self.scenario.vars.push(Var {
            name: String::new(),
            kind,
        })
    }

    /// Classes that return the same kind share a variable, which is then filled whichever happens.
    fn bind(&mut self, op: OpId, classes: &[ClassId]) -> Vec<Binding> {
        let first = self.scenario.vars.len();
        let mut bindings = Vec::new();
        for &class in classes {
            let mut vars = Vec::new();
            for kind in self.model.net().ops[op].classes[class]
                .handles()
                .map(VarKind::Handle)
            {
                let mut made = (first..self.scenario.vars.len()).map(VarId::new);
                let shared =
                    made.find(|var| self.scenario.vars[*var].kind == kind && !vars.contains(var));
                vars.push(shared.unwrap_or_else(|| self.add_var(kind)));
            }
            bindings.push(Binding { class, vars });
        }
        bindings
    }

    fn number_messages(&mut self, value: &mut Value) {
        match value {
            Value::Fresh(number) => {
                self.messages += 1;
                *number = self.messages;
            }
            Value::Tuple(parts) => Arc::make_mut(parts)
                .iter_mut()
                .for_each(|part| self.number_messages(part)),
            _ => {}
        }
    }
}

/// The successful class, if `action` may end with it and it returns handles.
pub(crate) fn likely_classes(op: &Op, action: &Action) -> Classes {
    let may_end = !matches!(action, Action::Create(..) | Action::Cancel(_));
    let mut classes = Classes::new();
    if may_end && op.classes.first().is_some_and(returns_handle) {
        classes.push(ClassId::new(0));
    }
    classes
}

fn returns_handle(class: &Class) -> bool {
    class.handles().next().is_some()
}

/// The possible classes that return handles.
pub(crate) fn classes_with_handles(op: &Op, facts: &Facts) -> Classes {
    let mut classes = Classes::new();
    for outcome in &facts.outcomes {
        if classes.last() != Some(&outcome.class) && returns_handle(&op.classes[outcome.class]) {
            classes.push(outcome.class);
        }
    }
    classes
}

/// Splits a replay's error in two. The outer error is a mistake in the net, and the inner one is an
/// event that the net refuses.
pub(crate) fn refusal<T>(result: Result<T, ReplayError>) -> Result<Result<T, EventId>, Fault> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(ReplayError { event, reason }) => match reason {
            // The net is not wrong, and other events may stay within the limit.
            Refusal::Fault(Fault::Crowded(_)) => Ok(Err(event)),
            Refusal::Fault(fault) => Err(fault),
            Refusal::Invariant(name) => Err(Fault::Invariant(name)),
            _ => Ok(Err(event)),
        },
    }
}
