//! System calls that no hook sees.

use std::array;
use std::time::Duration;

use libc::{c_int, c_long, timespec};

use super::arch::calls;

type SystemCall = unsafe extern "C" fn(c_long, ...) -> c_long;

pub(super) fn c_library() -> SystemCall {
    // SAFETY: this is its type.
    unsafe { original!(syscall as SystemCall) }
}

/// A system call that no hook sees. An error comes back negated, and `errno` is left as it was.
///
/// # Safety
/// The arguments must be valid for that call.
pub(super) unsafe fn real(number: c_long, args: &[usize]) -> c_long {
    let args = array::from_fn(|position| args.get(position).copied().unwrap_or(0));
    // SAFETY: the caller vouches for the arguments, and `errno` is this thread's.
    calls::make(number, args, |number, [a, b, c, d, e, f]| unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        match c_library()(number, a, b, c, d, e, f) {
            -1 => -c_long::from(std::ptr::replace(errno, before)),
            result => result,
        }
    })
}

/// Turns a system call's result into the C library's.
pub(super) fn with_errno(result: c_long) -> c_long {
    if !(-4095..0).contains(&result) {
        return result;
    }
    // SAFETY: it is this thread's `errno`.
    unsafe { *libc::__errno_location() = -result as c_int };
    -1
}

pub(super) fn duration(time: &timespec) -> Duration {
    Duration::from_secs(time.tv_sec.max(0) as u64) + Duration::from_nanos(time.tv_nsec as u64)
}

pub(super) fn timespec_of(time: Duration) -> timespec {
    timespec {
        tv_sec: time.as_secs() as _,
        tv_nsec: time.subsec_nanos().into(),
    }
}
