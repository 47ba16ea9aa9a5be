//! Evaluates expressions on a marking.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Fault;
use crate::marking::{Call, Tokens};
use crate::net::{BinaryOp, Expr, Fold, Source};
use crate::{LocalId, Marking, Model, PlaceId, Value};

/// What an expression can see. The marking and the call are copied when a statement first writes.
pub(super) struct Env<'a> {
    pub(super) model: &'a Model,
    pub(super) marking: Cow<'a, Marking>,
    pub(super) call: Option<Cow<'a, Call>>,
    pub(super) locals: SmallVec<[Value; 4]>,
}

impl<'a> Env<'a> {
    pub(super) fn new(model: &'a Model, marking: &'a Marking, call: Option<&'a Call>) -> Self {
        Self {
            model,
            marking: Cow::Borrowed(marking),
            call: call.map(Cow::Borrowed),
            locals: SmallVec::new(),
        }
    }

    pub(super) fn truth(&mut self, expr: &Expr) -> Result<bool, Fault> {
        match self.eval(expr)? {
            Value::Bool(truth) => Ok(truth),
            _ => Err(Fault::Type),
        }
    }

    pub(super) fn int(&mut self, expr: &Expr) -> Result<i64, Fault> {
        self.eval(expr)?.int()
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) {
        if self.locals.len() <= local.index() {
            self.locals.resize(local.index() + 1, Value::Int(0));
        }
        self.locals[local.index()] = value;
    }

    pub(super) fn eval_all<C: FromIterator<Value>>(&mut self, exprs: &[Expr]) -> Result<C, Fault> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value, Fault> {
        Ok(match expr {
            Expr::Lit(value) => value.clone(),
            Expr::Const(id) => self.model.consts.get(*id).ok_or(Fault::Type)?.clone(),
            Expr::Slot(slot) => field(self.call.as_ref().map(|call| &call.slots[..]), *slot)?,
            Expr::Local(local) => field(Some(&self.locals), local.index())?,
            Expr::Count(source) => Value::Int(self.marking.count(*source)),
            Expr::Field(owner, position) => {
                let owner = self.eval(owner)?;
                field(self.fields_of(&owner), *position)?
            }
            Expr::Token(place, index) => {
                let index = self.int(index)?;
                self.token(*place, index)?
            }
            Expr::Len(list) => match self.eval(list)? {
                Value::List(items) => Value::Int(items.len() as i64),
                _ => return Err(Fault::Type),
            },
            Expr::Not(inner) => Value::Bool(!self.truth(inner)?),
            Expr::NextPowerOfTwo(inner) => {
                let power = self
                    .eval(inner)?
                    .amount()?
                    .unsigned_abs()
                    .next_power_of_two();
                Value::Int(i64::try_from(power).map_err(|_| Fault::Arithmetic)?)
            }
            Expr::Binary(op, left, right) => self.binary(*op, left, right)?,
            Expr::If(condition, then, otherwise) => {
                let chosen = if self.truth(condition)? {
                    then
                } else {
                    otherwise
                };
                self.eval(chosen)?
            }
            Expr::Tuple(parts) => Value::Tuple(Arc::new(self.eval_all(parts)?)),
            Expr::Fold(fold, source, local, body) => self.fold(*fold, *source, *local, body)?,
        })
    }

    fn fields_of<'v>(&'v self, owner: &'v Value) -> Option<&'v [Value]> {
        match owner {
            Value::Tuple(parts) => Some(parts),
            Value::Handle(var) => Some(&self.marking.handle(*var)?.fields),
            Value::Call(id) => match &self.call {
                Some(current) if current.id == *id => Some(&current.slots),
                _ => Some(&self.marking.call(*id)?.slots),
            },
            _ => None,
        }
    }

    fn token(&self, place: PlaceId, index: i64) -> Result<Value, Fault> {
        let held = &self.marking.places[place];
        let Tokens::Colored(tokens) = held else {
            return Err(Fault::Type);
        };
        let token = usize::try_from(index)
            .ok()
            .and_then(|index| tokens.get(index));
        token.cloned().ok_or_else(|| Fault::OutOfRange {
            place: self.model.net().places[place].name.clone(),
            index,
            len: held.count(),
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Value, Fault> {
        let arithmetic: fn(i64, i64) -> Option<i64> = match op {
            BinaryOp::And => return Ok(Value::Bool(self.truth(left)? && self.truth(right)?)),
            BinaryOp::Or => return Ok(Value::Bool(self.truth(left)? || self.truth(right)?)),
            BinaryOp::Eq => return Ok(Value::Bool(self.eval(left)? == self.eval(right)?)),
            BinaryOp::Ne => return Ok(Value::Bool(self.eval(left)? != self.eval(right)?)),
            BinaryOp::Lt => return Ok(Value::Bool(self.int(left)? < self.int(right)?)),
            BinaryOp::Le => return Ok(Value::Bool(self.int(left)? <= self.int(right)?)),
            BinaryOp::Gt => return Ok(Value::Bool(self.int(left)? > self.int(right)?)),
            BinaryOp::Ge => return Ok(Value::Bool(self.int(left)? >= self.int(right)?)),
            BinaryOp::Add => i64::checked_add,
            BinaryOp::Sub => i64::checked_sub,
            BinaryOp::Mul => i64::checked_mul,
            BinaryOp::Div => i64::checked_div,
            BinaryOp::Rem => i64::checked_rem,
            BinaryOp::Min => |a, b| Some(a.min(b)),
            BinaryOp::Max => |a, b| Some(a.max(b)),
        };
        let result = arithmetic(self.int(left)?, self.int(right)?);
        result.map(Value::Int).ok_or(Fault::Arithmetic)
    }

    fn fold(
        &mut self,
        fold: Fold,
        source: Source,
        local: LocalId,
        body: &Expr,
    ) -> Result<Value, Fault> {
        let members = self.marking.members(source);
        let size = members.len() as i64;
        let mut total = 0_i64;
        for member in members {
            self.bind(local, member);
            let term = match fold {
                Fold::Sum | Fold::Max => self.int(body)?,
                Fold::Any | Fold::All | Fold::Count => self.truth(body)?.into(),
            };
            total = match fold {
                Fold::Max => total.max(term),
                _ => total.checked_add(term).ok_or(Fault::Arithmetic)?,
            };
        }
        Ok(match fold {
            Fold::Any => Value::Bool(total > 0),
            Fold::All => Value::Bool(total == size),
            Fold::Count | Fold::Sum | Fold::Max => Value::Int(total),
        })
    }
}

fn field(fields: Option<&[Value]>, position: usize) -> Result<Value, Fault> {
    let value = fields.and_then(|fields| fields.get(position));
    value.cloned().ok_or(Fault::MissingField)
}
