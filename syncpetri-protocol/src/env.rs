//! The environment variables that steer a build and its tests.

/// At run time: the [`EngineName`](crate::EngineName) to use.
pub const ENGINE: &str = "SYNCPETRI_ENGINE";
/// At run time: how much to explore.
pub const BUDGET: &str = "SYNCPETRI_BUDGET";
/// At run time: decides which scenarios are explored.
pub const SEED: &str = "SYNCPETRI_SEED";
/// At run time: how long a call may take.
pub const TIMEOUT: &str = "SYNCPETRI_TIMEOUT";
/// At run time: how much memory an execution may take.
pub const MEMORY: &str = "SYNCPETRI_MEMORY";
/// At run time: for how long in all a timeout may hold up threads that can run.
pub const HOLD_UP: &str = "SYNCPETRI_HOLD_UP";
/// At run time: the one execution of a test function to run first, as a failure has printed it.
pub const SCHEDULE: &str = "SYNCPETRI_SCHEDULE";
/// At run time: `off`, or the folder in which the instrumented twin is built.
pub const TWIN: &str = "SYNCPETRI_TWIN";
/// At run time: whether a test may pass with fewer checks than this platform allows.
pub const ALLOW_UNCHECKED: &str = "SYNCPETRI_ALLOW_UNCHECKED";
/// At run time: whether each test stops at its first finding.
pub const FAIL_FAST: &str = "SYNCPETRI_FAIL_FAST";
/// At build time: a folder that stands in for each suite's cache, as `<folder>/<suite>/`.
pub const CACHE: &str = "SYNCPETRI_CACHE";
/// At build time: `SUITE: scenario …`, more scenarios for that suite to run as tests.
pub const REPLAY: &str = "SYNCPETRI_REPLAY";
/// At run time: a folder to which each suite's `suite_is_ready` writes what the command needs to know of it.
pub const EXPORT: &str = "SYNCPETRI_EXPORT";
/// At run time: a folder to which each test writes its result.
pub const RESULTS: &str = "SYNCPETRI_RESULTS";
/// At run time: if it is set, each result says which parts of the net were exercised.
pub const COVERAGE: &str = "SYNCPETRI_COVERAGE";
/// At run time: a table of the twin's instructions, in which workers mark those that they reach.
pub const LINES: &str = "SYNCPETRI_LINES";
/// At run time: the folder in which each test that the command explores leaves its record.
pub const EXPLORE: &str = "SYNCPETRI_EXPLORE";

/// Every variable, with those that only the command or the project's own evaluation reads.
pub const ALL: &[&str] = &[
    ENGINE,
    BUDGET,
    SEED,
    TIMEOUT,
    MEMORY,
    HOLD_UP,
    SCHEDULE,
    TWIN,
    ALLOW_UNCHECKED,
    FAIL_FAST,
    CACHE,
    REPLAY,
    EXPORT,
    RESULTS,
    COVERAGE,
    LINES,
    EXPLORE,
    "SYNCPETRI_PROVIDER",
    "SYNCPETRI_MODEL",
    "SYNCPETRI_URL",
    "SYNCPETRI_COMMAND",
    "SYNCPETRI_API_KEY",
];
