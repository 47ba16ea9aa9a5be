//! Lets one process at a time prepare a folder. `File::lock` is newer than Rust 1.88.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Waits for the folder, and holds it until the result is dropped or the process ends.
pub(crate) fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    // No other platform has a twin.
    #[cfg(unix)]
    // SAFETY: the descriptor is open.
    if unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(&file), libc::LOCK_EX) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(file)
}
