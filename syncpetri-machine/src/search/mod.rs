//! Searches through the choices of a program.
//!
//! By default a thread goes on until it waits or ends, then the next that can run takes over, and
//! each load reads the latest value. A *schedule* is a list of deviations from that. Most bugs need
//! only one or two preemptions (Musuvathi and Qadeer, PLDI 2007), so an [`Explorer`] first runs every
//! schedule within a bound on those, fewest first. A stale read counts as a preemption too. The
//! scheduler's partial-order reduction says which preemptions can change an execution, and only
//! those are tried. Then come random schedules beyond the bound, by PCT (Burckhardt and others,
//! ASPLOS 2010).
//!
//! A search keeps no state of the program. It runs each schedule from the start, which relies on
//! each execution being a function of its choices, and it notices when that does not hold.

mod explorer;
mod pct;
mod program;
mod replay;
mod schedule;
#[cfg(test)]
mod tests;

pub use self::explorer::{Coverage, Explorer};
pub use self::program::{Closure, Program};
pub use self::replay::{Failing, Replay};
pub use self::schedule::Bound;
