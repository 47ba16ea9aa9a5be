//! Rust declarations for a net, as text: the signatures that its adapter must have, and the enums
//! and aliases that `petri_net!` emits.

use cargo_metadata::Edition;
use syncpetri_model::net::{Class, Net, Op, ParamKind, Passing, Payload, Type};
use syncpetri_model::{HandleId, OpId};
use syncpetri_syntax::naming::{self, rust_type};

use super::tuple;

/// The class of an operation that has just one. Its step returns that class's bare results.
pub fn only_class(op: &Op) -> Option<&Class> {
    let mut classes = op.returned_classes();
    let (_, first) = classes.next()?;
    classes.next().is_none().then_some(first)
}

/// The path by which a cached scenario names an outcome enum. One called `Run` needs its module,
/// since the runtime's `Run` hides it.
pub fn outcome_path(op: &Op) -> String {
    match naming::outcome_enum(op) {
        name if name == "Run" => format!("net::{name}"),
        name => name,
    }
}

/// `enum TrySend { Sent, Full(Msg) }`
pub fn outcome_enum(net: &Net, op: &Op) -> String {
    let variant = |(_, class): (_, &Class)| {
        let fields = results(net, class, |kind| net.handles[kind].name.clone());
        format!("{}{}", class.name, enclosed("(", &fields, ")"))
    };
    let generics = naming::outcome_generics(op).into_iter();
    let generics: Vec<_> = generics
        .map(|kind| net.handles[kind].name.clone())
        .collect();
    let variants: Vec<_> = op.returned_classes().map(variant).collect();
    let name = naming::outcome_enum(op);
    let generics = enclosed("<", &generics, ">");
    format!("enum {name}{generics} {{ {} }}", variants.join(", "))
}

/// The declaration of each color.
pub fn colors(net: &Net) -> Vec<String> {
    let declarations = net
        .colors
        .iter_enumerated()
        .map(|(id, color)| match color.domain.ty() {
            Type::Enum(declared) if declared == id => {
                format!("enum {} {{ {} }}", color.name, color.variants.join(", "))
            }
            Type::Fresh(declared) if declared == id => {
                format!("type {} = syncpetri::Message;", color.name)
            }
            ty => format!("type {} = {};", color.name, rust_type(net, &ty)),
        });
    declarations.collect()
}

/// `Sender`, or `Permit<'a>` for a handle that borrows.
pub fn handle_type(net: &Net, kind: HandleId, lifetime: impl FnOnce() -> String) -> String {
    let handle = &net.handles[kind];
    if handle.borrows.is_empty() {
        handle.name.clone()
    } else {
        format!("{}<{}>", handle.name, lifetime())
    }
}

/// `fn new(cap: usize) -> (Sender, Receiver)`
pub fn constructor(net: &Net) -> String {
    let numbers = net
        .params()
        .map(|name| format!("{}: usize", name.to_lowercase()));
    let message = net
        .initial_message
        .map(|color| format!("m0: {}", net.colors[color].name));
    let params: Vec<_> = numbers.chain(message).collect();
    let handles = net
        .initial_handles()
        .map(|kind| handle_type(net, kind, || "'static".into()));
    format!("fn new({}) -> {}", params.join(", "), tuple(handles))
}

/// `fn try_reserve<'a>(tx: &'a Sender) -> TryReserve<Permit<'a>>`
pub fn step(net: &Net, id: OpId, edition: Edition) -> String {
    let op = &net.ops[id];
    let returned = naming::outcome_generics(op);
    let borrows = |kind: &HandleId| !net.handles[*kind].borrows.is_empty();
    // A named lifetime `'a` is needed if the step returns a handle that borrows, or takes several.
    let shares_lifetime = returned.iter().any(borrows)
        || op
            .handle_params()
            .filter(|(_, kind, _)| borrows(kind))
            .count()
            > 1;
    // Before edition 2024, an `impl Future` captures only the lifetimes that it lists, so all need
    // names.
    let lists_lifetimes = op.has_future() && edition < Edition::E2024;
    let mut lifetimes = Vec::new();
    if shares_lifetime {
        lifetimes.push("'a".to_owned());
    }
    let mut lifetime = |may_share: bool| match may_share && shares_lifetime {
        true => "'a".to_owned(),
        false if !lists_lifetimes => "'_".to_owned(),
        false => {
            lifetimes.push(format!("'b{}", lifetimes.len()));
            lifetimes[lifetimes.len() - 1].clone()
        }
    };
    let mut params = Vec::new();
    for (position, param) in op.params.iter().enumerate() {
        let ty = match &param.kind {
            ParamKind::Value(domain) => rust_type(net, &domain.ty()),
            ParamKind::Handle(kind, passing) => {
                let lent = net.lends(id, position);
                let reference = match passing {
                    Passing::Shared => format!("&{} ", lifetime(lent)),
                    Passing::Exclusive => format!("&{} mut ", lifetime(lent)),
                    Passing::Moved => String::new(),
                };
                reference.replace("'_ ", "") + &handle_type(net, *kind, || lifetime(!lent))
            }
        };
        let is_taken = op.params[..position]
            .iter()
            .any(|other| other.name == param.name);
        let number = if is_taken {
            (position + 1).to_string()
        } else {
            String::new()
        };
        params.push(format!("{}{number}: {ty}", param.name));
    }
    let handle = |kind| handle_type(net, kind, || "'a".into());
    let result = match only_class(op) {
        Some(class) => tuple(results(net, class, handle)),
        None => {
            let generics: Vec<_> = returned.into_iter().map(handle).collect();
            naming::outcome_enum(op) + &enclosed("<", &generics, ">")
        }
    };
    let output = match op.has_future() {
        true if lists_lifetimes => format!(
            " -> impl Future<Output = {result}>{}",
            enclosed(" + use<", &lifetimes, ">")
        ),
        true => format!(" -> impl Future<Output = {result}>"),
        false if result == "()" => String::new(),
        false => format!(" -> {result}"),
    };
    format!(
        "fn {}{}({}){output}",
        op.name,
        enclosed("<", &lifetimes, ">"),
        params.join(", ")
    )
}

fn results(net: &Net, class: &Class, handle: impl Fn(HandleId) -> String) -> Vec<String> {
    let types = class.payload.iter().map(|payload| match payload {
        Payload::Value(ty) => rust_type(net, ty),
        Payload::Handle(kind) => handle(*kind),
    });
    types.collect()
}

/// A list in brackets, or nothing if it is empty.
fn enclosed(open: &str, parts: &[String], close: &str) -> String {
    if parts.is_empty() {
        String::new()
    } else {
        format!("{open}{}{close}", parts.join(", "))
    }
}

/// Whether `name` can name a module or a test, and its file.
pub fn is_valid_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    name.chars().all(is_plain) && syn::parse_str::<syn::Ident>(name).is_ok()
}
