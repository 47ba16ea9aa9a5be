//! The names of the functions through which Rust calls its global allocator.
//!
//! A twin redirects them if the allocator keeps a heap of its own. Their names have a hash of the
//! compiler's version, so they are read from the toolchain's `alloc`, which calls them.

use std::path::Path;
use std::{fs, io};

/// What comes before the hash, and what follows it in the name of `__rust_alloc`.
const START: &str = "_RNvCs";
const MODULE: &str = "___rustc";
const FUNCTION: &str = "12___rust_alloc";

/// The start of those names, such as `_RNvCsfLfy6EI15iL_7___rustc`.
pub(crate) fn symbol_prefix(libraries: &Path) -> io::Result<String> {
    for entry in fs::read_dir(libraries)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with("liballoc-") || !name.ends_with(".rlib") {
            continue;
        }
        let archive = fs::read(&path)?;
        let archive = String::from_utf8_lossy(&archive);
        if let Some((before, _)) = archive.split_once(&format!("{MODULE}{FUNCTION}\0"))
            && let Some((_, hash)) = before.rsplit_once(START)
        {
            return Ok(format!("{START}{hash}{MODULE}"));
        }
    }
    let libraries = libraries.display();
    let why = format!("no library in {libraries} names Rust's `__rust_alloc`");
    Err(io::Error::other(why))
}
