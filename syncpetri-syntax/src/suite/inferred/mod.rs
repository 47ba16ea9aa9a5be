//! Infers a net from the signatures of a module that names no `model`.
//!
//! That net knows only which handles each call takes and makes, and allows every answer. It is enough
//! for synthesis, the interpreter and shrinking. The runtime judges the answers by sequential runs.

mod net;
mod shape;
mod signature;
mod types;

use proc_macro2::Ident;
use quote::ToTokens;
use syn::{Attribute, Error, Item, Result};
use syncpetri_model::{IndexVec, OpId};
use syncpetri_suite::Inference;

use self::net::Effect;
pub use self::shape::{Case, Shape};
use self::signature::Signature;
use self::types::Types;
use super::adapter::{self, Adapter, HandleType, Step};
use super::mentions::mentions;
use crate::errors::{Checked, Errors, Reported, all};

/// The name of the type of messages, which the macro imports.
const MESSAGE: &str = "Msg";
/// The attribute of a call that other calls may see half done.
const NOT_ATOMIC: &str = "not_atomic";
/// The attribute of a call that may wait on its thread.
const BLOCKING: &str = "blocking";

/// A module with no `model`, read as a net and its adapter.
pub struct Inferred {
    /// The net, as source text.
    pub source: String,
    /// The module's functions and types, matched to that net.
    pub adapter: Adapter,
    /// What each operation returns. Its [cases](Shape::cases) are the operation's classes, in order.
    pub results: IndexVec<OpId, Option<Shape>>,
    /// What the runtime must know beyond the net.
    pub inference: Inference,
}

impl Inferred {
    /// Reads the `items` of the module `name`.
    pub fn new(name: &Ident, items: &[Item]) -> Result<Self> {
        Self::with_effect(name, items, Effect::FlipsParity)
    }

    /// The source of a net called `name` that has the handles, operations and cases of `items`, and no rules yet.
    pub fn outline(name: &Ident, items: &[Item]) -> Result<String> {
        Ok(Self::with_effect(name, items, Effect::None)?.source)
    }

    fn with_effect(name: &Ident, items: &[Item], effect: Effect) -> Result<Self> {
        let mut errors = Errors::default();
        let inferred = Self::read(name, items, effect, &mut errors);
        match (errors.finish(), inferred) {
            (Some(error), _) => Err(error),
            (None, Ok(inferred)) => Ok(inferred),
            (None, Err(Reported)) => unreachable!("what is reported is among the errors"),
        }
    }

    fn read(name: &Ident, items: &[Item], effect: Effect, errors: &mut Errors) -> Checked<Self> {
        let is_test = |attr: &Attribute| {
            let last = attr.path().segments.last();
            last.is_some_and(|last| last.ident == "test")
        };
        let (constructors, functions): (Vec<_>, Vec<_>) = items
            .iter()
            .filter_map(adapter::as_function)
            .filter(|function| !function.attrs.iter().any(is_test))
            .partition(|function| function.sig.ident == "new");
        let Some(constructor) = constructors.first() else {
            let message = "write `fn new` to construct the type under test, or name a net: \
                           `#[scenarios(model = my_net)]`";
            return Err(errors.at(name.span(), message));
        };
        if functions.is_empty() {
            let message =
                "there is no call to test; add a function that takes what `fn new` returns";
            errors.at(name.span(), message);
        }
        let types = Types::new(items);
        let initial = signature::constructed(constructor, &types, errors);
        let signatures = functions
            .iter()
            .map(|function| Signature::read(function, &types, errors));
        let signatures = all(signatures)?;
        for signature in &signatures {
            if signature.is_marked(BLOCKING) && signature.is_async {
                let message = "a call that returns a future cannot be `#[blocking]`";
                errors.at(signature.name().span(), message);
            }
        }
        let tokens = net::tokens(name, effect, &types, &initial?, &signatures, errors)?;
        let source = tokens.to_string();
        let definition = errors.check(crate::load::definition(tokens, None))?;
        let net = definition.instance().net;
        let op_of = |signature: &Signature<'_>| {
            let op = net.op_named(&signature.name().to_string());
            op.expect("each function has become an operation")
        };
        let mut results: IndexVec<OpId, _> = net.ops.iter().map(|_| None).collect();
        for signature in &signatures {
            results[op_of(signature)] = Some(signature.result.clone());
        }
        let steps = signatures.iter().map(|signature| Step {
            op: op_of(signature),
            name: signature.name().clone(),
            condition: adapter::condition(&signature.function.attrs),
        });
        let handle_types = net
            .handles
            .iter_enumerated()
            .map(|(kind, handle)| HandleType {
                kind,
                borrows: !handle.borrows.is_empty(),
                condition: adapter::condition(&[]),
            });
        let names = constructors.iter().chain(&functions);
        let marked = |mark| {
            let marked = signatures
                .iter()
                .filter(|signature| signature.is_marked(mark));
            marked.map(op_of).collect()
        };
        Ok(Self {
            source,
            adapter: Adapter {
                constructor: constructor.sig.ident.clone(),
                steps: steps.collect(),
                types: handle_types.collect(),
                functions: names.map(|function| function.sig.ident.clone()).collect(),
            },
            results,
            inference: Inference {
                not_atomic: marked(NOT_ATOMIC),
                blocking: marked(BLOCKING),
            },
        })
    }

    /// Whether the items use `Msg` without declaring it.
    pub fn needs_message_type(items: &[Item]) -> bool {
        let has_it = |item: &&Item| mentions(item.to_token_stream(), MESSAGE);
        let mut users = items.iter().filter(has_it).peekable();
        users.peek().is_some()
            && !users.any(|item| matches!(item, Item::Use(_)))
            && !Types::new(items).declares(MESSAGE)
    }

    /// Takes our attributes off the functions, since rustc does not know them.
    pub fn remove_marks(items: &mut [Item]) {
        for item in items {
            if let Item::Fn(function) = item {
                function.attrs.retain(|attr| !is_mark(attr));
            }
        }
    }
}

fn is_mark(attr: &Attribute) -> bool {
    attr.path().is_ident(NOT_ATOMIC) || attr.path().is_ident(BLOCKING)
}

/// An error that underlines all of `tokens`.
fn refuse(errors: &mut Errors, tokens: impl ToTokens, message: impl std::fmt::Display) -> Reported {
    errors.add(Error::new_spanned(tokens, message))
}
