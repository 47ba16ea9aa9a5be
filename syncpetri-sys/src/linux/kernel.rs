//! System calls that no hook sees.

use std::arch::asm;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{c_int, c_long, timespec};

type SystemCall = unsafe extern "C" fn(c_long, ...) -> c_long;

fn c_library() -> SystemCall {
    // SAFETY: this is its type.
    unsafe { original!(syscall as SystemCall) }
}

pub(super) fn c_library_address() -> usize {
    c_library() as usize
}

/// A system call that no hook sees. An error comes back negated, and `errno` is left as it was.
///
/// # Safety
/// The arguments must be valid for that call.
pub(super) unsafe fn real(number: c_long, args: &[usize]) -> c_long {
    let arg = |position: usize| args.get(position).copied().unwrap_or(0);
    // SAFETY: the caller vouches for the arguments, and `errno` is this thread's.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        match c_library()(number, arg(0), arg(1), arg(2), arg(3), arg(4), arg(5)) {
            -1 => -c_long::from(std::ptr::replace(errno, before)),
            result => result,
        }
    }
}

/// A futex call that touches no thread-local, not even `errno`. It must be a wait or a wake.
pub(super) fn bare_futex(word: &AtomicU32, command: c_int, value: u32) {
    // SAFETY: this is Linux's calling convention on x86-64. Those commands read only `word`, and a
    // null timeout means none.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") libc::SYS_futex => _,
            in("rdi") word, in("rsi") command, in("rdx") value, in("r10") 0_usize,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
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
