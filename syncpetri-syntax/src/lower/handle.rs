//! Kinds of handle, and expressions that make a new one.

use heck::ToSnakeCase;
use proc_macro2::Ident;
use syncpetri_model::net::{Expr, Handle, Passing, Type, Yield};
use syncpetri_model::{HandleId, OpId};

use super::types::Ty;
use super::{Global, Lowerer};
use crate::errors::{Checked, all, wrong_count};
use crate::parse::expr::{self as written, ExprKind};
use crate::{ast, naming};

const DEFAULT_MAX: u32 = 2;

impl Lowerer<'_> {
    pub(super) fn handle_placeholder(&mut self, handle: &ast::Handle) -> HandleId {
        let name = handle.name.to_string();
        let variable = handle.variable.as_ref().map(Ident::to_string);
        self.net.handles.push(Handle {
            variable: variable.unwrap_or_else(|| name.to_snake_case()),
            name,
            fields: Vec::new(),
            initial: Vec::new(),
            borrows: Vec::new(),
            max: DEFAULT_MAX,
            max_is_default: handle.max.is_none(),
            send: handle.send,
            sync: handle.sync,
            drop: OpId::new(0),
        })
    }

    pub(super) fn define_handle(&mut self, id: HandleId, handle: &ast::Handle) -> Checked<()> {
        self.check_stem(id, handle);
        let borrows = handle.borrows.iter();
        let borrows = borrows.filter_map(|name| self.global(name, "handle", Global::handle).ok());
        self.net.handles[id].borrows = borrows.collect();
        if let (Some(first), false) = (handle.initial.first(), handle.borrows.is_empty()) {
            let message = "the constructor cannot return a handle that borrows another";
            self.errors.at(first.span, message);
        }
        let count = handle.initial.len() as u32;
        self.net.handles[id].max = handle.max.map_or(DEFAULT_MAX.max(count), |(_, max)| max);
        if let Some((span, _)) = handle.max.filter(|(_, max)| *max < count.max(1)) {
            let message = format!("`max` must be at least {}", count.max(1));
            self.errors.at(span, message);
        }
        self.net.handles[id].fields = all(self.fields(&handle.fields))?;
        let initial = handle.initial.iter().map(|it| self.initial_handle(id, it));
        self.net.handles[id].initial = initial.collect::<Checked<_>>()?;
        Ok(())
    }

    fn check_stem(&mut self, id: HandleId, handle: &ast::Handle) {
        let stem = &self.net.handles[id].variable;
        let second = || naming::variable_fault(&format!("{stem}2"));
        if let Some(fault) = naming::variable_fault(stem).or_else(second) {
            let name = &handle.name;
            let message = format!(
                "`{stem}`, `{stem}2`, … cannot be the variables of a scenario: {fault}; \
                 choose another name with `handle {name} as …`"
            );
            self.errors
                .at(handle.variable.as_ref().unwrap_or(name).span(), message);
        }
    }

    fn initial_handle(&mut self, id: HandleId, token: &written::Expr) -> Checked<Vec<Expr>> {
        let own_name = &self.net.handles[id].name;
        let Some((name, args)) = token.as_constructor().filter(|(name, _)| *name == own_name)
        else {
            let message = format!("expected `{own_name}(…)`");
            return self.fail(token.span, message);
        };
        let args = args.unwrap_or_default();
        let types = self.field_types(id, name, args.len())?;
        all(args
            .iter()
            .zip(&types)
            .map(|(arg, ty)| self.initial_value(arg, ty)))
    }

    fn field_types(&mut self, id: HandleId, name: &Ident, given: usize) -> Checked<Vec<Type>> {
        let fields = &self.net.handles[id].fields;
        if fields.len() != given {
            return Err(self
                .errors
                .add(wrong_count(name, "field", fields.len(), given)));
        }
        Ok(fields.iter().map(|field| field.ty.clone()).collect())
    }

    /// Whether a result is written as a new handle: `Permit` or `Permit(n)`.
    pub(super) fn is_new_handle(&self, result: &written::Expr) -> bool {
        match &result.kind {
            ExprKind::Call(name, _) => name != "min" && name != "max",
            ExprKind::Name(name) if self.scope.get(name).is_none() => {
                matches!(self.globals.get(&name.to_string()), Some(Global::Handle(_)))
            }
            _ => false,
        }
    }

    pub(super) fn new_handle(
        &mut self,
        op: OpId,
        name: &Ident,
        args: &[written::Expr],
    ) -> Checked<(HandleId, Yield)> {
        let kind = self.global(name, "handle", Global::handle)?;
        self.check_lender(op, kind, name);
        let fields = match args.first().map(|first| &first.kind) {
            None if !self.net.handles[kind].fields.is_empty() => {
                let message = format!(
                    "a new `{name}` needs its fields; for how many there are, write `{name}.len()`"
                );
                return self.fail(name.span(), message);
            }
            Some(ExprKind::Spread(original)) if args.len() == 1 => {
                let original = written::Expr::name(original.clone());
                let original = self.expect(&original, &Ty::Handle(kind))?;
                let copy = |position| Expr::Field(Box::new(original.clone()), position);
                (0..self.net.handles[kind].fields.len()).map(copy).collect()
            }
            _ => {
                let fields = args.iter().zip(self.field_types(kind, name, args.len())?);
                all(fields.map(|(arg, ty)| self.expect(arg, &Ty::Value(ty))))?
            }
        };
        Ok((kind, Yield::Handle(kind, fields)))
    }

    /// A handle that borrows must come from a call that has something to lend it.
    fn check_lender(&mut self, op: OpId, kind: HandleId, name: &Ident) {
        let handles = &self.net.handles;
        let op = &self.net.ops[op];
        let Some(first) = handles[kind].borrows.first() else {
            return;
        };
        let lends = |(_, given, passing): (_, HandleId, Passing)| {
            passing != Passing::Moved && handles[kind].borrows.contains(&given)
                || !handles[given].borrows.is_empty()
        };
        let has_broken_param = self.slots[op.start].iter().any(|slot| slot.ty.is_err());
        if !op.handle_params().any(lends) && !has_broken_param {
            let lender = &handles[*first].name;
            let op = &op.name;
            let message =
                format!("a `{name}` borrows a `{lender}`, but `{op}` takes no `&{lender}`");
            self.errors.at(name.span(), message);
        }
    }
}
