//! Writes a value as JSON.

use std::fmt::{Display, Write};

use serde_core::ser::{self, Serialize};

use crate::Error;
use crate::value::push_quoted;

type Result<T = ()> = std::result::Result<T, Error>;

/// The JSON of a value.
pub fn to_string(value: &impl Serialize) -> Result<String> {
    let mut writer = Writer(String::with_capacity(256));
    value.serialize(&mut writer)?;
    Ok(writer.0)
}

struct Writer(String);

/// An array or an object that has been opened.
struct Compound<'a> {
    writer: &'a mut Writer,
    /// The brackets that close it.
    end: &'static str,
    is_empty: bool,
}

// These are not inlined, since a derived `Serialize` calls them for each field.
impl Writer {
    #[inline(never)]
    fn word(&mut self, word: &str) -> Result {
        self.0.push_str(word);
        Ok(())
    }

    #[inline(never)]
    fn number(&mut self, number: &dyn Display) -> Result {
        write!(self.0, "{number}").map_err(ser::Error::custom)
    }

    #[inline(never)]
    fn string(&mut self, text: &str) -> Result {
        push_quoted(&mut self.0, text);
        Ok(())
    }

    #[inline(never)]
    fn open(&mut self, start: &str, end: &'static str) -> Result<Compound<'_>> {
        self.0.push_str(start);
        Ok(Compound {
            writer: self,
            end,
            is_empty: true,
        })
    }

    /// Opens the object whose one member holds the fields of a variant.
    #[inline(never)]
    fn variant(&mut self, name: &str) -> &mut Self {
        self.0.push('{');
        push_quoted(&mut self.0, name);
        self.0.push(':');
        self
    }
}

impl Compound<'_> {
    #[inline(never)]
    fn next_item(&mut self) -> &mut Writer {
        if !std::mem::take(&mut self.is_empty) {
            self.writer.0.push(',');
        }
        self.writer
    }

    #[inline(never)]
    fn next_member(&mut self, name: &str) -> &mut Writer {
        let writer = self.next_item();
        push_quoted(&mut writer.0, name);
        writer.0.push(':');
        writer
    }

    /// Ends the key that was written from `start` on. A number needs quotes to be a key.
    #[inline(never)]
    fn end_key(&mut self, start: usize) -> Result {
        let json = &mut self.writer.0;
        match json.as_bytes()[start] {
            b'"' => {}
            b'0'..=b'9' | b'-' => {
                json.insert(start, '"');
                json.push('"');
            }
            _ => return Err(Error("a key must be a string or an integer".to_owned())),
        }
        self.writer.word(":")
    }
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, number: $type) -> Result {
            self.number(&number)
        }
    )*};
}

macro_rules! unsupported {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, _: $type) -> Result {
            Err(Error(concat!("`", stringify!($type), "` is not supported").to_owned()))
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    unsupported!(serialize_f32 f32, serialize_f64 f64, serialize_bytes &[u8]);

    fn serialize_bool(self, truth: bool) -> Result {
        self.word(if truth { "true" } else { "false" })
    }

    fn serialize_char(self, character: char) -> Result {
        self.string(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result {
        self.string(text)
    }

    fn serialize_none(self) -> Result {
        self.word("null")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        self.word("null")
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.word("null")
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result {
        self.string(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Result {
        value.serialize(self.variant(name))?;
        self.word("}")
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.open("[", "]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'a>> {
        self.open("[", "]")
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound<'a>> {
        self.open("[", "]")
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(name).open("[", "]}")
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.open("{", "}")
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>> {
        self.open("{", "}")
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(name).open("{", "}}")
    }
}

/// Implements each of serde's traits for a compound value, with the methods that follow its name.
macro_rules! compounds {
    ($($name:ident { $($method:item)* })*) => {$(
        impl ser::$name for Compound<'_> {
            type Ok = ();
            type Error = Error;

            $($method)*

            fn end(self) -> Result {
                self.writer.word(self.end)
            }
        }
    )*};
}

macro_rules! item {
    ($method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
            value.serialize(self.next_item())
        }
    };
}

macro_rules! member {
    () => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result {
            value.serialize(self.next_member(name))
        }
    };
}

compounds! {
    SerializeSeq { item!(serialize_element); }
    SerializeTuple { item!(serialize_element); }
    SerializeTupleStruct { item!(serialize_field); }
    SerializeTupleVariant { item!(serialize_field); }
    SerializeStruct { member!(); }
    SerializeStructVariant { member!(); }
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
            let start = self.next_item().0.len();
            key.serialize(&mut *self.writer)?;
            self.end_key(start)
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
            value.serialize(&mut *self.writer)
        }
    }
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}
