//! Types: of expressions, of fields, and the domains of parameters.

use proc_macro2::Span;
use syncpetri_model::net::{Domain, Field, Type};
use syncpetri_model::{HandleId, StateId};

use super::scope::Slot;
use super::{Global, Lowerer};
use crate::ast;
use crate::errors::{Checked, all};
use crate::limits;

/// The words for types that need no declaration.
pub const BUILT_IN: [&str; 3] = ["bool", "u32", "usize"];

/// The type of an expression.
#[derive(Clone, PartialEq)]
pub enum Ty {
    Value(Type),
    Handle(HandleId),
    /// A call in this state.
    Call(StateId),
}

impl Ty {
    pub const INT: Self = Self::Value(Type::Int);
    pub const BOOL: Self = Self::Value(Type::Bool);
}

impl Lowerer<'_> {
    /// How a message refers to a type.
    pub(super) fn describe(&self, ty: &Ty) -> String {
        match ty {
            Ty::Value(ty) => crate::errors::describe(&self.net, ty),
            Ty::Handle(kind) => format!("a `{}` handle", self.net.handles[*kind].name),
            Ty::Call(state) => {
                let state = &self.net.states[*state];
                format!(
                    "a call in `{}::{}`",
                    self.net.ops[state.op].name, state.name
                )
            }
        }
    }

    /// What can follow a `.` on an expression of this type.
    pub(super) fn slots_of(&self, ty: &Ty) -> Vec<Slot> {
        let slot = |field: &Field| Slot {
            name: Some(field.name.clone()),
            ty: Ok(Ty::Value(field.ty.clone())),
            is_state_field: false,
        };
        match ty {
            Ty::Value(_) => Vec::new(),
            Ty::Handle(kind) => self.net.handles[*kind].fields.iter().map(slot).collect(),
            Ty::Call(state) => self.slots[*state].clone(),
        }
    }

    /// The values that synthesis tries for a type.
    pub(super) fn domain(&mut self, written: &ast::Type) -> Checked<Domain> {
        match written {
            ast::Type::Named(name) if name == "bool" => Ok(Domain::Bool),
            ast::Type::Named(name) if BUILT_IN.iter().any(|word| name == word) => {
                let message = "synthesis needs to know which integers to try; \
                               give a range, such as `0..=3`";
                self.fail(name.span(), message)
            }
            ast::Type::Named(name) => {
                let color = self.global(name, "color", Global::color)?;
                Ok(self.net.colors[color].domain.clone())
            }
            ast::Type::List(span, _) => self.fail(*span, "only a field or a token can be a `list`"),
            ast::Type::Range(low, high) => {
                let low = self.constant(low);
                let high = self.constant(high);
                Ok(Domain::Range(low?, high?))
            }
            ast::Type::Tuple(span, parts) => {
                let domain = Domain::Tuple(all(parts.iter().map(|part| self.domain(part)))?);
                self.limit_size(&domain.ty(), *span).map(|()| domain)
            }
        }
    }

    pub(super) fn value_type(&mut self, written: &ast::Type) -> Checked<Type> {
        match written {
            ast::Type::Named(name) if name == "u32" || name == "usize" => Ok(Type::Int),
            ast::Type::Tuple(span, parts) => {
                let ty = Type::Tuple(all(parts.iter().map(|part| self.value_type(part)))?);
                self.limit_size(&ty, *span).map(|()| ty)
            }
            ast::Type::List(_, item) => Ok(Type::List(Box::new(self.value_type(item)?))),
            _ => self.domain(written).map(|domain| domain.ty()),
        }
    }

    pub(super) fn fields(&mut self, written: &ast::Fields) -> Vec<Checked<Field>> {
        self.distinct("field", written.iter().map(|(name, _)| name));
        let fields = written.iter().map(|(name, ty)| {
            let name = name.to_string();
            let ty = self.value_type(ty)?;
            Ok(Field { name, ty })
        });
        fields.collect()
    }

    /// Tuples of named tuples could otherwise double in size with each line.
    pub(super) fn limit_size(&mut self, ty: &Type, span: Span) -> Checked<()> {
        if matches!(ty, Type::Tuple(parts) if parts.len() > limits::TUPLE) {
            let message = format!("a tuple has at most {} parts; nest them", limits::TUPLE);
            return self.fail(span, message);
        }
        if size(ty) <= limits::LIST {
            return Ok(());
        }
        let message = format!("a tuple has at most {} parts in all", limits::LIST);
        self.fail(span, message)
    }
}

fn size(ty: &Type) -> usize {
    match ty {
        Type::Tuple(parts) => parts.iter().map(size).sum(),
        Type::List(item) => size(item),
        _ => 1,
    }
}
