//! Tests of the firing rule and all that is built on it, on nets written in the net language.

mod blocking;
mod coverage;
mod firing;
mod refusals;
mod selection;
mod shaping;
mod shrinking;
mod support;
mod synthesis;
