//! An adapter whose steps are still to be filled in.

use cargo_metadata::Edition;
use syncpetri_model::net::Net;

use super::signature;

pub fn skeleton(net: &Net, edition: Edition) -> String {
    let mut parts = Vec::new();
    if edition < Edition::E2024 && net.ops.iter().any(|op| op.has_future()) {
        parts.push("use std::future::Future;".to_owned());
    }
    let aliases = net.handles.iter_enumerated().map(|(kind, handle)| {
        let stand_in = if handle.borrows.is_empty() {
            "()"
        } else {
            "&'a ()"
        };
        format!(
            "\ntype {} = {stand_in};",
            signature::handle_type(net, kind, || "'a".into())
        )
    });
    parts.push(format!(
        "// Put the library's type for each handle here.{}",
        aliases.collect::<String>()
    ));
    parts.push(format!("{} {{\n    todo!(\"fill in the adapter's handle types, then `new`, which constructs the resource\")\n}}", signature::constructor(net)));
    for (id, op) in net.ops.iter_enumerated().filter(|(_, op)| !op.is_drop()) {
        let outcome = signature::only_class(op)
            .is_none()
            .then(|| signature::outcome_enum(net, op));
        let notes = op.doc.lines().map(str::trim).chain(outcome.as_deref());
        let notes: String = notes.map(|line| format!("// {line}\n")).collect();
        let body = if op.has_future() {
            format!(
                "std::future::poll_fn(|_| todo!(\"make `{}` return the library's future, or delete it\"))",
                op.name
            )
        } else {
            format!(
                "todo!(\"make `{}` call the library, or delete it\")",
                op.name
            )
        };
        parts.push(format!(
            "{notes}{} {{\n    {body}\n}}",
            signature::step(net, id, edition)
        ));
    }
    parts.join("\n\n")
}
