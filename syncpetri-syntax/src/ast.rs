//! The members of a net as written, before names are resolved.

use proc_macro2::{Ident, Span, TokenStream};
use syncpetri_model::net::{BinaryOp, End, Passing, Pick};

use crate::parse::expr::Expr;
use crate::scenario::ScenarioSyntax;

/// The state in which every call starts.
pub const START: &str = "New";

#[derive(Clone)]
pub struct Member {
    pub doc: String,
    /// Whether it gives way to any other member of its name. An inherited scenario is marked so.
    pub default: bool,
    pub kind: MemberKind,
    /// Its text, without the doc comment and `default`.
    pub tokens: TokenStream,
}

#[derive(Clone)]
pub enum MemberKind {
    Const(Ident, Expr),
    Color(Ident, Color),
    Place(Place),
    Handle(Handle),
    Op(Op),
    Waits(Waits),
    Twin(Twin),
    Effect(Ident, Vec<Stmt>),
    Invariant(Ident, Expr),
    Scenario(ScenarioSyntax),
}

#[derive(Clone)]
pub enum Color {
    Fresh,
    Enum(Vec<Ident>),
    Alias(Type),
}

#[derive(Clone)]
pub enum Type {
    Named(Ident),
    Range(Expr, Expr),
    Tuple(Span, Vec<Type>),
    List(Span, Box<Type>),
}

#[derive(Clone)]
pub struct Place {
    pub name: Ident,
    pub kind: PlaceKind,
    pub ordered: bool,
}

#[derive(Clone)]
pub enum PlaceKind {
    Count(Option<Expr>),
    Fifo(Type, Vec<Expr>),
    Bag(Type, Vec<Expr>),
    Set(Type),
    Map(Type, Type),
}

pub type Fields = Vec<(Ident, Type)>;

#[derive(Clone)]
pub struct Handle {
    pub name: Ident,
    pub fields: Fields,
    pub variable: Option<Ident>,
    /// One expression such as `Receiver(0)` for each handle that the constructor returns.
    pub initial: Vec<Expr>,
    pub borrows: Vec<Ident>,
    pub max: Option<(Span, u32)>,
    pub send: bool,
    pub sync: bool,
}

#[derive(Clone)]
pub struct Op {
    pub name: Ident,
    pub kind: OpKind,
    pub origin: Origin,
    pub params: Vec<Param>,
    pub requires: Option<Expr>,
    /// The states that have a block of their own.
    pub states: Vec<State>,
    /// In the order written, whatever their state.
    pub rules: Vec<Rule>,
}

#[derive(Clone)]
pub enum OpKind {
    Sync,
    Async,
    Blocking,
    Probe(Option<(Expr, Expr)>),
    Drop,
    BlockingDrop,
}

/// Where the rules of an operation come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An `op` or a `probe` with a body.
    Written,
    /// A [`Waits`].
    Waits,
}

/// `async op name = base waits class;`
#[derive(Clone)]
pub struct Waits {
    pub name: Ident,
    /// Async or blocking.
    pub kind: OpKind,
    pub base: Ident,
    pub class: Ident,
    /// `for ms: 0..=20`
    pub time_limit: Option<(Ident, Type)>,
}

/// `blocking op name = base;`
#[derive(Clone)]
pub struct Twin {
    pub name: Ident,
    pub base: Ident,
}

#[derive(Clone)]
pub struct Param {
    pub name: Option<Ident>,
    pub passing: Passing,
    pub ty: Type,
}

#[derive(Clone)]
pub struct State {
    pub name: Ident,
    pub fields: Fields,
    pub fifo: bool,
    pub ordered: bool,
}

#[derive(Clone)]
pub struct Rule {
    /// The class, or the word that says what kind of rule it is.
    pub head: Ident,
    pub kind: RuleKind,
    /// The state whose block it is in, if any.
    pub state: Option<Ident>,
    pub may: bool,
    pub stale: bool,
    pub contended: bool,
    /// The parameter that follows `after`.
    pub after: Option<Ident>,
    pub otherwise: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone)]
pub enum RuleKind {
    Case(Vec<Expr>),
    Step,
    /// `each variable in place`
    Each(Ident, Ident),
    Auto,
    Create,
    Cancel,
    Pending,
}

#[derive(Clone)]
pub enum Stmt {
    When(Expr),
    Let(Ident, Expr),
    Take(End, Arc),
    Put(Arc),
    /// The operator is that of `+=` or `-=`.
    Assign(Expr, Option<BinaryOp>, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(For),
    Goto(Goto),
    /// The name of an `effect`.
    Effect(Ident),
}

/// `Place(token) * weight`
#[derive(Clone)]
pub struct Arc {
    pub place: Ident,
    pub token: Option<Expr>,
    pub weight: Option<Expr>,
}

#[derive(Clone)]
pub struct For {
    pub variable: Ident,
    pub pick: Pick,
    pub sources: Vec<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Clone)]
pub struct Goto {
    pub call: Option<Ident>,
    pub state: Ident,
    pub fields: Vec<Expr>,
}

/// What two members must share for one to replace, or clash with, the other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    /// A constant, a color, a place or a handle.
    Global(String),
    Op(String),
    Drop(String),
    Effect(String),
    Invariant(String),
    Scenario(String),
}

impl Member {
    /// The token that names it; for a drop, the handle.
    pub fn name(&self) -> &Ident {
        match &self.kind {
            MemberKind::Const(name, _)
            | MemberKind::Color(name, _)
            | MemberKind::Effect(name, _)
            | MemberKind::Invariant(name, _)
            | MemberKind::Place(Place { name, .. })
            | MemberKind::Handle(Handle { name, .. })
            | MemberKind::Waits(Waits { name, .. })
            | MemberKind::Twin(Twin { name, .. }) => name,
            MemberKind::Op(op) => op.dropped().unwrap_or(&op.name),
            MemberKind::Scenario(scenario) => scenario.name(),
        }
    }

    pub fn key(&self) -> Key {
        let name = self.name().to_string();
        match &self.kind {
            MemberKind::Op(op) if op.dropped().is_some() => Key::Drop(name),
            MemberKind::Op(_) | MemberKind::Waits(_) | MemberKind::Twin(_) => Key::Op(name),
            MemberKind::Effect(..) => Key::Effect(name),
            MemberKind::Invariant(..) => Key::Invariant(name),
            MemberKind::Scenario(_) => Key::Scenario(name),
            _ => Key::Global(name),
        }
    }
}

impl Op {
    /// The handle that it drops, if it is a drop.
    pub fn dropped(&self) -> Option<&Ident> {
        match (&self.kind, self.params.first().map(|param| &param.ty)) {
            (OpKind::Drop | OpKind::BlockingDrop, Some(Type::Named(handle))) => Some(handle),
            _ => None,
        }
    }
}

impl State {
    /// One with no fields and no options.
    pub fn plain(name: Ident) -> Self {
        Self {
            name,
            fields: Vec::new(),
            fifo: false,
            ordered: false,
        }
    }
}

impl Type {
    pub fn span(&self) -> Span {
        match self {
            Self::Named(name) => name.span(),
            Self::Range(low, _) => low.span,
            Self::Tuple(span, _) | Self::List(span, _) => *span,
        }
    }

    /// The colors that it is built from.
    pub fn names(&self) -> Vec<&Ident> {
        match self {
            Self::Named(name) => vec![name],
            Self::Range(..) => Vec::new(),
            Self::List(_, item) => item.names(),
            Self::Tuple(_, parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }
}

impl Stmt {
    /// Where it first changes the marking, if it does.
    pub fn first_effect(body: &[Self]) -> Option<Span> {
        body.iter().find_map(|stmt| match stmt {
            Self::When(_) | Self::Let(..) => None,
            Self::Take(_, arc) | Self::Put(arc) => Some(arc.place.span()),
            Self::Assign(target, ..) => Some(target.span),
            Self::Goto(goto) => Some(goto.state.span()),
            Self::Effect(name) => Some(name.span()),
            Self::If(_, then, other) => Self::first_effect(then).or(Self::first_effect(other)),
            Self::For(each) => Self::first_effect(&each.body),
        })
    }
}

impl Rule {
    pub fn state_name(&self) -> String {
        (self.state.as_ref()).map_or_else(|| START.to_owned(), Ident::to_string)
    }
}
