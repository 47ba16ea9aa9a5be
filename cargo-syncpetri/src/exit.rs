//! The exit codes. clap exits with 2 when the arguments are wrong.

/// How a subcommand ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    Problems = 3,
    Waiting = 4,
}

pub const HELP: &str = "\
Exit codes:
  0  success
  1  it could not run
  2  the arguments are wrong
  3  it ran, and found problems
  4  prompts are waiting for reply files";

impl Exit {
    pub fn problems_if(found: bool) -> Self {
        if found { Self::Problems } else { Self::Success }
    }
}
