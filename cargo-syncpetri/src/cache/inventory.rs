//! All of a package's cache files, with those of suites that no longer exist.

use anyhow::Result;
use syncpetri_suite::{INDEX_FILE, cache_files, has_cache_header, unowned_caches};

use super::{CacheStatus, FileStatus, State};
use crate::project::{PackageSuites, Selection};

/// The files of the suites and, unless the selection leaves suites out, those of no suite.
pub fn all_files(found: &[PackageSuites], selection: &Selection) -> Result<Vec<FileStatus>> {
    let mut files = Vec::new();
    for found in found {
        for suite in &found.suites {
            files.extend(CacheStatus::of(suite)?.files);
        }
        if selection.is_unfiltered() {
            files.extend(orphaned_files(found));
        }
    }
    Ok(files)
}

/// The cache files in `tests/scenarios/` that belong to no suite. A file without a `cached!` header
/// is the user's own, and is left out.
fn orphaned_files(PackageSuites { package, suites }: &PackageSuites) -> Vec<FileStatus> {
    let built: Vec<_> = suites.iter().map(|suite| &suite.export.manifest).collect();
    let mut files = Vec::new();
    for folder in unowned_caches(package.root(), &built) {
        for name in cache_files(&folder).unwrap_or_default() {
            let file = folder.join(&name);
            if name == INDEX_FILE || has_cache_header(&file) {
                let reason = Some("no suite uses this folder".to_owned());
                files.push(FileStatus::read(&file, State::Orphaned, reason, None));
            }
        }
    }
    files
}
