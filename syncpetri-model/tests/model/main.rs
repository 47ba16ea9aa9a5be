//! Tests of the firing rule and of replay, on nets written in the net language.

mod firing;
mod refusals;
mod support;
