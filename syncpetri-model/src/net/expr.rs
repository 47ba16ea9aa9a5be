//! The interpreted expressions of guards and updates.

use serde::{Deserialize, Serialize};

use crate::{ConstId, HandleId, LocalId, PlaceId, StateId, Value};

/// An expression without side effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    /// A literal.
    Lit(Value),
    /// A const parameter or a constant.
    Const(ConstId),
    /// A field of the current call: its arguments, then the fields of its state.
    Slot(usize),
    /// A name bound by `let`, `take`, `for` or a closure.
    Local(LocalId),
    /// The number of tokens.
    Count(Source),
    /// A field of a handle, a slot of another call, or a part of a tuple.
    Field(Box<Expr>, usize),
    /// A token of a FIFO place, counted from the oldest.
    Token(PlaceId, Box<Expr>),
    /// The value that a `map` place has for a key.
    Entry(PlaceId, Box<Expr>),
    /// All tokens of a colored place, as a list.
    Tokens(PlaceId),
    /// A list with one more item at its end.
    Push(Box<Expr>, Box<Expr>),
    /// The length of a list.
    Len(Box<Expr>),
    /// Whether another call has been woken since its last poll. Where that is not known, whether it can have been.
    Woken(Box<Expr>),
    /// Negation.
    Not(Box<Expr>),
    /// The smallest power of two that is no less.
    NextPowerOfTwo(Box<Expr>),
    /// An operator.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Condition, then, else.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A tuple.
    Tuple(Vec<Expr>),
    /// Combines the body's values, with the local bound to each token in turn.
    Fold(Fold, Source, LocalId, Box<Expr>),
}

/// Somewhere that tokens are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Source {
    /// A place.
    Place(PlaceId),
    /// The live handles of a kind.
    Handle(HandleId),
    /// The calls in a state.
    State(StateId),
}

/// An operator of two operands. `And` and `Or` stop early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the Rust operator of that name")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

/// How the values for several tokens combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fold {
    /// Whether one is true.
    Any,
    /// Whether all are true.
    All,
    /// How many are true.
    Count,
    /// Their sum.
    Sum,
    /// The largest, and at least 0.
    Max,
}

/// A boolean expression with its source text, for reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The expression.
    pub expr: Expr,
    /// As the author wrote it.
    pub text: String,
}

impl Expr {
    /// The places, handles and states whose tokens it reads.
    pub fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        self.walk(&mut |part| match part {
            Self::Count(source) | Self::Fold(_, source, ..) => sources.push(*source),
            Self::Token(place, _) | Self::Entry(place, _) | Self::Tokens(place) => {
                sources.push(Source::Place(*place));
            }
            _ => {}
        });
        sources
    }

    /// Calls `visit` on this expression and every one inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        match self {
            Self::Lit(_) | Self::Const(_) | Self::Slot(_) | Self::Local(_) => {}
            Self::Count(_) | Self::Tokens(_) => {}
            Self::Field(inner, _)
            | Self::Token(_, inner)
            | Self::Entry(_, inner)
            | Self::Len(inner)
            | Self::Woken(inner)
            | Self::Not(inner)
            | Self::NextPowerOfTwo(inner)
            | Self::Fold(_, _, _, inner) => inner.walk(visit),
            Self::Binary(_, left, right) | Self::Push(left, right) => {
                left.walk(visit);
                right.walk(visit);
            }
            Self::If(condition, then, otherwise) => {
                for part in [condition, then, otherwise] {
                    part.walk(visit);
                }
            }
            Self::Tuple(parts) => parts.iter().for_each(|part| part.walk(visit)),
        }
    }
}
