//! Transitions, and the statements that they consist of.

use serde::{Deserialize, Serialize};

use super::{Condition, Expr, Source};
use crate::{ClassId, HandleId, LocalId, PlaceId, StateId, Value};

/// One transition of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// When it fires, and what it means for the call.
    pub kind: RuleKind,
    /// Marked `may`: allowed, but never required.
    pub optional: bool,
    /// Enabled only if no earlier required rule of the same phase is.
    pub otherwise: bool,
    /// Marked `stale`: under weak memory it may fire early.
    pub stale: bool,
    /// Marked `contended`: optional, and enabled only while a call of another task overlaps.
    pub contended: bool,
    /// Marked `after`: it ends a call that has waited for its [time limit](super::Op::time_limit).
    pub timed: bool,
    /// Guards and effects, in order.
    pub body: Vec<Stmt>,
}

/// When a rule fires.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RuleKind {
    /// Ends the call with this class and these results.
    Case(ClassId, Vec<Yield>),
    /// A silent step inside the call or one of its polls.
    Step,
    /// Fires as soon as it can or, if optional, at any time.
    Auto,
    /// Fires when the future is created.
    Create,
    /// Fires when the future is dropped.
    Cancel,
    /// Never fires: while it is enabled, the call may stay pending.
    Pending,
}

/// One result of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Yield {
    /// A value.
    Value(Expr),
    /// A new handle with these fields.
    Handle(HandleId, Vec<Expr>),
}

/// A guard or an effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stmt {
    /// One conjunct of a guard.
    When(Condition),
    /// Binds a name.
    Let(LocalId, Expr),
    /// Removes tokens.
    Take {
        /// From where.
        place: PlaceId,
        /// From which end, if it is a `fifo`.
        end: End,
        /// How many, if not one. With a weight, the pattern matches the list of them.
        weight: Option<Expr>,
        /// What a colored token must match.
        pattern: Pattern,
        /// As the author wrote it.
        text: String,
    },
    /// Adds tokens.
    Put {
        /// To where.
        place: PlaceId,
        /// How many, if not one.
        weight: Option<Expr>,
        /// The token, if the place is colored.
        token: Option<Expr>,
        /// If the place is keyed, what the token shares with the one that it replaces.
        key: Option<Key>,
    },
    /// Removes any one item from the list in this slot, and binds it: a round of an `each`.
    Round(usize, LocalId),
    /// Sets a count or a field.
    Assign(Target, Expr),
    /// Condition, then, else.
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Runs the body that belongs to each picked token's source, with the local bound to the token.
    For(Pick, LocalId, Vec<(Source, Vec<Stmt>)>),
    /// Moves a call to a state.
    Goto {
        /// The call, if not the current one.
        call: Option<Expr>,
        /// Where it goes.
        state: StateId,
        /// The fields of that state.
        fields: Vec<Expr>,
    },
}

/// What no two tokens of a keyed place share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Key {
    /// In a `set`.
    Whole,
    /// In a `map`, whose tokens are pairs.
    FirstPart,
}

/// What a taken token must look like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// Anything.
    Any,
    /// Anything, which gets this name.
    Bind(LocalId),
    /// This value.
    Equal(Expr),
    /// A tuple whose parts match.
    Tuple(Vec<Pattern>),
}

/// The left side of an assignment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// A place of plain tokens.
    Count(PlaceId),
    /// A slot of the current call.
    Slot(usize),
    /// A field of a handle, or a slot of another call.
    Field(Expr, usize),
}

/// Which tokens a `for` visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    /// All, oldest first.
    All,
    /// The oldest.
    First,
    /// The newest.
    Last,
}

impl Rule {
    /// The class with which it ends its call, if it is a case.
    pub fn class(&self) -> Option<ClassId> {
        match self.kind {
            RuleKind::Case(class, _) => Some(class),
            _ => None,
        }
    }

    /// Whether its statements may change the marking.
    pub fn has_effects(&self) -> bool {
        (self.body.iter()).any(|stmt| !matches!(stmt, Stmt::When(_) | Stmt::Let(..)))
    }

    /// Whether an `otherwise` below it gives way to it.
    pub fn takes_precedence(&self) -> bool {
        !self.optional && !self.timed
    }
}

impl Key {
    pub(crate) fn of(self, token: &Value) -> &Value {
        match (self, token) {
            (Self::FirstPart, Value::Tuple(parts)) => &parts[0],
            _ => token,
        }
    }
}

impl Stmt {
    /// Calls `visit` on this statement and every one inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Stmt)) {
        visit(self);
        match self {
            Self::If(_, then, otherwise) => {
                then.iter()
                    .chain(otherwise)
                    .for_each(|stmt| stmt.walk(visit));
            }
            Self::For(_, _, arms) => {
                let bodies = arms.iter().flat_map(|(_, body)| body);
                bodies.for_each(|stmt| stmt.walk(visit));
            }
            _ => {}
        }
    }
}

/// An end of a `fifo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// Where tokens are usually taken.
    Oldest,
    /// Where they are put.
    Newest,
}
