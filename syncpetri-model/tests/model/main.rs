//! Tests of the firing rule and of replay, on nets written in the net language.

mod contention;
mod firing;
mod hand_overs;
mod refusals;
mod support;
