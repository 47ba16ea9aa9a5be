//! Changes a cache one whole file at a time, so that it works wherever the command is stopped.
//!
//! The index never lists a file that is not there: a file is written before it is listed, and
//! struck off before it is removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use syncpetri_suite::{INDEX_FILE, cache_files};
use syncpetri_syntax::suite::read_index;

const INDEX_HEADER: &str = "# The files of this cache. `cargo syncpetri` keeps the list.\n";
const UNFINISHED: &str = ".unfinished";

/// Adds or replaces a file.
pub fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    write_atomically(&folder.join(name), text)?;
    write_index(folder)
}

pub fn remove(folder: &Path, name: &str) -> Result<()> {
    list(folder, |other| other != name)?;
    let file = folder.join(name);
    fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))
}

/// Makes the index list the files that are there, and clears away what a killed run left.
pub fn write_index(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') && name.ends_with(UNFINISHED) {
            let _ = fs::remove_file(entry.path());
        }
    }
    list(folder, |_| true)
}

fn list(folder: &Path, keep: impl Fn(&str) -> bool) -> Result<()> {
    let mut names =
        cache_files(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    if names.is_empty() {
        return Ok(());
    }
    names.retain(|name| {
        keep(name) && read_index(name).is_ok_and(|listed| listed == [name.as_str()])
    });
    let index = folder.join(INDEX_FILE);
    let listed = fs::read_to_string(&index)
        .ok()
        .and_then(|text| read_index(&text).ok());
    if listed.is_some_and(|listed| listed == names) {
        return Ok(());
    }
    let lines: String = names.iter().map(|name| format!("{name}\n")).collect();
    write_atomically(&index, &format!("{INDEX_HEADER}{lines}"))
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
