//! What a worker needs from the operating system, on every platform.

#![allow(unsafe_code)]

use std::fs::File;
use std::time::Duration;
use std::{env, io};

/// What std gives a new thread, and so a test, unless `RUST_MIN_STACK` is set.
const DEFAULT_STACK_BYTES: usize = 2 << 20;
/// Room for our frames, and for the copies that the interpreter makes of a large handle.
const STACK_FACTOR: usize = 4;

/// A stack that is large enough for any call that an ordinary test can make.
pub fn stack_bytes() -> usize {
    let chosen = env::var("RUST_MIN_STACK").ok();
    let chosen = chosen.and_then(|bytes| bytes.parse().ok());
    chosen.unwrap_or(0).max(DEFAULT_STACK_BYTES) * STACK_FACTOR
}

/// A file of its own for one of the standard streams, without std's buffer and lock.
#[cfg(unix)]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

pub(crate) fn raw_stdout() -> io::Result<File> {
    duplicate(io::stdout())
}

/// Takes the pipes that are the standard input and error. The input is then empty, and errors go where the output does.
pub(crate) fn take_pipes() -> io::Result<(File, File)> {
    let pipes = (duplicate(io::stdin())?, duplicate(io::stderr())?);
    #[cfg(unix)]
    {
        use std::os::fd::AsRawFd;
        let empty = File::open("/dev/null")?;
        // SAFETY: all are open descriptors, and no other thread is using the standard ones.
        let results = unsafe {
            [
                libc::dup2(empty.as_raw_fd(), libc::STDIN_FILENO),
                libc::dup2(libc::STDOUT_FILENO, libc::STDERR_FILENO),
            ]
        };
        if results.contains(&-1) {
            return Err(io::Error::last_os_error());
        }
    }
    #[cfg(windows)]
    {
        use std::os::windows::io::{AsRawHandle, IntoRawHandle, RawHandle};
        const STD_INPUT_HANDLE: u32 = -10_i32 as u32;
        const STD_ERROR_HANDLE: u32 = -12_i32 as u32;
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn SetStdHandle(stream: u32, handle: RawHandle) -> i32;
        }
        let empty = File::open("NUL")?.into_raw_handle();
        // SAFETY: both handles stay open for as long as the process lives.
        let results = unsafe {
            [
                SetStdHandle(STD_INPUT_HANDLE, empty),
                SetStdHandle(STD_ERROR_HANDLE, io::stdout().as_raw_handle()),
            ]
        };
        if results.contains(&0) {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(pipes)
}

/// Frees the room of a file's first bytes, on a system that can. Its length stays.
pub(crate) fn discard_start(_file: &File, _bytes: u64) {
    #[cfg(target_os = "linux")]
    {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the descriptor is open.
        unsafe { libc::fallocate(std::os::fd::AsRawFd::as_raw_fd(_file), mode, 0, _bytes as _) };
    }
}

/// A worker may crash many times, and runs in the user's source tree.
pub(crate) fn forgo_core_dumps() {
    #[cfg(unix)]
    {
        // Linux pipes dumps to a program at any limit but 1, which is too small for a file.
        // qemu writes a file of its own at any limit but 0.
        let bytes = if syncpetri_sys::is_emulated() { 0 } else { 1 };
        let limit = libc::rlimit {
            rlim_cur: bytes,
            rlim_max: bytes,
        };
        // SAFETY: it only reads `limit`.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &limit) };
    }
}

/// That of all threads of this process so far.
#[cfg(target_os = "linux")]
pub(crate) fn cpu_time() -> Duration {
    // SAFETY: zeroes are a valid time, and it only writes that.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn cpu_time() -> Duration {
    Duration::ZERO
}

/// Tells how much memory this process is using.
///
/// On Linux it keeps its file open. To open that each time would change the numbers of an execution's descriptors.
pub(crate) struct MemoryGauge(#[cfg(target_os = "linux")] File);

#[cfg(target_os = "linux")]
impl MemoryGauge {
    pub(crate) fn open() -> io::Result<Self> {
        File::open("/proc/self/statm").map(Self)
    }

    pub(crate) fn resident_bytes(&self) -> usize {
        let mut line = [0; 128];
        let length = std::os::unix::fs::FileExt::read_at(&self.0, &mut line, 0).unwrap_or(0);
        let line = str::from_utf8(&line[..length]).unwrap_or_default();
        let pages = line.split(' ').nth(1).and_then(|pages| pages.parse().ok());
        // SAFETY: it only asks.
        pages.unwrap_or(0) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
    }
}

#[cfg(not(target_os = "linux"))]
impl MemoryGauge {
    pub(crate) fn open() -> io::Result<Self> {
        Ok(Self())
    }

    pub(crate) fn resident_bytes(&self) -> usize {
        memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
    }
}

/// Ends the process without running anything more, since the code under test may hold any lock.
pub(crate) fn exit_now() -> ! {
    unsafe extern "C" {
        safe fn _exit(code: std::ffi::c_int) -> !;
    }
    _exit(0)
}
