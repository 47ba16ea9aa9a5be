//! What SyncPetri's macros, runtime and command tell each other about a suite.
//!
//! It is internal to [SyncPetri](https://docs.rs/syncpetri) and has no stable interface.

pub mod coverage;
mod folder;
pub mod history;
mod manifest;
mod owners;
mod promises;
mod result;
mod scan;
mod sources;
pub mod timeline;

pub use syncpetri_protocol::{EngineName, Verdict, env};

pub use self::folder::{ADAPTER_FILE, GENERATE, INDEX_FILE, cache_files};
pub use self::manifest::{
    EXPLORATION_PARTS, Entry, Export, Inference, MISSING_ARGUMENTS, Manifest, Origin, READY_TEST,
};
pub use self::owners::{has_cache_header, unowned_cache_problems, unowned_caches};
pub use self::promises::{MessageMethod, Promises, WakerMethod};
pub use self::result::{FindingRecord, TestResult};
pub use self::sources::may_declare_suite;
