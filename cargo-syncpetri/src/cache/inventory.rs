//! All of a package's cache files, with those of suites that no longer exist.

use std::fs;
use std::path::Path;

use anyhow::Result;
use syncpetri_suite::{INDEX_FILE, cache_files};

use super::{FileStatus, State, Survey};
use crate::project::{Found, Selection};

/// The files of the suites and, unless the selection leaves suites out, those of no suite.
pub fn all_files(found: &[Found], selection: &Selection) -> Result<Vec<FileStatus>> {
    let mut files = Vec::new();
    for found in found {
        for suite in &found.suites {
            files.extend(Survey::of(suite)?.files);
        }
        if selection.is_whole() {
            files.extend(abandoned_files(found));
        }
    }
    Ok(files)
}

/// The files in `tests/scenarios/` of no suite. `found` must have all the suites that were built.
fn abandoned_files(Found { package, suites }: &Found) -> Vec<FileStatus> {
    let parent = package
        .manifest
        .manifest_path
        .as_std_path()
        .with_file_name("tests")
        .join("scenarios");
    let mut folders: Vec<_> = fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders.retain(|folder| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_used = suites
            .iter()
            .any(|suite| suite.cache_dir().canonicalize().ok() == folder.canonicalize().ok());
        // A suite behind a feature that is off was not built, but its cache is still wanted.
        let may_be_off =
            suites.iter().all(|suite| suite.name != name) && package.declares_module(&name);
        !is_used && !may_be_off
    });
    folders
        .iter()
        .flat_map(|folder| cached_in(folder))
        .collect()
}

/// Files without a header are not ours.
fn cached_in(folder: &Path) -> Vec<FileStatus> {
    let read = |name: &String| {
        FileStatus::read(
            &folder.join(name),
            State::Orphaned,
            Some("no suite uses this folder".to_owned()),
            None,
        )
    };
    let mut files: Vec<_> = cache_files(folder)
        .unwrap_or_default()
        .iter()
        .map(read)
        .collect();
    let is_cache = files.iter().any(|file| file.author.is_some());
    files.retain(|file| file.author.is_some() || is_cache && file.name() == INDEX_FILE);
    files
}
