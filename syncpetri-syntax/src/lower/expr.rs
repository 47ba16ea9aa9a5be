//! Expressions and their types.

use proc_macro2::{Ident, Span};
use syncpetri_model::Value;
use syncpetri_model::net::{BinaryOp, Expr, Fold, Source, Type};

use super::scope::Scope;
use super::types::Ty;
use super::{Global, Lowerer};
use crate::errors::{Checked, Reported, all, unknown, wrong_count};
use crate::parse::expr::{Expr as Written, ExprKind};

pub(super) type Typed = Checked<(Expr, Ty)>;

const FOLDS: [(&str, Fold); 5] = [
    ("any", Fold::Any),
    ("all", Fold::All),
    ("count", Fold::Count),
    ("sum", Fold::Sum),
    ("max", Fold::Max),
];

impl Lowerer<'_> {
    /// An integer that does not depend on the marking.
    pub(super) fn constant(&mut self, expr: &Written) -> Checked<Expr> {
        let outer = std::mem::replace(&mut self.scope, Scope::constant());
        let constant = self.integer(expr);
        self.scope = outer;
        constant
    }

    pub(super) fn integer(&mut self, expr: &Written) -> Checked<Expr> {
        self.expect(expr, &Ty::INT)
    }

    pub(super) fn boolean(&mut self, expr: &Written) -> Checked<Expr> {
        self.expect(expr, &Ty::BOOL)
    }

    pub(super) fn expect(&mut self, expr: &Written, expected: &Ty) -> Checked<Expr> {
        if let (ExprKind::List(items), Ty::Value(Type::List(item))) = (&expr.kind, expected) {
            return self.list_of(item, items);
        }
        let (lowered, found) = self.infer(expr)?;
        if found == *expected {
            return Ok(lowered);
        }
        let mut message = format!(
            "expected {}, but `{expr}` is {}",
            self.describe(expected),
            self.describe(&found)
        );
        if (expected, &found) == (&Ty::BOOL, &Ty::INT) {
            message += &format!("; compare it, as in `{expr} > 0`");
        }
        self.fail(expr.span, message)
    }

    /// An expression that is data, rather than a reference to a handle or a call.
    pub(super) fn value(&mut self, expr: &Written) -> Checked<(Expr, Type)> {
        match self.infer(expr)? {
            (lowered, Ty::Value(ty)) => Ok((lowered, ty)),
            (_, found) => {
                let mut message = format!(
                    "expected a value, but `{expr}` is {}",
                    self.describe(&found)
                );
                if let Ty::Handle(kind) = found {
                    let name = &self.net.handles[kind].name;
                    message += &format!("; to return a handle, write `{name}(..{expr})`");
                }
                self.fail(expr.span, message)
            }
        }
    }

    pub(super) fn infer(&mut self, expr: &Written) -> Typed {
        self.charge(expr.span)?;
        match &expr.kind {
            _ if self.is_source(expr) => Ok((self.count(expr)?, Ty::INT)),
            ExprKind::Int(number) => Ok((Expr::Lit(Value::Int((*number).into())), Ty::INT)),
            ExprKind::Bool(truth) => Ok((Expr::Lit(Value::Bool(*truth)), Ty::BOOL)),
            ExprKind::Name(name) => self.name(name),
            ExprKind::Path(color, variant) => self.variant(color, variant),
            ExprKind::Call(function, args) => self.function(function, args),
            ExprKind::Paren(inner) => self.infer(inner),
            ExprKind::Tuple(parts) if !parts.is_empty() => self.tuple(expr.span, parts),
            ExprKind::List(items) => self.list(expr.span, items),
            ExprKind::Field(base, field) => self.field(base, field),
            ExprKind::Part(base, position) => self.part(base, *position),
            ExprKind::Index(place, index) => self.token(place, index),
            ExprKind::Method(base, method, args) => self.method(base, method, args),
            ExprKind::Not(inner) => Ok((Expr::Not(Box::new(self.boolean(inner)?)), Ty::BOOL)),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.boolean(condition);
                let (then, otherwise, ty) = self.alike(then, otherwise)?;
                Ok((Expr::If(Box::new(condition?), then, otherwise), ty))
            }
            _ => self.fail(
                expr.span,
                format!("`{expr}` cannot be used as a value here"),
            ),
        }
    }

    fn name(&mut self, name: &Ident) -> Typed {
        if let Some(binding) = self.scope.get(name) {
            return Ok((binding.expr.clone(), binding.ty.clone()?));
        }
        if !self.globals.contains_key(&name.to_string()) {
            let locals = self.scope.bindings.iter().map(|binding| &binding.name);
            let known = locals.chain(self.globals.keys()).cloned().collect();
            return Err(self.unknown("name", name, known));
        }
        self.global(name, "value", |global| match global {
            Global::Const(id) => Some((Expr::Const(*id), Ty::INT)),
            _ => None,
        })
    }

    fn variant(&mut self, color: &Ident, variant: &Ident) -> Typed {
        if !self.globals.contains_key(&color.to_string()) {
            let colors = self.net.colors.iter().map(|color| &color.name);
            let known = colors.chain(self.net.ops.iter().map(|op| &op.name));
            return Err(self.unknown("color or operation", color, known.cloned().collect()));
        }
        let id = self.global(color, "color", Global::color)?;
        let variants = &self.net.colors[id].variants;
        let Some(position) = variants.iter().position(|known| variant == known) else {
            return Err(self.errors.add(unknown("variant", variant, variants)));
        };
        let value = Value::Variant(id, position as u16);
        Ok((Expr::Lit(value), Ty::Value(Type::Enum(id))))
    }

    fn function(&mut self, name: &Ident, args: &[Written]) -> Typed {
        let op = match (
            name.to_string().as_str(),
            self.globals.get(&name.to_string()),
        ) {
            ("min", _) => BinaryOp::Min,
            ("max", _) => BinaryOp::Max,
            (_, Some(Global::Broken)) => return Err(Reported),
            (_, Some(Global::Handle(_))) => {
                return self.fail(name.span(), "a new handle can only be the result of a case");
            }
            _ => return Err(self.unknown("function", name, vec!["min".into(), "max".into()])),
        };
        match args {
            [left, right] => self.binary(op, left, right),
            _ => Err(self
                .errors
                .add(wrong_count(name, "parameter", 2, args.len()))),
        }
    }

    fn tuple(&mut self, span: Span, parts: &[Written]) -> Typed {
        let parts = all(parts.iter().map(|part| self.value(part)))?;
        let (parts, types) = parts.into_iter().unzip();
        let ty = Type::Tuple(types);
        self.limit_size(&ty, span)?;
        Ok((Expr::Tuple(parts), Ty::Value(ty)))
    }

    fn field(&mut self, base: &Written, field: &Ident) -> Typed {
        let (owner, ty) = self.infer(base)?;
        let slots = self.slots_of(&ty);
        let is_named = |name: &Option<String>| name.as_ref().is_some_and(|name| field == name);
        let Some(position) = slots.iter().position(|slot| is_named(&slot.name)) else {
            if field == "woken" && matches!(ty, Ty::Call(_)) {
                if !self.scope.sees_wake_ups {
                    return self.fail(field.span(), "only a `Pending` can read `woken`");
                }
                return Ok((Expr::Woken(Box::new(owner)), Ty::BOOL));
            }
            let known = slots.into_iter().filter_map(|slot| slot.name);
            let error = unknown("field", field, known);
            return self.fail(field.span(), format!("in {}: {error}", self.describe(&ty)));
        };
        let left_state = matches!(&base.kind, ExprKind::Name(call)
            if self.scope.get(call).is_some_and(|call| call.left_state));
        if left_state && slots[position].is_state_field {
            return self.fail(
                field.span(),
                format!("`{field}` is gone after `goto`; use it before"),
            );
        }
        Ok((
            Expr::Field(Box::new(owner), position),
            slots[position].ty.clone()?,
        ))
    }

    fn part(&mut self, base: &Written, position: usize) -> Typed {
        match self.infer(base)? {
            (tuple, Ty::Value(Type::Tuple(mut parts))) if position < parts.len() => {
                let ty = Ty::Value(parts.swap_remove(position));
                Ok((Expr::Field(Box::new(tuple), position), ty))
            }
            (_, ty) => {
                let message = format!(
                    "`{base}` is {}, which has no part {position}",
                    self.describe(&ty)
                );
                self.fail(base.span, message)
            }
        }
    }

    fn token(&mut self, place: &Written, index: &Written) -> Typed {
        match self.sources(place)?[..] {
            [source @ Source::Place(id)] if self.is_fifo(source) => Ok((
                Expr::Token(id, Box::new(self.integer(index)?)),
                self.token_type(source, place)?,
            )),
            [Source::Place(id)] if self.is_map(id) => self.entry(id, index),
            _ => self.fail(place.span, "only a `fifo` or a `map` can be indexed"),
        }
    }

    fn method(&mut self, base: &Written, method: &Ident, args: &[Written]) -> Typed {
        if let Some((_, fold)) = FOLDS.iter().find(|(name, _)| method == name) {
            return match args {
                [
                    Written {
                        kind: ExprKind::Closure(variable, body),
                        ..
                    },
                ] => self.fold(*fold, base, variable, body),
                _ => self.fail(method.span(), format!("write `.{method}(|x| …)`")),
            };
        }
        match (method.to_string().as_str(), args) {
            ("has", [key]) => return self.has(base, key),
            ("push", [item]) => return self.push(base, item),
            ("has" | "push", _) => {
                let error = wrong_count(method, "parameter", 1, args.len());
                return Err(self.errors.add(error));
            }
            _ => {}
        }
        let plain = ["len", "next_power_of_two", "has", "push"];
        if !plain.iter().any(|name| method == name) {
            let known = FOLDS.iter().map(|(name, _)| name).chain(&plain);
            return Err(self.errors.add(unknown("method", method, known)));
        }
        if !args.is_empty() {
            return Err(self
                .errors
                .add(wrong_count(method, "parameter", 0, args.len())));
        }
        let lowered = match method == "len" {
            false => Expr::NextPowerOfTwo(Box::new(self.integer(base)?)),
            true if self.is_source(base) => self.count(base)?,
            true => match self.infer(base)? {
                (list, Ty::Value(Type::List(_))) => Expr::Len(Box::new(list)),
                (_, ty) => {
                    let message =
                        format!("`{base}` is {}, which has no length", self.describe(&ty));
                    return self.fail(method.span(), message);
                }
            },
        };
        Ok((lowered, Ty::INT))
    }

    fn binary(&mut self, op: BinaryOp, left: &Written, right: &Written) -> Typed {
        use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
        let (operand, result) = match op {
            Eq | Ne => {
                let (left, right, _) = self.alike(left, right)?;
                return Ok((Expr::Binary(op, left, right), Ty::BOOL));
            }
            And | Or => (Ty::BOOL, Ty::BOOL),
            Lt | Le | Gt | Ge => (Ty::INT, Ty::BOOL),
            _ => (Ty::INT, Ty::INT),
        };
        let left = self.expect(left, &operand);
        let right = self.expect(right, &operand);
        Ok((Expr::Binary(op, Box::new(left?), Box::new(right?)), result))
    }

    /// Two expressions of one type.
    fn alike(&mut self, first: &Written, second: &Written) -> Checked<(Box<Expr>, Box<Expr>, Ty)> {
        match self.infer(first) {
            Ok((first, ty)) => Ok((Box::new(first), Box::new(self.expect(second, &ty)?), ty)),
            Err(failed) => self.infer(second).and(Err(failed)),
        }
    }
}
