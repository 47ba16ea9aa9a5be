//! Where things are.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is in the workspace")
}

/// The crate with the suites for tokio.
pub const TOKIO_SUITES: &str = "examples/tokio-sync";

/// The source of the tokio that the suites depend on.
pub fn tokio_source() -> Result<PathBuf> {
    let mut command = cargo_metadata::MetadataCommand::new();
    let host = ["--filter-platform", "host-tuple"].map(String::from);
    let metadata = command.current_dir(root()).other_options(host).exec()?;
    let package = metadata.packages.iter().find(|it| it.name == "tokio");
    let source = package.and_then(|it| it.manifest_path.parent());
    Ok(source.context("the workspace has no tokio")?.into())
}

/// Holds the scratch copies, and the one target folder that they share.
pub fn scratch() -> PathBuf {
    root().join("target/xtask")
}

/// Runs `program` within 4 GiB of address space, since a mutant may allocate without end.
pub fn confined(program: &Path) -> Command {
    let mut shell = Command::new("sh");
    let script = r#"ulimit -c 0; ulimit -v 4194304; exec "$0" "$@""#;
    shell.args(["-c", script]).arg(program);
    shell
}
