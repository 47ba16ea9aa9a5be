//! A net as data: checked, with names resolved and schemas expanded.

mod expr;
mod footprint;
mod op;
mod rule;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

pub use self::expr::{BinaryOp, Condition, Expr, Fold, Source};
pub use self::footprint::{Footprint, creation_matters};
pub use self::op::{
    Class, Domain, HandOver, Op, OpKind, Param, ParamKind, Passing, Payload, State,
};
pub use self::rule::{End, Key, Pattern, Pick, Rule, RuleKind, Stmt, Target, Yield};
use crate::events::Scenario;
use crate::{ColorId, ConstId, HandleId, OpId, PlaceId, StateId};

/// A colored Petri net, with its const parameters still open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Net {
    /// The name under which its members were written.
    pub name: String,
    /// Its doc comment.
    pub doc: String,
    /// Parameters first, then constants; each may use the ones before it.
    pub consts: IndexVec<ConstId, Const>,
    /// The declared colors.
    pub colors: IndexVec<ColorId, Color>,
    /// The places that are not handles.
    pub places: IndexVec<PlaceId, Place>,
    /// The kinds of handle.
    pub handles: IndexVec<HandleId, Handle>,
    /// Calls, probes, and one drop for each kind of handle.
    pub ops: IndexVec<OpId, Op>,
    /// The states of all operations.
    pub states: IndexVec<StateId, State>,
    /// What holds whenever no call is running.
    pub invariants: Vec<Invariant>,
    /// The color of `m0`, if the constructor receives a message.
    pub initial_message: Option<ColorId>,
    /// The scenarios written in the net.
    pub scenarios: Vec<Scenario>,
}

/// A const parameter or a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Const {
    /// Its name.
    pub name: String,
    /// Its definition; a parameter has none.
    pub value: Option<Expr>,
}

/// A named set of values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Color {
    /// Its name.
    pub name: String,
    /// The values that synthesis draws from.
    pub domain: Domain,
    /// The names of the variants, if it is an enum.
    pub variants: Vec<String>,
}

/// The static type of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// Any integer.
    Int,
    /// A truth value.
    Bool,
    /// A fresh message.
    Fresh(ColorId),
    /// A variant of an enum color.
    Enum(ColorId),
    /// A tuple.
    Tuple(Vec<Type>),
    /// Several tokens, taken at once.
    List(Box<Type>),
}

/// A named, typed part of a handle or a state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// A place of the net.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Its name.
    pub name: String,
    /// What it holds, and holds at first.
    pub kind: PlaceKind,
    /// Whether a call that takes a token must synchronize with the one that put it.
    pub ordered: bool,
}

/// What a place holds, with its initial marking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PlaceKind {
    /// Plain tokens.
    Count(Expr),
    /// Colored tokens, taken oldest first.
    Fifo(Type, Vec<Expr>),
    /// Colored tokens, taken in any order.
    Bag(Type, Vec<Expr>),
}

/// A place whose tokens stand for live Rust values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    /// Its name.
    pub name: String,
    /// The stem of its variables' names in scenarios.
    pub variable: String,
    /// The fields of each token.
    pub fields: Vec<Field>,
    /// The fields of each one that the constructor returns.
    pub initial: Vec<Vec<Expr>>,
    /// The kinds that it may borrow.
    pub borrows: Vec<HandleId>,
    /// How many synthesis keeps alive at once.
    pub max: u32,
    /// Whether `max` is the default, and so says nothing about the library.
    pub max_is_default: bool,
    /// Whether it may move to another task.
    pub send: bool,
    /// Whether tasks may share it.
    pub sync: bool,
    /// The operation that drops it.
    pub drop: OpId,
}

/// A named condition on the marking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invariant {
    /// Its name.
    pub name: String,
    /// What must hold.
    pub condition: Condition,
}

impl Net {
    /// The names of the const parameters.
    pub fn params(&self) -> impl Iterator<Item = &str> {
        let open = self.consts.iter().filter(|item| item.value.is_none());
        open.map(|item| item.name.as_str())
    }

    /// Its name with const arguments, as in `mpsc<1>`.
    pub fn instance_name(&self, args: &[i64]) -> String {
        let args: Vec<_> = args.iter().map(i64::to_string).collect();
        if args.is_empty() {
            self.name.clone()
        } else {
            format!("{}<{}>", self.name, args.join(", "))
        }
    }

    /// The call or probe of this name. Drops are found through their handle.
    pub fn op_named(&self, name: &str) -> Option<OpId> {
        self.ops.position(|op| op.name == name && !op.is_drop())
    }

    /// The rules of `op`, in all of its states.
    pub fn rules_of(&self, op: OpId) -> impl Iterator<Item = &Rule> {
        let states = self.states.iter().filter(move |state| state.op == op);
        states.flat_map(|state| &state.rules)
    }

    /// Whether `op` may take from an `ordered` place, or be moved to an `ordered` state.
    pub fn acquires(&self, op: OpId) -> bool {
        let mut places = self.places.iter_enumerated();
        let mut states = self.states.iter();
        places.any(|(id, place)| place.ordered && self.takes_from(op, id))
            || states.any(|state| state.op == op && state.ordered)
    }

    /// Whether a rule of `op` has a `take` from `place`.
    pub fn takes_from(&self, op: OpId, place: PlaceId) -> bool {
        let mut takes = false;
        for stmt in self.rules_of(op).flat_map(|rule| &rule.body) {
            stmt.walk(&mut |stmt| {
                takes |= matches!(stmt, Stmt::Take { place: from, .. } if *from == place);
            });
        }
        takes
    }

    /// The drops that may block.
    pub fn blocking_drops(&self) -> impl Iterator<Item = OpId> {
        let drops = self.handles.iter().map(|handle| handle.drop);
        drops.filter(|drop| self.ops[*drop].is_blocking())
    }

    /// Whether a handle that `op` returns borrows its argument at `position`.
    pub fn lends(&self, op: OpId, position: usize) -> bool {
        let op = &self.ops[op];
        let ParamKind::Handle(lender, Passing::Shared | Passing::Exclusive) =
            op.params[position].kind
        else {
            return false;
        };
        let mut returned = op.classes.iter().flat_map(Class::handles);
        returned.any(|kind| self.handles[kind].borrows.contains(&lender))
    }

    /// The kinds of the handles that the constructor returns. They are a scenario's first variables.
    pub fn initial_handles(&self) -> impl Iterator<Item = HandleId> {
        let kinds = self.handles.iter_enumerated();
        kinds.flat_map(|(kind, handle)| handle.initial.iter().map(move |_| kind))
    }
}
