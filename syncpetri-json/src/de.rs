//! Makes a type's value from JSON.
//!
//! Each method calls just the one method of the visitor that the type has asked for. So the others
//! are never compiled, which saves seconds of each first build.

use std::fmt::Display;
use std::str::FromStr;
use std::{mem, vec};

use serde_core::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use crate::{Error, Value};

type Result<T> = std::result::Result<T, Error>;

/// Reads a `T` from JSON.
pub fn from_str<T: DeserializeOwned>(json: &str) -> Result<T> {
    T::deserialize(Reader(json.parse()?))
}

struct Reader(Value);

struct Items(vec::IntoIter<Value>);

struct Members {
    rest: vec::IntoIter<(String, Value)>,
    /// That of the key that was read last.
    value: Value,
}

/// The name of an enum's variant, and its fields.
struct Variant(String, Value);

impl Reader {
    fn mismatch(&self, wanted: &str) -> Error {
        Error(format!("expected {wanted}, but found {:?}", self.0))
    }

    /// A number that is a key is written as a string.
    fn scalar<T: FromStr>(self, wanted: &str) -> Result<T> {
        match &self.0 {
            Value::Number(text) | Value::String(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.mismatch(wanted))
    }

    fn string(self) -> Result<String> {
        match self.0 {
            Value::String(text) => Ok(text),
            _ => Err(self.mismatch("a string")),
        }
    }

    fn items(self) -> Result<Items> {
        match self.0 {
            Value::Array(items) => Ok(Items(items.into_iter())),
            _ => Err(self.mismatch("an array")),
        }
    }

    fn members(self) -> Result<Members> {
        match self.0 {
            Value::Object(members) => Ok(Members {
                rest: members.into_iter(),
                value: Value::Null,
            }),
            _ => Err(self.mismatch("an object")),
        }
    }

    fn variant(self) -> Result<Variant> {
        match self.0 {
            Value::String(name) => Ok(Variant(name, Value::Null)),
            Value::Object(mut members) if members.len() == 1 => {
                let (name, fields) = members.remove(0);
                Ok(Variant(name, fields))
            }
            _ => Err(self.mismatch("a variant")),
        }
    }
}

/// Implements each method by the expression after it, and ignores the arguments of the listed types.
macro_rules! methods {
    ($reader:ident, $visitor:ident: $($($method:ident($($ignored:ty),*))|+ => $body:expr,)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* $visitor: V) -> Result<V::Value> {
            let $reader = self;
            $body
        }
    )+)*};
}

impl<'de> de::Deserializer<'de> for Reader {
    type Error = Error;

    methods! { reader, visitor:
        deserialize_bool() => match reader.0 {
            Value::Bool(truth) => visitor.visit_bool(truth),
            _ => Err(reader.mismatch("a boolean")),
        },
        deserialize_u8() | deserialize_u16() | deserialize_u32() | deserialize_u64() =>
            visitor.visit_u64(reader.scalar("a natural number")?),
        deserialize_i8() | deserialize_i16() | deserialize_i32() | deserialize_i64() =>
            visitor.visit_i64(reader.scalar("an integer")?),
        deserialize_char() => visitor.visit_char(reader.scalar("a character")?),
        deserialize_str() | deserialize_string() | deserialize_identifier() =>
            visitor.visit_string(reader.string()?),
        deserialize_option() => match reader.0 {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(reader),
        },
        deserialize_unit() | deserialize_unit_struct(&str) | deserialize_ignored_any() => {
            drop(reader);
            visitor.visit_unit()
        },
        deserialize_newtype_struct(&str) => visitor.visit_newtype_struct(reader),
        deserialize_seq() | deserialize_tuple(usize) | deserialize_tuple_struct(&str, usize) =>
            visitor.visit_seq(reader.items()?),
        deserialize_map() | deserialize_struct(&str, &[&str]) => visitor.visit_map(reader.members()?),
        deserialize_enum(&str, &[&str]) => visitor.visit_enum(reader.variant()?),
        deserialize_any() | deserialize_f32() | deserialize_f64() | deserialize_bytes() | deserialize_byte_buf() =>
            Err(reader.mismatch(&format!("{}, which is not supported", &visitor as &dyn de::Expected))),
    }
}

impl<'de> de::SeqAccess<'de> for Items {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        match self.0.next() {
            Some(item) => Ok(Some(seed.deserialize(Reader(item))?)),
            None => Ok(None),
        }
    }
}

impl Members {
    fn next_name(&mut self) -> Option<Reader> {
        let name;
        (name, self.value) = self.rest.next()?;
        Some(Reader(Value::String(name)))
    }
}

impl<'de> de::MapAccess<'de> for Members {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        match self.next_name() {
            Some(name) => Ok(Some(seed.deserialize(name)?)),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(Reader(mem::replace(&mut self.value, Value::Null)))
    }
}

impl<'de> de::EnumAccess<'de> for Variant {
    type Error = Error;
    type Variant = Reader;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Reader)> {
        let name = seed.deserialize(Reader(Value::String(self.0)))?;
        Ok((name, Reader(self.1)))
    }
}

impl<'de> de::VariantAccess<'de> for Reader {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    methods! { reader, visitor:
        tuple_variant(usize) => visitor.visit_seq(reader.items()?),
        struct_variant(&[&str]) => visitor.visit_map(reader.members()?),
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}
