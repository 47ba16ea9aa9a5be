//! Changes a cache one whole file at a time, so that it stays usable if the command is killed.
//!
//! A file is written before it is added to the index, and removed from the index before it is
//! deleted. So an interrupted run never leaves the index listing a file that does not exist. Such
//! an entry means that the file was lost, and it stays until [`remove`] is called for it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_suite::cache_files;

use super::Index;

const TEMP_SUFFIX: &str = ".unfinished";

/// Adds or replaces a file.
pub fn write(folder: &Path, name: &str, text: &str, pinned: bool) -> Result<()> {
    write_atomically(&folder.join(name), text)?;
    let mut index = updated_index(folder)?;
    if pinned {
        index.mark_pinned(name);
    }
    index.save()
}

/// Removes a file from the index, and then deletes it if it exists.
pub fn remove(folder: &Path, name: &str) -> Result<()> {
    let mut index = updated_index(folder)?;
    index.remove(name);
    index.save()?;
    let file = folder.join(name);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}

/// Adds every file in the folder to the index.
pub fn write_index(folder: &Path) -> Result<()> {
    updated_index(folder)?.save()
}

/// Opens the index, and adds every file in the folder to it. It also deletes the temporary files
/// that a killed run left.
fn updated_index(folder: &Path) -> Result<Index> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') && name.ends_with(TEMP_SUFFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
    let mut index = Index::open(folder)?;
    for name in cache_files(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        index.add(&name);
    }
    Ok(index)
}

/// Writes a file so that any reader sees the old text or the new, never a part.
pub fn write_atomically(file: &Path, text: &str) -> Result<()> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let temporary = file.with_file_name(format!(".{name}.{}{TEMP_SUFFIX}", std::process::id()));
    let write = || -> io::Result<()> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut output = File::create(&temporary)?;
        output.write_all(text.as_bytes())?;
        output.sync_all()?;
        fs::rename(&temporary, file)
    };
    let written = write().inspect_err(|_| drop(fs::remove_file(&temporary)));
    written.with_context(|| format!("cannot write {}", file.display()))
}
