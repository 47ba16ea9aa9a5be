//! Turns Rust values into the net's, and back.

use std::fmt::{self, Debug};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use syncpetri_model::net::Class;
use syncpetri_model::{Value, Values, copy_of};
use syncpetri_sys::Unhooked;

use crate::record::message::{Message, Messages};
use crate::record::panics::refuse;

/// An outcome enum that `petri_net!` generated.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an outcome of the net",
    note = "map the call's result to the enum that is named after the operation"
)]
pub trait Observe {
    /// The operation's name.
    const OP: &'static str;

    /// Which class this is, with its values.
    fn observe(&self) -> Observed;
}

/// What a call returned.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Observed {
    #[serde(deserialize_with = "read_name")]
    pub(crate) class: Name,
    pub(crate) values: Values,
    /// In a suite with no model, the whole result as `Debug` prints it. The log has a record for each
    /// call, so this is a thin pointer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<Arc<String>>,
}

impl Observed {
    /// The one outcome of a drop.
    pub(crate) fn done() -> Self {
        Self {
            class: Class::DONE,
            values: Values::new(),
            text: None,
        }
    }
}

/// What a call may return beside its handles, in a suite with no model.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared as the answer of a call",
    note = "an answer needs `PartialEq` and `Debug`; to keep it as a handle, declare it in the module: `type Name = …;`"
)]
pub trait Answer: Debug {}

#[diagnostic::do_not_recommend]
impl<T: PartialEq + Debug> Answer for T {}

/// The answer, for printing.
pub fn answer<T: Answer>(value: &T) -> &dyn Debug {
    value
}

/// The name of an operation or a class, as the macro wrote it.
pub(crate) type Name = &'static str;

/// Leaks the name. Only the last log of a worker that has died is ever read back.
pub(crate) fn read_name<'de, D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
    Ok(String::deserialize(input)?.leak())
}

impl Clone for Observed {
    fn clone(&self) -> Self {
        // The copy may go into the log, which is not to count as memory of the library's.
        let _unhooked = Unhooked::begin();
        Self {
            class: self.class,
            values: copy_of(&self.values),
            text: self.text.clone(),
        }
    }
}

impl Observed {
    /// The class of this name, with those results that are not handles.
    pub fn new<const N: usize>(class: &'static str, mut values: [Value; N]) -> Self {
        Self::taking(class, &mut values)
    }

    /// Generic code is compiled in the user's crate, where it is instrumented and not optimised.
    fn taking(class: &'static str, values: &mut [Value]) -> Self {
        let _unhooked = Unhooked::begin();
        let mut taken = Values::new();
        for value in values {
            taken.push(std::mem::replace(value, Value::Int(0)));
        }
        Self {
            class,
            values: taken,
            text: None,
        }
    }

    /// The class of this name in an inferred net. If it `has_values`, the net has `true` for them.
    pub(crate) fn printed(class: Name, has_values: bool, text: fmt::Arguments<'_>) -> Self {
        // Printing reads the library's values, which the engine must see.
        let printed = fmt::format(text);
        let _unhooked = Unhooked::begin();
        Self {
            class,
            values: has_values
                .then_some(Value::Bool(true))
                .into_iter()
                .collect(),
            text: Some(Arc::new(printed.clone())),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        self.text.as_ref().map(|text| text.as_str())
    }
}

/// A Rust type that a call can return.
pub trait ToValue {
    /// The net's value for it.
    fn to_value(&self) -> Value;
}

/// A Rust type that a call can take.
pub trait FromValue {
    /// The Rust value for one of the net's.
    fn from_value(value: &Value, messages: &Messages) -> Self;
}

/// The position of an enum color's variant.
pub fn variant_position(value: &Value) -> u16 {
    match value {
        Value::Variant(_, position) => *position,
        other => mistyped(other, "an enum"),
    }
}

/// The log outlives the call, so it stays out of the heap that counts as the library's.
fn for_log(values: &[Value]) -> Arc<Vec<Value>> {
    let _unhooked = Unhooked::begin();
    Arc::new(values.to_vec())
}

fn mistyped(value: &Value, wanted: &str) -> ! {
    refuse(format!(
        "the scenario passes {value:?} where the step takes {wanted}"
    ))
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl ToValue for $int {
            /// Wraps, so that an underflow reads as a small negative number.
            fn to_value(&self) -> Value {
                Value::Int(*self as i64)
            }
        }

        impl FromValue for $int {
            fn from_value(value: &Value, _: &Messages) -> Self {
                let fitting = match value {
                    Value::Int(number) => Self::try_from(i128::from(*number)).ok(),
                    _ => None,
                };
                fitting.unwrap_or_else(|| mistyped(value, stringify!($int)))
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        impl<$($part: ToValue),*> ToValue for ($($part,)*) {
            fn to_value(&self) -> Value {
                Value::Tuple(for_log(&[$(self.$position.to_value()),*]))
            }
        }

        impl<$($part: FromValue),*> FromValue for ($($part,)*) {
            fn from_value(value: &Value, messages: &Messages) -> Self {
                match value {
                    Value::Tuple(parts) => ($($part::from_value(&parts[$position], messages),)*),
                    other => mistyped(other, "a tuple"),
                }
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl ToValue for bool {
    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

impl FromValue for bool {
    fn from_value(value: &Value, _: &Messages) -> Self {
        match value {
            Value::Bool(truth) => *truth,
            other => mistyped(other, "bool"),
        }
    }
}

impl ToValue for Message {
    fn to_value(&self) -> Value {
        Value::Fresh(self.number())
    }
}

impl FromValue for Message {
    fn from_value(value: &Value, messages: &Messages) -> Self {
        match value {
            Value::Fresh(number) => messages.message(*number),
            other => mistyped(other, "a message"),
        }
    }
}

impl<T: ToValue> ToValue for Vec<T> {
    fn to_value(&self) -> Value {
        list(self.len(), &|position| self[position].to_value())
    }
}

fn list(length: usize, item: &dyn Fn(usize) -> Value) -> Value {
    Value::List(for_log(&Values::from_iter((0..length).map(item))))
}
