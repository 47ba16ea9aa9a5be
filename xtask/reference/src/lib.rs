//! Small random programs, and all that they may do by the manual's rules. It shares no code with the machine.

mod interpreter;
mod memory;
mod program;

pub use self::interpreter::{Outcomes, outcomes};
pub use self::program::{DISCONNECTED, Instruction, LOCATIONS, Outcome, Program, THREADS};
