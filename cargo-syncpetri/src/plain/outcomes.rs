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
    colors.chain(ops.map(|op| outcome_items(net, op))).collect()
}

/// An outcome as text. The test compares texts, so this must match what the `Answer::text` that
/// [`items`] generates returns.
pub fn text(net: &Net, op: &Op, outcome: &Outcome) -> String {
    variant_text(&op.classes[outcome.class], values(net, &outcome.values))
}

/// `Empty`, or `Got(m1)` if there are values.
fn variant_text(class: &Class, values: String) -> String {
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
    all.iter().map(text).collect::<Vec<_>>().join(", ")
}

/// An operation's outcome enum, with its `Answer` impl and the accessors for its handles.
fn outcome_items(net: &Net, op: &Op) -> String {
    let generics = naming::outcome_generics(op).into_iter();
    let generics: Vec<_> = generics
        .map(|kind| net.handles[kind].name.as_str())
        .collect();
    let generics = generics.join(", ");
    let head = format!("{}<{generics}>", naming::outcome_enum(op));
    let mut arms = String::new();
    let mut accessors = String::new();
    for (_, class) in op.returned_classes() {
        let (pattern, names) = bind(class, |payload| matches!(payload, Payload::Value(_)));
        let placeholders: Vec<_> = names.iter().map(|name| format!("{{{name}:?}}")).collect();
        arms += &format!(
            "{pattern} => format!({:?}),\n",
            variant_text(class, placeholders.join(", "))
        );
        if let [kind] = class.handles().collect::<Vec<_>>()[..] {
            let (pattern, names) = bind(class, |payload| matches!(payload, Payload::Handle(_)));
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
    let mut parts: Vec<_> = class.payload.iter().enumerate().map(part).collect();
    let pattern = format!("Self::{}", variant_text(class, parts.join(", ")));
    parts.retain(|part| part != "_");
    (pattern, parts)
}
