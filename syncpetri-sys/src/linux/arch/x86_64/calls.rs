//! The system calls that are not the same on each processor. This kernel has all of them.

use std::arch::asm;
use std::sync::atomic::AtomicU32;

pub(crate) use libc::{
    SYS_dup2, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd, SYS_pipe, SYS_poll, SYS_sendfile,
};
use libc::{c_int, c_long};

/// The calls, besides `clone`, that make a new process.
pub const FORKS: &[c_long] = &[libc::SYS_fork, libc::SYS_vfork];

/// Has `kernel` make a call.
#[inline(always)]
pub(crate) fn make(
    number: c_long,
    args: [usize; 6],
    kernel: impl FnOnce(c_long, [usize; 6]) -> c_long,
) -> c_long {
    kernel(number, args)
}

/// A futex call that touches no thread-local, not even `errno`. It must be a wait or a wake.
pub(crate) fn bare_futex(word: &AtomicU32, command: c_int, value: u32) {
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
