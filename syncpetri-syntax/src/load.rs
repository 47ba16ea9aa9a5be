//! Nets from source text.

use proc_macro2::{Span, TokenStream};
use syn::{Error, Result};
use syncpetri_model::net::Net;

use crate::errors::{Errors, unknown};
use crate::invocation::{Definition, Invocation, Status};

/// A net with the const arguments that are fixed so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// The net.
    pub net: Net,
    /// One for each parameter, or none if the net is still generic.
    pub args: Vec<i64>,
}

/// The last net in `source`: the items of a `petri_net!` that refer to nothing outside it, such as
/// the string that a net's `__net!` passes on.
///
/// Names and types are checked. The net is not explored; [`compile`](crate::compile) does that.
pub fn load(source: &str) -> Result<Instance> {
    Ok(definition(source.parse()?, None)?.instance())
}

/// Like [`load`], for the net called `name`.
pub fn load_named(source: &str, name: &str) -> Result<Instance> {
    Ok(definition(source.parse()?, Some(name))?.instance())
}

pub(crate) fn definition(source: TokenStream, name: Option<&str>) -> Result<Definition> {
    let mut errors = Errors::default();
    let mut invocation = Invocation::parse(source, &mut errors);
    invocation.define(None, &mut errors);
    let entries = &invocation.entries;
    for (position, entry) in entries.iter().enumerate() {
        let is_root = matches!(entry.status, Status::Deferred(root) if root == position);
        if let Some(base) = entry.base().filter(|_| is_root) {
            let known = entries.iter().map(|entry| entry.header.name.to_string());
            errors.add(unknown("net", &base.name, known));
        }
    }
    if let Some(error) = errors.finish() {
        return Err(error);
    }
    let found = (entries.iter()).rfind(|entry| name.is_none_or(|name| entry.header.name == name));
    if let Some(Status::Defined(definition)) = found.map(|entry| &entry.status) {
        return Ok(definition.clone());
    }
    let called = name.map(|name| format!(" called `{name}`"));
    let message = format!("there is no net{}", called.unwrap_or_default());
    Err(Error::new(Span::call_site(), message))
}
