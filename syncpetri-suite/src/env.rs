//! The environment variables that steer a build and its tests.

/// At run time: the [`EngineName`](crate::EngineName) to use.
pub const ENGINE: &str = "SYNCPETRI_ENGINE";
/// At run time: how much to explore.
pub const BUDGET: &str = "SYNCPETRI_BUDGET";
/// At run time: decides which scenarios are explored.
pub const SEED: &str = "SYNCPETRI_SEED";
/// At build time: a folder that stands in for each suite's cache, as `<folder>/<suite>/`.
pub const CACHE: &str = "SYNCPETRI_CACHE";
/// At build time: `SUITE: scenario …`, more scenarios for that suite to run as tests.
pub const REPLAY: &str = "SYNCPETRI_REPLAY";
/// At run time: a folder to which each suite's [`READY_TEST`](crate::READY_TEST) writes an [`Export`](crate::Export).
pub const EXPORT: &str = "SYNCPETRI_EXPORT";
/// At run time: a folder to which each test writes a [`TestResult`](crate::TestResult).
pub const RESULTS: &str = "SYNCPETRI_RESULTS";
/// At run time: if it is set, each result has its [`Coverage`](crate::coverage::Coverage).
pub const COVERAGE: &str = "SYNCPETRI_COVERAGE";
