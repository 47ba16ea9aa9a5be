//! What `#[scenarios]` knows about a suite. The macro writes it, and the runtime and the command read it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use syncpetri_model::OpId;
use syncpetri_model::net::Net;
use syncpetri_model::scenario::Scenario;

use crate::{EngineName, Promises};

/// The test that every suite has. It fails if the cache is incomplete or stale.
pub const READY_TEST: &str = "suite_is_ready";

/// The number of tests over which a suite's exploration is spread.
pub const EXPLORATION_PARTS: usize = 8;

/// How the error for a net's missing const arguments begins. Their names follow.
pub const MISSING_ARGUMENTS: &str = "give a value for";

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
    pub standalone: Vec<String>,
    /// Its own default for the number of scenarios to explore.
    pub budget: Option<usize>,
    /// Its own choice of engines.
    pub engines: Option<Vec<EngineName>>,
    /// Whether its tasks run inside an async runtime.
    pub has_runtime: bool,
    /// What its library promises beyond the net.
    pub promises: Promises,
    /// Present if it names no model. Its net is then inferred and allows every answer, and it has no cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inference: Option<Inference>,
}

/// What a suite with no model says of its calls, beyond their signatures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inference {
    /// The calls that others may see half done.
    pub not_atomic: Vec<OpId>,
    /// The calls that may wait on their thread. The net has them as plain calls, since it cannot tell when they do.
    pub blocking: Vec<OpId>,
}

impl Manifest {
    /// Reads what the macro wrote. It is here so that the twin need not optimise the decoding of a net.
    pub fn from_json(json: &str) -> Self {
        syncpetri_json::from_str(json).expect("the macro and the runtime have one version")
    }

    /// What the macro writes.
    pub fn to_json(&self) -> String {
        syncpetri_json::to_string(self).expect("a manifest is plain data")
    }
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
    /// [`REPLAY`](crate::env::REPLAY). It runs as exploration would run it.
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
    pub const VERSION: u32 = 2;
}
