//! Operations: their signatures, outcome classes and states.

use std::time::Duration;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::{Condition, Expr, Field, Rule, Type};
use crate::{ClassId, ColorId, HandleId, OpId, PlaceId, StateId, Value};

/// One call of the API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Op {
    /// Its name; `drop` for every drop.
    pub name: String,
    /// Its doc comment.
    pub doc: String,
    /// What sort of call it is.
    pub kind: OpKind,
    /// Its parameters, which are the first slots of each call.
    pub params: Vec<Param>,
    /// What a scenario must ensure before it calls or polls.
    pub requires: Option<Condition>,
    /// Its outcome classes, the successful one first.
    pub classes: IndexVec<ClassId, Class>,
    /// The state `New`.
    pub start: StateId,
    /// For a `waits` operation, the places that its cases take from.
    pub hand_overs: Vec<HandOver>,
    /// The position of the parameter that says after how many milliseconds it may give up.
    pub time_limit: Option<usize>,
}

/// What sort of call an operation is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OpKind {
    /// It returns without waiting.
    Sync,
    /// It returns a future.
    Async,
    /// It waits on its thread. On the net it is an async call that is always awaited.
    Blocking,
    /// It reads one value. While it overlaps other calls, it need only stay in this inclusive range.
    Probe(Option<(Expr, Expr)>),
    /// It drops its one argument.
    Drop,
    /// It drops its one argument, and may wait on its thread to do so.
    BlockingDrop,
}

/// A parameter of an operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// Its name; for an unnamed handle, the stem of that handle's variables.
    pub name: String,
    /// What it accepts.
    pub kind: ParamKind,
}

/// What a parameter accepts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ParamKind {
    /// A handle.
    Handle(HandleId, Passing),
    /// A value.
    Value(Domain),
}

/// How a handle is passed, from the weakest claim on it to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Passing {
    /// `&H`
    Shared,
    /// `&mut H`
    Exclusive,
    /// `H`
    Moved,
}

/// The values that synthesis tries for an argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Domain {
    /// An inclusive range of integers.
    Range(Expr, Expr),
    /// Both truth values.
    Bool,
    /// A message that was not used before.
    Fresh(ColorId),
    /// Each variant.
    Enum(ColorId),
    /// Each combination.
    Tuple(Vec<Domain>),
}

/// One way for a call to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// Its name.
    pub name: String,
    /// The types of its results.
    pub payload: Vec<Payload>,
}

/// The type of one result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    /// A value.
    Value(Type),
    /// A new handle.
    Handle(HandleId),
}

/// A place whose tokens the library may set aside for a pending `waits` call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandOver {
    /// The place.
    pub place: PlaceId,
    /// Whether the call may take more than one token.
    pub weighted: bool,
}

/// A stage in the life of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Its name.
    pub name: String,
    /// Whose calls it holds.
    pub op: OpId,
    /// The slots that follow the call's arguments.
    pub fields: Vec<Field>,
    /// Whether its calls keep their order of arrival.
    pub fifo: bool,
    /// Whether a call that another moves here must synchronize with that one.
    pub ordered: bool,
    /// The transitions out of it, as written.
    pub rules: Vec<Rule>,
}

impl Op {
    /// Whether a call of it can wait: it returns a future, or it blocks.
    pub fn can_wait(&self) -> bool {
        self.has_future() || self.is_blocking()
    }

    /// Whether it waits on its thread, so that a call of it can only be run to its end.
    pub fn is_blocking(&self) -> bool {
        matches!(self.kind, OpKind::Blocking | OpKind::BlockingDrop)
    }

    /// Whether it returns a future, which a scenario can keep, poll and cancel.
    pub fn has_future(&self) -> bool {
        self.kind == OpKind::Async
    }

    /// How long a call with these arguments must wait before it gives up, if it ever does.
    pub fn patience(&self, args: &[Value]) -> Option<Duration> {
        let milliseconds = args[self.time_limit?].amount().ok()?;
        Some(Duration::from_millis(milliseconds.unsigned_abs()))
    }

    /// Whether it is a probe.
    pub fn is_probe(&self) -> bool {
        matches!(self.kind, OpKind::Probe(_))
    }

    /// Whether it drops a handle.
    pub fn is_drop(&self) -> bool {
        matches!(self.kind, OpKind::Drop | OpKind::BlockingDrop)
    }

    /// The class that stands for a panic, if the net allows one.
    pub fn panic_class(&self) -> Option<ClassId> {
        self.classes.position(|class| class.name == Class::PANICS)
    }

    /// The classes with which a call can return: all but the panic.
    pub fn returned_classes(&self) -> impl Iterator<Item = (ClassId, &Class)> {
        let classes = self.classes.iter_enumerated();
        classes.filter(|(_, class)| class.name != Class::PANICS)
    }

    /// Its handle parameters, each with its position.
    pub fn handle_params(&self) -> impl Iterator<Item = (usize, HandleId, Passing)> {
        let params = self.params.iter().enumerate();
        params.filter_map(|(position, param)| match param.kind {
            ParamKind::Handle(kind, passing) => Some((position, kind, passing)),
            ParamKind::Value(_) => None,
        })
    }
}

impl Class {
    /// The name of the case of an operation that names none.
    pub const DONE: &str = "Done";
    /// The name of the case in which a call panics.
    pub const PANICS: &str = "Panics";

    /// The kinds of the handles among its results.
    pub fn handles(&self) -> impl Iterator<Item = HandleId> {
        self.payload.iter().filter_map(|payload| match payload {
            Payload::Handle(kind) => Some(*kind),
            Payload::Value(_) => None,
        })
    }
}

impl Domain {
    /// The type of its values.
    pub fn ty(&self) -> Type {
        match self {
            Self::Range(..) => Type::Int,
            Self::Bool => Type::Bool,
            Self::Fresh(color) => Type::Fresh(*color),
            Self::Enum(color) => Type::Enum(*color),
            Self::Tuple(parts) => Type::Tuple(parts.iter().map(Self::ty).collect()),
        }
    }
}
