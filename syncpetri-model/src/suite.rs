//! What `#[scenarios]` knows about a suite. The macro writes it, and the runtime and the command read it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::coverage::Coverage;
use crate::net::Net;
use crate::scenario::Scenario;
use crate::timeline::Row;
use crate::{EventId, HandleId, Outcome};

/// The environment variables through which the command steers a build and its tests.
pub mod env {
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
    /// At run time: a folder to which each suite's [`READY_TEST`](super::READY_TEST) writes an [`Export`](super::Export).
    pub const EXPORT: &str = "SYNCPETRI_EXPORT";
    /// At run time: a folder to which each test writes a [`TestResult`](super::TestResult).
    pub const RESULTS: &str = "SYNCPETRI_RESULTS";
    /// At run time: if it is set, each result has its [`Coverage`](super::Coverage).
    pub const COVERAGE: &str = "SYNCPETRI_COVERAGE";
}

/// The test that every suite has. It fails if the cache is incomplete or stale.
pub const READY_TEST: &str = "suite_is_ready";

/// The number of tests over which a suite's exploration is spread.
pub const EXPLORATION_PARTS: usize = 8;

/// The command that fills and mends a cache.
pub const GENERATE: &str = "cargo syncpetri generate";

/// How the error for a net's missing const arguments begins. Their names follow.
pub const MISSING_ARGUMENTS: &str = "give a value for";

/// The file that holds a cached adapter.
pub const ADAPTER_FILE: &str = "adapter.rs";

/// The file that lists a cache's other files, so that a missing one is noticed and a new one rebuilds.
pub const INDEX_FILE: &str = "index.txt";

/// The names of the files in a suite's cache, sorted. A folder that does not exist has none.
pub fn cache_files(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name == INDEX_FILE || (name.ends_with(".rs") && !name.starts_with('.')) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// One suite, as it was built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The name of its module.
    pub name: String,
    /// Its net.
    pub net: Net,
    /// The net as self-contained source text.
    pub net_source: String,
    /// The const arguments of each instance that it runs.
    pub instances: Vec<Vec<i64>>,
    /// The items of its module, if they are an adapter.
    pub inline_adapter: Option<String>,
    /// Where its cache belongs, whatever stood in for it in this build.
    pub cache_dir: PathBuf,
    /// The folder that this build read.
    pub read_dir: PathBuf,
    /// The names of the cache's files that were there.
    pub files: Vec<String>,
    /// What is wrong with the cache, each naming a file.
    pub problems: Vec<String>,
    /// The scenarios that have a test each.
    pub entries: Vec<Entry>,
    /// The cached ones that call the library without the adapter.
    #[serde(default)]
    pub standalone: Vec<String>,
    /// Its own default for the number of scenarios to explore.
    pub budget: Option<usize>,
    /// What its library promises beyond the net.
    #[serde(default)]
    pub promises: Promises,
}

/// The kinds of handle whose drop must do more than the net can say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Promises {
    /// It drops the wakers of the calls that were made through it.
    pub frees_wakers: Vec<HandleId>,
    /// It has its whole effect even if the destructor of a message panics.
    pub unwind_safe: Vec<HandleId>,
}

/// A scenario that has a test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The scenario, whose name is the test's.
    pub scenario: Scenario,
    /// Where it comes from.
    pub origin: Origin,
}

/// Where a suite's scenario comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A cache file.
    Cached,
    /// The net or the module. The adapter interprets it.
    Written,
    /// [`env::REPLAY`]. It runs as exploration would run it.
    Replayed,
    /// An `accept!`, with its reason. It is expected to fail.
    Accepted(String),
}

/// A suite, as its test binary describes it to the command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    /// [`Export::VERSION`] of the runtime that wrote it.
    pub version: u32,
    /// What the macro knew.
    pub manifest: Manifest,
    /// The path of its module, starting with the crate's name.
    pub module_path: String,
    /// The source file, as `file!()` gives it.
    pub file: String,
    /// The package's name.
    pub package: String,
    /// The arguments that make `cargo test` pick its target, if they are known.
    pub target: Vec<String>,
    /// The operations that the adapter of this build covers; none without an adapter.
    pub steps: Option<Vec<String>>,
}

impl Export {
    /// Changes whenever a command could misread an export.
    pub const VERSION: u32 = 1;
}

/// What one test saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestResult {
    /// The suite's name.
    pub suite: String,
    /// The test's name within the suite.
    pub test: String,
    /// Where the engine switched tasks.
    pub granularity: String,
    /// How many scenarios ran.
    pub scenarios: usize,
    /// How many of them were cut short before every schedule had run.
    pub cut_short: usize,
    /// How many schedules ran.
    pub executions: usize,
    /// How long they took, with synthesis and shrinking.
    #[serde(default)]
    pub time: Duration,
    /// The cases that were observed, as `operation::Class`.
    pub observed: Vec<String>,
    /// The cases of the adapter's operations that were not.
    pub unobserved: Vec<String>,
    /// The operations that the adapter has no step for.
    pub left_out: Vec<String>,
    /// In the test of one scenario, what each event gave; empty on the `steps` engine.
    pub outcomes: Vec<(EventId, Outcome)>,
    /// The operations that the engine cannot run.
    pub skipped: Vec<String>,
    /// Whether findings ended exploration before its budget did.
    pub stopped_early: bool,
    /// What else was exercised, if [`env::COVERAGE`] is set.
    pub coverage: Coverage,
    /// What the oracle rejected.
    pub findings: Vec<FindingRecord>,
}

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

/// One finding, as data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingRecord {
    /// Whose fault it is.
    pub verdict: Verdict,
    /// The layer that objects, in lower case.
    pub layer: Option<String>,
    /// The operation at fault.
    pub operation: String,
    /// What is wrong, in one line.
    pub summary: String,
    /// The same for findings of one group, whichever test made them.
    pub signature: String,
    /// What the net allowed, and why.
    pub notes: Vec<String>,
    /// The execution that shows it.
    pub timeline: Vec<Row>,
    /// The scenario that shows it, as text.
    pub witness: String,
    /// How many events the witness has.
    pub events: usize,
    /// How many executions the test had run when it first saw this.
    pub found_after: usize,
    /// How long it had run by then.
    #[serde(default)]
    pub found_in: Duration,
    /// The reason, if an `accept!` covers it.
    pub accepted: Option<String>,
}
