//! Lets one process at a time prepare a folder. `File::lock` is newer than Rust 1.88.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

/// Short beside a build, and long enough that a hundred waiting tests take no time from it.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Waits for the folder, and holds it until the result is dropped or the process ends.
pub(crate) fn lock(folder: &Path, on_wait: impl FnMut()) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    wait_for(&file, on_wait)?;
    Ok(file)
}

/// Closes a program that has just been written to `path`, and waits until it can be run.
///
/// A process that another test is starting may have inherited the descriptor, and a file that is
/// open for writing cannot be run. The lock lasts until the last such descriptor is closed.
pub(crate) fn close_program(file: File, path: &Path) -> io::Result<()> {
    wait_for(&file, || {})?;
    drop(file);
    wait_for(&File::open(path)?, || {})
}

/// Locks `file`, and calls `on_wait` again and again while another has it.
fn wait_for(file: &File, mut on_wait: impl FnMut()) -> io::Result<()> {
    loop {
        match try_lock(file) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => on_wait(),
            result => return result,
        }
        thread::sleep(POLL_INTERVAL);
    }
}

#[cfg(unix)]
fn try_lock(file: &File) -> io::Result<()> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the descriptor is open.
    match unsafe { libc::flock(descriptor, libc::LOCK_EX | libc::LOCK_NB) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// No such platform has a twin.
#[cfg(not(unix))]
fn try_lock(_: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
