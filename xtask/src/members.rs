//! Lets a crate outside the workspace share the workspace's optimised build of SyncPetri for twins.
//!
//! cargo names a build after the package's path, which it takes from the root of the workspace if it
//! can. So the crate gets links to SyncPetri's packages, under the paths that they have here.

use std::path::{Path, PathBuf};
use std::{fs, io};

const PREFIX: &str = "syncpetri";

/// Makes the links in `folder`, and gives the tables that its manifest needs for them.
pub fn adopt(workspace: &Path, folder: &Path) -> io::Result<String> {
    for entry in fs::read_dir(workspace)? {
        let name = entry?.file_name();
        if name.to_string_lossy().starts_with(PREFIX) && !folder.join(&name).exists() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(workspace.join(&name), folder.join(&name))?;
            #[cfg(windows)]
            std::os::windows::fs::symlink_dir(workspace.join(&name), folder.join(&name))?;
        }
    }
    let manifest = fs::read_to_string(workspace.join("Cargo.toml"))?;
    let tables = manifest
        .split("\n[")
        .filter(|it| it.starts_with("workspace."));
    Ok(tables.map(|table| format!("[{table}\n")).collect())
}

/// The value of `SYNCPETRI_TWIN` for such a crate.
pub fn twin_folder(workspace: &Path) -> PathBuf {
    workspace.join("target/syncpetri-twin")
}
