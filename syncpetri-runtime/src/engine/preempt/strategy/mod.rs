//! Which executions are run: the choices within one, and the search through them.

mod repeat;
mod schedule;
mod search;

pub(super) use self::repeat::{Failing, Repeater, Subject};
pub(super) use self::schedule::{Bound, Decision, Options, Picker, Question, Trace};
pub(super) use self::search::{Coverage, Hunt};
