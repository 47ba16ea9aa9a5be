//! What an expression can be when only a range is known for each count.

use std::collections::BTreeMap;

use syncpetri_model::Value;
use syncpetri_model::net::{BinaryOp, Expr, Source};

/// The integers from `low` to `high`. A truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub(super) low: i64,
    pub(super) high: i64,
}

/// A range for each source. One that is missing may have any number of tokens.
#[derive(Clone, Default)]
pub(super) struct Counts(pub(super) BTreeMap<Source, Interval>);

impl Interval {
    pub(super) const FALSE: Self = Self::exactly(0);
    pub(super) const TRUE: Self = Self::exactly(1);
    pub(super) const MAYBE: Self = Self::new(0, 1);
    pub(super) const COUNT: Self = Self::new(0, i64::MAX);
    /// Also stands for values that are not numbers.
    const ANY: Self = Self::new(i64::MIN, i64::MAX);

    pub(super) const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub(super) const fn exactly(number: i64) -> Self {
        Self::new(number, number)
    }

    /// The smallest that holds both.
    pub(super) fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The smaller of two values; for truth values, whether both hold.
    pub(super) fn min(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.min(other.high))
    }

    /// The larger of two values; for truth values, whether either holds.
    pub(super) fn max(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.max(other.high))
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self::new(
            self.low.saturating_add(other.low),
            self.high.saturating_add(other.high),
        )
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self::new(
            self.low.saturating_sub(other.high),
            self.high.saturating_sub(other.low),
        )
    }

    pub(super) fn at_most(self, other: Self) -> Self {
        Self::new(
            (self.high <= other.low).into(),
            (self.low <= other.high).into(),
        )
    }

    fn equals(self, other: Self) -> Self {
        self.at_most(other).min(other.at_most(self))
    }

    fn not(self) -> Self {
        Self::TRUE.minus(self)
    }
}

impl Counts {
    pub(super) fn of(&self, source: Source) -> Interval {
        self.0.get(&source).copied().unwrap_or(Interval::COUNT)
    }

    pub(super) fn truth(&self, expr: &Expr) -> Interval {
        self.eval(expr).max(Interval::FALSE).min(Interval::TRUE)
    }

    /// A number of tokens. One below zero is a fault, with which no rule fires.
    pub(super) fn amount(&self, expr: &Expr) -> Interval {
        self.eval(expr).max(Interval::exactly(0))
    }

    /// Constants count as unknown, so that the answer holds for every instance.
    fn eval(&self, expr: &Expr) -> Interval {
        match expr {
            Expr::Lit(Value::Int(number)) => Interval::exactly(*number),
            Expr::Lit(Value::Bool(truth)) => Interval::exactly((*truth).into()),
            Expr::Count(source) => self.of(*source),
            Expr::Not(inner) => self.truth(inner).not(),
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::If(condition, then, otherwise) => match self.truth(condition) {
                Interval::TRUE => self.eval(then),
                Interval::FALSE => self.eval(otherwise),
                _ => self.eval(then).hull(self.eval(otherwise)),
            },
            _ => Interval::ANY,
        }
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Interval {
        let (a, b) = match op {
            BinaryOp::And | BinaryOp::Or => (self.truth(left), self.truth(right)),
            _ => (self.eval(left), self.eval(right)),
        };
        match op {
            BinaryOp::And | BinaryOp::Min => a.min(b),
            BinaryOp::Or | BinaryOp::Max => a.max(b),
            BinaryOp::Add => a.plus(b),
            BinaryOp::Sub => a.minus(b),
            BinaryOp::Eq => a.equals(b),
            BinaryOp::Ne => a.equals(b).not(),
            BinaryOp::Le => a.at_most(b),
            BinaryOp::Gt => a.at_most(b).not(),
            BinaryOp::Ge => b.at_most(a),
            BinaryOp::Lt => b.at_most(a).not(),
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => Interval::ANY,
        }
    }
}
