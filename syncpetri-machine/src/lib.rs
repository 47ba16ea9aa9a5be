//! A deterministic machine for unmodified Rust, and searches through its schedules.
//!
//! [`Machine::run`] runs a closure once, with all the threads that it starts. One thread runs at a
//! time, and a [`Chooser`] decides which, what each load reads, and which timeout fires. Time is virtual, memory is checked,
//! and each execution starts as a new process would. So an execution is a function of the program
//! and of its choices, and can be repeated. The [`search`] module runs many, to cover all choices
//! within a bound.
//!
//! ```
//! use std::sync::Arc;
//! use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
//! use syncpetri_machine::search::{Closure, Explorer};
//! use syncpetri_machine::{Machine, Options, ThreadId, task};
//!
//! fn bump(count: &AtomicUsize) {
//!     let seen = count.load(SeqCst);
//!     // An instrumented build can switch at each atomic operation, and needs no such call.
//!     task::switch_point();
//!     count.store(seen + 1, SeqCst);
//! }
//!
//! let options = Options::new(["main", "helper"]);
//! // SAFETY: no other thread is running, and nothing that an execution allocates leaves it.
//! let mut machine = unsafe { Machine::boot(options) }?;
//! let mut program = Closure(|| {
//!     let count = Arc::new(AtomicUsize::new(0));
//!     let shared = Arc::clone(&count);
//!     task::spawn(ThreadId(1), Box::new(move || bump(&shared)));
//!     bump(&count);
//!     task::join(ThreadId(1));
//!     assert!(count.load(SeqCst) == 2, "an update is lost");
//! });
//! let failing = Explorer::default().explore(&mut machine, &mut program).unwrap_err();
//! assert_eq!(failing.failure, "a panic: an update is lost");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # Instrumentation
//!
//! In an ordinary build, as above, the machine sees only the calls of [`task`]. It sees the rest in
//! a *twin*, which `syncpetri-instrument` builds: LLVM's `tsan` pass turns each access to memory
//! into a call, and `syncpetri-sys` takes the place of the C library's heap, threads, futexes,
//! clock and randomness. There a closure uses `std::thread` and any library as it is.
//! [`Outcome::unchecked`] says what a build lacks. The machine needs x86-64 or aarch64 Linux with glibc, and
//! elsewhere this crate is empty.
//!
//! # Words
//!
//! - An *execution* is one run of the closure.
//! - A *task* is a thread that the tool starts, through [`task`]. The closure runs on the first. An
//!   execution is over when all tasks have ended.
//! - A *spawned thread* is one that the code under test starts, as with `std::thread::spawn`.
//! - A *preemption* is a switch away from a thread that could have gone on.
//!
//! # The source
//!
//! Each module uses only those below it.
//!
//! | module | job |
//! |---|---|
//! | `search` | runs schedules until one fails or the bound is covered, and explains a failure |
//! | `task` | what a tool's own code can do inside an execution |
//! | `runner` | boots the machine, runs fibers, and serves their hooks |
//! | `execution` | applies each hook to the scheduler and to the model of memory |
//! | `outcome`, `config` | what comes out of an execution, and what goes in |
//! | `scheduler` | who can run, who waits for what, virtual time and livelocks |
//! | `evidence`, `interleaving`, `places` | what a report says, with the lines of source |
//! | `ending`, `fault` | how an execution can fail |
//! | `memory` | happens-before, data races and stale reads |
//! | `choice`, `step` | the decisions of an execution, and what its threads do between them |

#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod choice;
mod config;
mod ending;
mod evidence;
mod execution;
mod fault;
mod interleaving;
mod memory;
mod outcome;
mod places;
mod runner;
mod scheduler;
pub mod search;
mod stacks;
mod step;
pub mod task;
mod thread;

pub use self::choice::{Chooser, Decision, Question, Rare, RareSet};
pub use self::config::{Config, Options, Unchecked};
pub use self::ending::Ending;
pub use self::evidence::{Access, FaultReport};
pub use self::fault::{Fault, FaultKind};
pub use self::outcome::{Novelty, Outcome, UnjoinedPanic};
pub use self::runner::Machine;
pub use self::thread::{Label, ThreadId, ThreadName};
