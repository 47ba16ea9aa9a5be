//! Matches an adapter's items to the net: a constructor, a type for each handle, a step for each operation.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Generics, Item, ItemFn, Result};
use syncpetri_model::net::creation_matters;
use syncpetri_model::net::{Handle, Net};
use syncpetri_model::{HandleId, OpId};

use super::mentions::mentions;
use crate::errors::{Errors, unknown, wrong_count};

/// What an adapter defines.
#[derive(Clone)]
pub struct Adapter {
    /// The name of `fn new`.
    pub constructor: Ident,
    /// Its steps. An operation may have several, under different `#[cfg]`s.
    pub steps: Vec<Step>,
    /// The handle types that it declares; the others must be imported.
    pub types: Vec<HandleType>,
    /// The names of all its functions.
    pub functions: Vec<Ident>,
}

/// The function that makes one operation's call.
#[derive(Clone)]
pub struct Step {
    /// The operation.
    pub op: OpId,
    /// The function's name.
    pub name: Ident,
    /// A `cfg` predicate that holds when it is compiled in.
    pub condition: TokenStream,
}

/// The declaration of a handle's Rust type.
#[derive(Clone)]
pub struct HandleType {
    /// The handle.
    pub kind: HandleId,
    /// Whether it has a lifetime parameter.
    pub borrows: bool,
    /// A `cfg` predicate that holds when it is compiled in.
    pub condition: TokenStream,
}

impl Adapter {
    /// The adapter among `items`; none if they have neither a constructor nor a step.
    pub fn find(net: &Net, items: &[Item]) -> Result<Option<Self>> {
        let functions: Vec<&ItemFn> = items.iter().filter_map(as_function).collect();
        let constructor = functions
            .iter()
            .find(|function| function.sig.ident == "new");
        let op_of = |function: &ItemFn| net.op_named(&function.sig.ident.to_string());
        let Some(constructor) = constructor else {
            let step = functions.iter().find(|function| op_of(function).is_some());
            let message =
                "this is a step, but the adapter has no `fn new` to construct the resource";
            return step.map_or(Ok(None), |step| {
                Err(syn::Error::new(step.sig.ident.span(), message))
            });
        };
        let mut errors = Errors::default();
        let mut steps = Vec::new();
        for function in &functions {
            let name = function.sig.ident.clone();
            if let Some(op) = op_of(function) {
                check_step(net, op, function, &mut errors);
                steps.push(Step {
                    op,
                    name,
                    condition: condition(&function.attrs),
                });
            } else if name == "new" {
                check_arity(
                    function,
                    net.params().count() + usize::from(net.initial_message.is_some()),
                    &mut errors,
                );
            } else if !is_helper(function, items) {
                let ops = net.ops.iter().filter(|op| !op.is_drop());
                errors.add(unknown("operation", &name, ops.map(|op| &op.name)));
            }
        }
        let types = items
            .iter()
            .filter_map(|item| handle_type(net, item, &mut errors))
            .collect();
        check_handle_types(net, &constructor.sig.ident, &steps, items, &mut errors);
        let functions = functions
            .iter()
            .map(|function| function.sig.ident.clone())
            .collect();
        let adapter = Self {
            constructor: constructor.sig.ident.clone(),
            steps,
            types,
            functions,
        };
        errors.finish().map_or(Ok(Some(adapter)), Err)
    }

    /// A `cfg` predicate that holds when each of `ops` has a step.
    pub fn condition(&self, net: &Net, ops: impl IntoIterator<Item = OpId>) -> TokenStream {
        let each = ops
            .into_iter()
            .filter(|op| !net.ops[*op].is_drop())
            .map(|op| {
                let conditions = self
                    .steps
                    .iter()
                    .filter(|step| step.op == op)
                    .map(|step| &step.condition);
                quote!(any(#(#conditions),*))
            });
        quote!(all(#(#each),*))
    }
}

pub(super) fn as_function(item: &Item) -> Option<&ItemFn> {
    match item {
        Item::Fn(function) => Some(function),
        _ => None,
    }
}

/// A function that nothing else can call is a step with a wrong name.
fn is_helper(function: &ItemFn, items: &[Item]) -> bool {
    let name = function.sig.ident.to_string();
    let mut others = items
        .iter()
        .filter(|item| as_function(item).is_none_or(|other| other.sig.ident != name));
    function.attrs.iter().any(|attr| {
        attr.path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "test")
    }) || others.any(|item| mentions(item.to_token_stream(), &name))
}

fn check_step(net: &Net, op: OpId, function: &ItemFn, errors: &mut Errors) {
    check_arity(function, net.ops[op].params.len(), errors);
    let advice = "return the library's own future, mapped with `.outcome(|result| …)`";
    if let Some(keyword) = function.sig.asyncness {
        let message = match net.ops[op].can_wait() {
            true if net.ops[op].is_blocking() => format!(
                "`{}` is a `blocking op`: its step is a plain `fn` that returns the outcome",
                net.ops[op].name
            ),
            true => format!("an `async fn` makes its call only at the first poll; {advice}"),
            false => format!("`{}` is not an `async op` in the net", net.ops[op].name),
        };
        errors.at(keyword.span, message);
    } else if creation_matters(net, op) && mentions(function.block.to_token_stream(), "async") {
        let message = format!(
            "the net depends on when this future is created, and an `async` block delays that; {advice}"
        );
        errors.at(function.sig.ident.span(), message);
    }
}

fn check_arity(function: &ItemFn, expected: usize, errors: &mut Errors) {
    if function.sig.inputs.len() != expected {
        errors.add(wrong_count(
            &function.sig.ident,
            "parameter",
            expected,
            function.sig.inputs.len(),
        ));
    }
}

/// Each handle that a step passes needs a type of its name. A glob or a macro may bring any.
fn check_handle_types(net: &Net, new: &Ident, steps: &[Step], items: &[Item], errors: &mut Errors) {
    let may_declare = |item: &Item, name: &str| match item {
        Item::Macro(_) => true,
        Item::Use(import) if import.to_token_stream().to_string().contains('*') => true,
        item => mentions(item.to_token_stream(), name),
    };
    let constructed = net.initial_handles().map(|kind| (kind, new));
    let passed = steps.iter().flat_map(|step| {
        let op = &net.ops[step.op];
        let params = op.handle_params().map(|(_, kind, _)| kind);
        let kinds = params.chain(op.classes.iter().flat_map(|class| class.handles()));
        kinds.map(|kind| (kind, &step.name))
    });
    let mut checked = std::collections::BTreeSet::new();
    for (kind, user) in constructed.chain(passed) {
        let Handle { name, borrows, .. } = &net.handles[kind];
        if checked.insert(kind) && !items.iter().any(|item| may_declare(item, name)) {
            let lifetime = if borrows.is_empty() { "" } else { "<'a>" };
            let message = format!("the handle `{name}` needs a type: `type {name}{lifetime} = …;`");
            errors.at(user.span(), message);
        }
    }
}

fn handle_type(net: &Net, item: &Item, errors: &mut Errors) -> Option<HandleType> {
    let (attrs, name, generics): (_, _, &Generics) = match item {
        Item::Type(item) => (&item.attrs, &item.ident, &item.generics),
        Item::Struct(item) => (&item.attrs, &item.ident, &item.generics),
        Item::Enum(item) => (&item.attrs, &item.ident, &item.generics),
        _ => return None,
    };
    let kind = net.handles.position(|handle| *name == handle.name)?;
    let borrows = generics.lifetimes().count() == 1;
    if generics.params.len() > usize::from(borrows) {
        errors.at(
            name.span(),
            "a handle's type can have one lifetime parameter, and no other",
        );
    } else if borrows && net.handles[kind].borrows.is_empty() {
        errors.at(name.span(), format!("`{name}` has a lifetime, so the net must say what it borrows: `handle {name} borrows …`"));
    }
    Some(HandleType {
        kind,
        borrows,
        condition: condition(attrs),
    })
}

pub(super) fn condition(attrs: &[Attribute]) -> TokenStream {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    let predicates = cfgs.filter_map(|attr| Some(&attr.meta.require_list().ok()?.tokens));
    quote!(all(#(#predicates),*))
}
