//! Which suites a package's source files may declare, whatever `#[cfg]` says and whichever target they are in.
//!
//! No build sees all of a package's suites, so this reads the text. It errs towards "may".

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::scan::Scan;

/// Whether any source file of the package in `root` may declare a suite called `name`.
pub fn may_declare_suite(root: &Path, name: &str) -> bool {
    let scan = scan_package(root);
    scan.may_declare(name) || scan.with_own_cache.contains(name)
}

/// Reads the Rust files below `root`, those that they include, and the libraries that it names by
/// path, whose macros may make suites.
pub(crate) fn scan_package(root: &Path) -> Scan {
    let mut scan = Scan::default();
    let mut seen = BTreeSet::new();
    let mut pending = paths_in_manifests(root);
    pending.push(root.to_owned());
    while let Some(path) = pending.pop() {
        if !path.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        if path.is_dir() {
            pending.extend(children(&path));
        } else if let Ok(bytes) = fs::read(&path) {
            let known = scan.strings.len();
            scan.read(&String::from_utf8_lossy(&bytes));
            // `#[path]` and `include!` can lead out of the package.
            let files = scan.strings[known..]
                .iter()
                .filter(|it| it.ends_with(".rs"));
            for file in files {
                pending.push(path.with_file_name("").join(file));
                pending.push(root.join(file.trim_start_matches('/')));
            }
        }
    }
    scan
}

/// The Rust files in a folder, and the folders that are neither hidden nor a build's.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .map(|entry| entry.path())
        .filter(|path| {
            if path.is_dir() {
                !path.join("CACHEDIR.TAG").exists() && !path.join(".rustc_info.json").exists()
            } else {
                path.extension().is_some_and(|extension| extension == "rs")
            }
        })
}

/// Where each `path = "…"` leads, in the package's manifest and in the lines that it may inherit.
fn paths_in_manifests(root: &Path) -> Vec<PathBuf> {
    let read = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    let own = read(root);
    let mut paths = Vec::new();
    for folder in root.ancestors() {
        for line in read(folder).lines().filter(|line| line.contains("path")) {
            let key = line.trim_start().split([' ', '.', '=']).next();
            if !key.is_some_and(|key| own.contains(key)) {
                continue;
            }
            for text in line.split(['"', '\'']).skip(1).step_by(2) {
                let path = folder.join(text);
                paths.push(if text.ends_with(".rs") {
                    path
                } else {
                    path.join("src")
                });
            }
        }
    }
    paths
}
