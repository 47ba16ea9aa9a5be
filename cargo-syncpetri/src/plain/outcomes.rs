//! The net's colors and outcome enums, as code that does not need SyncPetri.

use syncpetri_model::net::{Class, Net, Op, Payload};
use syncpetri_model::{Outcome, Value};
use syncpetri_syntax::naming;

use crate::template::signature;

/// The items of the module `net`.
pub fn items<'a>(net: &Net, ops: impl Iterator<Item = &'a Op>) -> String {
    let color = |text: String| {
        if text.starts_with("enum") {
            format!("#[derive(Clone, Copy, Debug, PartialEq)]\npub {text}\n")
        } else {
            format!("pub {}\n", text.replace("syncpetri::", "super::harness::"))
        }
    };
    let colors = signature::colors(net).into_iter().map(color);
    colors.chain(ops.map(|op| outcome(net, op))).collect()
}

/// What the code of [`items`] gives as the text of an outcome.
pub fn text(net: &Net, op: &Op, outcome: &Outcome) -> String {
    spelled(&op.classes[outcome.class], values(net, &outcome.values))
}

fn spelled(class: &Class, values: String) -> String {
    if values.is_empty() {
        class.name.clone()
    } else {
        format!("{}({values})", class.name)
    }
}

fn values(net: &Net, all: &[Value]) -> String {
    let text = |value: &Value| match value {
        Value::Int(number) => (*number as usize).to_string(),
        Value::Bool(truth) => truth.to_string(),
        Value::Fresh(number) => format!("m{number}"),
        Value::Variant(color, position) => {
            net.colors[*color].variants[usize::from(*position)].clone()
        }
        Value::Tuple(parts) => format!("({})", values(net, parts)),
        Value::List(items) => format!("[{}]", values(net, items)),
        Value::Handle(_) | Value::Call(_) => unreachable!("no outcome has a reference"),
    };
    Vec::from_iter(all.iter().map(text)).join(", ")
}

fn outcome(net: &Net, op: &Op) -> String {
    let generics = naming::outcome_generics(op).into_iter();
    let generics = Vec::from_iter(generics.map(|kind| net.handles[kind].name.as_str())).join(", ");
    let head = format!("{}<{generics}>", naming::outcome_enum(op));
    let mut arms = String::new();
    let mut accessors = String::new();
    for (_, class) in op.returned_classes() {
        let (pattern, names) = bind(class, |it| matches!(it, Payload::Value(_)));
        let holes = Vec::from_iter(names.iter().map(|name| format!("{{{name}:?}}")));
        arms += &format!(
            "{pattern} => format!({:?}),\n",
            spelled(class, holes.join(", "))
        );
        if let [kind] = Vec::from_iter(class.handles())[..] {
            let (pattern, names) = bind(class, |it| matches!(it, Payload::Handle(_)));
            accessors += &format!(
                "pub fn {}(self) -> Option<{}> {{ if let {pattern} = self {{ Some({}) }} else {{ None }} }}\n",
                naming::accessor(class),
                net.handles[kind].name,
                names[0]
            );
        }
    }
    let mut text = format!(
        "\npub {}\n\nimpl<{generics}> super::harness::Answer for {head} {{ fn text(&self) -> String {{ match self {{ {arms} }} }} }}\n",
        signature::outcome_enum(net, op)
    );
    if !accessors.is_empty() {
        text += &format!("\nimpl<{generics}> {head} {{ {accessors} }}\n");
    }
    text
}

/// A pattern for `class` that names the `wanted` results, and those names.
fn bind(class: &Class, wanted: fn(&Payload) -> bool) -> (String, Vec<String>) {
    let part = |(position, payload)| {
        if wanted(payload) {
            format!("r{position}")
        } else {
            "_".to_owned()
        }
    };
    let mut parts = Vec::from_iter(class.payload.iter().enumerate().map(part));
    let pattern = format!("Self::{}", spelled(class, parts.join(", ")));
    parts.retain(|part| part != "_");
    (pattern, parts)
}
