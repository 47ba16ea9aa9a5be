//! How a value is laid out in a frame.
//!
//! Both sides are built from one source, so the layout has no names and no version. serde could do
//! this, but would add a third to the first build of a test that has no net.

use std::time::Duration;

/// A value that can be sent to another process. [`wire!`](crate::wire!) implements it.
pub trait Wire: Sized {
    /// Appends the value.
    fn write(&self, bytes: &mut Vec<u8>);

    /// Takes one from the start of `bytes`. None if they do not hold one.
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

/// Implements [`Wire`] from a list of a type's fields or variants. It does not compile if one is missing.
///
/// ```
/// struct Span { start: usize, end: usize }
/// syncpetri_protocol::wire!(struct Span { start, end });
///
/// enum Place { Unknown, Named(String), Within { span: Span } }
/// syncpetri_protocol::wire!(enum Place { Unknown, Named(name), Within { span } });
/// ```
#[macro_export]
macro_rules! wire {
    (struct $type:ident $(($($item:ident),*))? $({ $($field:ident),* })?) => {
        impl $crate::Wire for $type {
            fn write(&self, bytes: &mut Vec<u8>) {
                let Self $(($($item),*))? $({ $($field),* })? = self;
                $($($crate::Wire::write($item, bytes);)*)?
                $($($crate::Wire::write($field, bytes);)*)?
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                $($(let $item = $crate::Wire::read(bytes)?;)*)?
                $($(let $field = $crate::Wire::read(bytes)?;)*)?
                Some(Self $(($($item),*))? $({ $($field),* })?)
            }
        }
    };
    (enum $type:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)? }) => {
        const _: () = {
            enum Tag { $($variant),* }

            impl $crate::Wire for $type {
                fn write(&self, bytes: &mut Vec<u8>) {
                    match self {
                        $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                            bytes.push(Tag::$variant as u8);
                            $($($crate::Wire::write($item, bytes);)*)?
                            $($($crate::Wire::write($field, bytes);)*)?
                        })*
                    }
                }

                fn read(bytes: &mut &[u8]) -> Option<Self> {
                    let tag = *bytes.split_off_first()?;
                    $(if tag == Tag::$variant as u8 {
                        $($(let $item = $crate::Wire::read(bytes)?;)*)?
                        $($(let $field = $crate::Wire::read(bytes)?;)*)?
                        return Some(Self::$variant $(($($item),*))? $({ $($field),* })?);
                    })*
                    None
                }
            }
        };
    };
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Wire for $type {
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let own = bytes.split_off(..size_of::<Self>())?;
                Some(Self::from_le_bytes(own.try_into().ok()?))
            }
        }
    )*};
}

numbers!(u32 u64 usize f64);

impl Wire for () {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

impl Wire for bool {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.push(u8::from(*self));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(*bytes.split_off_first()? != 0)
    }
}

impl Wire for Duration {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.as_secs().write(bytes);
        self.subsec_nanos().write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::new(Wire::read(bytes)?, Wire::read(bytes)?))
    }
}

impl Wire for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.len().write(bytes);
        bytes.extend_from_slice(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::read(bytes)?;
        Some(str::from_utf8(bytes.split_off(..length)?).ok()?.to_owned())
    }
}

impl Wire for Box<str> {
    fn write(&self, bytes: &mut Vec<u8>) {
        String::from(&**self).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        String::read(bytes).map(String::into_boxed_str)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.len().write(bytes);
        for item in self {
            item.write(bytes);
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut items = Self::new();
        for _ in 0..usize::read(bytes)? {
            items.push(T::read(bytes)?);
        }
        Some(items)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_some().write(bytes);
        if let Some(value) = self {
            value.write(bytes);
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(match bool::read(bytes)? {
            true => Some(T::read(bytes)?),
            false => None,
        })
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_ok().write(bytes);
        match self {
            Ok(value) => value.write(bytes),
            Err(error) => error.write(bytes),
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(match bool::read(bytes)? {
            true => Ok(T::read(bytes)?),
            false => Err(E::read(bytes)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Shape {
        Unit,
        Tuple(Option<Duration>, Result<bool, String>),
        Struct { inner: Vec<Shape>, size: usize },
    }

    wire!(enum Shape { Unit, Tuple(time, result), Struct { inner, size } });

    #[test]
    fn a_value_comes_back_whole_or_not_at_all() {
        let inner = vec![
            Shape::Tuple(Some(Duration::MAX), Err("é".to_owned())),
            Shape::Unit,
            Shape::Tuple(None, Ok(true)),
        ];
        let shape = Shape::Struct { inner, size: 7 };
        let mut bytes = Vec::new();
        shape.write(&mut bytes);
        assert_eq!(Shape::read(&mut &bytes[..]), Some(shape));
        for length in 0..bytes.len() {
            assert_eq!(Shape::read(&mut &bytes[..length]), None);
        }
    }
}
