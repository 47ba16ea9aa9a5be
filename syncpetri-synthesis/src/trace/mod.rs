//! Scenarios with one task, and the sequential parts of the others.

mod cycle;
mod far;
mod legal;
mod long;
mod near_legal;
mod observe;
mod prefixes;
mod random_walk;
mod tour;
mod waiters;

pub(crate) use self::cycle::distance;
pub(crate) use self::far::FarTraces;
pub(crate) use self::legal::{Focus, legal};
pub(crate) use self::long::{boundary_scan, crowd_prefix, deep_prefix, long};
pub(crate) use self::near_legal::{is_refused, near_legal, sole_broken};
pub(crate) use self::prefixes::Prefixes;
pub(crate) use self::tour::Tours;
