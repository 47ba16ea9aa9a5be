//! Tests of synthesis, shaping and shrinking, on nets written in the net language.

mod blocking;
mod coverage;
mod planted;
mod published;
mod selection;
mod shaping;
mod shrinking;
mod stock;
mod support;
mod synthesis;
mod tours;
mod upgrades;
