//! Changes a cache one whole file at a time, so that it works wherever the command is stopped.
//!
//! A file is written before it is listed, and struck off before it is removed. So a listed file
//! that is not there was lost, and only [`remove`] strikes it off.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_suite::cache_files;

use super::Index;

const UNFINISHED: &str = ".unfinished";

/// Adds or replaces a file.
pub fn write(folder: &Path, name: &str, text: &str, pinned: bool) -> Result<()> {
    write_atomically(&folder.join(name), text)?;
    let mut index = complete_index(folder)?;
    if pinned {
        index.mark_pinned(name);
    }
    index.save()
}

/// Strikes a file off the index, and removes it if it is there.
pub fn remove(folder: &Path, name: &str) -> Result<()> {
    let mut index = complete_index(folder)?;
    index.strike(name);
    index.save()?;
    let file = folder.join(name);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}

/// Adds the files that are there to the index.
pub fn write_index(folder: &Path) -> Result<()> {
    complete_index(folder)?.save()
}

/// The index, with every file that is there. It clears away what a killed run left.
fn complete_index(folder: &Path) -> Result<Index> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') && name.ends_with(UNFINISHED) {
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
    let unfinished = file.with_file_name(format!(".{name}.{}{UNFINISHED}", std::process::id()));
    let write = || -> io::Result<()> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut output = File::create(&unfinished)?;
        output.write_all(text.as_bytes())?;
        output.sync_all()?;
        fs::rename(&unfinished, file)
    };
    let written = write().inspect_err(|_| drop(fs::remove_file(&unfinished)));
    written.with_context(|| format!("cannot write {}", file.display()))
}
