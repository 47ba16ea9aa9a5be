//! The names of the Rust items that `petri_net!` generates.

use heck::{ToSnakeCase, ToUpperCamelCase};
use syncpetri_model::HandleId;
use syncpetri_model::net::{Class, Net, Op, Type};

/// The outcome enum of an operation: `TrySend` for `try_send`. Drops have none.
pub fn outcome_enum(op: &Op) -> String {
    op.name.to_upper_camel_case()
}

/// `dash_map` for `DashMap`.
pub fn snake_case(name: &str) -> String {
    name.to_snake_case()
}

/// The type parameters of an outcome enum: the kinds of handle among its results, as they appear.
pub fn outcome_generics(op: &Op) -> Vec<HandleId> {
    let mut kinds = Vec::new();
    for kind in op.returned_classes().flat_map(|(_, class)| class.handles()) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds
}

/// The method that takes the handles out of a class: `reserved` for `Reserved`, `ref_` for `Ref`.
pub fn accessor(class: &Class) -> String {
    let name = class.name.to_snake_case();
    if is_plain_name(&name) {
        name
    } else {
        name + "_"
    }
}

/// The Rust type of a value, as written where the net's module is glob-imported: `Vec<Msg>`.
pub fn rust_type(net: &Net, ty: &Type) -> String {
    spell(net, ty, ["", "", ""])
}

/// The same type by paths that no other name can hide. `module` is the path of the net's module.
pub fn qualified_rust_type(net: &Net, ty: &Type, module: &str) -> String {
    let module = format!("{module}::");
    spell(net, ty, ["::core::primitive::", "::std::vec::", &module])
}

fn spell(net: &Net, ty: &Type, prefixes: [&str; 3]) -> String {
    let [primitive, vec, module] = prefixes;
    match ty {
        Type::Int => format!("{primitive}usize"),
        Type::Bool => format!("{primitive}bool"),
        Type::Fresh(color) | Type::Enum(color) => format!("{module}{}", net.colors[*color].name),
        Type::Tuple(parts) => {
            let parts: Vec<_> = parts
                .iter()
                .map(|part| spell(net, part, prefixes))
                .collect();
            format!("({})", parts.join(", "))
        }
        Type::List(item) => format!("{vec}Vec<{}>", spell(net, item, prefixes)),
    }
}

/// Whether `name` is an identifier in every edition, without `r#`.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let starts_well = name.starts_with(|first: char| first == '_' || first.is_alphabetic());
    starts_well
        && !name.contains('#')
        && name != "gen"
        && syn::parse_str::<syn::Ident>(name).is_ok()
}

/// The digits of a name such as `m12`.
pub(crate) fn message_digits(name: &str) -> Option<&str> {
    let digits = name.strip_prefix('m')?;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}

/// Why `name` cannot be a variable of a scenario, which becomes one in Rust.
pub(crate) fn variable_fault(name: &str) -> Option<&'static str> {
    if !is_plain_name(name) {
        Some("keywords are taken")
    } else if name.starts_with(char::is_uppercase) {
        Some("variables begin in lower case")
    } else if message_digits(name).is_some() {
        Some("`m1`, `m2`, … are messages")
    } else if ["t", "drop", "poll", "par", "woken"].contains(&name) {
        Some("scenarios reserve it")
    } else {
        None
    }
}
