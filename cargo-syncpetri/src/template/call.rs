//! Writes the marker of one event, such as `t.call(1, || adapter::len(&rx))?`.

use syncpetri_model::net::{Op, Payload, Type};
use syncpetri_model::scenario::Action;
use syncpetri_model::{EventId, Value};

use super::signature::{only_class, outcome_path};
use super::{Calls, Script, sigil, tuple};

impl Script<'_> {
    /// The call of the adapter's constructor.
    pub fn constructor_call(&self) -> String {
        let message = self.net.initial_message.map(|_| Value::Fresh(0));
        let args = self
            .scenario
            .args
            .iter()
            .copied()
            .map(Value::Int)
            .chain(message);
        let args: Vec<_> = args.map(|arg| self.value(&arg)).collect();
        format!("adapter::new({})", args.join(", "))
    }

    /// The Rust expression for each argument of an event.
    pub fn arguments(&self, event: EventId) -> Vec<String> {
        // `if let` has already borrowed an optional input.
        let mut inputs = self.scenario.events[event]
            .inputs(self.net)
            .map(|(var, passing)| {
                let sigil = if self.replay.is_certain(var) {
                    sigil(passing)
                } else {
                    ""
                };
                format!("{sigil}{}", self.name(var))
            });
        let (Action::Call(_, args) | Action::Create(_, args, _)) =
            &self.scenario.events[event].action
        else {
            return inputs.collect();
        };
        let argument = |arg: &Value| match arg {
            Value::Handle(_) => inputs.next().unwrap_or_default(),
            value => self.value(value),
        };
        args.iter().map(argument).collect()
    }

    /// Whether the event's marker takes a closure that calls the library. The other markers take a
    /// handle or a future, as in `t.drop(2, tx)`.
    pub fn has_closure(&self, event: EventId) -> bool {
        matches!(self.scenario.events[event].action, Action::Call(op, _) | Action::Create(op, ..) if !self.net.ops[op].is_drop())
    }

    pub(super) fn marker(&self, event: EventId, calls: Calls) -> String {
        let op = &self.net.ops[self.scenario.op_of(event)];
        let args = self.arguments(event).join(", ");
        let argument = match calls {
            _ if !self.has_closure(event) => args,
            Calls::Steps => format!("|| {}", step(op, &args)),
            Calls::Todos => format!("|| todo!(\"{}({args})\")", op.name),
        };
        format!(
            "t.{}({}, {argument})?",
            self.marker_method(event),
            event.number()
        )
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Fresh(number) => format!("t.message({number})"),
            Value::Tuple(parts) => tuple(parts.iter().map(|part| self.value(part))),
            value => self.printer().value(value),
        }
    }
}

/// The call of an adapter's step. If the operation has only one class, the step returns bare
/// results, so the code also wraps them in the outcome enum.
fn step(op: &Op, args: &str) -> String {
    let call = format!("adapter::{}({args})", op.name);
    let Some(class) = only_class(op) else {
        return call;
    };
    let variant = format!("{}::{}", outcome_path(op), class.name);
    let field = |payload: &Payload, value: &str| match payload {
        Payload::Value(Type::Int) => format!("{value} as usize"),
        _ => value.to_owned(),
    };
    let names: Vec<_> = (1..=class.payload.len())
        .map(|number| format!("r{number}"))
        .collect();
    let fields: Vec<_> = class
        .payload
        .iter()
        .zip(&names)
        .map(|(payload, name)| field(payload, name))
        .collect();
    let outcome = if fields.is_empty() {
        variant.clone()
    } else {
        format!("{variant}({})", fields.join(", "))
    };
    match class.payload.as_slice() {
        _ if op.has_future() => format!("{call}.outcome(|{}| {outcome})", tuple(&names)),
        [] => format!("{{ {call}; {outcome} }}"),
        [only] => format!("{variant}({})", field(only, &call)),
        _ => format!("{{ let {} = {call}; {outcome} }}", tuple(&names)),
    }
}
