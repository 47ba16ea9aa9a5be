//! Searches through the choices of a program.
//!
//! By default a thread goes on until it waits or ends, then the next that can run takes over, and
//! nothing [rare](crate::Rare) happens. A *schedule* is a list of deviations from that. Most bugs need
//! only one or two preemptions (Musuvathi and Qadeer, PLDI 2007), so an [`Explorer`] runs every
//! schedule within a bound on those. A rare event counts as a preemption too. Of the schedules that
//! differ only in the order of steps that do not conflict, a partial-order reduction leaves about one.
//!
//! Many threads or long ones have too many schedules for any bound. So random schedules run beside
//! the systematic ones, from the start. So do schedules that stall a thread at each call in the
//! user's own code, since on a large runtime a random one seldom hits those few places.
//!
//! A search keeps no state of the program. It runs each schedule from the start, which relies on
//! each execution being a function of its choices, and it notices when that does not hold.

mod explorer;
mod focus;
mod profile;
mod program;
mod races;
mod random;
mod replay;
mod schedule;
mod shorten;
mod stall;
mod token;
mod tree;

pub use self::explorer::{Coverage, Enough, Explorer, Progress, Sampling};
pub use self::program::{Closure, Program};
pub use self::random::Sampler;
pub use self::replay::{Failing, Replay};
pub use self::token::{BadToken, Token};
pub use self::tree::Bound;
