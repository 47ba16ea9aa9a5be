//! The data that tokens carry.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{ClassId, ColorId, EventId, VarId};

/// The fields of a token, the arguments of a call, or its results.
pub type Values = SmallVec<[Value; 2]>;

/// A value of some color.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Value {
    /// An integer.
    Int(i64),
    /// A truth value.
    Bool(bool),
    /// The fresh message `m<n>`. The constructor's is `m0`.
    Fresh(u32),
    /// A variant of an enum color, by position.
    Variant(ColorId, u16),
    /// A tuple.
    Tuple(Arc<Vec<Value>>),
    /// Several tokens, taken at once.
    List(Arc<Vec<Value>>),
    /// A reference to a live handle.
    Handle(VarId),
    /// A reference to a call in progress.
    Call(EventId),
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Outcome {
    /// The case that fired.
    pub class: ClassId,
    /// Its results, without the handles among them.
    pub values: Values,
}

/// A clone. `SmallVec`'s own takes several times as long for so few values.
pub fn copy_of(values: &[Value]) -> Values {
    match values {
        [] => Values::new(),
        [first, second] => Values::from_buf([first.clone(), second.clone()]),
        [only] => {
            let mut copy = Values::new();
            copy.push(only.clone());
            copy
        }
        _ => Values::from_vec(values.to_vec()),
    }
}
