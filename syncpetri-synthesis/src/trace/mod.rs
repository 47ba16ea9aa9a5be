//! Scenarios with one task, and the sequential parts of the others.

mod cycle;
mod far;
mod legal;
mod long;
mod near_legal;
mod observe;
mod prefixes;
mod tour;
mod waiters;
mod wander;

pub(crate) use self::cycle::distance;
pub(crate) use self::far::FarTraces;
pub(crate) use self::legal::{Focus, legal};
pub(crate) use self::long::{crowd_prefix, deep_prefix, long, survey};
pub(crate) use self::near_legal::{is_refused, near_legal, sole_broken};
pub(crate) use self::prefixes::Prefixes;
pub(crate) use self::tour::Tours;
