//! The values in a scenario: arguments, and expected results.

use std::sync::Arc;

use syncpetri_model::Value;
use syncpetri_model::net::Type;

use super::resolve::Resolver;
use crate::errors::{Checked, all, describe, unknown};
use crate::parse::expr::{Expr, ExprKind};
use crate::{limits, naming};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Argument,
    Result,
}

impl Resolver<'_> {
    pub fn value(&mut self, written: &Expr, ty: &Type, role: Role) -> Checked<Value> {
        match (&written.kind, ty) {
            (ExprKind::Int(number), Type::Int) => Ok(Value::Int((*number).into())),
            (ExprKind::Bool(truth), Type::Bool) => Ok(Value::Bool(*truth)),
            (_, Type::Fresh(_)) => self.message(written, role).map(Value::Fresh),
            (ExprKind::Path(color, variant), Type::Enum(id))
                if *color == self.net.colors[*id].name =>
            {
                let variants = &self.net.colors[*id].variants;
                match variants.iter().position(|known| variant == known) {
                    Some(position) => Ok(Value::Variant(*id, position as u16)),
                    None => Err(self.errors.add(unknown("variant", variant, variants))),
                }
            }
            (ExprKind::Tuple(parts), Type::Tuple(types)) if parts.len() == types.len() => {
                let parts = parts.iter().zip(types);
                let parts = all(parts.map(|(part, ty)| self.value(part, ty, role)))?;
                Ok(Value::Tuple(Arc::new(parts)))
            }
            (ExprKind::List(items), Type::List(ty)) => {
                let items = all(items.iter().map(|item| self.value(item, ty, role)))?;
                Ok(Value::List(Arc::new(items)))
            }
            _ => {
                let message = format!("expected {}, not `{written}`", describe(self.net, ty));
                self.fail(written.span, message)
            }
        }
    }

    fn message(&mut self, written: &Expr, role: Role) -> Checked<u32> {
        let name = written.to_string();
        let number = naming::message_digits(&name).and_then(|digits| digits.parse().ok());
        let is_canonical = |number: &u32| name == format!("m{number}");
        let fault = match number.filter(is_canonical) {
            None => format!("expected a message such as `m1`, not `{name}`"),
            Some(number) if number as usize > limits::EVENTS => {
                format!("messages go up to `m{}`", limits::EVENTS)
            }
            Some(0) if role == Role::Argument || self.net.initial_message.is_none() => {
                "`m0` is only for the constructor; messages start at `m1`".to_owned()
            }
            Some(number) if role == Role::Argument && !self.passed.insert(number) => {
                format!("`{name}` has been passed before; each call needs a new message")
            }
            Some(number) => return Ok(number),
        };
        self.fail(written.span, fault)
    }
}
