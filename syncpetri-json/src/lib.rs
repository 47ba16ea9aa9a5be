//! JSON, for the crates that are linked into a user's test.
//!
//! They cannot use serde_json. It implements `PartialEq<Value>` for the integers, and a crate that
//! loads it even indirectly can no longer infer the types in `assert_eq!(6_usize, (0..4).sum())`.
//!
//! With the feature `serde`, this crate gives a type the same JSON as serde_json does, so the command
//! reads that with serde_json. It has no floats, no bytes, and none of serde's `flatten` or `untagged`.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri).

#[cfg(feature = "serde")]
mod de;
mod parse;
#[cfg(feature = "serde")]
mod ser;
mod value;

pub use self::value::{Error, Value, quote};
#[cfg(feature = "serde")]
pub use self::{de::from_str, ser::to_string};
