//! Reads a text into a [`Value`].

use std::str::FromStr;

use crate::{Error, Value};

/// Deeper arrays and objects are refused, so that a damaged file cannot overflow the stack.
const MAX_DEPTH: usize = 512;

/// The text that has not been read yet.
struct Parser<'a>(&'a str);

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parser = Parser(text);
        let value = parser.value(0).filter(|_| parser.peek().is_none());
        let position = text.len() - parser.0.len();
        value.ok_or_else(|| Error(format!("invalid JSON at byte {position}")))
    }
}

impl<'a> Parser<'a> {
    /// The next byte that is no white space.
    fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_ascii_start();
        self.0.as_bytes().first().copied()
    }

    fn take(&mut self, bytes: usize) -> Option<&'a str> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(bytes)?;
        Some(taken)
    }

    /// Skips `byte` if it is next, and tells whether it was.
    fn accept(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.take(1).is_some()
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(word)?;
        Some(())
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        match self.peek()? {
            b'n' => self.expect("null").map(|()| Value::Null),
            b't' => self.expect("true").map(|()| Value::Bool(true)),
            b'f' => self.expect("false").map(|()| Value::Bool(false)),
            b'"' => self.string().map(Value::String),
            b'[' if depth < MAX_DEPTH => self
                .list(b']', |parser| parser.value(depth + 1))
                .map(Value::Array),
            b'{' if depth < MAX_DEPTH => self
                .list(b'}', |parser| parser.member(depth + 1))
                .map(Value::Object),
            _ => self.number(),
        }
    }

    /// Reads from an opening bracket to the closing one, `end`.
    fn list<T>(&mut self, end: u8, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.take(1)?;
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn member(&mut self, depth: usize) -> Option<(String, Value)> {
        let key = self.string()?;
        self.accept(b':').then_some(())?;
        Some((key, self.value(depth)?))
    }

    fn number(&mut self) -> Option<Value> {
        let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let digits = self.take(self.0.bytes().take_while(is_part).count())?;
        digits.parse::<f64>().ok()?;
        Some(Value::Number(digits.to_owned()))
    }

    fn string(&mut self) -> Option<String> {
        self.accept(b'"').then_some(())?;
        let mut text = String::new();
        loop {
            let plain = self.0.bytes().position(|byte| matches!(byte, b'"' | b'\\'));
            text.push_str(self.take(plain?)?);
            if self.take(1)? == "\"" {
                return Some(text);
            }
            text.push(self.escape()?);
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Option<char> {
        Some(match self.take(1)?.as_bytes()[0] {
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = self.code_unit()?;
                if let Some(character) = char::from_u32(first.into()) {
                    return Some(character);
                }
                self.expect("\\u")?;
                char::decode_utf16([first, self.code_unit()?])
                    .next()?
                    .ok()?
            }
            _ => return None,
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        u16::from_str_radix(self.take(4)?, 16).ok()
    }
}
