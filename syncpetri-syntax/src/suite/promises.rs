//! What the promises of a suite name, as in `frees_wakers = [Receiver]`.

use syn::{Error, Ident, Result};
use syncpetri_model::HandleId;
use syncpetri_model::net::{Domain, Net, Op, ParamKind, Passing};
use syncpetri_suite::{MessageMethod, Promises, WakerMethod};

use crate::errors::{self, Errors};

/// A suite's promises, as written.
#[derive(Default)]
pub struct PromiseSyntax {
    /// See [`Promises::frees_wakers`].
    pub frees_wakers: Vec<Ident>,
    /// See [`Promises::frees_messages`].
    pub frees_messages: Vec<Ident>,
    /// See [`Promises::keeps_messages`].
    pub keeps_messages: Vec<Ident>,
    /// See [`Promises::unwind_safe`].
    pub unwind_safe: Vec<Ident>,
    /// See [`Promises::reentrant_wakers`].
    pub reentrant_wakers: Vec<Ident>,
    /// See [`Promises::reentrant_messages`].
    pub reentrant_messages: Vec<Ident>,
    /// See [`Promises::panicking_wakers`].
    pub panicking_wakers: Vec<Ident>,
    /// See [`Promises::panicking_messages`].
    pub panicking_messages: Vec<Ident>,
    /// See [`Promises::steady_memory`].
    pub steady_memory: bool,
}

impl PromiseSyntax {
    /// Refuses a promise that no scenario could break.
    pub fn resolve(&self, net: &Net) -> Result<Promises> {
        let mut errors = Errors::default();
        let holder = |name: &Ident| {
            let kind = handle_named(net, name)?;
            require_messages(net, name).map(|()| kind)
        };
        let initial_holder = |name: &Ident| {
            let kind = holder(name)?;
            if !net.initial_handles().any(|initial| initial == kind) {
                return Err(pointless(name, "`new` does not return this handle"));
            }
            Ok(kind)
        };
        let awaited_handle = |name: &Ident| {
            let kind = handle_named(net, name)?;
            if !is_awaited(net, kind) {
                return Err(pointless(name, "no `async op` borrows this handle"));
            }
            Ok(kind)
        };
        let waker_method = |name: &Ident| waker_method(net, name);
        let message_method = |name: &Ident| message_method(net, name);
        let promises = Promises {
            frees_wakers: each(&mut errors, &self.frees_wakers, awaited_handle),
            frees_messages: each(&mut errors, &self.frees_messages, holder),
            keeps_messages: each(&mut errors, &self.keeps_messages, initial_holder),
            unwind_safe: each(&mut errors, &self.unwind_safe, holder),
            reentrant_wakers: each(&mut errors, &self.reentrant_wakers, waker_method),
            reentrant_messages: each(&mut errors, &self.reentrant_messages, message_method),
            panicking_wakers: each(&mut errors, &self.panicking_wakers, waker_method),
            panicking_messages: each(&mut errors, &self.panicking_messages, message_method),
            steady_memory: self.steady_memory,
        };
        errors.finish().map_or(Ok(promises), Err)
    }
}

fn each<T>(errors: &mut Errors, names: &[Ident], resolve: impl Fn(&Ident) -> Result<T>) -> Vec<T> {
    let resolved = names.iter().map(|name| errors.check(resolve(name)).ok());
    resolved.flatten().collect()
}

fn handle_named(net: &Net, name: &Ident) -> Result<HandleId> {
    let known = net.handles.iter().map(|handle| &handle.name);
    net.handles
        .position(|handle| *name == handle.name)
        .ok_or_else(|| errors::unknown("handle", name, known))
}

fn waker_method(net: &Net, name: &Ident) -> Result<WakerMethod> {
    if !net.ops.iter().any(Op::has_future) {
        return Err(pointless(name, "the net has no `async op`"));
    }
    let mut methods = WakerMethod::ALL.into_iter();
    let message = "expected `wake`, `clone` or `drop`";
    (methods.find(|method| name == method.as_str())).ok_or_else(|| Error::new(name.span(), message))
}

fn message_method(net: &Net, name: &Ident) -> Result<MessageMethod> {
    require_messages(net, name)?;
    let mut methods = MessageMethod::ALL.into_iter();
    let message = "expected `clone` or `drop`";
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

fn require_messages(net: &Net, name: &Ident) -> Result<()> {
    if !has_messages(net) {
        return Err(pointless(name, "no call passes a message"));
    }
    Ok(())
}

fn has_messages(net: &Net) -> bool {
    let mut params = net.ops.iter().flat_map(|op| &op.params);
    net.initial_message.is_some()
        || params.any(|param| matches!(param.kind, ParamKind::Value(Domain::Fresh(_))))
}
