//! A net with an operation for each method, whose rules are still to be written.

use anyhow::Result;
use syn::{FnArg, ImplItem, Item};
use syncpetri_syntax::suite::Inferred;

use crate::library::Signature;
use crate::prompt::net_text;

/// Names that an operation may not have. A method with such a name gets its handle's name as a
/// prefix.
const RESERVED: [&str; 5] = ["new", "poll", "par", "woken", "drop"];

/// A `petri_net!` with a handle for each type in `library`. The net starts with one handle of the
/// type `subject`.
pub fn skeleton(name: &str, subject: &str, library: &[Signature]) -> String {
    let mut handles = String::new();
    let mut ops = String::new();
    let mut names = Vec::new();
    for signature in library {
        let handle = signature.path.rsplit("::").next().unwrap_or_default();
        let methods = methods(signature);
        if methods.is_empty() && handle != subject {
            continue;
        }
        let initial = if handle == subject { " = 1" } else { "" };
        handles += &format!("        handle {handle}{initial};\n");
        for (method, passing) in methods {
            let mut op = method.sig.ident.to_string().replace("r#", "");
            if names.contains(&op)
                || RESERVED.contains(&op.as_str())
                || syn::parse_str::<syn::Ident>(&op).is_err()
            {
                op = format!("{}_{op}", handle.to_lowercase());
            }
            if names.contains(&op) {
                continue;
            }
            let kind = if method.sig.asyncness.is_some() {
                "async op"
            } else {
                "op"
            };
            let declaration = prettyplease::unparse(&syn::parse_quote!(#method));
            let notes = declaration
                .lines()
                .map(|line| line.trim_start_matches("/// ").trim_end_matches(" {}"));
            ops += "\n";
            ops.extend(notes.map(|line| format!("        // {line}\n")));
            ops += &format!("        {kind} {op}({passing}{handle}) {{}}\n");
            names.push(op);
        }
    }
    format!(
        "syncpetri::petri_net! {{\n    // Add places, and give each operation its arguments and cases, or delete it.\n    \
         pub net {name} {{\n{handles}{ops}    }}\n}}\n"
    )
}

/// A `petri_net!` with the handles and calls of a suite with no model.
pub fn skeleton_of_suite(name: &str, items: &[Item]) -> Result<String> {
    let source = Inferred::outline(&syn::parse_str(name)?, items)?;
    let net = net_text::lines(&source).join("\n    ");
    Ok(format!(
        "syncpetri::petri_net! {{\n    // Add places, and give each case its rules. `true` stands for a value that it returns.\n    \
         pub {net}\n}}\n"
    ))
}

/// The item's inherent methods that take `self`, each with `"&"`, `"&mut "` or `""` for how it
/// takes it.
fn methods(signature: &Signature) -> Vec<(syn::ImplItemFn, &'static str)> {
    let text = signature.source.join("\n");
    let items = syn::parse_file(&text)
        .map(|file| file.items)
        .unwrap_or_default();
    let members = items.into_iter().flat_map(|item| match item {
        Item::Impl(block) if block.trait_.is_none() => block.items,
        _ => Vec::new(),
    });
    let method = |member: ImplItem| {
        let ImplItem::Verbatim(tokens) = member else {
            return None;
        };
        // The listing has `;` in place of each body, which syn leaves unparsed. Put `{}` there
        // instead.
        let mut tokens: Vec<_> = tokens.into_iter().collect();
        tokens.pop();
        let method: syn::ImplItemFn = syn::parse2(quote::quote!(#(#tokens)* {})).ok()?;
        let receiver @ FnArg::Receiver(_) = method.sig.inputs.first()? else {
            return None;
        };
        let receiver = quote::quote!(#receiver).to_string();
        let passing = match (receiver.contains('&'), receiver.contains("mut ")) {
            (true, true) => "&mut ",
            (true, false) => "&",
            (false, _) => "",
        };
        Some((method, passing))
    };
    members.filter_map(method).collect()
}
