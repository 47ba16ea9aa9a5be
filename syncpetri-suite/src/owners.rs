//! Finds the cache folders that no suite owns, as after a rename. Their tests would be lost unnoticed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sources::scan_package;
use crate::{Manifest, cache_files};

/// The caches in `tests/scenarios/` of the package in `root` that belong neither to one of the suites
/// that were `built`, nor to any that its source files may declare.
pub fn unowned_caches(root: &Path, built: &[&Manifest]) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join("tests").join("scenarios"));
    let entries = entries.into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.retain(|folder| !built.iter().any(|suite| is_same(&suite.cache_dir, folder)));
    folders.retain(|folder| is_cache(folder));
    if folders.is_empty() {
        return folders;
    }
    let scan = scan_package(root);
    let is_visible = |name: &str| scan.may_declare(name) || scan.with_own_cache.contains(name);
    // Whatever made this suite out of sight may have made others.
    if !built.iter().all(|suite| is_visible(&suite.name)) {
        return Vec::new();
    }
    folders.retain(|folder| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut paths = scan.strings.iter().filter(|text| text.contains(&*name));
        !scan.may_declare(&name)
            && !paths.any(|path| is_same(&root.join(path.replace("\\\\", "/")), folder))
    });
    folders.sort();
    folders
}

/// What a suite's [`READY_TEST`](crate::READY_TEST) says about its package's [`unowned_caches`].
pub fn unowned_cache_problems(suite: &Manifest) -> Vec<String> {
    let Some(root) = std::env::var_os("CARGO_MANIFEST_DIR") else {
        return Vec::new();
    };
    let explain = |folder: &PathBuf| {
        format!(
            "{} belongs to no suite, so its tests do not run; if the suite has a new name, give \
             the folder that name, or else run `cargo syncpetri prune`",
            folder.display()
        )
    };
    let folders = unowned_caches(Path::new(&root), &[suite]);
    folders.iter().map(explain).collect()
}

/// Whether a file seems to have a cache file's header, however damaged the rest is.
pub fn has_cache_header(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains("syncpetri::cached!"))
}

fn is_cache(folder: &Path) -> bool {
    let files = cache_files(folder).unwrap_or_default();
    files
        .iter()
        .any(|name| has_cache_header(&folder.join(name)))
}

fn is_same(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
