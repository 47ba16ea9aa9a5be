//! A document as a tree.

use std::fmt::{self, Write};
use std::ops::Index;

/// A JSON value.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number as it is written, so that an integer of any size is exact.
    Number(String),
    /// A string.
    String(String),
    /// An array.
    Array(Vec<Value>),
    /// The members of an object, in their order.
    Object(Vec<(String, Value)>),
}

/// Why a text is not JSON, or not that of the type that was asked for.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl Value {
    /// The value, if it is `true` or `false`.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(truth) => Some(*truth),
            _ => None,
        }
    }

    /// The value, if it is a number that fits.
    pub fn as_u64(&self) -> Option<u64> {
        match self {
            Self::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items, if it is an array.
    pub fn as_array(&self) -> Option<&[Self]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// Converts each item of an array. None if it is no array, or if any item does not convert.
    pub fn map_items<T, C: FromIterator<T>>(&self, convert: fn(&Self) -> Option<T>) -> Option<C> {
        self.as_array()?.iter().map(convert).collect()
    }

    /// A copy of the value, if it is a string.
    pub fn to_text(&self) -> Option<String> {
        self.as_str().map(str::to_owned)
    }
}

/// Gives an object's member, or `Null` if there is none.
impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let Self::Object(members) = self else {
            return &Self::Null;
        };
        let member = members.iter().find(|(name, _)| name == key);
        member.map_or(&Self::Null, |(_, value)| value)
    }
}

/// `text` as a string of JSON, which is one of TOML too.
pub fn quote(text: &str) -> String {
    let mut json = String::new();
    push_quoted(&mut json, text);
    json
}

pub(crate) fn push_quoted(json: &mut String, mut text: &str) {
    let needs_escape = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
    json.push('"');
    while let Some(position) = text.bytes().position(needs_escape) {
        json.push_str(&text[..position]);
        match text.as_bytes()[position] {
            b'"' => json.push_str("\\\""),
            b'\\' => json.push_str("\\\\"),
            b'\n' => json.push_str("\\n"),
            control => _ = write!(json, "\\u{control:04x}"),
        }
        text = &text[position + 1..];
    }
    json.push_str(text);
    json.push('"');
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
