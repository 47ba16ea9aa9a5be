//! The meaning of a SyncPetri net: its data, the one firing rule, and the scenarios that follow
//! from it. This crate knows no macro and no thread.
//!
//! Each module uses only those before it: `events`, `net`, `marking`, `firing`, `scenario`, `replay`.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

mod drift;
mod events;
pub mod firing;
mod ids;
pub mod marking;
pub mod net;
pub mod replay;
pub mod scenario;
mod sort;
mod value;

pub use index_vec::IndexVec;

pub use self::drift::Drift;
pub use self::firing::Model;
pub use self::ids::{
    ClassId, ColorId, ConstId, EventId, HandleId, LocalId, OpId, PlaceId, StateId, VarId,
};
pub use self::marking::Marking;
pub use self::sort::SortShort;
pub use self::value::{Outcome, Value, Values, copy_of};
