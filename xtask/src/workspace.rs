//! Where things are.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is in the workspace")
}

/// The crate with the suites for tokio.
pub fn tokio_suites() -> PathBuf {
    root().join("examples/tokio-sync")
}

/// Holds the scratch copies, and the one target folder that they share.
pub fn scratch() -> PathBuf {
    root().join("target/xtask")
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}
