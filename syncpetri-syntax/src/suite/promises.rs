//! What the promises of a suite name, as in `frees_wakers = [Receiver]`.

use syn::{Error, Ident, Result};
use syncpetri_model::HandleId;
use syncpetri_model::net::{Domain, Net, Op, ParamKind, Passing};
use syncpetri_suite::{Promises, WakerMethod};

use crate::errors::{self, Errors};

/// A suite's promises, as written.
#[derive(Default)]
pub struct PromiseSyntax {
    /// See [`Promises::frees_wakers`].
    pub frees_wakers: Vec<Ident>,
    /// See [`Promises::frees_messages`].
    pub frees_messages: Vec<Ident>,
    /// See [`Promises::unwind_safe`].
    pub unwind_safe: Vec<Ident>,
    /// See [`Promises::reentrant_wakers`].
    pub reentrant_wakers: Vec<Ident>,
}

impl PromiseSyntax {
    /// Refuses a promise that no scenario could break.
    pub fn resolve(&self, net: &Net) -> Result<Promises> {
        let mut errors = Errors::default();
        let mut handles = |names: &[Ident], objection: fn(&Net, HandleId) -> Option<&str>| {
            let resolved = names.iter().map(|name| {
                let kind = handle_named(net, name)?;
                objection(net, kind).map_or(Ok(kind), |why| Err(pointless(name, why)))
            });
            Vec::from_iter(resolved.filter_map(|kind| errors.check(kind).ok()))
        };
        let promises = Promises {
            frees_wakers: handles(&self.frees_wakers, |net, kind| {
                (!is_awaited(net, kind)).then_some("no `async op` borrows this handle")
            }),
            frees_messages: handles(&self.frees_messages, lacks_messages),
            unwind_safe: handles(&self.unwind_safe, lacks_messages),
            reentrant_wakers: (self.reentrant_wakers.iter())
                .filter_map(|name| errors.check(method_named(net, name)).ok())
                .collect(),
        };
        errors.finish().map_or(Ok(promises), Err)
    }
}

fn handle_named(net: &Net, name: &Ident) -> Result<HandleId> {
    let known = net.handles.iter().map(|handle| &handle.name);
    net.handles
        .position(|handle| *name == handle.name)
        .ok_or_else(|| errors::unknown("handle", name, known))
}

fn method_named(net: &Net, name: &Ident) -> Result<WakerMethod> {
    if !net.ops.iter().any(Op::has_future) {
        return Err(pointless(name, "the net has no `async op`"));
    }
    let mut methods = WakerMethod::ALL.into_iter();
    let message = "expected `wake`, `clone` or `drop`";
    (methods.find(|method| name == method.as_str())).ok_or_else(|| Error::new(name.span(), message))
}

fn pointless(name: &Ident, why: &str) -> Error {
    let message = format!("this would check nothing, as {why}; remove `{name}`");
    Error::new(name.span(), message)
}

fn is_awaited(net: &Net, kind: HandleId) -> bool {
    let ops = net.ops.iter().filter(|op| op.has_future());
    ops.flat_map(Op::handle_params)
        .any(|(_, own, passing)| own == kind && passing != Passing::Moved)
}

fn lacks_messages(net: &Net, _: HandleId) -> Option<&str> {
    (!has_messages(net)).then_some("the net passes no `fresh` message")
}

fn has_messages(net: &Net) -> bool {
    let mut params = net.ops.iter().flat_map(|op| &op.params);
    net.initial_message.is_some()
        || params.any(|param| matches!(param.kind, ParamKind::Value(Domain::Fresh(_))))
}
