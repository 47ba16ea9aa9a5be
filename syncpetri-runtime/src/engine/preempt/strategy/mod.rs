//! Which executions are run: the choices within one, and the search through them.

mod reduction;
mod repeat;
mod schedule;
mod search;
#[cfg(test)]
mod tests;

pub(super) use self::reduction::{Footprint, Reduction};
pub(super) use self::repeat::{Failing, Repeater, Subject};
pub(super) use self::schedule::{Bound, Decision, Offer, Options, Picker, Question, Trace};
pub(super) use self::search::{Coverage, Hunt};
