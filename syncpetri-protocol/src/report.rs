//! A finding, as it is printed.

use serde::{Deserialize, Serialize};

/// Whose fault a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Verdict {
    /// The library did something that the net does not allow.
    SemanticFailure,
    /// The test code did not run its scenario. This says nothing about the library.
    ConcretizationError,
    /// The engine or the net could not judge the run.
    Inconclusive,
}
