//! Mistakes in a net that show only when it fires.

use crate::Value;

/// Why a rule could not be evaluated. It is always the net's mistake, never the library's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The wrong number of const arguments.
    #[error("the net takes {expected} const argument(s), not {given}")]
    Arity {
        /// How many parameters the net has.
        expected: usize,
        /// How many were given.
        given: usize,
    },
    /// Overflow, or division by zero.
    #[error("an arithmetic operation overflows or divides by zero")]
    Arithmetic,
    /// A count or a weight below zero.
    #[error("a number of tokens would be {0}")]
    Negative(i64),
    /// A weight too large to hold.
    #[error("a place would hold more than {} colored tokens", Self::MAX_TOKENS)]
    Overfull,
    /// An index past the end of a place.
    #[error("token {index} of `{place}` is read, but it holds {len}")]
    OutOfRange {
        /// The place's name.
        place: String,
        /// The index.
        index: i64,
        /// How many tokens it holds.
        len: i64,
    },
    /// A field of a handle or call that is gone, or that has left the state with that field.
    #[error("a field is used after its handle or its state has gone")]
    MissingField,
    /// `auto` rules that fire for ever.
    #[error("the `auto` rules never come to rest")]
    Restless,
    /// More ways to set tokens aside for `waits` calls than can be followed.
    #[error("pending `waits` calls could be handed the tokens of `{0}` in more than {max} ways; keep fewer there, or model the queue with states", max = Self::MAX_HAND_OVERS)]
    Crowded(String),
    /// An invariant that synthesis managed to break.
    #[error("the net's own rules break its invariant `{0}`")]
    Invariant(String),
    /// A value of the wrong type, which a checked net never has.
    #[error("a value has the wrong type")]
    Type,
}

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

    /// The integer, as a number of tokens.
    pub(crate) fn amount(&self) -> Result<i64, Fault> {
        match self.int()? {
            number if number < 0 => Err(Fault::Negative(number)),
            number => Ok(number),
        }
    }
}
