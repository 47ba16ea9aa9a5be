//! The folder that holds a suite's cache.

use std::io;
use std::path::Path;

/// The command that fills and mends a cache.
pub const GENERATE: &str = "cargo syncpetri generate";

/// The file that holds a cached adapter.
pub const ADAPTER_FILE: &str = "adapter.rs";

/// The file that lists a cache's other files, so that a missing one is noticed and a new one rebuilds.
pub const INDEX_FILE: &str = "index.txt";

/// The names of the files in a suite's cache, sorted. A folder that does not exist has none.
pub fn cache_files(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name == INDEX_FILE || (name.ends_with(".rs") && !name.starts_with('.')) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}
