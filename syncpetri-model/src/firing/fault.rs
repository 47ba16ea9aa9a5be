//! Mistakes in a net that show only when it fires.

use std::fmt;

use crate::Value;

/// Why a rule could not be evaluated. It is always the net's mistake, never the library's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The wrong number of const arguments.
    Arity {
        /// How many parameters the net has.
        expected: usize,
        /// How many were given.
        given: usize,
    },
    /// Overflow, or division by zero.
    Arithmetic,
    /// A count or a weight below zero.
    Negative(i64),
    /// A weight too large to hold.
    Overfull,
    /// An index past the end of a place.
    OutOfRange {
        /// The place's name.
        place: String,
        /// The index.
        index: i64,
        /// How many tokens it holds.
        len: i64,
    },
    /// A key that the `map` of this name does not have.
    NoEntry(String),
    /// A field of a handle or call that is gone, or that has left the state with that field.
    MissingField,
    /// `auto` rules that fire for ever.
    Restless,
    /// More ways to set tokens aside for `waits` calls than can be followed.
    Crowded(String),
    /// An invariant that synthesis managed to break.
    Invariant(String),
    /// A value of the wrong type, which a checked net never has.
    Type,
    /// Another fault, and the events that lead to it.
    After(Box<Fault>, String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arity { expected, given } => {
                write!(f, "the net takes {expected} const argument(s), not {given}")
            }
            Self::Arithmetic => write!(f, "an arithmetic operation overflows or divides by zero"),
            Self::Negative(count) => write!(f, "a number of tokens would be {count}"),
            Self::Overfull => write!(
                f,
                "a place would hold more than {} colored tokens",
                Self::MAX_TOKENS
            ),
            Self::OutOfRange { place, index, len } => {
                write!(f, "token {index} of `{place}` is read, but it holds {len}")
            }
            Self::NoEntry(place) => write!(
                f,
                "`{place}` is read at a key that it lacks; test `{place}.has(…)` first"
            ),
            Self::MissingField => {
                write!(f, "a field is used after its handle or its state has gone")
            }
            Self::Restless => write!(f, "the `auto` rules never come to rest"),
            Self::Crowded(place) => write!(
                f,
                "pending `waits` calls could be handed the tokens of `{place}` in more than {max} ways; keep fewer there, or model the queue with states",
                max = Self::MAX_HAND_OVERS
            ),
            Self::Invariant(name) => write!(f, "the net's own rules break its invariant `{name}`"),
            Self::Type => write!(f, "a value has the wrong type"),
            Self::After(fault, events) => write!(f, "{fault}, after `{events}`"),
        }
    }
}

impl std::error::Error for Fault {}

impl Fault {
    pub(crate) const MAX_TOKENS: i64 = 1 << 16;
    pub(crate) const MAX_HAND_OVERS: usize = 1 << 12;
}

impl Value {
    pub(crate) fn int(&self) -> Result<i64, Fault> {
        match self {
            Self::Int(number) => Ok(*number),
            _ => Err(Fault::Type),
        }
    }

    pub(crate) fn truth(&self) -> Result<bool, Fault> {
        match self {
            Self::Bool(truth) => Ok(*truth),
            _ => Err(Fault::Type),
        }
    }

    /// The integer, as a number of tokens.
    pub(crate) fn amount(&self) -> Result<i64, Fault> {
        match self.int()? {
            number if number < 0 => Err(Fault::Negative(number)),
            number => Ok(number),
        }
    }
}
