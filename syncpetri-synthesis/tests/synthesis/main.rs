//! Tests of synthesis, shaping and shrinking, on nets written in the net language.

mod blocking;
mod coverage;
mod selection;
mod shaping;
mod shrinking;
mod support;
mod synthesis;
