//! What users wrote against a release. These files only grow: a change that needs an edit here is a break.

mod contention;
mod contracts;
mod language;
mod stack;
mod stock_nets;
mod suite;
