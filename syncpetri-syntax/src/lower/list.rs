//! Lists, in which a call gathers values from one step to the next.

use proc_macro2::Span;
use syncpetri_model::Value;
use syncpetri_model::net::{Expr, Type};

use super::Lowerer;
use super::expr::Typed;
use super::types::Ty;
use crate::errors::Checked;
use crate::parse::expr::Expr as Written;

impl Lowerer<'_> {
    /// `[a, b]`, where only the items show its type.
    pub(super) fn list(&mut self, span: Span, items: &[Written]) -> Typed {
        let Some((first, rest)) = items.split_first() else {
            return self.fail(span, "`[]` fits only where a `list` is expected");
        };
        let (first, item) = self.value(first)?;
        let list = self.extended(pushed(empty(), first), &item, rest)?;
        let ty = Type::List(Box::new(item));
        self.limit_size(&ty, span)?;
        Ok((list, Ty::Value(ty)))
    }

    pub(super) fn list_of(&mut self, item: &Type, items: &[Written]) -> Checked<Expr> {
        self.extended(empty(), item, items)
    }

    /// `list.push(item)`
    pub(super) fn push(&mut self, written: &Written, item: &Written) -> Typed {
        let (list, ty) = self.infer(written)?;
        let Ty::Value(Type::List(item_type)) = &ty else {
            let message = format!("`{written}` is no `list`; to add to a place, write `put`");
            return self.fail(written.span, message);
        };
        let list = self.extended(list, item_type, std::slice::from_ref(item))?;
        Ok((list, ty))
    }

    fn extended(&mut self, mut list: Expr, item: &Type, items: &[Written]) -> Checked<Expr> {
        for written in items {
            list = pushed(list, self.expect(written, &Ty::Value(item.clone()))?);
        }
        Ok(list)
    }
}

fn empty() -> Expr {
    Expr::Lit(Value::List(Vec::new().into()))
}

fn pushed(list: Expr, item: Expr) -> Expr {
    Expr::Push(Box::new(list), Box::new(item))
}
