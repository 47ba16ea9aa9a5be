//! Evaluates expressions on a marking.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Fault;
use super::set_aside::Margins;
use crate::marking::{Call, Tokens};
use crate::net::{BinaryOp, Expr, Fold, Key, Source};
use crate::{EventId, LocalId, Marking, Model, PlaceId, Value, Values};

/// What an expression can see. The marking and the call are copied when a statement first writes.
pub(super) struct Env<'a> {
    pub(super) model: &'a Model,
    pub(super) marking: Cow<'a, Marking>,
    pub(super) call: Option<Cow<'a, Call>>,
    pub(super) locals: SmallVec<[Value; 4]>,
    /// Where to note how far the counts that it reads could fall without changing its results.
    pub(super) margins: Option<&'a Margins>,
    /// Which calls have been woken, if that is known.
    pub(super) woken: Option<&'a dyn Fn(EventId) -> bool>,
}

impl<'a> Env<'a> {
    pub(super) fn new(model: &'a Model, marking: &'a Marking, call: Option<&'a Call>) -> Self {
        Self {
            model,
            marking: Cow::Borrowed(marking),
            call: call.map(Cow::Borrowed),
            locals: SmallVec::new(),
            margins: None,
            woken: None,
        }
    }

    pub(super) fn truth(&mut self, expr: &Expr) -> Result<bool, Fault> {
        let (op, a, b) = match expr {
            Expr::Binary(op, a, b) => (*op, a, b),
            Expr::Not(inner) => return Ok(!self.truth(inner)?),
            _ => return self.eval(expr)?.truth(),
        };
        Ok(match op {
            BinaryOp::And => self.truth(a)? && self.truth(b)?,
            BinaryOp::Or => self.truth(a)? || self.truth(b)?,
            BinaryOp::Eq => self.equal(a, b)?,
            BinaryOp::Ne => !self.equal(a, b)?,
            BinaryOp::Lt => self.compare(a, b)?.is_lt(),
            BinaryOp::Le => self.compare(a, b)?.is_le(),
            BinaryOp::Gt => self.compare(a, b)?.is_gt(),
            BinaryOp::Ge => self.compare(a, b)?.is_ge(),
            _ => return Err(Fault::Type),
        })
    }

    // Most integers are leaves, for which a call would cost more than the work.
    #[inline(always)]
    pub(super) fn int(&mut self, expr: &Expr) -> Result<i64, Fault> {
        match expr {
            Expr::Lit(Value::Int(number)) => Ok(*number),
            Expr::Count(source) => Ok(self.count(*source)),
            _ => self.compound_int(expr),
        }
    }

    fn compound_int(&mut self, expr: &Expr) -> Result<i64, Fault> {
        match expr {
            Expr::Binary(op, a, b) => self.arithmetic(*op, a, b),
            Expr::Fold(Fold::Sum, source, ..) if self.count(*source) == 0 => Ok(0),
            _ => self.eval(expr)?.int(),
        }
    }

    fn count(&self, source: Source) -> i64 {
        if let Source::Place(place) = source {
            self.note_margin(place, 0);
        }
        self.marking.count(source)
    }

    /// Notes that what was just decided would stand if `place` held up to `margin` tokens fewer.
    pub(super) fn note_margin(&self, place: PlaceId, margin: i64) {
        if let Some(margins) = self.margins {
            margins.narrow(place, margin);
        }
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) {
        if self.locals.len() <= local.index() {
            self.locals.resize(local.index() + 1, Value::Int(0));
        }
        self.locals[local.index()] = value;
    }

    pub(super) fn eval_all(&mut self, exprs: &[Expr]) -> Result<Values, Fault> {
        let mut values = Values::new();
        for expr in exprs {
            values.push(self.eval(expr)?);
        }
        Ok(values)
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value, Fault> {
        Ok(match expr {
            Expr::Lit(value) => value.clone(),
            Expr::Const(id) => self.model.consts.get(*id).ok_or(Fault::Type)?.clone(),
            Expr::Slot(slot) => field(self.call.as_ref().map(|call| &call.slots[..]), *slot)?,
            Expr::Local(local) => field(Some(&self.locals), local.index())?,
            Expr::Count(source) => Value::Int(self.count(*source)),
            Expr::Field(owner, position) => {
                let owner = self.eval(owner)?;
                field(self.fields_of(&owner), *position)?
            }
            Expr::Token(place, index) => {
                let index = self.int(index)?;
                self.token(*place, index)?
            }
            Expr::Entry(place, key) => {
                let key = self.eval(key)?;
                self.entry(*place, &key)?
            }
            Expr::Tokens(place) => {
                Value::List(Arc::new(self.marking.members(Source::Place(*place))))
            }
            Expr::Push(list, item) => {
                let Value::List(mut items) = self.eval(list)? else {
                    return Err(Fault::Type);
                };
                Arc::make_mut(&mut items).push(self.eval(item)?);
                Value::List(items)
            }
            Expr::Len(list) => match self.eval(list)? {
                Value::List(items) => Value::Int(items.len() as i64),
                _ => return Err(Fault::Type),
            },
            Expr::Woken(call) => {
                let Value::Call(id) = self.eval(call)? else {
                    return Err(Fault::Type);
                };
                let is_polled = self.marking.call(id).is_some_and(|call| call.polled);
                Value::Bool(is_polled && self.woken.is_none_or(|is_woken| is_woken(id)))
            }
            Expr::Binary(..) if is_int(expr) => Value::Int(self.int(expr)?),
            Expr::Not(_) | Expr::Binary(..) => Value::Bool(self.truth(expr)?),
            Expr::NextPowerOfTwo(inner) => {
                let power = self
                    .eval(inner)?
                    .amount()?
                    .unsigned_abs()
                    .next_power_of_two();
                Value::Int(i64::try_from(power).map_err(|_| Fault::Arithmetic)?)
            }
            Expr::If(condition, then, otherwise) => {
                let chosen = if self.truth(condition)? {
                    then
                } else {
                    otherwise
                };
                self.eval(chosen)?
            }
            Expr::Tuple(parts) => Value::Tuple(Arc::new(self.eval_all(parts)?.into_vec())),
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

    fn entry(&self, place: PlaceId, key: &Value) -> Result<Value, Fault> {
        let Tokens::Colored(entries) = &self.marking.places[place] else {
            return Err(Fault::Type);
        };
        match entries.iter().find(|it| Key::FirstPart.of(it) == key) {
            Some(entry) => field(self.fields_of(entry), 1),
            None => Err(Fault::NoEntry(self.model.net().places[place].name.clone())),
        }
    }

    fn equal(&mut self, a: &Expr, b: &Expr) -> Result<bool, Fault> {
        if is_int(a) || is_int(b) {
            Ok(self.compare(a, b)?.is_eq())
        } else {
            Ok(self.eval(a)? == self.eval(b)?)
        }
    }

    fn compare(&mut self, a: &Expr, b: &Expr) -> Result<Ordering, Fault> {
        let (a, b) = self.weigh(a, b)?;
        Ok(a.cmp(&b))
    }

    /// Two integers, of which it matters first of all which is the larger.
    fn weigh(&mut self, a: &Expr, b: &Expr) -> Result<(i64, i64), Fault> {
        match (a, b) {
            (Expr::Count(Source::Place(place)), _) => {
                let bound = self.int(b)?;
                Ok((self.count_against(*place, bound), bound))
            }
            (_, Expr::Count(Source::Place(place))) => {
                let bound = self.int(a)?;
                Ok((bound, self.count_against(*place, bound)))
            }
            _ => Ok((self.int(a)?, self.int(b)?)),
        }
    }

    fn count_against(&self, place: PlaceId, bound: i64) -> i64 {
        let count = self.marking.places[place].count();
        if count >= bound {
            self.note_margin(place, (count.saturating_sub(bound) - 1).max(0));
        }
        count
    }

    fn arithmetic(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Result<i64, Fault> {
        if op == BinaryOp::Min {
            let (first, second) = self.weigh(a, b)?;
            let (least, source) = if first <= second {
                (first, a)
            } else {
                (second, b)
            };
            if let Expr::Count(Source::Place(place)) = source {
                self.note_margin(*place, 0);
            }
            return Ok(least);
        }
        let a = self.int(a)?;
        let b = self.int(b)?;
        let result = match op {
            BinaryOp::Add => a.checked_add(b),
            BinaryOp::Sub => a.checked_sub(b),
            BinaryOp::Mul => a.checked_mul(b),
            BinaryOp::Div => a.checked_div(b),
            BinaryOp::Rem => a.checked_rem(b),
            BinaryOp::Max => Some(a.max(b)),
            _ => return Err(Fault::Type),
        };
        result.ok_or(Fault::Arithmetic)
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

/// Whether its form alone shows that it is an integer.
fn is_int(expr: &Expr) -> bool {
    use BinaryOp::{Add, Div, Max, Min, Mul, Rem, Sub};
    matches!(
        expr,
        Expr::Count(_)
            | Expr::Lit(Value::Int(_))
            | Expr::Binary(Add | Sub | Mul | Div | Rem | Min | Max, ..)
    )
}

fn field(fields: Option<&[Value]>, position: usize) -> Result<Value, Fault> {
    let value = fields.and_then(|fields| fields.get(position));
    value.cloned().ok_or(Fault::MissingField)
}
