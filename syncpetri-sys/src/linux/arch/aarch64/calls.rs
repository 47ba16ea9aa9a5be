//! The system calls that are not the same on each processor.
//!
//! This kernel lacks the old calls that newer ones can stand in for, but the C library still has
//! their functions. So they get numbers of our own, and are translated on their way to the kernel.

#![allow(non_upper_case_globals, reason = "they are named as libc's are")]

use std::arch::asm;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{c_int, c_long};

use crate::linux::kernel::timespec_of;

/// Far above the number of any real call.
const MISSING: c_long = 1 << 20;

pub(crate) const SYS_dup2: c_long = MISSING;
pub(crate) const SYS_epoll_create: c_long = MISSING + 1;
pub(crate) const SYS_epoll_wait: c_long = MISSING + 2;
pub(crate) const SYS_eventfd: c_long = MISSING + 3;
pub(crate) const SYS_pipe: c_long = MISSING + 4;
pub(crate) const SYS_poll: c_long = MISSING + 5;
/// The kernel has this one, but older versions of the crate libc do not name it.
pub(crate) const SYS_sendfile: c_long = 71;

/// The calls, besides `clone`, that make a new process.
pub const FORKS: &[c_long] = &[];

/// Has `kernel` make a call, or the one that stands in for it.
#[inline]
pub(crate) fn make(
    number: c_long,
    args: [usize; 6],
    kernel: impl FnOnce(c_long, [usize; 6]) -> c_long,
) -> c_long {
    let [first, second, third, fourth, ..] = args;
    let mut timeout;
    let (number, args) = match number {
        // `dup3` refuses to copy a descriptor onto itself. This also gives it back, if it is open.
        SYS_dup2 if first as c_int == second as c_int => {
            let flags = kernel(libc::SYS_fcntl, [first, libc::F_GETFD as usize, 0, 0, 0, 0]);
            return if flags < 0 {
                flags
            } else {
                (first as c_int).into()
            };
        }
        SYS_dup2 => (libc::SYS_dup3, [first, second, 0, 0, 0, 0]),
        SYS_epoll_create if first as c_int <= 0 => return (-libc::EINVAL).into(),
        SYS_epoll_create => (libc::SYS_epoll_create1, [0; 6]),
        SYS_epoll_wait => (libc::SYS_epoll_pwait, [first, second, third, fourth, 0, 0]),
        SYS_eventfd => (libc::SYS_eventfd2, [first, 0, 0, 0, 0, 0]),
        SYS_pipe => (libc::SYS_pipe2, [first, 0, 0, 0, 0, 0]),
        SYS_poll => {
            // A negative time means no limit, as a null pointer does.
            let milliseconds = u64::try_from(third as c_int).ok();
            timeout = milliseconds.map(Duration::from_millis).map(timespec_of);
            let timeout = timeout.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
            (
                libc::SYS_ppoll,
                [first, second, timeout.expose_provenance(), 0, 0, 0],
            )
        }
        _ => (number, args),
    };
    kernel(number, args)
}

/// A futex call that touches no thread-local, not even `errno`. It must be a wait or a wake.
pub(crate) fn bare_futex(word: &AtomicU32, command: c_int, value: u32) {
    // SAFETY: this is Linux's calling convention on aarch64. Those commands read only `word`, and a
    // null timeout means none. The kernel ignores the instruction's constant, and the machine turns
    // only `svc #0` into a breakpoint.
    unsafe {
        asm!(
            "svc #1",
            in("x8") libc::SYS_futex,
            inlateout("x0") word => _, in("x1") c_long::from(command), in("x2") u64::from(value), in("x3") 0_usize,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};
    use std::os::fd::AsRawFd;
    use std::time::Instant;

    use super::*;
    use crate::linux::kernel::real;

    #[test]
    fn the_missing_calls_do_what_the_c_librarys_functions_do() {
        let (reader, mut writer) = io::pipe().unwrap();
        let open = reader.as_raw_fd() as usize;
        let mut interest = libc::pollfd {
            fd: reader.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        let interest = (&raw mut interest).expose_provenance();
        // SAFETY: only `poll` takes a pointer, which is to one entry.
        let call = |number, args: &[usize]| unsafe { real(number, args) };
        assert_eq!(call(SYS_dup2, &[open, open]), open as c_long);
        assert_eq!(call(SYS_dup2, &[1 << 20; 2]), (-libc::EBADF).into());
        assert_eq!(call(SYS_epoll_create, &[0]), (-libc::EINVAL).into());

        let start = Instant::now();
        assert_eq!(call(SYS_poll, &[interest, 1, 20]), 0);
        assert!(start.elapsed() >= Duration::from_millis(20));
        writer.write_all(b"!").unwrap();
        assert_eq!(call(SYS_poll, &[interest, 1, -1_i32 as usize]), 1);
    }
}
