//! Takes an event's new handles out of its outcome.
//!
//! If the outcome lacks a handle that the net promises, the run ends there. The outcome has been
//! recorded by then, so the oracle blames the library.

use syncpetri_model::net::Payload;
use syncpetri_model::scenario::{Action, Binding};
use syncpetri_model::{EventId, VarId};
use syncpetri_syntax::naming;

use super::signature::outcome_path;
use super::{Script, block, tuple};

impl Script<'_> {
    /// An expression for `outputs`, given the event's marker call.
    pub(super) fn results(&self, id: EventId, marker: &str, outputs: &[VarId]) -> String {
        let event = &self.scenario.events[id];
        let op = &self.net.ops[self.scenario.op_of(id)];
        let is_certain = |var: &VarId| self.replay.is_certain(*var);
        let outcome_is_optional = matches!(event.action, Action::Poll(..) | Action::Await(_));
        match (event.bindings.as_slice(), outputs) {
            (_, []) => marker.to_owned(),
            ([], [future]) if is_certain(future) => marker.to_owned(),
            ([], _) => format!("Some({marker})"),
            ([binding], [var]) => {
                let accessor = naming::accessor(&op.classes[binding.class]);
                let end = if is_certain(var) { "?" } else { "" };
                if outcome_is_optional {
                    format!("{marker}.and_then({}::{accessor}){end}", outcome_path(op))
                } else {
                    format!("{marker}.{accessor}(){end}")
                }
            }
            (bindings, _) => {
                let arm = |binding: &Binding| {
                    let pattern = self.variant_pattern(id, binding);
                    let values = self.arm_value(outputs, &binding.vars);
                    if outcome_is_optional {
                        format!("Some({pattern}) => {values},")
                    } else {
                        format!("{pattern} => {values},")
                    }
                };
                let needs_wildcard =
                    outcome_is_optional || bindings.len() < op.returned_classes().count();
                let wildcard =
                    needs_wildcard.then(|| format!("_ => {},", self.arm_value(outputs, &[])));
                let arms: Vec<_> = bindings.iter().map(arm).chain(wildcard).collect();
                format!("match {marker} {}", block(&arms))
            }
        }
    }

    /// The value of the `match` arm that binds the variables `bound`: a tuple for `outputs`, or
    /// `return None` if an output that the net promises is not among them.
    fn arm_value(&self, outputs: &[VarId], bound: &[VarId]) -> String {
        let value = |var: &VarId| match (bound.contains(var), self.replay.is_certain(*var)) {
            (true, true) => Some(self.name(*var).to_owned()),
            (true, false) => Some(format!("Some({})", self.name(*var))),
            (false, false) => Some("None".to_owned()),
            (false, true) => None,
        };
        let values: Option<Vec<_>> = outputs.iter().map(value).collect();
        values.map_or_else(|| "return None".to_owned(), tuple)
    }

    fn variant_pattern(&self, event: EventId, binding: &Binding) -> String {
        let op = &self.net.ops[self.scenario.op_of(event)];
        let class = &op.classes[binding.class];
        let mut vars = binding.vars.iter();
        let fields = class.payload.iter().map(|payload| match payload {
            Payload::Handle(_) => vars.next().map_or("_", |var| self.name(*var)),
            Payload::Value(_) => "_",
        });
        let fields: Vec<_> = fields.collect();
        format!(
            "{}::{}({})",
            outcome_path(op),
            class.name,
            fields.join(", ")
        )
    }
}
