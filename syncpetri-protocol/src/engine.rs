//! The names of the engines, as users choose among them.

use std::fmt;
use std::str::FromStr;

/// An engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum EngineName {
    /// Every order of calls and polls, on one thread.
    Steps,
    /// loom, which switches inside calls if the library is written on it.
    Loom,
    /// Switches at every atomic operation of an unmodified library.
    Preempt,
    /// Real threads, repeated.
    Threads,
}

impl EngineName {
    /// Every name, for an error.
    pub const CHOICES: &str = "`steps`, `loom`, `preempt` or `threads`";

    /// Its name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::Loom => "loom",
            Self::Preempt => "preempt",
            Self::Threads => "threads",
        }
    }
}

impl FromStr for EngineName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = [Self::Steps, Self::Loom, Self::Preempt, Self::Threads].into_iter();
        all.find(|engine| engine.as_str().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| format!("it must be {}", Self::CHOICES))
    }
}

impl fmt::Display for EngineName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
