//! Writes scenarios in the syntax that nets, cache files and reports share.

use std::fmt::Write;

use super::{Action, Binding, Family, Scenario, Task, Waker};
use crate::net::{Class, Net, Op, Payload};
use crate::{EventId, OpId, Outcome, Value, VarId};

/// Prints the parts of one scenario. It leaves out `=>` and `woken`, which the net implies.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    /// The net that gives the names.
    pub net: &'a Net,
    /// The scenario.
    pub scenario: &'a Scenario,
}

impl Family {
    /// The word before `scenario`, if there is one.
    pub fn keyword(self) -> Option<&'static str> {
        match self {
            Self::Written => None,
            Self::Legal => Some("legal"),
            Self::NearLegal => Some("near_legal"),
            Self::Concurrent => Some("concurrent"),
        }
    }
}

impl Printer<'_> {
    /// The whole scenario, with numbered events.
    pub fn text(self) -> String {
        let Scenario {
            name,
            family,
            args,
            events,
            ..
        } = self.scenario;
        let mut text = family
            .keyword()
            .map_or_else(String::new, |word| format!("{word} "));
        let _ = write!(text, "scenario {name}");
        if !args.is_empty() {
            let _ = write!(
                text,
                " for {}<{}>",
                self.net.name,
                list(args, i64::to_string)
            );
        }
        text.push_str(" {\n");
        let mut task = Task::MAIN;
        for (id, event) in events.iter_enumerated() {
            text.push_str(task_boundary(task, event.task));
            task = event.task;
            let indent = if task == Task::MAIN { 4 } else { 12 };
            let _ = writeln!(text, "{:indent$}{}: {};", "", id.number(), self.event(id));
        }
        text + task_boundary(task, Task::MAIN) + "}"
    }

    /// One event with its bindings, such as `let tx2 = clone(tx)`.
    pub fn event(self, id: EventId) -> String {
        let event = &self.scenario.events[id];
        let op = &self.net.ops[self.scenario.op_of(id)];
        let target = match (&event.action, event.bindings.as_slice()) {
            (Action::Create(_, _, var), _) => self.name(*var).to_owned(),
            (_, []) => return self.action(id),
            (_, [only]) if op.classes.len() == 1 && only.vars.len() == 1 => {
                self.name(only.vars[0]).to_owned()
            }
            (_, bindings) => {
                let patterns: Vec<_> = bindings.iter().map(|b| self.binding(op, b)).collect();
                patterns.join(" | ")
            }
        };
        format!("let {target} = {}", self.action(id))
    }

    /// One event without its bindings, such as `clone(tx)`.
    pub fn action(self, id: EventId) -> String {
        let event = &self.scenario.events[id];
        let input = |var: VarId| {
            let mark = if event.optional.contains(&var) {
                "?"
            } else {
                ""
            };
            format!("{}{mark}", self.name(var))
        };
        let arguments = |args: &[Value]| {
            list(args, |arg| match arg {
                Value::Handle(var) => input(*var),
                value => self.value(value),
            })
        };
        match &event.action {
            Action::Call(op, args) => match &self.net.ops[*op] {
                op if op.is_drop() => format!("drop {}", arguments(args)),
                op if op.has_future() => format!("{}({}).await", op.name, arguments(args)),
                op => format!("{}({})", op.name, arguments(args)),
            },
            Action::Create(op, args, _) => {
                format!("{}({})", self.net.ops[*op].name, arguments(args))
            }
            Action::Poll(var, Waker::Same) => format!("poll {}", input(*var)),
            Action::Poll(var, Waker::New) => format!("poll {} with new_waker", input(*var)),
            Action::Await(var) => format!("{}.await", input(*var)),
            Action::Cancel(var) => format!("drop {}", input(*var)),
        }
    }

    /// An outcome, such as `Got(m1)`; a handle shows as its kind.
    pub fn outcome(self, op: OpId, outcome: &Outcome) -> String {
        let class = &self.net.ops[op].classes[outcome.class];
        let mut values = outcome.values.iter();
        let results = list(&class.payload, |payload| match payload {
            Payload::Handle(kind) => self.net.handles[*kind].name.clone(),
            Payload::Value(_) => values.next().map_or_else(|| "_".into(), |v| self.value(v)),
        });
        match class.payload.len() {
            0 => class.name.clone(),
            1 if class.name == Class::DONE => results,
            _ => format!("{}({results})", class.name),
        }
    }

    /// A value, as a scenario spells it.
    pub fn value(self, value: &Value) -> String {
        match value {
            Value::Int(number) => number.to_string(),
            Value::Bool(truth) => truth.to_string(),
            Value::Fresh(number) => format!("m{number}"),
            Value::Variant(color, position) => {
                let color = &self.net.colors[*color];
                format!("{}::{}", color.name, color.variants[usize::from(*position)])
            }
            Value::Tuple(parts) => format!("({})", list(parts, |part| self.value(part))),
            Value::List(items) => format!("[{}]", list(items, |item| self.value(item))),
            Value::Handle(var) => self.name(*var).to_owned(),
            Value::Call(event) => format!("call {}", event.number()),
        }
    }

    fn binding(self, op: &Op, binding: &Binding) -> String {
        let class = &op.classes[binding.class];
        let mut vars = binding.vars.iter();
        let results = list(&class.payload, |payload| match payload {
            Payload::Handle(_) => vars.next().map_or("_", |var| self.name(*var)).to_owned(),
            Payload::Value(_) => "_".to_owned(),
        });
        format!("{}({results})", class.name)
    }

    fn name(&self, var: VarId) -> &str {
        &self.scenario.vars[var].name
    }
}

fn task_boundary(from: Task, to: Task) -> &'static str {
    match (from, to) {
        _ if from == to => "",
        (Task::MAIN, _) => "    par {\n        {\n",
        (_, Task::MAIN) => "        }\n    }\n",
        _ => "        }\n        {\n",
    }
}

fn list<T>(items: &[T], show: impl FnMut(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}
