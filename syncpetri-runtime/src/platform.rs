//! What the driver and its workers need from the operating system. The `preempt` engine has its own part.

#![allow(unsafe_code)]

use std::fs::File;
use std::{env, io};

/// What std gives a new thread, and so a test, unless `RUST_MIN_STACK` is set.
const DEFAULT_STACK_BYTES: usize = 2 << 20;
/// Room for our frames, and for the copies that the interpreter makes of a large handle.
const STACK_FACTOR: usize = 4;

/// A stack that is large enough for any call that an ordinary test can make.
pub(crate) fn stack_bytes() -> usize {
    let chosen = env::var("RUST_MIN_STACK").ok();
    let chosen = chosen.and_then(|bytes| bytes.parse().ok());
    chosen.unwrap_or(0).max(DEFAULT_STACK_BYTES) * STACK_FACTOR
}

/// Standard output, without std's buffer and lock, which the library may hold.
pub(crate) fn raw_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    copy.map(File::from)
}

/// A worker may crash many times, and runs in the user's source tree.
pub(crate) fn forgo_core_dumps() {
    #[cfg(unix)]
    {
        // Linux pipes dumps to a program at any limit but this one, which is too small for a file.
        let limit = libc::rlimit {
            rlim_cur: 1,
            rlim_max: 1,
        };
        // SAFETY: it only reads `limit`.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &limit) };
    }
}

/// How much memory this process is using, or zero if the system does not say.
pub(crate) fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}

/// Ends the process without running anything more, since the library may hold any lock.
pub(crate) fn exit_now() -> ! {
    unsafe extern "C" {
        safe fn _exit(code: std::ffi::c_int) -> !;
    }
    _exit(0)
}
