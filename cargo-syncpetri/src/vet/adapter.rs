//! Checks an adapter: it has the constructor and one function for each operation, with the
//! signatures that the prompt gave.

use cargo_metadata::Edition;
use quote::ToTokens;
use syn::{Expr, FnArg, Item, ItemFn, Signature};
use syncpetri_model::OpId;
use syncpetri_model::net::Net;

use super::names::{FlatTokens, Variables};
use crate::settings::Settings;
use crate::template::signature;

pub fn check(net: &Net, items: &[Item], settings: &Settings, edition: Edition) -> Vec<String> {
    let mut errors = Vec::new();
    let mut functions = Vec::new();
    for item in items {
        match item {
            Item::Fn(function)
                if function.sig.ident == "new"
                    || net.op_named(&function.sig.ident.to_string()).is_some() =>
            {
                functions.push(function);
            }
            Item::Fn(function) => errors.push(format!(
                "`{}` is no operation, and helper functions are not allowed",
                function.sig.ident
            )),
            Item::Use(_) | Item::Type(_) | Item::Struct(_) => {}
            _ => errors.push("an adapter has only `use`, `type`, `struct` and `fn` items".into()),
        }
    }
    let find = |name: &str| functions.iter().find(|function| function.sig.ident == name);
    errors.extend(match find("new") {
        Some(function) => check_function(function, &signature::constructor(net)),
        None => vec![format!("`{}` is missing", signature::constructor(net))],
    });
    for (id, op) in net.ops.iter_enumerated().filter(|(_, op)| !op.is_drop()) {
        let wanted = signature::step(net, id, edition);
        match find(&op.name) {
            Some(function) => {
                errors.extend(check_function(function, &wanted));
                errors.extend(check_body(net, id, function));
            }
            None if settings.skips(&op.name) => {}
            None => errors.push(format!("`{wanted}` is missing")),
        }
    }
    errors
}

fn check_function(function: &ItemFn, wanted: &str) -> Vec<String> {
    let name = &function.sig.ident;
    let read = Variables::of(&body(function)).read;
    let mut errors = Vec::new();
    let is_wanted = syn::parse_str(wanted)
        .is_ok_and(|wanted| normalized_types(&wanted) == normalized_types(&function.sig));
    if !is_wanted || function.sig.asyncness.is_some() {
        errors.push(format!("the signature of `{name}` must be `{wanted}`"));
    }
    // `new` may ignore a parameter, since a const parameter of the net may mean nothing to the
    // library.
    if name != "new" && parameters(function).any(|declared| declared.is_disjoint(&read)) {
        errors.push(format!("`{name}` ignores one of its parameters"));
    }
    errors
}

fn check_body(net: &Net, op: OpId, function: &ItemFn) -> Vec<String> {
    let parameters: Vec<_> = parameters(function).collect();
    let handles = net.ops[op]
        .handle_params()
        .filter_map(|(position, ..)| parameters.get(position));
    let errors = super::call::check(
        net,
        op,
        &handles.flatten().cloned().collect(),
        &body(function),
    );
    errors
        .into_iter()
        .map(|error| format!("`{}`: {error}", function.sig.ident))
        .collect()
}

fn body(function: &ItemFn) -> Expr {
    Expr::Block(syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block: (*function.block).clone(),
    })
}

fn parameters(function: &ItemFn) -> impl Iterator<Item = std::collections::BTreeSet<String>> {
    function.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(input) => Variables::declared_by(&input.pat),
        FnArg::Receiver(_) => Default::default(),
    })
}

/// The parameter and return types of a signature, in a form that can be compared. Lifetimes, module
/// paths and bounds after a `+` are dropped: there are several right ways to write them, and rustc
/// catches the wrong ones.
fn normalized_types(signature: &Signature) -> Vec<Vec<String>> {
    let inputs = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(input) => input.ty.to_token_stream(),
        FnArg::Receiver(receiver) => receiver.to_token_stream(),
    });
    let normalize = |ty| {
        let FlatTokens(tokens) = FlatTokens::of(&ty);
        let is_kept = |(position, token): &(usize, &String)| {
            let is_lifetime = position
                .checked_sub(1)
                .is_some_and(|before| tokens[before] == "'");
            let is_module = tokens.get(position + 1).is_some_and(|next| next == ":");
            (*token == "&" || token.starts_with(char::is_alphabetic)) && !is_lifetime && !is_module
        };
        let before_bounds = tokens
            .iter()
            .enumerate()
            .take_while(|(_, token)| *token != "+");
        before_bounds
            .filter(is_kept)
            .map(|(_, token)| token.clone())
            .collect()
    };
    inputs
        .chain([signature.output.to_token_stream()])
        .map(normalize)
        .collect()
}
