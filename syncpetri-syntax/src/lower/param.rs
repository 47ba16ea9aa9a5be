//! The parameters of an operation.

use proc_macro2::Ident;
use syncpetri_model::net::{Domain, Param, ParamKind, Passing, Type};

use super::scope::Slot;
use super::types::{BUILT_IN, Ty};
use super::{Global, Lowerer};
use crate::ast;
use crate::errors::Checked;

impl Lowerer<'_> {
    /// The parameters that have no error, and a slot for each that is written.
    pub(super) fn params(&mut self, op: &ast::Op) -> (Vec<Param>, Vec<Slot>) {
        self.distinct("parameter", op.params.iter().flat_map(|param| &param.name));
        let mut params = Vec::new();
        let mut slots = Vec::new();
        for written in &op.params {
            let kind = self.param_kind(op, written);
            slots.push(Slot {
                name: written.name.as_ref().map(Ident::to_string),
                ty: kind
                    .as_ref()
                    .map_err(|failed| *failed)
                    .map(|kind| match kind {
                        ParamKind::Handle(kind, _) => Ty::Handle(*kind),
                        ParamKind::Value(domain) => Ty::Value(domain.ty()),
                    }),
                is_state_field: false,
            });
            if let Ok(kind) = kind {
                let name = self.param_name(op, written, &kind, &params);
                params.push(Param { name, kind });
            }
        }
        (params, slots)
    }

    fn param_kind(&mut self, op: &ast::Op, param: &ast::Param) -> Checked<ParamKind> {
        let span = param.ty.span();
        let is_probe = matches!(op.kind, ast::OpKind::Probe(_));
        let needs_handle =
            param.name.is_none() || param.passing != Passing::Moved || op.dropped().is_some();
        if let ast::Type::Named(name) = &param.ty {
            let global = self.globals.get(&name.to_string());
            let is_value = matches!(global, Some(Global::Color(_)))
                || BUILT_IN.iter().any(|word| name == word);
            if !is_value || op.dropped().is_some() {
                let what = if needs_handle {
                    "handle"
                } else {
                    "handle or color"
                };
                let kind = self.global(name, what, |global| match global {
                    Global::Color(_) if !needs_handle => Some(None),
                    _ => global.handle().map(Some),
                })?;
                if is_probe && param.passing == Passing::Moved {
                    return self.fail(span, format!("a probe changes nothing; write `&{name}`"));
                }
                if let Some(kind) = kind {
                    return Ok(ParamKind::Handle(kind, param.passing));
                }
            }
        }
        if needs_handle {
            let message = "only handles go unnamed or by reference; pass a value as `name: Color`";
            return self.fail(span, message);
        }
        match self.domain(&param.ty)? {
            domain if is_probe && has_message(&domain) => {
                self.fail(span, "a probe cannot take a message")
            }
            domain => Ok(ParamKind::Value(domain)),
        }
    }

    /// The name as written or, for an unnamed handle, the first of `tx`, `tx2`, … that is free.
    fn param_name(
        &self,
        op: &ast::Op,
        param: &ast::Param,
        kind: &ParamKind,
        earlier: &[Param],
    ) -> String {
        let (None, ParamKind::Handle(kind, _)) = (&param.name, kind) else {
            return param.name.iter().map(Ident::to_string).collect();
        };
        let stem = &self.net.handles[*kind].variable;
        let is_taken = |name: &String| {
            earlier.iter().any(|param| param.name == *name)
                || (op.params.iter().flat_map(|param| &param.name)).any(|given| given == name)
        };
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let mut names = std::iter::once(stem.clone()).chain(numbered);
        names.find(|name| !is_taken(name)).unwrap_or_default()
    }
}

fn has_message(domain: &Domain) -> bool {
    match domain {
        Domain::Tuple(parts) => parts.iter().any(has_message),
        _ => matches!(domain.ty(), Type::Fresh(_)),
    }
}
